#include "symbolic/ir/custom_node.h"

#include "jit2onnx/symbolic.h"
#include "symbolic/emit/jagged_guards.h"
#include "symbolic/emit/quantized.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {

Tensors customOp(std::string_view domain, std::string_view type, Tensors inputs,
                 Attributes attributes, const std::vector<TensorType>& outputs, int version) {
  require(!domain.empty() && domain != "ai.onnx", "use op() for a node of ONNX's own domain");
  require(
      !type.empty() && type.find(':') == std::string_view::npos && !outputs.empty() && version > 0,
      "a custom node needs a type with no colon, an output and a version of at least 1");
  const auto check = [](DType dtype) {
    require(!isComplex(dtype) && !isQuantized(dtype), "a custom node cannot take or give ", dtype);
  };
  for (const TensorType& output : outputs) check(output.dtype);
  for (const Tensor& input : inputs) {
    if (!input) continue;
    requireDense(input);
    check(input.dtype());
  }
  for (const Attribute& attribute : attributes) {
    const auto* tensor = std::get_if<Tensor>(&attribute.content);
    require(tensor == nullptr || (*tensor && tensor->isConstant()), "the attribute '",
            attribute.name, "' must be known at export time");
  }
  attributes.emplace_back(kDomainAttribute, std::string(domain));
  attributes.emplace_back(kDomainVersionAttribute, version);
  // Equal nodes are not shared: the operator may be random, or keep state.
  Node& node =
      draft().append({message(domain, "::", type), std::move(inputs), std::move(attributes)});
  for (const TensorType& output : outputs) draft().addOutput(node, output);
  return node.outputs;
}

}  // namespace jit2onnx
