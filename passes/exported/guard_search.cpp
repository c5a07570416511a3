#include "passes/exported/guard_search.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace jit2onnx::exported {
namespace {

constexpr int64_t kScannedUpTo = 128;
constexpr int64_t kLargestSize = int64_t{1} << 24;
constexpr size_t kWitnessesOfEachSize = 3;
// Past these, conditions are stated without a search.
constexpr size_t kMostTrials = 48;
constexpr size_t kMostSearched = 4096;  // Conditions times free sizes.

bool holds(const Expression& condition, const Point& point) {
  return evaluate(condition, point) == 1;
}

size_t brokenAmong(const std::vector<const Expression*>& conditions, const Point& point) {
  return std::ranges::count_if(conditions, [&](const auto* each) { return !holds(*each, point); });
}

/// The first value above `low` at which a comparison's left side is no longer on the same side.
std::optional<int64_t> crossing(const Expression& comparison, Point point, size_t size, int64_t low,
                                int64_t high) {
  const auto sideAt = [&](int64_t value) {
    point[size] = value;
    return evaluate(comparison.operands[0], point) <=> evaluate(comparison.operands[1], point);
  };
  const std::partial_ordering side = sideAt(low);
  if (sideAt(high) == side) return std::nullopt;
  while (high - low > 1) {
    const int64_t middle = low + ((high - low) / 2);
    (sideAt(middle) == side ? low : high) = middle;
  }
  return high;
}

}  // namespace

GuardSearch::GuardSearch(const Guards& guards, const Inputs& inputs,
                         const std::vector<InputSpec>& specs)
    : guards_(guards), inputs_(inputs), labels_(inputs.labels(specs)), start_(inputs.example()) {
  for (size_t size = 0; size < start_.size(); ++size) {
    const Axis axis = inputs.axisIn(specs, size);
    if (const auto* fixed = std::get_if<int64_t>(&axis)) {
      start_[size] = *fixed;
    } else {
      free_.push_back(size);
    }
  }
  for (const Expression& condition : guards.conditions) {
    if (std::ranges::any_of(free_, [&](size_t size) { return mentions(condition, size); }))
      all_.push_back(&condition);
  }
  if (all_.empty() || all_.size() * free_.size() > kMostSearched) return;
  start_ = repaired(start_, std::nullopt, all_);
  for (const bool withEquals : {false, true}) {
    for (const size_t size : free_) addMoves(size, withEquals);
  }
  std::set<std::vector<bool>> kinds = {std::vector<bool>(moves_.size(), true)};
  for (const Expression* condition : all_) {
    std::vector<bool> kind;
    for (const Move& move : moves_) kind.push_back(holds(*condition, move.point));
    if (kinds.insert(std::move(kind)).second) distinct_.push_back(condition);
  }
}

/// PyTorch takes it for granted that a free axis is not 0 or 1 long, and leaves no guard about it.
int64_t GuardSearch::lowest(size_t size) const { return inputs_.freeSizes()[size].axis ? 2 : -2; }

std::vector<int64_t> GuardSearch::valuesFor(size_t size) const {
  std::vector<int64_t> coarse;
  for (int64_t value = kScannedUpTo; value <= kLargestSize; value *= 2) coarse.push_back(value);
  std::set<int64_t> values(coarse.begin(), coarse.end());
  const auto addAround = [&](int64_t middle, int64_t reach) {
    if (middle > kLargestSize || middle < -kLargestSize) return;
    for (int64_t value = middle - reach; value <= middle + reach; ++value) values.insert(value);
  };
  addAround(0, kScannedUpTo);
  for (const int64_t other : start_) addAround(other, 1);
  addAround(start_[size], kScannedUpTo / 4);
  for (const Expression* condition : all_) {
    if (!mentions(*condition, size)) continue;
    forEachLeaf(*condition, [&](const Expression& leaf) { addAround(leaf.integer, 1); });
    for (size_t i = 1; i < coarse.size() && condition->operands.size() == 2; ++i) {
      if (const auto value = crossing(*condition, start_, size, coarse[i - 1], coarse[i]))
        addAround(*value, 1);
    }
  }
  std::vector<int64_t> nearestFirst(values.lower_bound(lowest(size)), values.end());
  const int64_t from = std::clamp(start_[size], -kLargestSize, kLargestSize);
  std::ranges::stable_sort(nearestFirst, {}, [&](int64_t value) { return std::abs(value - from); });
  return nearestFirst;
}

void GuardSearch::addMoves(size_t size, bool withEquals) {
  std::vector<size_t> moved;
  for (const size_t other : free_) {
    if (other == size || (withEquals && start_[other] == start_[size])) moved.push_back(other);
  }
  if (withEquals && (moved.size() == 1 || moved[0] != size)) return;
  for (const int64_t value : valuesFor(size)) {
    if (value == start_[size]) continue;
    Move& move = moves_.emplace_back(size, start_);
    for (const size_t each : moved) move.point[each] = value;
  }
}

Point GuardSearch::repaired(Point point, std::optional<size_t> frozen, const Conditions& kept,
                            const Expression* broken) const {
  for (const size_t size : free_) {
    size_t fewest = brokenAmong(kept, point);
    if (fewest == 0) break;
    const auto couldMend = [&](const Expression* each) {
      return !holds(*each, point) && mentions(*each, size);
    };
    if (size == frozen || std::ranges::none_of(kept, couldMend)) continue;
    std::vector<int64_t> values = valuesFor(size);
    if (frozen) {  // It may have to follow the size that has changed.
      const int64_t change = point[*frozen] - start_[*frozen];
      values.insert(values.begin(), {start_[size] + change, start_[size] + (2 * change)});
    }
    Point trial = point;
    for (size_t i = 0; i < values.size() && fewest > 0; ++i) {
      trial[size] = values[i];
      if (values[i] < lowest(size) || (broken != nullptr && holds(*broken, trial))) continue;
      if (const size_t count = brokenAmong(kept, trial); count < fewest) {
        fewest = count;
        point = trial;
      }
    }
  }
  return point;
}

/// PyTorch asks whether a size is 0 or 1 whenever it works out strides, and that leaves guards on
/// the sizes of the tensors in between. It is what it takes for granted of the inputs.
bool GuardSearch::isAboutStrides(const Expression& condition, const Point& point) const {
  if (isPlain(condition)) return false;
  double least = 2;
  for (const Expression& size : guards_.innerSizes) least = std::min(least, evaluate(size, point));
  return least == 1 || (least < 1 && condition.calls("ne"));
}

bool GuardSearch::implies(const Expression& stronger, const Expression& weaker) const {
  return std::ranges::all_of(moves_, [&](const Move& move) {
    return holds(weaker, move.point) || !holds(stronger, move.point);
  });
}

/// The first few of each size that break the condition, on either side of the example.
std::vector<Point> GuardSearch::witnessesAgainst(const Expression& condition,
                                                 const Conditions& settled) const {
  Conditions others = distinct_;
  std::erase(others, &condition);
  std::map<std::pair<size_t, bool>, size_t> taken;
  std::vector<Point> witnesses;
  for (const auto& [size, point] : moves_) {
    size_t& count = taken[{size, point[size] > start_[size]}];
    if (count == kWitnessesOfEachSize || holds(condition, point)) continue;
    const auto isEmpty = [&](const Expression& windows) { return evaluate(windows, point) < 1; };
    if (std::ranges::any_of(guards_.windowCounts, isEmpty) || isAboutStrides(condition, point))
      continue;
    // Sizes that a settled condition rules out by itself are no news.
    const auto rulesOut = [&](const Expression* each) {
      const auto isAnother = [&](size_t other) { return other != size && mentions(*each, other); };
      return !holds(*each, point) && std::ranges::none_of(free_, isAnother);
    };
    if (std::ranges::any_of(settled, rulesOut)) continue;
    ++count;
    Point witness = repaired(point, size, others, &condition);
    if (brokenAmong(settled, witness) == 0 && !isAboutStrides(condition, witness))
      witnesses.push_back(std::move(witness));
  }
  return witnesses;
}

std::vector<std::string> GuardSearch::conditions() const {
  std::vector<std::string> texts;
  for (const Expression* condition : all_) texts.push_back(spelled(*condition, labels_));
  texts.insert(texts.end(), guards_.unread.begin(), guards_.unread.end());
  return texts;
}

std::vector<std::string> GuardSearch::beyondOperators(
    const std::function<bool(const Point&)>& accept) const {
  if (moves_.empty()) return conditions();
  std::map<Point, bool> trials;
  const auto isAccepted = [&](const Point& point) {
    if (!trials.contains(point))
      trials.emplace(point, trials.size() >= kMostTrials || accept(point));
    return trials.at(point);
  };
  Conditions settled;
  Conditions stated;
  for (const Expression* condition : distinct_) {
    const auto isExcused = [&](const Move& move) {
      return !holds(*condition, move.point) && isAboutStrides(*condition, move.point);
    };
    if (std::ranges::any_of(witnessesAgainst(*condition, settled), isAccepted)) {
      std::erase_if(stated, [&](const auto* earlier) { return implies(*condition, *earlier); });
      stated.push_back(condition);
    } else if (std::ranges::none_of(moves_, isExcused)) {
      continue;
    }
    settled.push_back(condition);
  }
  std::vector<std::string> texts;
  for (const Expression* condition : stated) texts.push_back(spelled(*condition, labels_));
  texts.insert(texts.end(), guards_.unread.begin(), guards_.unread.end());
  return texts;
}

std::vector<Point> GuardSearch::pointsWithin() const {
  constexpr size_t kOfEachSize = 2;
  constexpr size_t kMostRepairs = 8;
  std::vector<Point> points = {start_};
  std::map<size_t, size_t> found;
  std::map<size_t, size_t> repairs;
  for (const auto& [size, moved] : moves_) {
    if (found[size] == kOfEachSize) continue;
    const bool needsRepair = brokenAmong(distinct_, moved) > 0 && repairs[size]++ < kMostRepairs;
    const Point point = needsRepair ? repaired(moved, size, distinct_) : moved;
    if (brokenAmong(distinct_, point) > 0) continue;
    ++found[size];
    points.push_back(point);
  }
  return points;
}

}  // namespace jit2onnx::exported
