#include "passes/trace/alignment.h"

#include <torch/csrc/jit/ir/constants.h>

#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

namespace aten = c10::aten;
namespace prim = c10::prim;

/// LibTorch calls these or not, depending on strides and sizes, and they change no value.
bool isTransparent(const jit::Node* node) {
  return node->kind() == aten::contiguous || node->kind() == aten::alias;
}

bool isStep(const jit::Node* node) {
  return node->kind() != prim::Constant && !isTransparent(node);
}

bool isInPlace(const jit::Node* node) {
  const std::string_view name = node->kind().toUnqualString();
  return name.ends_with('_') && !name.ends_with("__") && node->kind().is_aten() &&
         !node->inputs().empty();
}

/// The first name of a tensor. The tracer renames one each time that it is written.
const jit::Value* origin(const jit::Value* value) {
  while (isTransparent(value->node()) || isInPlace(value->node())) value = value->node()->input(0);
  return value;
}

/// The return node is the last step.
const jit::Node* nextStep(const jit::Node* node) {
  do {
    node = node->next();
  } while (!isStep(node));
  return node;
}

bool sameContent(const at::Tensor& a, const at::Tensor& b) {
  if (a.is_same(b)) return true;
  if (a.sizes() != b.sizes() || a.dtype() != b.dtype()) return false;
  return a.is_floating_point() ? a.allclose(b, 0, 0, /*equal_nan=*/true) : a.equal(b);
}

class Aligner {
 public:
  Aligner(const Recording& pattern, const Recording& other) : pattern_(pattern), other_(other) {
    for (size_t i = 0; i < pattern.inputCount(); ++i)
      result_.values[pattern.graph->inputs()[i]] = other.graph->inputs()[i];
  }

  Alignment run() {
    const jit::Node* ours = pattern_.graph->param_node();
    const jit::Node* theirs = nextStep(other_.graph->param_node());
    while (ours != pattern_.graph->return_node()) {
      ours = nextStep(ours);
      if (isOmittedSlice(ours, theirs)) {
        result_.omittedSlices.push_back(ours);
        continue;
      }
      match(ours, theirs);
      if (theirs != other_.graph->return_node()) theirs = nextStep(theirs);
    }
    return std::move(result_);
  }

 private:
  /// The origin of a value of the pattern, were the omitted slices left out of it too.
  const jit::Value* source(const jit::Value* ours) const {
    for (ours = origin(ours); std::ranges::count(result_.omittedSlices, ours->node()) > 0;)
      ours = origin(ours->node()->input(0));
    return ours;
  }

  bool isOmittedSlice(const jit::Node* ours, const jit::Node* theirs) const {
    const auto startsAtZero = [](const jit::Node* node) {
      return node->kind() == aten::slice && jit::toIValue(node->input(2)) == c10::IValue(0);
    };
    if (!startsAtZero(ours)) return false;
    return !startsAtZero(theirs) ||
           jit::toIValue(ours->input(1)) != jit::toIValue(theirs->input(1)) ||
           !isSameOperand(ours->input(0), theirs->input(0));
  }

  bool isSameOperand(const jit::Value* ours, const jit::Value* theirs) const {
    const auto known = result_.values.find(source(ours));
    if (known != result_.values.end()) return known->second == origin(theirs);
    const Leaf* a = pattern_.leafOf(source(ours));
    const Leaf* b = other_.leafOf(origin(theirs));
    return a != nullptr && b != nullptr && a->name == b->name;
  }

  void match(const jit::Node* ours, const jit::Node* theirs) {
    if (ours->kind() != theirs->kind())
      differ(ours, message("has ", describe(theirs), " in this place"));
    if (ours->inputs().size() != theirs->inputs().size() ||
        ours->outputs().size() != theirs->outputs().size()) {
      differ(ours, "has another number of tensors or sizes here");
    }
    for (size_t i = 0; i < ours->inputs().size(); ++i) matchOperand(ours, i, theirs->input(i));
    for (size_t i = 0; i < ours->outputs().size(); ++i)
      result_.values[ours->output(i)] = theirs->output(i);
  }

  void matchOperand(const jit::Node* node, size_t index, const jit::Value* theirs) {
    const jit::Value* ours = node->input(index);
    if (ours->node()->kind() == prim::Constant && theirs->node()->kind() == prim::Constant) {
      result_.values[ours] = theirs;
      return;
    }
    if (!isSameOperand(ours, theirs)) differ(node, "has another operand here");
    // Only a leaf is new at its first use.
    if (!result_.values.emplace(source(ours), origin(theirs)).second) return;
    if (!sameContent(pattern_.leafOf(source(ours))->value, other_.leafOf(origin(theirs))->value)) {
      const auto [here, there] = contrast(pattern_.sizes, other_.sizes);
      refuseTrace({pattern_.problemAt(
                      node, message("a tensor that was made outside the trace, as by "
                                    "torch::tensor or from_blob, differs between the traces ",
                                    here, " and ", there))},
                  "Make it with operators, such as torch::arange and torch::full.");
    }
  }

  static std::string describe(const jit::Node* node) {
    return node->kind() == prim::Return ? "its end" : operatorOf(node)->kind().toQualString();
  }

  [[noreturn]] void differ(const jit::Node* node, const std::string& how) const {
    const auto [here, there] = contrast(pattern_.sizes, other_.sizes);
    refuseTrace({pattern_.problemAt(node, message("the model does this ", here, ", and the trace ",
                                                  there, " ", how))},
                pattern_.sizes == other_.sizes
                    ? "A trace cannot follow a branch or loop on data or on the model's own state."
                    : "A trace cannot follow a branch or loop on a free size. Fix that size, or "
                      "make the model throw at the sizes that it need not take.");
  }

  const Recording& pattern_;
  const Recording& other_;
  Alignment result_;
};

}  // namespace

bool isFuller(const Recording& a, const Recording& b) {
  const auto counts = [](const Recording& recording) {
    const auto nodes = recording.graph->nodes();
    return std::pair(std::count_if(nodes.begin(), nodes.end(), isStep),
                     std::count_if(nodes.begin(), nodes.end(), [](const jit::Node* node) {
                       return node->kind() == aten::contiguous;
                     }));
  };
  return counts(a) > counts(b);
}

Alignment align(const Recording& pattern, const Recording& other) {
  return Aligner(pattern, other).run();
}

std::pair<std::string, std::string> contrast(const Sizes& a, const Sizes& b) {
  return {"at " + toText(a), a == b ? "on other data" : "at " + toText(b)};
}

}  // namespace jit2onnx::tracing
