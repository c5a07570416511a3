#pragma once

#include "passes/trace/recording.h"

namespace jit2onnx::tracing {

/// How a pattern's values correspond to those of another run that did the same things.
struct Alignment {
  std::unordered_map<const jit::Value*, const jit::Value*> values;
  /// Slices that the other run lacks. LibTorch's indexing skips one that takes everything.
  std::vector<const jit::Node*> omittedSlices;
};

/// Whether `a` makes the better pattern, as LibTorch skipped fewer operators in it.
bool isFuller(const Recording& a, const Recording& b);

/// Refuses if the runs differ in anything but numbers given to operators.
Alignment align(const Recording& pattern, const Recording& other);

/// Such as "at n=3" and "at n=4", or the same with other data.
std::pair<std::string, std::string> contrast(const Sizes& a, const Sizes& b);

}  // namespace jit2onnx::tracing
