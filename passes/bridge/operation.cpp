#include "passes/bridge/operation.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

bool mentionsTensor(const c10::TypePtr& type) {
  return type->kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(type->containedTypes(), mentionsTensor);
}

/// Whether the result depends on more than the arguments' values.
bool isImpure(const c10::FunctionSchema& schema, const Rule* rule, const Registry& rules) {
  const std::string& name = schema.name();
  if ((rule != nullptr && rule->isImpure) || rules.impureWithoutRule().contains(name)) return true;
  if (!name.starts_with("aten::") && !name.starts_with("prim::")) return true;
  const auto handle = c10::Dispatcher::singleton().findOp(schema.operator_name());
  return handle && handle->hasTag(at::Tag::nondeterministic_seeded);
}

bool equalsDefault(const Value& value, const c10::IValue& fallback) {
  if (const auto* number = value.as<Scalar>()) {
    if (fallback.isList())
      return fallback.toListRef().size() == 1 && equalsDefault(value, fallback.toListRef()[0]);
    return fallback.isScalar() && number->is(fallback.toScalar().toDouble());
  }
  if (const auto* text = value.as<std::string>()) {
    return fallback.isString() && fallback.toStringRef() == *text;
  }
  if (value.items() != nullptr && fallback.isList()) {
    return std::ranges::equal(*value.items(), fallback.toListRef(), equalsDefault);
  }
  return value.isNone() && fallback.isNone();
}

bool returnsWhatItWrites(const c10::FunctionSchema& schema, const std::vector<size_t>& written) {
  return std::ranges::equal(
      schema.returns(), written, [&](const c10::Argument& result, size_t position) {
        return result.alias_info() != nullptr &&
               *result.alias_info() == *schema.arguments()[position].alias_info();
      });
}

/// Arguments that say where and how PyTorch computes, and not what.
bool isIrrelevant(const c10::Argument& argument, const Value& value, bool isUsers) {
  if (argument.type()->isSubtypeOf(*c10::OptionalType::get(c10::DeviceObjType::get()))) return true;
  if (isUsers) return false;
  const std::string& name = argument.name();
  static const NameSet kNames(
      "device pin_memory non_blocking requires_grad memory_format cudnn_enabled cudnn_enable "
      "benchmark deterministic allow_tf32");
  return kNames.contains(name) || (name == "layout" && equalsDefault(value, at::kStrided));
}

}  // namespace

std::string functionalName(std::string name) {
  if (!name.ends_with("__")) return name.substr(0, name.size() - 1);
  const size_t marker = name.find("::__i");
  return marker == std::string::npos ? name : name.erase(marker + 4, 1);
}

Operation::Operation(const c10::FunctionSchema& schema, const Registry& rules, int opset)
    : schema(&schema), signature{schema.name(), schema.overload_name(), {}} {
  for (const c10::Argument& argument : schema.arguments()) {
    const size_t position = signature.arguments.size();
    signature.arguments.push_back(argument.name());
    onNumbers &= !mentionsTensor(argument.type());
    const c10::AliasInfo* alias = argument.alias_info();
    if (alias == nullptr || !alias->isWrite()) continue;
    written.push_back(position);
    // A few `out` arguments are not keyword-only, so go by what is returned.
    const auto returned = [&](const c10::Argument& result) {
      return result.alias_info() != nullptr && *result.alias_info() == *alias;
    };
    if (argument.is_out() || std::ranges::any_of(schema.returns(), returned)) {
      targets.push_back(position);
    }
  }
  // A user's operator may read what it writes, whatever its name, and may return other things too.
  const bool isUsers = !isPyTorchOperator(schema.name());
  if (isUsers && !returnsWhatItWrites(schema, written)) targets.clear();
  for (const c10::Argument& result : schema.returns()) {
    onNumbers &= !mentionsTensor(result.type());
    if (result.alias_info() != nullptr && targets.empty()) aliasing = Aliasing::Unknown;
  }
  const bool hasFunctionalName = targets == std::vector<size_t>{0} && schema.name().ends_with('_');
  isInPlace = isUsers ? !targets.empty() : hasFunctionalName;
  rule = rules.find(schema.name(), schema.overload_name(), onNumbers, opset);
  if (rule == nullptr && hasFunctionalName && !isUsers) {
    rule = rules.find(functionalName(schema.name()), schema.overload_name(), onNumbers, opset);
  }
  if (rule != nullptr && rule->aliasing) aliasing = *rule->aliasing;
  foldable = (written.empty() || onNumbers) && !isImpure(schema, rule, rules);
}

void Operation::checkAllRead(const Call& call) const {
  const bool isUsers = !isPyTorchOperator(signature.name);
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const Value& value = call.arguments()[i];
    const c10::Argument& argument = schema->arguments()[i];
    if (call.wasRead(i) || std::ranges::count(targets, i) > 0) continue;
    if (equalsDefault(value, argument.default_value().value_or(c10::IValue()))) continue;
    requireAs(RefusalKind::Argument, isIrrelevant(argument, value, isUsers), "this value of '",
              argument.name(), "' is not supported");
  }
}

}  // namespace jit2onnx
