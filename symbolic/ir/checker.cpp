#include "symbolic/ir/checker.h"

#include <unordered_set>

#include "symbolic/ir/custom_node.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/ir/onnx_schema.h"
#include "symbolic/ir/text.h"
#include "symbolic/support/internal_fault.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

template <typename... Parts>
void check(bool condition, const Node& node, const Parts&... otherwise) {
  if (!condition) throw InternalFault(message(otherwise..., ", in ", textOf(node)));
}

/// Whether `declared` holds for every tensor of the type `given`, as far as fixed sizes show.
bool covers(const TensorType& declared, const TensorType& given) {
  // What is known of a sequence's elements is a hint for rules, and an empty one fits any.
  if (declared.container == TensorType::Container::Sequence) {
    return mayBeOneType({declared.dtype, std::nullopt, declared.container}, given);
  }
  return mayBeOneType(declared, given);
}

bool isFlag(Tensor x) { return x && x.dtype() == DType::Bool && !x.isSequence(); }

void checkIf(const Node& node) {
  check(node.inputs.size() == 1 && isFlag(node.inputs[0]) && node.blocks.size() == 2, node,
        "an If needs one bool and two blocks");
  for (const Block* side : node.blocks) {
    check(side->inputs.empty() &&
              std::ranges::equal(node.outputs, side->outputs, covers, &Tensor::type, &Tensor::type),
          node, "a side of an If does not give the If's outputs");
  }
}

void checkLoop(const Node& node) {
  const size_t count = node.outputs.size();
  check(node.blocks.size() == 1 && node.inputs.size() == kLoopLimits + count &&
            node.blocks[0]->inputs.size() == kLoopLimits + count &&
            node.blocks[0]->outputs.size() == 1 + count,
        node, "a Loop and its body carry different numbers of values");
  const Block& body = *node.blocks[0];
  check((!node.inputs[0] || node.inputs[0].dtype() == DType::Int64) && isFlag(node.inputs[1]) &&
            isFlag(body.outputs[0]),
        node, "a Loop's limits must be an int64 and a bool");
  for (size_t i = 0; i < count; ++i) {
    for (const Tensor& carried : {node.outputs[i], body.inputs[kLoopLimits + i]}) {
      check(covers(carried.type(), node.inputs[kLoopLimits + i].type()) &&
                covers(carried.type(), body.outputs[1 + i].type()),
            node, "value ", i, " of a Loop changes its type");
    }
  }
}

void checkAgainstSchema(const Node& node, int opset) try {
  const OnnxSchema* schema = findOnnxSchema(node.type, opset);
  check(schema != nullptr, node, "opset ", opset, " has no such operator");
  check(std::ranges::equal(node.outputs, schema->infer(node, node.outputs.size()), covers,
                           &Tensor::type),
        node, "ONNX infers another type for an output");
} catch (const Refusal& refusal) {
  check(false, node, refusal.what());
}

class GraphChecker {
 public:
  explicit GraphChecker(const Draft& graph)
      : opset_(graph.opset()),
        liveness_([this](Node&, Tensor& operand) { liveOperands_.insert(&operand); }) {
    for (const Port& output : graph.interface.outputs) liveness_.mark(output.tensor);
    for (const Port& input : graph.interface.inputs) {
      ensure(input.tensor.info().block == graph.main && input.tensor.info().producer == nullptr,
             "the input '", input.name, "' is not one of the main block");
      defined_.insert(&input.tensor.info());
    }
    checkNodes(*graph.main);
    for (const Port& output : graph.interface.outputs)
      ensure(isDefined(output.tensor), "the output '", output.name, "' is never computed");
  }

 private:
  /// Weights lie in the root block, also those whose content the walk was not shown.
  bool isDefined(Tensor x) const {
    return isStored(x) || x.info().block->parent == nullptr || defined_.contains(&x.info());
  }

  void checkDefined(const Tensors& operands, const Node& user) const {
    for (const Tensor& operand : operands) {
      check(!liveOperands_.contains(&operand) || isDefined(operand), user,
            "a value is read where it has not been computed");
    }
  }

  void checkInnerBlock(const Block& block, const Node& owner) {
    check(block.owner == &owner, owner, "a block belongs to another node");
    for (const Tensor& input : block.inputs) defined_.insert(&input.info());
    checkNodes(block);
    checkDefined(block.outputs, owner);
    for (const Tensor& input : block.inputs) defined_.erase(&input.info());
    for (const Node* node : block.nodes) {
      for (const Tensor& output : node->outputs) defined_.erase(&output.info());
    }
  }

  void checkNodes(const Block& block) {
    for (const Node* node : block.nodes) {
      if (!liveness_.isLive(*node)) continue;
      checkDefined(node->inputs, *node);
      checkNode(*node, opset_);
      for (const Block* inner : node->blocks) checkInnerBlock(*inner, *node);
      for (size_t i = 0; i < node->outputs.size(); ++i) {
        const TensorInfo& info = node->outputs[i].info();
        check(info.producer == node && info.position == i && info.block == &block &&
                  defined_.insert(&info).second,
              *node, "output ", i, " is also computed elsewhere");
      }
    }
  }

  int opset_;
  std::unordered_set<const Tensor*> liveOperands_;
  Liveness liveness_;
  std::unordered_set<const TensorInfo*> defined_;
};

}  // namespace

bool mayBeOneType(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.container != b.container) return false;
  const auto mayBeEqual = [](const std::optional<Size>& x, const std::optional<Size>& y) {
    return !x || !y || !x->known() || !y->known() || x == y;
  };
  return !a.dims || !b.dims || std::ranges::equal(*a.dims, *b.dims, mayBeEqual);
}

void checkNode(const Node& node, int opset) {
  check(!node.isPlaceholder, node, "a tensor that ONNX lacks is still in the graph");
  if (node.type == "If") {
    checkIf(node);
  } else if (node.type == "Loop") {
    checkLoop(node);
  } else if (!isCustomNode(node)) {
    checkAgainstSchema(node, opset);
  }
}

void checkGraph(const Draft& graph) { const GraphChecker checked(graph); }

}  // namespace jit2onnx
