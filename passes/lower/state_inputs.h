#pragma once

// What the user says of the inputs that are module state, and is told of them.

#include <ATen/core/function_schema.h>

#include <span>

#include "jit2onnx/options.h"
#include "symbolic/ir/interface.h"

namespace torch::jit {
struct Method;
struct Module;
}  // namespace torch::jit

namespace jit2onnx {

class Findings;
class IValues;

struct SortedSpecs {
  std::vector<InputSpec> ofArguments;
  std::vector<InputSpec> ofState;
};

/// With `stateAsInputs`, a spec is of state if it names an attribute that no argument needs it for.
SortedSpecs sortSpecs(const Options& options, std::span<const c10::Argument> parameters,
                      const torch::jit::Module* module);
std::vector<InputSpec> argumentSpecs(const Options& options, const torch::jit::Method& method);

inline constexpr auto kStateKey = "jit2onnx.state";
/// A JSON object that has each of these constants under its name. Warns of one that is too long to
/// list.
std::string startingValuesAsJson(const std::vector<Port>& start, const IValues& ivalues,
                                 Findings& findings);

}  // namespace jit2onnx
