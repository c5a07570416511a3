#include "passes/verify/branches.h"

#include <torch/csrc/jit/ir/ir.h>

#include <set>
#include <unordered_set>

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
namespace aten = c10::aten;

/// Outer ones come first.
void collect(jit::Block& block, std::vector<jit::Block*>& blocks) {
  for (jit::Node* node : block.nodes()) {
    for (jit::Block* inner : node->blocks()) {
      if (node->kind() == prim::If || node->kind() == prim::Loop) blocks.push_back(inner);
      collect(*inner, blocks);
    }
  }
}

std::vector<jit::Block*> blocksOf(jit::Graph& graph) {
  std::vector<jit::Block*> blocks;
  collect(*graph.block(), blocks);
  return blocks;
}

/// The values that may differ between two calls that fit the specs.
class Varying {
 public:
  Varying(const InlinedGraph& source, Branches::Free free) : free_(free) {
    for (const jit::Value* input : source.graph()->inputs().slice(1)) {
      if (mayVary(*input->type())) values_.insert(input);
    }
    const std::vector<jit::Node*> nodes = source.nodes();
    for (size_t before = 0; std::exchange(before, values_.size()) < values_.size();) {
      for (const jit::Node* node : nodes) follow(*node);
    }
  }

  bool anyOf(c10::ArrayRef<const jit::Value*> values) const {
    return std::ranges::any_of(values, [&](const jit::Value* x) { return values_.contains(x); });
  }

 private:
  bool mayVary(const c10::Type& type) const {
    using enum c10::TypeKind;
    if (type.kind() == IntType || type.kind() == FloatType || type.kind() == BoolType)
      return free_.numbers;
    return type.kind() == TensorType ||
           std::ranges::any_of(type.containedTypes(), [&](const auto& x) { return mayVary(*x); });
  }

  bool asksWhatSpecsFix(const jit::Node& node) const {
    static const std::set<std::string_view> kOfType = {
        "dim", "dtype", "device", "layout", "isinstance", "__is__", "__isnot__", "requires_grad"};
    const std::string_view name = node.kind().toUnqualString();
    if (kOfType.contains(name) || (name.starts_with("is_") && name != "is_nonzero")) return true;
    if (node.kind() == aten::len && node.input(0)->node()->kind() == aten::size) return true;
    const bool asksSize =
        node.kind() == aten::size || node.kind() == aten::numel || node.kind() == aten::len;
    return asksSize && !free_.sizes && node.input(0)->node()->kind() == prim::Param;
  }

  void follow(const jit::Node& node) {
    const auto passesOn = [&](const jit::Block* block) { return anyOf(block->outputs()); };
    if (!anyOf(node.inputs()) && std::ranges::none_of(node.blocks(), passesOn)) return;
    if (asksWhatSpecsFix(node)) return;
    values_.insert(node.outputs().begin(), node.outputs().end());
    const c10::FunctionSchema* schema = node.maybeSchema();
    if (schema != nullptr && schema->is_mutable()) values_.insert(node.input(0));
    // The counter of a loop of fixed length takes the same values on every call.
    for (const jit::Block* block : node.blocks()) {
      for (const jit::Value* input : block->inputs()) {
        if (input->offset() > 0 || values_.contains(node.input(0))) values_.insert(input);
      }
    }
  }

  Branches::Free free_;
  std::unordered_set<const jit::Value*> values_;
};

bool raises(const jit::Block* block) {
  return std::ranges::any_of(block->nodes(), [](const jit::Node* node) {
    return node->kind() == prim::RaiseException ||
           (node->kind() == prim::If && std::ranges::all_of(node->blocks(), raises));
  });
}

/// Whether anything comes of it, other than an exception.
bool matters(const jit::Block* block) {
  const auto acts = [](const jit::Node* node) {
    const c10::FunctionSchema* schema = node->maybeSchema();
    return node->kind() == prim::SetAttr || (schema != nullptr && schema->is_mutable()) ||
           std::ranges::any_of(node->blocks(), matters);
  };
  return !raises(block) && (!block->outputs().empty() || std::ranges::any_of(block->nodes(), acts));
}

/// `a and b` is compiled to a branch, whose result is the condition of the one that was written.
bool isPartOfCondition(const jit::Node& node) {
  return node.kind() == prim::If && node.outputs().size() == 1 &&
         node.outputs()[0]->type()->kind() == c10::TypeKind::BoolType &&
         !node.outputs()[0]->hasDebugName();
}

/// The compiler adds branches of its own, with no source, to what follows an early exit.
bool isPyTorchs(const jit::Node& node) {
  const jit::SourceRange range =
      node.sourceRange().findSourceRangeThatGenerated().value_or(node.sourceRange());
  const std::string file = range.source() ? range.source()->filename().value_or("") : "";
  return !range.source() || range.size() == 0 || file.find("/torch/nn/") != std::string::npos ||
         file.ends_with("/torch/functional.py");
}

const char* whatNeverHappened(const jit::Block& block) {
  const jit::Node& owner = *block.owningNode();
  if (owner.kind() == prim::Loop) return "no input reached the body of this loop";
  return owner.blocks()[0] == &block ? "no input reached the branch where this is true"
                                     : "no input reached the branch where this is false";
}

}  // namespace

Branches::Branches(const InlinedGraph& source) : source_(source) {}

std::shared_ptr<jit::Graph> Branches::instrumented() const {
  std::shared_ptr<jit::Graph> graph = source_.graph()->copy();
  jit::Value* flags = graph->addInput()->setType(c10::ListType::ofBools());
  int64_t index = 0;
  for (jit::Block* block : blocksOf(*graph)) {
    const jit::WithInsertPoint start(*block->nodes().begin());
    graph->insert(aten::_set_item, {flags, index++, true});
  }
  return graph;
}

Branches::Flags Branches::noneReached() const {
  Flags flags;
  flags.resize(blocksOf(*source_.graph()).size(), false);
  return flags;
}

std::vector<Problem> Branches::unreached(const std::vector<bool>& reached, Free free) const {
  const std::vector<jit::Block*> blocks = blocksOf(*source_.graph());
  const Varying varying(source_, free);
  std::unordered_set<const jit::Block*> missed;
  std::vector<Problem> problems;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i < reached.size() && reached[i]) continue;
    const jit::Block& block = *blocks[i];
    const jit::Node& owner = *block.owningNode();
    missed.insert(&block);
    const auto conditions = owner.inputs().slice(0, owner.kind() == prim::Loop ? 2 : 1);
    if (missed.contains(owner.owningBlock()) || !varying.anyOf(conditions) || raises(&block) ||
        std::ranges::none_of(owner.blocks(), matters) || isPartOfCondition(owner) ||
        isPyTorchs(owner)) {
      continue;
    }
    Problem problem = source_.describe(owner, whatNeverHappened(block));
    if (std::ranges::count(problems, problem.source, &Problem::source) == 0)
      problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace jit2onnx::checking
