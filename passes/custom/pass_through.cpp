#include "passes/custom/pass_through.h"

#include <ATen/core/jit_type.h>

#include "jit2onnx/symbolic.h"
#include "passes/custom/meta_types.h"

namespace jit2onnx {
namespace {

c10::TypePtr withoutOptional(const c10::TypePtr& type) {
  return type->kind() == c10::TypeKind::OptionalType ? type->containedType(0) : type;
}

bool isTensor(const c10::TypePtr& type) {
  return withoutOptional(type)->kind() == c10::TypeKind::TensorType;
}

bool isList(const c10::TypePtr& type) {
  return withoutOptional(type)->kind() == c10::TypeKind::ListType;
}

bool isTensorList(const c10::TypePtr& type) {
  return isList(type) && isTensor(withoutOptional(type)->containedType(0));
}

/// An attribute's kind follows the schema, not the value, so that a kernel can rely on it.
Attribute attributeOf(Call& call, const c10::Argument& argument) {
  const std::string& name = argument.name();
  const c10::TypePtr type = withoutOptional(argument.type());
  const c10::TypeKind kind = (isList(type) ? type->containedType(0) : type)->kind();
  const bool isInteger = kind == c10::TypeKind::IntType || kind == c10::TypeKind::BoolType;
  const bool isReal = kind == c10::TypeKind::FloatType || kind == c10::TypeKind::NumberType;
  require(isInteger || isReal || kind == c10::TypeKind::StringType, "ONNX has no attribute for '",
          name, "', which is a ", type->annotation_str());
  if (withoutOptional(argument.real_type())->kind() == c10::TypeKind::ScalarTypeType) {
    return {name, fromTorchCode(call.integer(name))};
  }
  if (isInteger)
    return isList(type) ? Attribute(name, call.integers(name))
                        : Attribute(name, call.integer(name));
  if (!isList(type))
    return isReal ? Attribute(name, call.real(name)) : Attribute(name, call.text(name));
  std::vector<double> reals;
  std::vector<std::string> texts;
  for (const Value& item : call.value(name).elements()) {
    if (isReal) {
      reals.push_back(item.scalar().real());
    } else {
      texts.push_back(item.text());
    }
  }
  return isReal ? Attribute(name, reals) : Attribute(name, texts);
}

struct Operands {
  Tensors inputs;
  Attributes attributes;
};

Operands operandsOf(Call& call, const c10::FunctionSchema& schema) {
  Operands operands;
  const auto lists = std::ranges::count_if(schema.arguments(), isTensorList, &c10::Argument::type);
  for (const c10::Argument& argument : schema.arguments()) {
    const std::string& name = argument.name();
    const bool isNone = call.value(name).isNone();
    if (isTensor(argument.type())) {
      operands.inputs.push_back(call.optionalTensor(name));
    } else if (isTensorList(argument.type())) {
      const Tensors tensors = isNone ? Tensors() : call.tensors(name);
      operands.inputs.insert(operands.inputs.end(), tensors.begin(), tensors.end());
      // Nothing else would tell where one list ends and the next begins.
      if (lists > 1) operands.attributes.emplace_back(name + "_count", tensors.size());
    } else if (!isNone &&
               withoutOptional(argument.type())->kind() != c10::TypeKind::DeviceObjType) {
      operands.attributes.push_back(attributeOf(call, argument));
    }
  }
  if (!schema.overload_name().empty())
    operands.attributes.emplace_back("overload", schema.overload_name());
  return operands;
}

std::vector<std::vector<TensorType>> resultTypes(const c10::OperatorHandle& op,
                                                 const Operation& operation, Call& call) {
  std::vector<std::vector<TensorType>> types;
  for (const size_t target : operation.targets)
    types.push_back({call.value(target).tensor().type()});
  if (types.size() == op.schema().returns().size()) return types;
  for (const c10::Argument& result : op.schema().returns()) {
    require(isTensor(result.type()) || isTensorList(result.type()),
            "a node cannot give its result, which is a ", result.type()->annotation_str());
  }
  return metaTypes(op, call.arguments());
}

Value passThrough(const c10::OperatorHandle& op, const Operation& operation, Call& call) {
  Operands operands = operandsOf(call, op.schema());
  const auto results = resultTypes(op, operation, call);
  std::vector<TensorType> types;
  for (const auto& result : results) types.insert(types.end(), result.begin(), result.end());
  std::vector<std::string> written;
  for (const size_t position : operation.written) {
    if (!operation.targets.empty() || call.value(position).isNone()) continue;
    written.push_back(operation.signature.arguments[position]);
    types.push_back(call.value(position).tensor().type());
  }
  const size_t separator = call.name().find("::");
  const Tensors outputs =
      types.empty() ? Tensors()
                    : customOp(call.name().substr(0, separator), call.name().substr(separator + 2),
                               std::move(operands.inputs), std::move(operands.attributes), types);
  auto next = outputs.begin();
  Values values;
  for (const c10::Argument& result : op.schema().returns()) {
    const Tensors tensors(next, next + std::ssize(results[values.size()]));
    next += std::ssize(tensors);
    values.push_back(isList(result.type()) ? Value(tensors)
                                           : Value(tensors.empty() ? Tensor() : tensors[0]));
  }
  for (const std::string& name : written) call.write(name, *next++);
  return values.size() == 1 ? values[0] : tuple(values);
}

}  // namespace

Rule passThroughRule(const c10::OperatorHandle& op, const Operation& operation) {
  return {[op, operation](Call& call) { return passThrough(op, operation, call); }};
}

}  // namespace jit2onnx
