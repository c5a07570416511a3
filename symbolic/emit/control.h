#pragma once

// If and Loop over plain tensors, for rules. The model's own control flow is in passes/lower.

#include <functional>

#include "symbolic/emit/scalar.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Block;

/// Runs only the side that `condition` picks. Both give tensors of the same dtypes.
Tensors ifElse(const Scalar& condition, const std::function<Tensors()>& onTrue,
               const std::function<Tensors()>& onFalse);

struct LoopStep {
  Tensors state;
  Scalar proceed = true;
};

/// Runs `body` up to `trips` times, or until it clears `proceed`. The state keeps its dtypes and
/// ranks, and its sizes too unless `sizesChange`. A few trips are written out, with no Loop.
Tensors repeat(Size trips, const Tensors& state,
               const std::function<LoopStep(Size trip, const Tensors& state)>& body,
               bool sizesChange = false);

/// Applies `step` to a state of tensors of one shape for as long as `unfinished` holds anywhere.
/// `step` gets the number of the trip, and must leave the finished elements as they are.
Tensors repeatWhileAny(const Tensors& state,
                       const std::function<Tensor(Size trip, const Tensors&)>& unfinished,
                       const std::function<Tensors(Size trip, const Tensors&)>& step);

/// What `a` and `b` have in common, given that only sizes from blocks up to `depth` stay visible.
TensorType commonType(const TensorType& a, const TensorType& b, int depth);
/// Refuses a type that If and Loop cannot pass on at the target opset.
void checkCarriable(const TensorType& type);
/// Adds a loop body's first two inputs, and returns the number of the trip.
Size addLoopHeader();
/// A Loop's first two inputs. kMaxInt trips stands for no limit.
Tensors loopLimits(Size trips, const Scalar& proceed);

}  // namespace jit2onnx
