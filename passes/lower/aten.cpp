#include "passes/lower/aten.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace jit2onnx {
namespace {

using Kind = c10::TypeKind;

bool fits(const Value& value, const c10::TypePtr& type) {
  if (const auto optional = type->cast<c10::OptionalType>())
    return value.isNone() || fits(value, optional->getElementType());
  switch (type->kind()) {
    case Kind::TensorType:
      return value.as<TensorRef>() != nullptr;
    case Kind::ListType:
      return value.as<Box>() != nullptr;
    case Kind::StringType:
      return value.as<std::string>() != nullptr;
    default:
      return value.as<Scalar>() != nullptr;
  }
}

}  // namespace

std::optional<Values> Aten::fitted(const c10::FunctionSchema& schema, Values arguments,
                                   Keywords keywords) const {
  const std::vector<c10::Argument>& parameters = schema.arguments();
  if (arguments.size() > parameters.size()) return std::nullopt;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const c10::Argument& parameter = parameters[i];
    if (i == arguments.size()) {
      const auto given = keywords.extract(parameter.name());
      if (!given && !parameter.default_value()) return std::nullopt;
      arguments.push_back(given ? given.mapped() : ivalues_.literal(*parameter.default_value()));
      if (!given) continue;
    }
    if (parameter.is_out() || !fits(arguments[i], parameter.type())) return std::nullopt;
  }
  return keywords.empty() ? std::optional(arguments) : std::nullopt;
}

Value Aten::operator()(const std::string& name, const Values& arguments,
                       const Keywords& keywords) const {
  for (const Value& argument : arguments) {
    if (isFailed(argument)) throw FailedInput(argument);
  }
  for (const auto& op : torch::jit::getAllOperatorsFor(c10::Symbol::aten(name))) {
    if (const std::optional<Values> all = fitted(op->schema(), arguments, keywords))
      return caller_(op->schema(), *all).at(0);
  }
  refuseAs(RefusalKind::Argument, "this overload is not supported");
}

}  // namespace jit2onnx
