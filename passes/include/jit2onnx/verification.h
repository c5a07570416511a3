#pragma once

// What `verify` in verify.h takes and gives.

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jit2onnx/errors.h"

namespace jit2onnx {

struct VerifyOptions {
  /// Calls to check. Each has a tensor for each input that the specs declare, in the specs' order:
  /// a 0-d one for a number, and the values and then any offsets for a jagged tensor.
  std::vector<std::vector<at::Tensor>> inputs = {};
  /// Arguments that the model accepts, such as those it was traced with. Generated inputs take
  /// their sizes and ranges after these.
  std::vector<c10::IValue> example = {};
  /// The model that the module is a trace of, to find what tracing baked in. It is given a tensor
  /// for each input spec that is not fixed, and gives its results flattened.
  std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>&)> original = nullptr;
  /// An element agrees if it is within `atol + rtol * abs(expected)`. The defaults follow from the
  /// model's precision and each output's magnitude.
  std::optional<double> rtol = std::nullopt;
  std::optional<double> atol = std::nullopt;
  /// The shared library of the target's runtime. Default: $JIT2ONNX_ONNXRUNTIME or
  /// $JIT2ONNX_OPENVINO, and then the loader's path.
  std::filesystem::path runtime = {};
  /// Further sizes to try, by the names of free axes, for a model that takes only certain ones.
  std::vector<std::map<std::string, int64_t>> sizes = {};
  /// The most `Loss::error` that a compressed file may have.
  std::optional<double> maxError = std::nullopt;
  /// Called during long work with a literal that names it, the steps done and the steps in all.
  std::function<void(const char*, int64_t, int64_t)> progress = nullptr;
};

struct Verification {
  enum class Outcome : uint8_t {
    Agrees,
    Differs,       ///< The file does not compute what the module does.
    BakedIn,       ///< The module is a trace that holds only for some of the declared inputs.
    Inconclusive,  ///< No values could be compared, or they differ as the promise allows.
  };
  struct Output {
    std::string name;
    /// Absolute, and infinite for a wrong shape or a stray NaN. Empty if no value was compared.
    std::optional<double> largestError;
    bool agrees = true;
  };
  /// What `Options::precision` and `quantize` cost.
  struct Loss {
    struct Layer {
      std::string path;  ///< As `Options::excluded` takes it.
      double error;      ///< With this layer alone compressed.
    };
    /// The L2 norm of an output's error over that of the output, or for integers the share that
    /// differ. It is the largest among the outputs and calls.
    double error;
    /// From the largest error down.
    std::vector<Layer> layers;
  };

  Outcome outcome = Outcome::Inconclusive;
  std::vector<Output> outputs;
  /// The first node that diverges, or the one that holds a baked-in size, if it was found.
  std::optional<Problem> culprit;
  /// All of this, and the sizes that were tried, as lines for the user.
  std::string report;
  /// The branches and loops with a side that no input reached, and which is thus unverified.
  std::vector<Problem> unreached = {};
  /// Set for a compressed file that could be run.
  std::optional<Loss> loss = std::nullopt;
};

}  // namespace jit2onnx
