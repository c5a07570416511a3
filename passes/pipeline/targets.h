#pragma once

#include <span>
#include <string_view>

#include "jit2onnx/options.h"

namespace jit2onnx {

struct TargetProfile;

struct NamedTarget {
  Target target;
  std::string_view name;  // As the command and Python take it.
  const TargetProfile& (*profile)();
};

std::span<const NamedTarget> allTargets();
const TargetProfile& profileOf(Target target);

}  // namespace jit2onnx
