#pragma once

#include <functional>

#include "passes/program/memory.h"

namespace jit2onnx {

/// Loops whose length is known are unrolled, up to this many copies of a body in all.
inline constexpr int64_t kMostUnrolledTrips = 256;
/// A loop is not unrolled if that would add more tensors than this to the graph.
inline constexpr int64_t kMostUnrolledTensors = 100'000;
/// Only walking a `while` loop shows that it is too long. Once this many trips have been walked in
/// vain, as in long `while` loops within each other, no more such loops are tried.
inline constexpr int64_t kMostAbandonedTrips = 16 * kMostUnrolledTrips;

/// Runs branches and loops: in line where the condition is known, as If and Loop where it is not.
class Flow {
 public:
  using Side = std::function<Values()>;
  /// Gives whether to go on, and then the carried values.
  using Body = std::function<Values(Size trip, const Values& carried)>;

  explicit Flow(Memory& memory) : memory_(memory) {}

  /// The condition is a Scalar, or Failed. A side that is sure to raise is dropped.
  Values branch(const Value& condition, const Side& onTrue, const Side& onFalse);
  /// Runs the one of `count` cases that `index` names.
  Values pick(Size index, int64_t count, const std::function<Values(int64_t)>& run);
  Values loop(const Value& trips, const Value& condition, const Values& initial, const Body& body);

 private:
  Values pickAmong(Size index, int64_t first, int64_t end,
                   const std::function<Values(int64_t)>& run);
  std::optional<Values> unroll(Size trips, Scalar proceed, Values carried, const Body& body);
  Values emitLoop(Size trips, const Scalar& proceed, const Values& initial, const Body& body);
  Values failedLoop(const Value& failure, const Values& initial, const Body& body);

  Memory& memory_;
  int64_t copies_ = 1;  // How often the code being walked is repeated by unrolling.
  int64_t abandonedTrips_ = 0;
};

}  // namespace jit2onnx
