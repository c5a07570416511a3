#include "passes/lower/nn_layers.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/ir/ir.h>

#include <utility>

#include "symbolic/ir/graph.h"

namespace jit2onnx {
namespace {

constexpr auto kQuestion = "aten::_nested_tensor_from_mask_left_aligned";

/// Ends a search.
struct Asked : std::exception {
  explicit Asked(Scalar question) : question(question) {}
  Scalar question;
};

bool contains(const torch::jit::Block& block, c10::Symbol kind) {
  for (const torch::jit::Node* node : block.nodes()) {
    const auto inBlock = [&](const torch::jit::Block* inner) { return contains(*inner, kind); };
    if (node->kind() == kind || std::ranges::any_of(node->blocks(), inBlock)) return true;
  }
  return false;
}

}  // namespace

bool isMultiheadAttentionCheck(const torch::jit::Node& node) {
  static const c10::Symbol kIsNested = c10::Symbol::prim("is_nested");
  if (node.kind() != kIsNested) return false;
  const auto inputs = node.owningGraph()->inputs();
  const auto self = inputs.empty() ? nullptr : inputs[0]->type()->cast<c10::ClassType>();
  return self != nullptr && self->name()->prefix().starts_with("__torch__.torch.nn.") &&
         self->name()->name() == "MultiheadAttention";
}

Values MaskAlignment::walkCall(torch::jit::Graph& graph, const Flow::Side& walk) {
  const auto [entry, isNew] = asks_.try_emplace(&graph);
  if (isNew) entry->second = contains(*graph.block(), c10::Symbol::fromQualString(kQuestion));
  const std::optional<Scalar> question = entry->second ? findQuestion(walk) : std::nullopt;
  if (!question) return walk();
  const auto assuming = [&](bool aligned) {
    return [&, aligned] {
      assumed_.emplace_back(*question, aligned);
      const auto forget = c10::make_scope_exit([&] { assumed_.pop_back(); });
      return walk();
    };
  };
  return flow_.branch(*question, assuming(true), assuming(false));
}

/// Walks up to the first question, and leaves nothing behind but the nodes that compute it.
std::optional<Scalar> MaskAlignment::findQuestion(const Flow::Side& walk) {
  const Speculation speculation(memory_.findings());
  const Heap::Trial trial(memory_.heap());
  const auto restore = c10::make_scope_exit(
      [this, before = std::exchange(searching_, true)] { searching_ = before; });
  try {
    walk();
  } catch (const Asked& asked) {
    if (asked.question.tensor().info().block->open) return asked.question;
  }
  return std::nullopt;
}

Value MaskAlignment::answer(const std::string& name, const Value& result) const {
  if (name != kQuestion || result.scalar().known()) return result;
  for (const auto& [question, aligned] : assumed_) {
    if (question.sameAs(result.scalar())) return aligned;
  }
  if (searching_) throw Asked(result.scalar());
  return result;
}

}  // namespace jit2onnx
