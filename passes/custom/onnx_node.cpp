#include "passes/custom/onnx_node.h"

#include <set>

#include "jit2onnx/symbolic.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/custom_node.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

constexpr auto kAbsentInputs = "absent_inputs";

/// PyTorch's exporter passes a list of numbers as a tensor, and one of tensors as a sequence.
Tensor asInput(const Value& value) {
  if (value.isNone()) return {};
  if (const auto* sequence = value.as<Sequence>()) return sequence->data;
  if (const auto* number = value.as<Scalar>()) return number->tensor();
  if (value.items() == nullptr) return value.tensor();
  Tensors items;
  for (const Value& item : *value.items()) items.push_back(asInput(item));
  if (items.empty()) return constant(Ints());
  const auto isNumber = [](Tensor x) {
    return x && x.hasRank() && x.rank() == 0 && x.dtype() == DType::Int64;
  };
  if (value.items()->front().as<Scalar>() == nullptr && !std::ranges::all_of(items, isNumber))
    return op("SequenceConstruct", items);
  for (Tensor& item : items) item = reshape(item, {1});
  return concat(items, 0);
}

Tensors inputsOf(const jit::Node& node, const Values& values) {
  const c10::Symbol name = c10::Symbol::attr(kAbsentInputs);
  const Ints absent = node.hasAttribute(name) ? node.is(name) : Ints();
  Tensors inputs;
  for (const Value& value : values) {
    while (std::ranges::count(absent, std::ssize(inputs)) > 0) inputs.emplace_back();
    inputs.push_back(asInput(value));
  }
  return inputs;
}

Attribute::Content contentOf(const jit::Node& node, c10::Symbol name) {
  switch (node.kindOf(name)) {
    case jit::AttributeKind::i:
      return node.i(name);
    case jit::AttributeKind::f:
      return node.f(name);
    case jit::AttributeKind::s:
      return node.s(name);
    case jit::AttributeKind::is:
      return node.is(name);
    case jit::AttributeKind::fs:
      return node.fs(name);
    case jit::AttributeKind::ss:
      return node.ss(name);
    case jit::AttributeKind::t:
      return constant(node.t(name));
    default:
      refuse("the attribute '", name.toUnqualString(), "' of ", node.kind().toQualString(),
             " is of a kind that is not supported");
  }
}

Attributes attributesOf(const jit::Node& node) {
  static const std::set<std::string_view> kOurs = {kAbsentInputs, kDomainAttribute,
                                                   kDomainVersionAttribute};
  Attributes attributes;
  for (const c10::Symbol name : node.attributeNames()) {
    if (!kOurs.contains(name.toUnqualString()))
      attributes.emplace_back(name.toUnqualString(), contentOf(node, name));
  }
  return attributes;
}

/// Symbolics mix dtypes as PyTorch does, and count on the exporter to add the casts.
void promoteOperands(std::string_view type, Tensors& inputs) {
  static const std::set<std::string_view> kPromoting = {
      "Add", "Sub",   "Mul",     "Div",  "Pow",  "Mod",         "Min",
      "Max", "Equal", "Greater", "Less", "Gemm", "LessOrEqual", "GreaterOrEqual"};
  if (!kPromoting.contains(type) || std::ranges::count(inputs, false, &Tensor::operator bool) > 0)
    return;
  std::optional<c10::ScalarType> ofTensors;
  std::optional<c10::ScalarType> ofNumbers;
  for (const Tensor& input : inputs) {
    auto& common = input.isConstant() && input.rank() == 0 ? ofNumbers : ofTensors;
    common = c10::promoteTypes(common.value_or(at::kBool), toTorch(input.dtype()));
  }
  c10::ScalarType dtype = ofTensors.value_or(ofNumbers.value_or(at::kFloat));
  if (ofNumbers && c10::isFloatingType(*ofNumbers) && !c10::isFloatingType(dtype))
    dtype = at::kFloat;
  for (Tensor& input : inputs) input = cast(input, fromTorch(dtype));
}

Value literalOf(const jit::Node& node) {
  const Attributes attributes = attributesOf(node);
  require(attributes.size() == 1, "a Constant needs one attribute");
  const Attribute::Content& content = attributes[0].content;
  if (const auto* tensor = std::get_if<Tensor>(&content)) return *tensor;
  if (const auto* text = std::get_if<std::string>(&content)) return *text;
  if (const auto* integer = std::get_if<int64_t>(&content)) return constant(*integer, DType::Int64);
  if (const auto* real = std::get_if<double>(&content)) return constant(*real, DType::Float32);
  if (const auto* integers = std::get_if<Ints>(&content)) return constant(*integers);
  const auto* reals = std::get_if<std::vector<double>>(&content);
  require(reals != nullptr, "a Constant of strings is not supported");
  return constant(*reals, DType::Float32);
}

Tensors emitCustomNode(const jit::Node& node, const Tensors& inputs, const TypeBridge& types) {
  const c10::Symbol domain = c10::Symbol::attr(kDomainAttribute);
  const c10::Symbol version = c10::Symbol::attr(kDomainVersionAttribute);
  std::vector<TensorType> outputs;
  for (const jit::Value* output : node.outputs()) {
    const std::optional<TensorType> type = types.fromTorchType(output->type());
    require(type || !output->hasUses(), "nothing tells the dtype that ", node.kind().toQualString(),
            " gives; call setType on its output");
    outputs.push_back(type.value_or(TensorType()));
  }
  return customOp(node.hasAttribute(domain) ? node.s(domain) : node.kind().ns().toUnqualString(),
                  node.kind().toUnqualString(), inputs, attributesOf(node), outputs,
                  node.hasAttribute(version) ? static_cast<int>(node.i(version)) : 1);
}

}  // namespace

bool isOnnxNode(const jit::Node& node) {
  const c10::Symbol kind = node.kind();
  return kind.is_onnx() ||
         (!kind.is_aten() && !kind.is_prim() && jit::getAllOperatorsFor(kind).empty());
}

c10::TypePtr TypeBridge::toTorchType(const TensorType& type) {
  c10::SymbolicShape shape;
  if (type.dims) {
    std::vector<c10::ShapeSymbol> symbols;
    for (const std::optional<Size>& size : *type.dims) {
      const bool isKnown = size && size->known();
      symbols.push_back(isKnown ? c10::ShapeSymbol::fromStaticSize(size->value())
                                : c10::ShapeSymbol::newSymbol());
      if (size && !isKnown) sizes_.emplace(symbols.back(), *size);
    }
    shape = symbols;
  }
  const c10::TypePtr tensor = c10::TensorType::create(toTorch(type.dtype), at::kCPU, shape,
                                                      c10::VaryingShape<c10::Stride>(), false);
  return type.container == TensorType::Container::Sequence ? c10::ListType::create(tensor) : tensor;
}

std::optional<TensorType> TypeBridge::fromTorchType(const c10::TypePtr& type) const {
  const auto tensor = type->cast<c10::TensorType>();
  const auto dtype = tensor ? tensor->scalarType() : std::nullopt;
  if (!dtype) return std::nullopt;
  const auto& symbols = tensor->symbolic_sizes().sizes();
  if (!symbols) return TensorType{fromTorch(*dtype)};
  TensorType::Dims dims;
  for (const c10::ShapeSymbol& symbol : *symbols) {
    std::optional<Size>& size = dims.emplace_back();
    if (symbol.is_static()) size = symbol.static_size();
    if (const auto known = sizes_.find(symbol); known != sizes_.end()) size = known->second;
  }
  return TensorType{fromTorch(*dtype), dims};
}

Values emitOnnxNode(const jit::Node& node, const Values& inputs, const TypeBridge& types) {
  require(node.blocks().empty(), node.kind().toQualString(),
          " has subgraphs, which only TorchScript's own branches and loops may have");
  const std::string_view type = node.kind().toUnqualString();
  const bool isCustom = !node.kind().is_onnx() || node.hasAttributeS(kDomainAttribute);
  if (!isCustom && type == "Constant") return {literalOf(node)};
  Tensors tensors = inputsOf(node, inputs);
  if (!isCustom) promoteOperands(type, tensors);
  const size_t count = node.outputs().size();
  Tensors outputs;
  if (isCustom) {
    outputs = emitCustomNode(node, tensors, types);
  } else if (count == 1) {
    outputs = {op(type, tensors, attributesOf(node))};
  } else {
    outputs = multiOp(type, tensors, attributesOf(node), count);
  }
  Values results;
  for (const Tensor& output : outputs)
    results.push_back(output.isSequence() ? Value(Sequence{output}) : Value(output));
  return results;
}

}  // namespace jit2onnx
