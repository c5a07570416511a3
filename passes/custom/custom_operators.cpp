#include "passes/custom/custom_operators.h"

#include <ATen/core/function_schema.h>

#include "passes/custom/composite.h"
#include "passes/custom/pass_through.h"
#include "passes/custom/schema_rule.h"

namespace jit2onnx {

const Treatment& CustomOperators::treatmentOf(const c10::FunctionSchema& schema) {
  const auto found = treatments_.find(&schema);
  return found != treatments_.end() ? found->second : treatments_[&schema] = choose(schema);
}

/// Of those that the opset allows, one for the overload before one for the name, and then the
/// newest. Failing that the oldest, so that the refusal can name its opset.
const Registered* CustomOperators::registrationFor(const std::string& name,
                                                   const std::string& overload) const {
  const auto merit = [&](const Registered& entry) {
    const bool applies = entry.lowestOpset <= opset();
    return std::tuple(applies, applies && entry.name != name,
                      applies ? entry.lowestOpset : -entry.lowestOpset);
  };
  const std::string exact = name + "." + overload;
  const Registered* best = nullptr;
  for (const Registered& entry : registered_) {
    if (entry.name != name && entry.name != exact) continue;
    if (best == nullptr || merit(entry) > merit(*best)) best = &entry;
  }
  return best;
}

Treatment CustomOperators::choose(const c10::FunctionSchema& schema) {
  const bool isUsers = !isPyTorchOperator(schema.name());
  if (!isUsers && registered_.empty()) return {};
  const Operation operation(schema, rules_, opset());
  const auto use = [&](Rule rule, const std::string& source, const Rule* builtIn) {
    // Of two rules from one opset the later wins, so this one is chosen over any built-in.
    if (rule.lowestOpset <= opset()) rule.lowestOpset = opset();
    const std::string key = schema.name() + "." + schema.overload_name();
    Rule ready = fitted(std::move(rule), operation, source, builtIn);
    (operation.onNumbers ? rules_.addForNumbers(key, {}) : rules_.add(key, {})) = std::move(ready);
    return Treatment();
  };

  const Registered* entry = registrationFor(schema.name(), schema.overload_name());
  if (entry != nullptr && std::holds_alternative<Decomposition>(entry->how)) return {entry};
  if (entry == nullptr && operation.isInPlace && schema.name().ends_with('_')) {
    entry = registrationFor(functionalName(schema.name()), schema.overload_name());
  }
  const Rule* rule = entry == nullptr ? nullptr : std::get_if<Rule>(&entry->how);
  // What `rules_` has for an in-place variant may be the user's, fitted to the functional one.
  const Rule* builtIn = Operation(schema, builtInRules(), opset()).rule;
  if (rule != nullptr && (rule->lowestOpset <= opset() || builtIn == nullptr)) {
    return use(*rule, describe(*entry), builtIn);
  }
  const auto op = c10::Dispatcher::singleton().findSchema(schema.operator_name());
  if (!isUsers || builtIn != nullptr || !op) return {};
  if (passThrough_ && (!isComposite(*op) || op->hasKernelForDispatchKey(c10::DispatchKey::Meta))) {
    return use(passThroughRule(*op, operation), "passing it through", nullptr);
  }
  return {nullptr, isComposite(*op) ? op : std::nullopt};
}

}  // namespace jit2onnx
