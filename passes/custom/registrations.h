#pragma once

// The symbolics and decompositions that users have registered. This table is the process's only
// mutable state. An export copies it when it starts, and never looks at it again.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "jit2onnx/symbolic.h"
#include "symbolic/support/names.h"

namespace torch::jit {
struct Function;
}

namespace jit2onnx {

struct Decomposition {
  /// Keeps the function's compilation unit alive.
  std::shared_ptr<torch::jit::Function> function;
  /// The module whose method the function is, if any.
  std::shared_ptr<const torch::jit::Module> module;
};

struct Registered {
  /// As in a Registry: "ns::name", "ns::name.overload", or "ns::name." for the unnamed overload.
  std::string name;
  int lowestOpset;
  Origin origin;
  std::variant<Rule, Decomposition> how;
};

/// "the symbolic registered at file:line", or "the decomposition ...".
std::string describe(const Registered& registered);

std::vector<Registered> currentRegistrations();

/// Runs `load`, and gives the errors of the registrations that it makes on this thread. They are
/// not thrown, since an exception from a library's static initializer would end the process.
std::vector<std::string> registrationErrorsOf(const std::function<void()>& load);

}  // namespace jit2onnx
