#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace jit2onnx::tracing {

/// What one quantity was in each trace. NaN where it was not seen.
using Series = std::vector<double>;

/// An expression over the sizes of tensors, with its value in each trace.
struct Formula {
  enum class Kind : uint8_t {
    Size,
    Integer,
    Real,
    Add,
    Subtract,
    Multiply,
    FloorDivide,
    Min,
    Max,
    Divide,
    Sqrt,
    Log,
    ToReal,
  };
  Kind kind;
  Series values;
  std::vector<std::shared_ptr<const Formula>> operands = {};
  /// For a size, which one.
  size_t index = 0;
};

using Term = std::shared_ptr<const Formula>;
using Terms = std::vector<Term>;

/// The simplest formula over `sizes` that gives `target` in every trace, or null. Its constants are
/// fitted to a few traces, and it counts only if traces at further sizes confirm it.
Term integerFormula(const Series& target, const Terms& sizes);
/// The same for a floating-point number, which may be off by the rounding of a float32.
Term realFormula(const Series& target, const Terms& sizes);

}  // namespace jit2onnx::tracing
