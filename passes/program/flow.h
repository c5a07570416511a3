#pragma once

#include <functional>

#include "passes/program/memory.h"

namespace jit2onnx {

class Join;
struct Block;

/// Loops whose length is known are unrolled, up to this many copies of a body in all.
inline constexpr int64_t kMostUnrolledTrips = 256;
/// A loop is not unrolled if that would add more tensors than this to the graph.
inline constexpr int64_t kMostUnrolledTensors = 100'000;
/// Only walking a `while` loop shows that it is too long. Once this many trips have been walked in
/// vain, as in long `while` loops within each other, no more such loops are tried.
inline constexpr int64_t kMostAbandonedTrips = 16 * kMostUnrolledTrips;
/// The same holds for a loop that turns out to end at run time. After this many, a quick look at
/// the first trip comes before each attempt.
inline constexpr int64_t kMostAbandonedLoops = 16;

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
  /// How one walk of a run-time loop's body ended.
  struct BodyWalk {
    Block* block = nullptr;
    Value failure = {};
    bool widened = false;

    bool isFinal() const { return block != nullptr || isFailed(failure); }
  };

  Values pickAmong(Size index, int64_t first, int64_t end,
                   const std::function<Values(int64_t)>& run);
  std::optional<Values> unroll(Size trips, Scalar proceed, Values carried, const Body& body);
  bool mayUnroll(Size trips, const Scalar& proceed, const Values& initial, const Body& body);
  BodyWalk walkBody(Join& join, const Values& initial, const Body& body, bool scouts);
  Values emitLoop(Size trips, const Scalar& proceed, const Values& initial, const Body& body);
  Values failedLoop(const Value& failure, const Values& initial, const Body& body);

  Memory& memory_;
  int64_t copies_ = 1;  // How often the code being walked is repeated by unrolling.
  int64_t abandonedTrips_ = 0;
  int64_t abandonedLoops_ = 0;
  /// Whether this walk only finds out what varies, and may be thrown away. In it a run-time loop
  /// is cut short after one trip, or loops within loops would take a power of their depth in walks.
  bool scouting_ = false;
  int64_t loopsCutShort_ = 0;
};

}  // namespace jit2onnx
