#include "passes/lower/caches.h"

#include <set>
#include <unordered_map>
#include <utility>

#include "passes/program/flow.h"
#include "symbolic/core/builder.h"
#include "symbolic/core/node_key.h"
#include "symbolic/core/op.h"

namespace jit2onnx {
namespace {

/// Gives one number to values that are computed in the same way. The builder already shares plain
/// nodes, but not If and Loop, nor what follows from them.
class Numbering {
 public:
  int of(Tensor x) {
    if (!x) return -1;
    if (const auto found = numbers_.find(x.info().id); found != numbers_.end())
      return found->second;
    const TensorInfo& info = x.info();
    std::string key;
    if (info.producer != nullptr) {
      key = operatorKey(*info.producer);
      for (const Tensor& input : info.producer->inputs) appendKey(key, of(input));
      for (const Block* block : info.producer->blocks) {
        for (const Tensor& output : block->outputs) appendKey(key, of(output));
      }
    } else {
      key = info.block->owner != nullptr ? message("carried ", info.block->depth)
                                         : message("leaf ", info.id);
    }
    appendKey(key, info.position);
    const int number = byKey_.try_emplace(key, byKey_.size()).first->second;
    return numbers_[info.id] = number;
  }

 private:
  std::unordered_map<int, int> numbers_;
  std::unordered_map<std::string, int> byKey_;
};

/// Tells whether a value may depend on the inputs' elements, rather than on their sizes alone.
class DataFlow {
 public:
  bool reachesValue(Tensor x) {
    if (!x || x.isConstant() || !valuesSeen_.insert(x.info().id).second) return false;
    const Node* node = x.info().producer;
    if (node == nullptr || node->type == "Loop" || isRandomOperator(node->type)) return true;
    if (node->type == "Shape" || node->type == "Size") return reachesShape(node->inputs[0]);
    const auto reaches = [&](Tensor input) { return reachesValue(input); };
    return std::ranges::any_of(node->inputs, reaches) ||
           std::ranges::any_of(resultsFor(x), reaches);
  }

 private:
  static Tensors resultsFor(Tensor x) {
    Tensors results;
    for (const Block* side : x.info().producer->blocks)
      results.push_back(side->outputs[x.info().position]);
    return results;
  }

  bool reachesShape(Tensor x) {
    static const std::set<std::string_view> kShapedByFirstInput = {
        "Compress",          "ConstantOfShape", "If",    "Loop",
        "NonMaxSuppression", "NonZero",         "Range", "Unique"};
    if (!x || x.info().producer == nullptr || (x.hasRank() && allKnown(x.shape()))) return false;
    if (!shapesSeen_.insert(x.info().id).second) return false;
    const Node& node = *x.info().producer;
    if (node.type == "Loop") return true;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor input = node.inputs[i];
      // Sizes, bounds and scales come in inputs of rank 0 or 1, after the data.
      const bool shapes = kShapedByFirstInput.contains(node.type) ||
                          (i > 0 && input && (!input.hasRank() || input.rank() <= 1));
      if (reachesShape(input) || (shapes && reachesValue(input))) return true;
    }
    return std::ranges::any_of(resultsFor(x), [&](Tensor result) { return reachesShape(result); });
  }

  std::set<int> valuesSeen_;
  std::set<int> shapesSeen_;
};

/// The contents of some cells, as text that is equal for equal contents.
class Description {
 public:
  Description(Memory& memory, Numbering& numbering, const std::vector<Cell*>& cells)
      : memory_(memory), numbering_(numbering) {
    for (Cell* cell : cells) add(memory.read(*cell), 0);
  }

  std::string text;
  Tensors tensors;

 private:
  void add(const Value& given, int depth) {
    constexpr int kDeepest = 32;
    const Value value = given.as<Box>() != nullptr ? memory_.read(*given.as<Box>()->cell) : given;
    const Value now = value.items() != nullptr ? value : memory_.snapshot(value);
    require(depth < kDeepest && now.as<Maybe>() == nullptr && now.as<OneOf>() == nullptr,
            "it is no cache");
    if (const Values* items = now.items()) {
      for (const Value& item : *items) add(item, depth + 1);
    } else if (const auto* sequence = now.as<Sequence>()) {
      add(sequence->data, depth);
    } else if (now.as<Tensor>() != nullptr || now.as<Scalar>() != nullptr) {
      tensors.push_back(now.as<Tensor>() != nullptr ? now.tensor() : now.scalar().tensor());
      text += message(numbering_.of(tensors.back()));
    } else {
      // A Failed value is harmless here: the second call fails if it reads one.
      text +=
          now.as<std::string>() != nullptr ? now.text() : message(now.isNone(), now.as<Opaque>());
    }
    text += message(";", depth, ";");
  }

  Memory& memory_;
  Numbering& numbering_;
};

bool settles(Memory& memory, const std::vector<Cell*>& changed, const Interface& first,
             const std::function<void(Interface&)>& call) {
  Numbering numbering;
  const Description before(memory, numbering, changed);
  DataFlow flow;
  if (std::ranges::any_of(before.tensors, [&](Tensor x) { return flow.reachesValue(x); }))
    return false;

  const Speculation speculation(memory.findings());
  const Heap::Trial trial(memory.heap());
  Interface second = {first.inputs, {}, first.axes};
  call(second);
  std::vector<Cell*> all = changed;
  addCells(all, trial.changed());
  const auto isState = [](const Cell* cell) { return !cell->stateName.empty(); };
  const auto number = [&](const Port& port) { return numbering.of(port.tensor); };
  return !memory.findings().fatal &&
         std::cmp_equal(std::ranges::count_if(all, isState), changed.size()) &&
         std::ranges::equal(first.outputs, second.outputs, {}, number, number) &&
         Description(memory, numbering, changed).text == before.text;
}

}  // namespace

bool onlyFillsCaches(Memory& memory, const std::vector<Cell*>& changed, const Interface& interface,
                     const std::function<void(Interface&)>& call) try {
  if (changed.empty()) return true;
  if (!settles(memory, changed, interface, call)) return false;
  Numbering numbering;
  for (Cell* cell : changed) {
    if (std::ranges::all_of(Description(memory, numbering, {cell}).tensors, &Tensor::isConstant))
      continue;
    memory.findings().warn(message("the module keeps '", cell->stateName,
                                   "', which it works out from the sizes of its first input. The "
                                   "ONNX model works it out anew on every call"));
  }
  return true;
} catch (const Refusal&) {
  return false;
} catch (const ModelRaises&) {
  return false;
}

}  // namespace jit2onnx
