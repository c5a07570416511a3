#pragma once

#include <ATen/core/Generator.h>

#include "passes/samples/samples.h"

namespace jit2onnx::checking {

/// Makes up inputs. Nothing tells what values a model accepts, so each input has a ladder of ways
/// to fill it, from the most revealing to the tamest, such as ids below 100, below 8, and all 0.
class InputGenerator {
 public:
  /// A rung of its ladder for each input. One past the end stands for the last.
  using Rungs = std::vector<size_t>;

  InputGenerator(const Parameters& parameters, const Sample& hints);

  /// The length of the longest ladder.
  size_t rungCount() const;
  /// The same calls give the same samples in every process.
  Sample draw(const Sizes& sizes, const Rungs& rungs);

 private:
  struct Filling {
    enum class Kind : uint8_t { Normal, Uniform, Alike, Integers, Mask, Alternating, Repeated };
    Kind kind;
    double low = 0;
    double high = 0;
    at::Tensor example = {};
  };

  static std::vector<Filling> ladderOf(const InputSpec& spec, const at::Tensor& example);
  at::Tensor fill(const Filling& filling, const std::vector<int64_t>& shape);
  at::Tensor offsets(int64_t batch, int64_t longest, bool withEmpty);

  const Parameters& parameters_;
  std::vector<std::vector<Filling>> ladders_;
  at::Generator random_;
  std::map<const Filling*, int64_t> uses_;
};

}  // namespace jit2onnx::checking
