#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <unordered_map>

#include "passes/custom/registrations.h"

namespace jit2onnx {

/// What the walk does with an operator. With neither, the dispatcher takes it.
struct Treatment {
  const Registered* decomposition = nullptr;
  std::optional<c10::OperatorHandle> composite = std::nullopt;
};

/// The rules of one export: the built-in ones, and over them the user's. For each operator it
/// prefers a registration, then a built-in rule, then passing through if asked, then a composite.
class CustomOperators {
 public:
  CustomOperators(Registry builtIn, bool passThrough)
      : rules_(std::move(builtIn)), passThrough_(passThrough) {}

  const Registry& rules() const { return rules_; }
  /// Adds the overload's rule, if it has one of the user's. So ask before dispatching it.
  const Treatment& treatmentOf(const c10::FunctionSchema& schema);

 private:
  Treatment choose(const c10::FunctionSchema& schema);
  const Registered* registrationFor(const std::string& name, const std::string& overload) const;

  Registry rules_;
  bool passThrough_;
  std::vector<Registered> registered_ = currentRegistrations();
  std::unordered_map<const c10::FunctionSchema*, Treatment> treatments_;
};

}  // namespace jit2onnx
