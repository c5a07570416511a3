#include "passes/program/flow.h"

#include <utility>

#include "passes/program/join.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/control_node.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

/// One side of a run-time branch, walked in a block of its own, with its writes set aside.
class Arm {
 public:
  /// Gives nothing if the side is sure to raise.
  static std::optional<Arm> walk(Memory& memory, const Flow::Side& side) {
    Arm arm(memory);
    Speculation speculation(memory.findings());
    const Draft::Within within(*arm.block);
    const Heap::Trial trial(memory.heap());
    try {
      arm.results = side();
    } catch (const ModelRaises&) {
      return std::nullopt;
    }
    speculation.keep();
    arm.changed = trial.changed();
    for (const Cell* cell : arm.changed) arm.writes_.emplace_back(cell->content, cell->version);
    return arm;
  }

  /// Runs `action` as if at the end of this side.
  void resume(const std::function<void()>& action) const {
    const Draft::Within within(*block);
    const Heap::Trial trial(memory_->heap());
    for (size_t i = 0; i < changed.size(); ++i) {
      memory_->heap().set(*changed[i], writes_[i].first, writes_[i].second);
    }
    action();
  }

  Block* block;
  Values results;
  std::vector<Cell*> changed;

 private:
  explicit Arm(Memory& memory) : block(&draft().newBlock()), memory_(&memory) {}

  Memory* memory_;
  std::vector<std::pair<Value, Stamp>> writes_;
};

Join::MakePart outputsOf(Node& node) {
  return [&node](const TensorType& type, const Cell*, const std::string&) {
    checkCarriable(type);
    return draft().addOutput(node, type);
  };
}

Values withoutFirst(const Values& values) { return {values.begin() + 1, values.end()}; }

/// Gives a variable another value while it lives.
template <typename T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
  ~Override() { variable_ = old_; }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T old_;
};

}  // namespace

Values Flow::branch(const Value& condition, const Side& onTrue, const Side& onFalse) {
  if (!isFailed(condition) && condition.scalar().known()) {
    return condition.scalar().truth() ? onTrue() : onFalse();
  }
  const Boundary boundary = {Boundary::Kind::Branch, memory_.heap().tick(), draft().block().depth};
  const Tensor flag = isFailed(condition) ? Tensor() : condition.scalar().tensor();
  std::vector<Arm> arms;
  {
    Speculation speculation(memory_.findings());
    for (const Side* side : {&onTrue, &onFalse}) {
      std::optional<Arm> arm = Arm::walk(memory_, [&] {
        if (flag) memory_.ranks().assume(flag, side == &onTrue);
        return (*side)();
      });
      if (!arm) break;
      arms.push_back(std::move(*arm));
    }
    if (arms.size() == 2) speculation.keep();
  }
  if (arms.size() < 2) return arms.empty() ? onFalse() : onTrue();

  Join join(memory_, boundary);
  for (const Arm& arm : arms) join.carry(arm.changed);
  if (isFailed(condition)) {
    memory_.findings().list(condition);
    for (Cell* cell : join.cells()) memory_.heap().set(*cell, condition);
    return Values(arms[0].results.size(), condition);
  }
  for (const Arm& arm : arms) arm.resume([&] { join.include(arm.results); });
  for (const Arm& arm : arms) arm.resume([&] { arm.block->outputs = join.takeApart(arm.results); });
  Node& node = emitControlNode("If", {flag}, {arms[0].block, arms[1].block});
  return join.putTogether(outputsOf(node));
}

Values Flow::pick(Size index, int64_t count, const std::function<Values(int64_t)>& run) {
  if (count == 0 || provablyAtMost(count, index) || provablyAtMost(index, -1)) {
    throw ModelRaises(message("index ", index, " is out of range for ", count, " items"));
  }
  return index.known() ? run(index.value()) : pickAmong(index, 0, count, run);
}

Values Flow::pickAmong(Size index, int64_t first, int64_t end,
                       const std::function<Values(int64_t)>& run) {
  if (end - first == 1) return run(first);
  const int64_t middle = (first + end) / 2;
  return branch(
      isLess(index, middle), [&] { return pickAmong(index, first, middle, run); },
      [&] { return pickAmong(index, middle, end, run); });
}

Values Flow::loop(const Value& trips, const Value& condition, const Values& initial,
                  const Body& body) {
  if (isFailed(trips) || isFailed(condition)) {
    return failedLoop(isFailed(trips) ? trips : condition, initial, body);
  }
  const Size count = trips.scalar().size();
  if (provablyAtMost(count, 0) || condition.scalar().is(0)) return initial;
  if (mayUnroll(count, condition.scalar(), initial, body)) {
    if (auto unrolled = unroll(count, condition.scalar(), initial, body)) return *unrolled;
    ++abandonedLoops_;
  }
  return emitLoop(count, condition.scalar(), initial, body);
}

bool Flow::mayUnroll(Size trips, const Scalar& proceed, const Values& initial, const Body& body) {
  if (!trips.known() || !proceed.known()) return false;
  if (scouting_ || abandonedLoops_ < kMostAbandonedLoops) return true;
  const Override scouting(scouting_, true);
  const Speculation speculation(memory_.findings());
  bool goesOnKnown = true;
  Arm::walk(memory_, [&] {
    const Value next = body(0, initial)[0];
    goesOnKnown = isFailed(next) || next.scalar().known();
    return Values();
  });
  return goesOnKnown;
}

/// Gives nothing, and leaves no trace, if the loop turns out to depend on the input or to be long.
std::optional<Values> Flow::unroll(Size trips, Scalar proceed, Values carried, const Body& body) {
  const int64_t limit = std::max<int64_t>(kMostUnrolledTrips / copies_, 1);
  if (trips != kMaxInt && trips.value() > limit) return std::nullopt;
  Speculation speculation(memory_.findings());
  Heap::Trial trial(memory_.heap());
  const bool isWhile = trips == kMaxInt;
  const int64_t tensorsBefore = draft().tensorCount();
  for (int64_t trip = 0; trip < trips.value() && !proceed.is(0); ++trip) {
    if (!proceed.known() && !scouting_) return std::nullopt;
    if (!proceed.known()) {
      ++loopsCutShort_;
      break;
    }
    const int64_t copies = isWhile ? trip + 1 : trips.value();
    const int64_t tensorsPerTrip = trip == 0 ? 0 : (draft().tensorCount() - tensorsBefore) / trip;
    if (trip == limit || tensorsPerTrip * copies > kMostUnrolledTensors ||
        (isWhile && abandonedTrips_ > kMostAbandonedTrips)) {
      abandonedTrips_ += trip;
      return std::nullopt;
    }
    const Override scaled(copies_, copies_ * copies);
    const Values results = body(trip, carried);
    if (isFailed(results[0])) return std::nullopt;
    proceed = results[0].scalar();
    carried = withoutFirst(results);
  }
  speculation.keep();
  trial.keep();
  return carried;
}

/// Walks the body on what the join admits so far, and widens the join by what that gives back.
Flow::BodyWalk Flow::walkBody(Join& join, const Values& initial, const Body& body, bool scouts) {
  join.include(initial);
  const Join::Outline assumed = join.outline();
  Block& block = draft().newBlock();
  Findings& findings = memory_.findings();
  Speculation speculation(findings);
  const Site site = findings.site;
  const Draft::Within within(block);
  const Heap::Trial trial(memory_.heap());

  const Size trip = addLoopHeader();
  const Values carried =
      join.putTogether([](const TensorType& type, const Cell*, const std::string&) {
        return draft().addInput(type);
      });
  const auto wasCutShort = [&, before = loopsCutShort_] {
    return scouts && loopsCutShort_ != before;
  };
  Values results;
  try {
    const Override scouting(scouting_, scouts);
    results = body(trip, carried);
  } catch (const ModelRaises& raised) {
    if (scouting_ || wasCutShort()) return {};
    speculation.keep();
    findings.site = findings.raisedAt;
    const std::string reason = message("every trip of its loop raises: ", raised.what());
    return {.failure = findings.condemn(findings.unlisted(reason))};
  }
  findings.site = site;
  join.carry(trial.changed());
  join.include(withoutFirst(results));
  if (join.outline() != assumed) return {.widened = true};
  if (wasCutShort()) return {};

  speculation.keep();
  if (isFailed(results[0])) return {.failure = findings.condemn(results[0])};
  block.outputs = join.takeApart(withoutFirst(results));
  block.outputs.insert(block.outputs.begin(), results[0].scalar().tensor());
  return {.block = &block};
}

/// Walks the body on ever more general values, until it gives back nothing that they do not cover.
Values Flow::emitLoop(Size trips, const Scalar& proceed, const Values& initial, const Body& body) {
  Join join(memory_, {Boundary::Kind::Loop, memory_.heap().tick(), draft().block().depth});
  BodyWalk walk = walkBody(join, initial, body, true);
  if (scouting_ && !walk.isFinal()) {
    ++loopsCutShort_;
    join.include(initial);
    return join.putTogether(outputsOf(draft().append({.type = "Loop"})));
  }
  while (walk.widened) walk = walkBody(join, initial, body, true);
  while (!walk.isFinal()) walk = walkBody(join, initial, body, false);
  if (walk.block == nullptr) return Values(initial.size(), walk.failure);

  Tensors inputs = loopLimits(trips, proceed);
  std::ranges::copy(join.takeApart(initial), std::back_inserter(inputs));
  Node& node = emitControlNode("Loop", inputs, {walk.block});
  return join.putTogether(outputsOf(node));
}

/// Walks the body only to list what else in it is unsupported.
Values Flow::failedLoop(const Value& failure, const Values& initial, const Body& body) {
  Values failed(initial.size(), memory_.findings().list(failure));
  Arm::walk(memory_, [&] { return body(addLoopHeader(), failed); });
  memory_.findings().condemn(failure);
  return failed;
}

}  // namespace jit2onnx
