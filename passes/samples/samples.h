#pragma once

#include <torch/csrc/jit/api/module.h>

#include <map>
#include <string>
#include <vector>

#include "jit2onnx/options.h"

namespace jit2onnx::checking {

/// The tensors and numbers in a value, in order. A number is a 0-d tensor.
using Leaves = std::vector<at::Tensor>;
Leaves leavesOf(const c10::IValue& value);

/// By axis name. A jagged axis has the length of its longest sequence.
using Sizes = std::map<std::string, int64_t>;

/// The inputs of one call.
struct Sample {
  struct Input {
    at::Tensor values;
    at::Tensor offsets = {};  // Only for a jagged tensor.
  };
  /// One for each of `Parameters::specs`.
  std::vector<Input> inputs;
  Sizes sizes;
  /// How many times as large as usual its floats were made.
  double scale = 1;
};

/// The position of the spec's jagged axis, or 0 if it has none.
size_t jaggedAxisOf(const InputSpec& spec);
/// Whether it is a tensor with "mask" in its name.
bool isNamedMask(const InputSpec& spec);

/// Takes samples to the module's arguments and to the file's inputs.
class Parameters {
 public:
  /// Throws UsageError if the specs do not fit the method.
  Parameters(const torch::jit::Method& method, std::vector<InputSpec> specs);

  /// Those that are not fixed. Each jagged axis has a name.
  const std::vector<InputSpec>& specs() const { return specs_; }
  /// In the order in which they first appear.
  const std::vector<std::string>& freeAxes() const { return freeAxes_; }
  /// Those of the file's inputs that the specs declare, in the specs' order.
  std::vector<std::string> inputNames() const;
  bool isJagged() const;
  /// Such as "batch=2, seq=5".
  std::string describe(const Sizes& sizes) const;

  /// From tensors as `VerifyOptions::inputs` has them. Throws UsageError if they do not fit.
  Sample sampleOf(const Leaves& tensors) const;
  /// What can be learned from example arguments: an input that has no likeness there is undefined.
  Sample hintsFrom(const std::vector<c10::IValue>& arguments) const;
  /// Whether the hints are a whole call that fits the specs.
  bool fits(const Sample& hints) const;

  /// By the names of the file's inputs.
  std::map<std::string, c10::IValue> feeds(const Sample& sample) const;
  /// A tensor for each spec: once for dense inputs, and once for each sequence for jagged ones.
  std::vector<Leaves> denseCalls(const Sample& sample) const;
  /// The method's arguments for one such call. They share no memory with it.
  std::vector<c10::IValue> arguments(const Leaves& call) const;

 private:
  /// The first spec that has the same jagged axis as this one, and so has the offsets of both.
  size_t ownerOfOffsets(size_t index) const;
  /// Adds the sizes of the input's free axes, and gives why it does not fit its spec, or "".
  std::string measure(size_t index, const Sample::Input& input, Sizes& sizes) const;

  std::vector<c10::Argument> declared_;
  std::vector<InputSpec> allSpecs_;
  std::vector<InputSpec> specs_;
  std::vector<std::string> freeAxes_;
  /// The specs' indices in the order of the method's arguments, and the dtypes that it takes.
  std::vector<std::pair<size_t, c10::ScalarType>> bound_;
};

}  // namespace jit2onnx::checking
