#include "passes/bridge/anonymous_axes.h"

#include "symbolic/support/message.h"

namespace jit2onnx {

bool isAnonymous(const Axis& axis) {
  const auto* name = std::get_if<std::string>(&axis);
  if (name == nullptr) return axis == Axis(-1);
  return name->empty() || *name == "None" || *name == "_" || *name == "-1" || *name == "?";
}

std::vector<InputSpec> withAllAxesNamed(std::vector<InputSpec> specs) {
  for (InputSpec& spec : specs) {
    for (size_t i = 0; i < spec.shape.size(); ++i) {
      if (isAnonymous(spec.shape[i])) spec.shape[i] = message(spec.name, ".size(", i, ")");
    }
  }
  return specs;
}

}  // namespace jit2onnx
