#include "plugin/option_names.h"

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

}  // namespace jit2onnx
