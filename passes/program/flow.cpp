#include "passes/program/flow.h"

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

/// Multiplies a count while it lives.
class Scaled {
 public:
  Scaled(int64_t& count, int64_t factor) : count_(count), old_(count) { count *= factor; }
  ~Scaled() { count_ = old_; }
  Scaled(const Scaled&) = delete;
  Scaled& operator=(const Scaled&) = delete;

 private:
  int64_t& count_;
  int64_t old_;
};

}  // namespace

Values Flow::branch(const Value& condition, const Side& onTrue, const Side& onFalse) {
  if (!isFailed(condition) && condition.scalar().known()) {
    return condition.scalar().truth() ? onTrue() : onFalse();
  }
  const Boundary boundary = {Boundary::Kind::Branch, memory_.heap().tick(), draft().block().depth};
  std::vector<Arm> arms;
  {
    Speculation speculation(memory_.findings());
    for (const Side* side : {&onTrue, &onFalse}) {
      std::optional<Arm> arm = Arm::walk(memory_, *side);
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
  Node& node = emitControlNode("If", {condition.scalar().tensor()}, {arms[0].block, arms[1].block});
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
  if (std::optional<Values> unrolled = unroll(count, condition.scalar(), initial, body)) {
    return *unrolled;
  }
  return emitLoop(count, condition.scalar(), initial, body);
}

/// Gives nothing, and leaves no trace, if the loop turns out to depend on the input or to be long.
std::optional<Values> Flow::unroll(Size trips, Scalar proceed, Values carried, const Body& body) {
  const int64_t limit = std::max<int64_t>(kMostUnrolledTrips / copies_, 1);
  if (!trips.known() || !proceed.known() || (trips != kMaxInt && trips.value() > limit)) {
    return std::nullopt;
  }
  Speculation speculation(memory_.findings());
  Heap::Trial trial(memory_.heap());
  const bool isWhile = trips == kMaxInt;
  const int64_t tensorsBefore = draft().tensorCount();
  for (int64_t trip = 0; trip < trips.value() && !proceed.is(0); ++trip) {
    if (!proceed.known()) return std::nullopt;
    const int64_t copies = isWhile ? trip + 1 : trips.value();
    const int64_t tensorsPerTrip = trip == 0 ? 0 : (draft().tensorCount() - tensorsBefore) / trip;
    if (trip == limit || tensorsPerTrip * copies > kMostUnrolledTensors ||
        (isWhile && abandonedTrips_ > kMostAbandonedTrips)) {
      abandonedTrips_ += trip;
      return std::nullopt;
    }
    const Scaled scaled(copies_, copies);
    const Values results = body(trip, carried);
    if (isFailed(results[0])) return std::nullopt;
    proceed = results[0].scalar();
    carried = withoutFirst(results);
  }
  speculation.keep();
  trial.keep();
  return carried;
}

/// Walks the body on ever more general values, until it gives back nothing that they do not cover.
Values Flow::emitLoop(Size trips, const Scalar& proceed, const Values& initial, const Body& body) {
  Join join(memory_, {Boundary::Kind::Loop, memory_.heap().tick(), draft().block().depth});
  Block* block = nullptr;
  for (bool settled = false; !settled;) {
    join.include(initial);
    const Join::Outline assumed = join.outline();
    block = &draft().newBlock();
    Speculation speculation(memory_.findings());
    const Site site = memory_.findings().site;
    const Draft::Within within(*block);
    const Heap::Trial trial(memory_.heap());

    const Size trip = addLoopHeader();
    const Values carried =
        join.putTogether([](const TensorType& type, const Cell*, const std::string&) {
          return draft().addInput(type);
        });
    Values results;
    try {
      results = body(trip, carried);
    } catch (const ModelRaises& raised) {
      speculation.keep();
      Findings& findings = memory_.findings();
      findings.site = findings.raisedAt;
      const std::string reason = message("every trip of its loop raises: ", raised.what());
      return Values(initial.size(), findings.condemn(findings.unlisted(reason)));
    }
    memory_.findings().site = site;
    join.carry(trial.changed());
    join.include(withoutFirst(results));
    settled = join.outline() == assumed;
    if (!settled) continue;

    speculation.keep();
    if (isFailed(results[0])) return Values(initial.size(), memory_.findings().condemn(results[0]));
    block->outputs = join.takeApart(withoutFirst(results));
    block->outputs.insert(block->outputs.begin(), results[0].scalar().tensor());
  }
  Tensors inputs = loopLimits(trips, proceed);
  std::ranges::copy(join.takeApart(initial), std::back_inserter(inputs));
  Node& node = emitControlNode("Loop", inputs, {block});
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
