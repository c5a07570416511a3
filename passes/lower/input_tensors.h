#pragma once

#include "jit2onnx/options.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

/// The spec of the file's input. A complex tensor is a real one with a last axis of its two parts.
InputSpec asPairs(InputSpec spec);

/// Makes the ONNX model's inputs, in order. Those that the interface has already are used again.
class InputTensors {
 public:
  explicit InputTensors(Interface& interface) : interface_(interface) {}

  Tensor add(const std::string& name, const TensorType& type);
  /// The tensor as the model sees it. A jagged one takes two inputs, or one if it shares its
  /// offsets. Throws UsageError.
  Tensor describedBy(const InputSpec& spec);

 private:
  /// A size for each axis that is fixed or has been named before.
  TensorType::Dims knownSizes(const InputSpec& spec) const;
  Tensor addNamingAxes(const std::string& name, const TensorType& type,
                       const std::vector<Axis>& axes);
  Tensor jagged(const InputSpec& spec, DType dtype, int64_t axis);
  Size addOffsets(const InputSpec& spec, int64_t axis, Size total);

  Interface& interface_;
  size_t used_ = 0;
  std::map<std::string, Size> sharedLengths_;
};

}  // namespace jit2onnx
