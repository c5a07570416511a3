#include "plugin/option_names.h"

#include <charconv>

#include "jit2onnx/errors.h"

namespace jit2onnx {

Target targetNamed(const std::string& name) {
  if (name == "onnxruntime") return Target::OnnxRuntime;
  if (name == "onnx") return Target::Onnx;
  throw UsageError("the target must be 'onnxruntime' or 'onnx', not '" + name + "'");
}

Weights weightsNamed(const std::string& name) {
  if (name == "folded") return Weights::Folded;
  if (name == "unfolded") return Weights::Unfolded;
  if (name == "overridable") return Weights::Overridable;
  if (name == "inputs") return Weights::Inputs;
  throw UsageError("the weights must be 'folded', 'unfolded', 'overridable' or 'inputs', not '" +
                   name + "'");
}

void addCustomOpset(const std::string& entry, Options& options) {
  const size_t equals = entry.rfind('=');
  const char* const end = entry.data() + entry.size();
  int version = 0;
  if (equals == 0 || equals == std::string::npos ||
      std::from_chars(entry.data() + equals + 1, end, version).ptr != end || version < 1) {
    throw UsageError("--custom-opset takes DOMAIN=VERSION, with a version of 1 or more, not '" +
                     entry + "'");
  }
  options.customOpsets[entry.substr(0, equals)] = version;
}

}  // namespace jit2onnx
