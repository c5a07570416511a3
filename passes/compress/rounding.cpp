#include "passes/compress/rounding.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

namespace jit2onnx {
namespace {

/// The same block of this many rows is rounded at once. Each row then has its own sums, so the
/// loops vectorize, and give the same result on every processor.
constexpr int64_t kLanes = 16;
using Lanes = std::array<float, kLanes>;

/// Multiples of the plain scale's inverse. Above 1 they clip the largest values for finer steps.
constexpr auto kStretches =
    std::to_array<float>({1, 0.88F, 0.92F, 0.96F, 1.03F, 1.06F, 1.09F, 1.12F, 1.16F, 1.21F});

/// An error counts by this plus the square of its value in steps, as a model leans on its largest
/// weights. That lowers a language model's error by a tenth, against counting all alike.
constexpr float kEvenWeight = 16;

/// Its inverse is finite, and a search leaves it a normal number.
constexpr float kSmallestScale = 2 * std::numeric_limits<float>::min();

class BlockRounder {
 public:
  explicit BlockRounder(const Rounding& how)
      : lowest_(static_cast<float>(how.lowest)),
        highest_(static_cast<float>(how.highest)),
        searches_(how.searches) {}

  /// Turns the values into integers, and gives their scales.
  Lanes round(std::span<Lanes> block) const {
    Lanes scales = plainScales(block);
    divide(block, scales);
    if (searches_) {
      const Lanes factors = bestFactors(block);
      divide(block, factors);
      for (int64_t i = 0; i < kLanes; ++i) scales[i] *= factors[i];
    }
    for (Lanes& values : block) {
      const Lanes given = values;
      Lanes steps;
      for (int64_t i = 0; i < kLanes; ++i) steps[i] = nearest(given[i]);
      values = steps;
    }
    return scales;
  }

 private:
  float nearest(float value) const {
    // Floats this large are whole numbers, and the baseline of x86-64 has no vector rounding.
    constexpr float kWhole = 0x1.8p23F;
    const float whole = (value + kWhole) - kWhole;
    const float raised = whole > lowest_ ? whole : lowest_;
    return raised < highest_ ? raised : highest_;
  }

  static void divide(std::span<Lanes> block, const Lanes& divisors) {
    Lanes inverses;
    for (int64_t i = 0; i < kLanes; ++i) inverses[i] = 1 / divisors[i];
    for (Lanes& values : block) {
      for (int64_t i = 0; i < kLanes; ++i) values[i] *= inverses[i];
    }
  }

  /// The smallest that clip nothing.
  Lanes plainScales(std::span<const Lanes> block) const {
    Lanes least = {};
    Lanes most = {};
    for (const Lanes& values : block) {
      for (int64_t i = 0; i < kLanes; ++i) {
        least[i] = values[i] < least[i] ? values[i] : least[i];
        most[i] = values[i] > most[i] ? values[i] : most[i];
      }
    }
    Lanes scales;
    for (int64_t i = 0; i < kLanes; ++i) {
      scales[i] = std::max({least[i] / lowest_, most[i] / highest_, kSmallestScale});
    }
    return scales;
  }

  /// Each stretch gives integers, and least squares gives the scale that suits those best.
  Lanes bestFactors(std::span<const Lanes> block) const {
    Lanes factors;
    factors.fill(1);
    Lanes explained = {};
    for (const float stretch : kStretches) {
      Lanes products = {};
      Lanes squares = {};
      for (const Lanes& values : block) {
        for (int64_t i = 0; i < kLanes; ++i) {
          const float step = nearest(values[i] * stretch);
          const float weighted = step * (kEvenWeight + (values[i] * values[i]));
          products[i] += weighted * values[i];
          squares[i] += weighted * step;
        }
      }
      for (int64_t i = 0; i < kLanes; ++i) {
        const float factor = products[i] / (squares[i] > 1 ? squares[i] : 1);
        const float gain = factor * products[i];
        factors[i] = gain > explained[i] ? factor : factors[i];
        explained[i] = gain > explained[i] ? gain : explained[i];
      }
    }
    return factors;
  }

  float lowest_;
  float highest_;
  bool searches_;
};

}  // namespace

void roundRows(Strided<const float> values, int64_t rows, int64_t columns, const Rounding& how,
               Strided<int8_t> integers, Strided<float> scales) {
  const BlockRounder rounder(how);
  std::vector<Lanes> buffer(how.block);
  for (int64_t top = 0; top < rows; top += kLanes) {
    const int64_t height = std::min(kLanes, rows - top);
    for (int64_t left = 0; left < columns; left += how.block) {
      const std::span block = std::span(buffer).first(std::min(how.block, columns - left));
      for (int64_t j = 0; j < std::ssize(block); ++j) {
        for (int64_t i = 0; i < height; ++i) block[j][i] = values.at(top + i, left + j);
      }
      const Lanes found = rounder.round(block);
      for (int64_t i = 0; i < height; ++i) scales.at(top + i, left / how.block) = found[i];
      for (int64_t j = 0; j < std::ssize(block); ++j) {
        for (int64_t i = 0; i < height; ++i)
          integers.at(top + i, left + j) = static_cast<int8_t>(block[j][i]);
      }
    }
  }
}

}  // namespace jit2onnx
