#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace jit2onnx::tracing {

/// A size for each free axis.
using Sizes = std::map<std::string, int64_t>;

/// Such as "batch=3, seq=7".
std::string toText(const Sizes& sizes);

struct FreeAxis {
  std::string name;
  /// Whether it comes first in every input that has it, as a batch does.
  bool leads = true;
  /// Sizes that the user asked for.
  std::vector<int64_t> requested = {};
};

struct Outcome {
  /// Roughly the count of elements computed. It stands in for time, so that results repeat.
  double work = 0;
  /// What the model threw.
  std::optional<std::string> error = std::nullopt;
};

using Attempt = std::function<Outcome(const Sizes&)>;

/// Sizes at which the model runs. Throws UsageError if it finds none.
Sizes findStart(const std::vector<FreeAxis>& axes, const Attempt& attempt);

struct Coverage {
  /// For each axis, the sizes at which it was largest.
  std::vector<Sizes> largest;
  std::vector<std::string> warnings;
};

/// Varies each axis alone and then all together, at as many sizes as the model's cost allows.
/// Refuses if the model runs at too few sizes of an axis to tell how it depends on it.
Coverage probeSizes(const std::vector<FreeAxis>& axes, const Sizes& start, const Attempt& attempt);

}  // namespace jit2onnx::tracing
