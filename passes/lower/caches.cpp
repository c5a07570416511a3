#include "passes/lower/caches.h"

#include <unordered_map>
#include <utility>

#include "passes/program/flow.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/data_flow.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/ir/node_key.h"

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

DataFlow::Ids idsOf(const Tensors& tensors) {
  DataFlow::Ids ids;
  for (const Tensor& x : tensors) ids.push_back(x ? x.info().id : DataFlow::kAbsent);
  return ids;
}

/// Whether any of them may depend on the inputs' elements, rather than on their sizes alone.
bool dependOnData(const Tensors& tensors) {
  Liveness liveness;
  for (const Tensor& x : tensors) liveness.mark(x);
  Tensors sources;
  const auto addIfInput = [&](Tensor x) {
    if (x && !x.isConstant() && x.info().producer == nullptr) sources.push_back(x);
  };
  std::ranges::for_each(tensors, addIfInput);
  DataFlow flow;
  forEachLiveNode(draft().block(), liveness, [&](const Node& node) {
    std::ranges::for_each(node.inputs, addIfInput);
    flow.addNode(node.type, idsOf(node.inputs), idsOf(node.outputs));
    for (const Block* block : node.blocks) {
      std::ranges::for_each(block->outputs, addIfInput);
      flow.addBlock(idsOf(node.inputs), idsOf(node.outputs), idsOf(block->inputs),
                    idsOf(block->outputs));
    }
    for (const Tensor& output : node.outputs) {
      if (node.type == "Loop" || isRandomOperator(node.type)) sources.push_back(output);
      if (output.hasRank() && allKnown(output.shape())) flow.fixShape(output.info().id);
    }
  });
  const std::unordered_set<int> reached = flow.reachedFrom(idsOf(sources), /*throughShapes=*/true);
  return std::ranges::any_of(tensors, [&](Tensor x) { return reached.contains(x.info().id); });
}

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
    require(depth < kDeepest && now.as<Maybe>() == nullptr && now.as<OneOf>() == nullptr &&
                now.as<TupleList>() == nullptr && now.as<SparseMatrix>() == nullptr,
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
  if (dependOnData(before.tensors)) return false;

  const Speculation speculation(memory.findings());
  const Heap::Trial trial(memory.heap());
  Interface second = {first.inputs, {}, first.axes};
  call(second);
  std::vector<Cell*> all = changed;
  addCells(all, trial.changed());
  const auto isState = [](const Cell* cell) { return !cell->stateName.empty(); };
  const auto number = [&](const Port& port) { return numbering.of(port.tensor); };
  return !memory.findings().isCondemned() &&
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
