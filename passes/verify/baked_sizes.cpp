#include "passes/verify/baked_sizes.h"

#include <torch/csrc/jit/ir/ir.h>

#include <set>

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

/// A traced node has a Python stack where a scripted one has its code, so no code follows its line.
bool isTraced(const jit::Node& node, const InlinedGraph& source) {
  const std::string line = source.describe(node, {}).source;
  return line.find(": ") == std::string::npos;
}

/// The items of an `int` or `int[]`. One that is not a constant is empty.
std::vector<std::optional<int64_t>> constantsIn(const jit::Value& value) {
  std::vector<std::optional<int64_t>> items;
  if (value.node()->kind() == prim::ListConstruct) {
    for (const jit::Value* item : value.node()->inputs()) {
      const std::optional<c10::IValue> known = jit::toIValue(item);
      items.push_back(known && known->isInt() ? std::optional(known->toInt()) : std::nullopt);
    }
  } else if (const std::optional<c10::IValue> known = jit::toIValue(&value)) {
    if (known->isInt()) items.emplace_back(known->toInt());
    if (known->isIntList()) std::ranges::copy(known->toIntVector(), std::back_inserter(items));
  }
  return items;
}

/// The constants among the node's arguments that are sizes, and the sizes of its constant tensors.
std::set<int64_t> sizesHeldBy(const jit::Node& node) {
  static const std::set<std::string_view> kSizes = {
      "size",   "shape", "sizes", "end",    "repeats",     "split_size", "split_sizes",
      "chunks", "steps", "n",     "length", "output_size", "kernel_size"};
  static const std::set<std::string_view> kWeights = {"weight", "bias", "running_mean",
                                                      "running_var"};
  if (node.kind() == prim::ListUnpack) return {std::ssize(node.outputs())};
  const c10::FunctionSchema* schema = node.maybeSchema();
  std::set<int64_t> held;
  for (size_t i = 0; schema != nullptr && i < schema->arguments().size(); ++i) {
    if (i == node.inputs().size()) break;
    const std::string& name = schema->arguments()[i].name();
    const std::optional<c10::IValue> known = jit::toIValue(node.input(i));
    if (known && known->isTensor() && !kWeights.contains(name)) {
      for (const int64_t size : known->toTensor().sizes()) held.insert(size == 1 ? 0 : size);
    }
    if (!kSizes.contains(name)) continue;
    for (const std::optional<int64_t> item : constantsIn(*node.input(i)))
      held.insert(item.value_or(0));
  }
  held.erase(0);
  return held;
}

/// Whether the node is one of a Python loop's `x[0]`, `x[1]` and so on, up to the accepted size.
bool isUnrolledLoop(const jit::Node& node, int64_t accepted) {
  if (node.kind() != c10::aten::select) return false;
  std::set<std::optional<int64_t>> indices;
  for (const jit::Use& use : node.input(0)->uses()) {
    if (use.user->kind() == node.kind() &&
        constantsIn(*use.user->input(1)) == constantsIn(*node.input(1))) {
      for (const std::optional<int64_t> index : constantsIn(*use.user->input(2)))
        indices.insert(index);
    }
  }
  return std::ssize(indices) == accepted && *indices.begin() == 0 &&
         *indices.rbegin() == accepted - 1;
}

/// Whether the node gives the accepted size for an axis that now has the rejected one.
bool restatesAxis(const jit::Node& node, const RejectedSize& size, const Replay& replay) {
  if (node.inputs().empty() || !replay.valueOf(node.input(0)).isTensor()) return false;
  const c10::IntArrayRef shape = replay.valueOf(node.input(0)).toTensor().sizes();
  if (isUnrolledLoop(node, size.accepted)) return std::ranges::count(shape, size.rejected) > 0;
  if (node.kind() != c10::aten::view && node.kind() != c10::aten::reshape &&
      node.kind() != c10::aten::expand) {
    return false;
  }
  const auto stated = constantsIn(*node.input(1));
  for (size_t axis = 0; axis < std::min(stated.size(), shape.size()); ++axis) {
    if (stated[axis] == size.accepted && shape[axis] == size.rejected) return true;
  }
  return false;
}

/// A node whose result has the new size passes it on, whatever constants it holds.
bool follows(const jit::Node& node, int64_t size, const Replay& replay) {
  if (&node == replay.raisedAt() || node.outputs().size() != 1) return false;
  const c10::IValue& result = replay.valueOf(node.output());
  return result.isTensor() && std::ranges::count(result.toTensor().sizes(), size) > 0;
}

}  // namespace

const jit::Node* nodeBakingIn(const RejectedSize& size, const Replay& replay,
                              const InlinedGraph& source) {
  const jit::Node* raising = replay.raisedAt();
  if (raising == nullptr || !isTraced(*raising, source)) return nullptr;
  if (restatesAxis(*raising, size, replay)) return raising;
  if (!size.acceptsNoOther || size.rejected == 1) return nullptr;

  std::set<int64_t> telling = {size.accepted};
  for (const int64_t factor : size.factors) telling.insert(factor * size.accepted);
  // The nearest of the nodes that lead to the one that raises.
  std::vector<const jit::Node*> nodes = {raising};
  std::set<const jit::Node*> seen = {raising};
  for (size_t next = 0; next < nodes.size(); ++next) {
    const jit::Node& node = *nodes[next];
    const auto tells = [&](int64_t held) { return telling.contains(held); };
    // The tracer adds an unpacking by itself, and gives it no line.
    const jit::Node* shown = node.kind() == prim::ListUnpack ? node.input()->node() : &node;
    if (std::ranges::any_of(sizesHeldBy(node), tells) && !follows(node, size.rejected, replay) &&
        isTraced(*shown, source)) {
      return shown;
    }
    for (const jit::Value* input : node.inputs()) {
      if (seen.insert(input->node()).second) nodes.push_back(input->node());
    }
  }
  return nullptr;
}

}  // namespace jit2onnx::checking
