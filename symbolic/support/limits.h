#pragma once

#include <cstdint>
#include <stdexcept>

#include "symbolic/support/refusal.h"

namespace jit2onnx {

/// The draft graph may hold this many tensors, counting those that turn out to be unused.
inline constexpr int kMostTensors = 500'000;

/// Thrown where an export has grown past one of its limits. Unlike a Refusal it ends the walk,
/// since going on would only use more time and memory.
class OverLimit : public std::runtime_error {
 public:
  OverLimit(int64_t limit, const char* unit)
      : std::runtime_error(message(
            "converting the model takes more than ", limit, " ", unit,
            "; nest its loops less deeply, or keep long lists and repeated code in tensors and "
            "loops")) {}

  Refusal asRefusal() const { return {RefusalKind::Limit, what()}; }
};

}  // namespace jit2onnx
