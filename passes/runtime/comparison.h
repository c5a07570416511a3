#pragma once

#include <optional>

#include "passes/runtime/model_facts.h"
#include "passes/samples/samples.h"

namespace jit2onnx::checking {

/// How one tensor from the file compares with PyTorch's.
struct Comparison {
  /// Which of the file's outputs it is, or is part of.
  size_t output = 0;
  /// Which of PyTorch's results it is.
  size_t leaf = 0;
  /// Empty if no value was compared.
  std::optional<double> largestError = std::nullopt;
  /// Empty if the two agree.
  std::string difference = {};
  /// How far rounding alone moves it in PyTorch, if it took that to explain the error.
  double roundingNoise = 0;
  /// Whether it is of integers or of shapes, which have no tolerance.
  bool isExact = true;
  /// Whether it differs only because the tolerance has shrunk with a small output.
  bool isFaint = false;
  /// PyTorch's values, and how far each error is beyond the tolerance. Both are flat and float64,
  /// or undefined if no value was compared.
  at::Tensor wanted = {};
  at::Tensor excess = {};
};

class Comparer {
 public:
  Comparer(const ModelFacts& facts, std::optional<double> rtol, std::optional<double> atol)
      : facts_(facts), rtol_(rtol), atol_(atol) {}

  /// For inputs that were made so many times as large, as a given `atol` must then be too.
  Comparer atScale(double scale) const {
    return {facts_, rtol_, atol_ ? std::optional(*atol_ * scale) : std::nullopt};
  }

  /// `got` has the tensors of the file's first outputs. `wanted` has the results of one call, or
  /// with `bySequence` those of one call for each sequence of a jagged batch.
  std::vector<Comparison> compare(const std::vector<Leaves>& got, const std::vector<Leaves>& wanted,
                                  bool bySequence) const;
  Comparison compare(size_t output, const at::Tensor& got, at::Tensor wanted) const;

 private:
  bool startsJagged(size_t output) const;
  void compareJagged(size_t output, const std::vector<Leaves>& got, const Leaves& sequences,
                     std::vector<Comparison>& results) const;
  /// Also gives by how much that was narrowed for a small output.
  std::pair<at::Tensor, double> allowedError(const at::Tensor& wanted, c10::ScalarType dtype,
                                             double step) const;

  const ModelFacts& facts_;
  std::optional<double> rtol_;
  std::optional<double> atol_;
};

/// The first that differs, or null.
const Comparison* firstDifference(const std::vector<Comparison>& comparisons);

}  // namespace jit2onnx::checking
