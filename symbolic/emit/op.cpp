#include "symbolic/emit/op.h"

#include <ranges>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/complex.h"
#include "symbolic/emit/control_node.h"
#include "symbolic/emit/fold.h"
#include "symbolic/emit/jagged_guards.h"
#include "symbolic/emit/quantized.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/checker.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/node_key.h"
#include "symbolic/ir/onnx_schema.h"
#include "symbolic/support/internal_fault.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

using Dims = TensorType::Dims;

const TargetProfile& target() { return builder().settings().target; }

/// Refuses, naming the lowest opset at which `works` holds, if there is one.
template <typename Test>
[[noreturn]] void refuseAtThisOpset(const std::string& type, const std::string& reason, Test works,
                                    RefusalKind otherwise = RefusalKind::Unsupported) {
  for (int later = opset() + 1; later <= kNewestOpset; ++later) {
    const OnnxSchema* schema = findOnnxSchema(type, later);
    if (schema != nullptr && works(*schema, later)) {
      throw Refusal(message(reason, " before opset ", later), later);
    }
  }
  refuseAs(otherwise, reason);
}

const OnnxSchema& schemaOf(const Node& node) {
  if (const OnnxSchema* schema = findOnnxSchema(node.type, opset())) return *schema;
  refuseAtThisOpset(node.type, "ONNX has no " + node.type,
                    [](const OnnxSchema&, int) { return true; });
}

Tensor asInput(const Attribute& attribute, const OnnxSchema::Parameter& parameter,
               const OnnxSchema& schema, const Node& node) {
  if (const auto* ints = std::get_if<Ints>(&attribute.content)) return constant(*ints);
  if (const auto* tensor = std::get_if<Tensor>(&attribute.content)) return *tensor;
  if (const auto* integer = std::get_if<int64_t>(&attribute.content)) {
    return constant(*integer, DType::Int64);
  }
  if (const auto* reals = std::get_if<std::vector<double>>(&attribute.content)) {
    return constant(*reals, DType::Float32);
  }
  const bool likeData = parameter.typeVariable == schema.input(0).typeVariable;
  return constant(std::get<double>(attribute.content),
                  likeData ? node.inputs.at(0).dtype() : DType::Float32);
}

void respellAttributes(Node& node, const OnnxSchema& schema) {
  std::erase_if(node.attributes, [&](const Attribute& attribute) {
    if (schema.hasAttribute(attribute.name)) return false;
    const auto input =
        std::ranges::find(schema.inputs, attribute.name, &OnnxSchema::Parameter::name);
    if (input == schema.inputs.end()) {
      refuseAtThisOpset(
          node.type, message("ONNX's ", node.type, " has no '", attribute.name, "'"),
          [&](const OnnxSchema& later, int) { return later.hasAttribute(attribute.name); });
    }
    const auto position = static_cast<size_t>(input - schema.inputs.begin());
    node.inputs.resize(std::max(node.inputs.size(), position + 1));
    node.inputs[position] = asInput(attribute, *input, schema, node);
    return true;
  });
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
}

std::optional<DType> dtypeOfKernel(std::string_view type, DType dtype) {
  const OnnxSchema* schema = findOnnxSchema(std::string(type), opset());
  if (schema == nullptr || !target().hasOperator(type, opset())) return std::nullopt;
  return target().dtypeToRunIn(type, *schema, dataParameter(type, *schema), dtype, opset());
}

Tensor castTo(Tensor x, DType dtype) { return op("Cast", {x}, {{"to", dtype}}); }

/// Casts the inputs whose dtype the target lacks. Returns the dtype to cast back to, by variable.
std::map<std::string, DType> widenInputs(Node& node, const OnnxSchema& schema) {
  std::map<std::string, DType> original;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Tensor& input = node.inputs[i];
    if (!input) continue;
    const DType dtype = input.dtype();
    const auto runIn = [&](const OnnxSchema& version, int at) -> std::optional<DType> {
      const auto wide = target().dtypeToRunIn(node.type, version, version.input(i), dtype, at);
      const bool castable = node.type != "Cast" && !input.isSequence() &&
                            !node.type.starts_with("Sequence") && node.type != "SplitToSequence";
      return wide == dtype || castable ? wide : std::nullopt;
    };
    const std::optional<DType> wide = runIn(schema, opset());
    if (!wide) {
      const bool isValid = schema.input(i).dtypes.contains(dtype);
      refuseAtThisOpset(
          node.type,
          message(isValid ? target().title : "ONNX", "'s ", node.type, " does not take ", dtype),
          runIn, isValid ? RefusalKind::Target : RefusalKind::Unsupported);
    }
    if (*wide == dtype) continue;
    original.emplace(schema.input(i).typeVariable, dtype);
    input = castTo(input, *wide);
  }
  return original;
}

/// Replaces inferred sizes by those that the rule knows. A contradiction is a fault in the rule.
void refine(TensorType& type, Dims given, const Node& node) {
  if (type.dims) {
    ensure(type.dims->size() == given.size(), "the rule and ONNX disagree on the rank of ",
           node.type);
    for (size_t axis = 0; axis < given.size(); ++axis) {
      const std::optional<Size>& inferred = (*type.dims)[axis];
      std::optional<Size>& size = given[axis];
      ensure(!size || !inferred || !size->known() || !inferred->known() || size == inferred,
             "the rule and ONNX disagree on axis ", axis, " of ", node.type);
      if (!size || (inferred && inferred->known())) size = inferred;
    }
  }
  type.dims = std::move(given);
}

/// Only an argument that PyTorch rejects, such as a crop of more than there is, leads to one.
void refuseNegativeSizes(const std::vector<Dims>& dims) {
  for (const std::optional<Size>& size : std::views::join(dims)) {
    if (size && size->known() && size->value() < 0) {
      refuseAs(RefusalKind::Misfit, "its arguments give a tensor the negative size ", *size);
    }
  }
}

/// Empty if the target runs the node as it is.
Tensors expansionOf(const Node& node, const std::vector<TensorType>& types) {
  const Expander expander = builder().settings().expander;
  Tensors results = expander == nullptr ? Tensors() : expander(node, types);
  if (results.empty()) target().requireOperator(node.type, opset());
  for (size_t i = 0; i < results.size(); ++i) {
    ensure(mayBeOneType(results[i].type(), types.at(i)), "the expansion of ", node.type,
           " gives another type");
    if (!types[i].dims || !results[i].hasRank()) continue;
    Shape shape = results[i].shape();
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = (*types[i].dims)[axis].value_or(shape[axis]);
    results[i] = assumeShape(results[i], shape);
  }
  return results;
}

Tensors emitChecked(Node node, size_t outputCount, const std::vector<Dims>& dims) {
  refuseNegativeSizes(dims);
  const OnnxSchema& schema = schemaOf(node);
  respellAttributes(node, schema);
  const std::map<std::string, DType> narrow = widenInputs(node, schema);

  std::vector<TensorType> types = schema.infer(node, outputCount);
  if (broadcasts(node.type) && std::ranges::all_of(node.inputs, &Tensor::hasRank)) {
    Shape shape;
    for (const Tensor& input : node.inputs) shape = broadcast(shape, input.shape());
    if (std::ranges::count(shape, 0) > 0 && hasFault(Fault::EmptyOperandDropped)) {
      const auto back = narrow.find(schema.output(0).typeVariable);
      return {full(shape, 0, back == narrow.end() ? types[0].dtype : back->second)};
    }
    types[0] = TensorType::of(types[0].dtype, shape);
  }
  for (size_t i = 0; i < dims.size(); ++i) refine(types.at(i), dims[i], node);

  Tensors outputs = expansionOf(node, types);
  if (outputs.empty()) {
    Node& stored = draft().append(std::move(node));
    for (const TensorType& type : types) draft().addOutput(stored, type);
    for (size_t i = 0; i < outputCount; ++i) outputs.push_back(folded(stored, i));
  }
  for (size_t i = 0; i < outputCount; ++i) {
    const auto back = narrow.find(schema.output(i).typeVariable);
    if (back != narrow.end()) outputs[i] = castTo(outputs[i], back->second);
  }
  return outputs;
}

}  // namespace

Tensors multiOp(std::string_view type, Tensors inputs, Attributes attributes, size_t outputs,
                const std::vector<Dims>& dims) {
  std::ranges::for_each(inputs, requireDense);
  if (movesComplex(type, inputs)) {
    return onEachPart(inputs, [&](Tensors parts) {
      return multiOp(type, std::move(parts), attributes, outputs, dims);
    });
  }
  if (movesQuantized(type, inputs)) {
    return onIntegers(inputs, [&](Tensors integers) {
      return multiOp(type, std::move(integers), attributes, outputs, dims);
    });
  }
  if (type == "Div" && isInteger(inputs[0].dtype()) && isFilledWith(inputs[0], 1) &&
      hasFault(Fault::IntegerReciprocalRewritten)) {
    return {where(equal(abs(inputs[1]), inputs[0]), inputs[1], 0)};
  }
  Node node = {std::string(type), std::move(inputs), std::move(attributes)};
  // Each empty sequence is given an element type of its own.
  if (isRandomOperator(type) || type == "SequenceEmpty")
    return emitChecked(std::move(node), outputs, dims);
  return draft().shared(callKey(node, outputs, dims),
                        [&] { return emitChecked(std::move(node), outputs, dims); });
}

Tensor op(std::string_view type, Tensors inputs, Attributes attributes) {
  return multiOp(type, std::move(inputs), std::move(attributes), 1)[0];
}

Tensor shapedOp(std::string_view type, Tensors inputs, Attributes attributes, const Shape& shape) {
  return multiOp(type, std::move(inputs), std::move(attributes), 1,
                 {Dims(shape.begin(), shape.end())})[0];
}

Tensor assumeShape(Tensor x, const Shape& shape) {
  if (x.hasRank() && (x.shape() == shape || allKnown(x.shape()))) return x;
  requireAs(RefusalKind::Misfit, mayBeOneType(x.type(), TensorType::of(x.dtype(), shape)),
            "it gives a tensor of shape ", x.info().shape, " where ", shape, " is needed");
  return shapedOp("Identity", {x}, {}, shape);
}

Node& emitControlNode(std::string_view type, Tensors inputs, std::vector<Block*> blocks) {
  Node node = {.type = std::string(type), .inputs = std::move(inputs), .blocks = std::move(blocks)};
  schemaOf(node);
  std::ranges::for_each(node.inputs, requireDense);
  for (const Block* block : node.blocks) std::ranges::for_each(block->outputs, requireDense);
  ensure(expansionOf(node, {}).empty(), "a branch or loop can only be refused, not expanded");
  return draft().append(std::move(node));
}

int opset() { return draft().opset(); }

void needOpset(int lowest, std::string_view what) {
  if (opset() < lowest) throw Refusal(message(what, " needs opset ", lowest), lowest);
}

bool supports(std::string_view type, DType dtype) { return dtypeOfKernel(type, dtype).has_value(); }
bool supportsAsItIs(std::string_view type, DType dtype) {
  return dtypeOfKernel(type, dtype) == dtype;
}

bool hasFault(Fault fault) { return target().has(fault); }

bool nanGuards() { return builder().settings().nanGuards; }

}  // namespace jit2onnx
