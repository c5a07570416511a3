#include "passes/trace/probes.h"

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "jit2onnx/errors.h"
#include "passes/report/problems.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

// The work allowed for the small sizes of one axis, for all joint sizes, and for one large size.
constexpr double kBudget = 0x1p26;
constexpr size_t kFewestSizes = 3;
constexpr size_t kEnoughSizes = 5;
constexpr int kFewestJointProbes = 3;
constexpr int kMostJointProbes = 16;
// Every size up to here is tried, and then the neighbours of round ones.
constexpr int64_t kLastDenseSize = 65;
constexpr std::array<int64_t, 6> kRoundSizes = {100, 128, 256, 512, 1000, 1024};
// Primes, so that they are unrelated to the model's own constants.
constexpr std::array<int64_t, 7> kLargeSizes = {17, 67, 263, 1031, 4099, 16411, 65537};
constexpr int64_t kLargeEnough = 1024;

class Prober {
 public:
  Prober(const Sizes& start, const Attempt& attempt) : start_(start), attempt_(attempt) {}

  void vary(const FreeAxis& axis, Coverage& coverage) {
    const std::string& name = axis.name;
    const int64_t start = start_.at(name);
    std::vector<int64_t> required = {start};
    required.insert(required.end(), axis.requested.begin(), axis.requested.end());
    for (const int64_t size : required) {
      if (runsWith(name, size)) continue;
      const Sizes sizes = with(name, size);
      throw UsageError(message("the model must run at ", toText(sizes),
                               ", and throws: ", *outcomes_.at(sizes).error));
    }
    for (const int64_t size : {start + 1, int64_t{1}, int64_t{2}, start + 2, 2 * start})
      runsWith(name, size);
    // The model may take multiples only.
    for (int64_t times = 3; times <= 5 && ran_[name].size() < kEnoughSizes; ++times)
      runsWith(name, times * start);

    const double limit = spent_ + kBudget;
    for (int64_t size = 3; size <= kLastDenseSize && spent_ < limit; ++size) {
      if (isAffordable(name, size)) runsWith(name, size);
    }
    for (const int64_t round : kRoundSizes) {
      for (int64_t size = round - 1; size <= round + 1 && spent_ < limit; ++size) {
        if (isAffordable(name, size)) runsWith(name, size);
      }
    }
    const bool stoppedByCost = !grow(name);
    const int64_t largest = ran_[name].rbegin()->first;
    coverage.largest.push_back(with(name, largest));
    if (stoppedByCost && largest < kLargeEnough) {
      coverage.warnings.push_back(
          message("the model is costly, so axis '", name, "' was traced only up to size ", largest,
                  "; if its code treats larger sizes differently, add one to TraceOptions::sizes"));
    }
  }

  void varyTogether() {
    if (start_.size() < 2) return;
    Sizes sizes = start_;
    for (const int64_t common : {1, 2, 4, 7}) {
      for (auto& [name, size] : sizes) size = common;
      runs(sizes);
    }
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): exports must repeat.
    const double limit = spent_ + kBudget;
    for (int i = 0; i < kMostJointProbes && (i < kFewestJointProbes || spent_ < limit); ++i) {
      for (auto& [name, size] : sizes) {
        // The first few stay near the start, whatever they cost.
        const int64_t most = (i < kFewestJointProbes ? 2 : 6) * start_.at(name);
        const auto& ran = ran_[name];
        const size_t choices = std::distance(ran.begin(), ran.upper_bound(most));
        size = std::next(ran.begin(), random() % choices)->first;
      }
      runs(sizes);
    }
  }

  void checkVaried(const std::string& name) const {
    std::set<int64_t> sizes;
    for (const auto& [at, outcome] : outcomes_) {
      if (!outcome.error) sizes.insert(at.at(name));
    }
    if (sizes.size() >= kFewestSizes) return;
    Sizes failing = with(name, start_.at(name) + 1);
    if (!outcomes_.at(failing).error) failing = with(name, start_.at(name) + 2);
    throw conversionError(
        {{.reason = message("the model runs at only ", sizes.size(),
                            " of the sizes tried for axis '", name, "'; at ", toText(failing),
                            " it throws: ", *outcomes_.at(failing).error),
          .count = 1}},
        "Give the axis a fixed size, or the name of an axis that it must equal, or list sizes at "
        "which the model runs in TraceOptions::sizes.");
  }

 private:
  Sizes with(const std::string& name, int64_t size) const {
    Sizes sizes = start_;
    sizes[name] = size;
    return sizes;
  }

  bool runs(const Sizes& sizes) {
    if (!outcomes_.contains(sizes)) spent_ += (outcomes_[sizes] = attempt_(sizes)).work;
    return !outcomes_[sizes].error;
  }

  bool runsWith(const std::string& name, int64_t size) {
    if (!runs(with(name, size))) return false;
    ran_[name][size] = outcomes_[with(name, size)].work;
    return true;
  }

  /// Takes the work to grow with the square of the size, as attention's does.
  bool isAffordable(const std::string& name, int64_t size) {
    const auto [largest, work] = *ran_[name].rbegin();
    const double growth = static_cast<double>(size) / static_cast<double>(largest);
    return growth <= 1 || work * growth * growth <= kBudget;
  }

  /// Gives false if cost, and not the model, set the limit.
  bool grow(const std::string& name) {
    const int64_t start = start_.at(name);
    for (const int64_t size : kLargeSizes) {
      if (size <= start) continue;
      if (size > kLargeSizes[0] && !isAffordable(name, size)) return false;
      if (!runsWith(name, size) && !runsWith(name, (size + start - 1) / start * start)) break;
    }
    return true;
  }

  const Sizes& start_;
  const Attempt& attempt_;
  std::map<Sizes, Outcome> outcomes_;
  /// The work at each size of an axis that was varied alone.
  std::map<std::string, std::map<int64_t, double>> ran_;
  double spent_ = 0;
};

}  // namespace

std::string toText(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) text += message(text.empty() ? "" : ", ", name, "=", size);
  return text.empty() ? "the given sizes" : text;
}

Sizes findStart(const std::vector<FreeAxis>& axes, const Attempt& attempt) {
  // The size of leading axes and that of the others, with 0 for sizes that all differ.
  constexpr std::array<std::pair<int64_t, int64_t>, 14> kGuesses = {{{0, 0},
                                                                     {4, 4},
                                                                     {2, 12},
                                                                     {12, 12},
                                                                     {2, 16},
                                                                     {2, 28},
                                                                     {2, 32},
                                                                     {32, 32},
                                                                     {2, 60},
                                                                     {2, 64},
                                                                     {2, 96},
                                                                     {2, 224},
                                                                     {2, 256},
                                                                     {1, 32}}};
  std::set<Sizes> tried;
  std::string firstFailure;
  for (const auto& [leading, other] : kGuesses) {
    Sizes sizes;
    for (const FreeAxis& axis : axes) {
      const int64_t guess =
          leading == 0 ? 3 + (2 * std::ssize(sizes)) : (axis.leads ? leading : other);
      sizes[axis.name] = axis.requested.empty() ? guess : axis.requested[0];
    }
    if (!tried.insert(sizes).second) continue;
    const Outcome outcome = attempt(sizes);
    if (!outcome.error) return sizes;
    if (firstFailure.empty()) firstFailure = message("at ", toText(sizes), ": ", *outcome.error);
  }
  throw UsageError(message("the model throws on inputs of these types and shapes, ", firstFailure,
                           tried.size() == 1 ? ""
                                             : "\nIf it needs particular sizes of its free axes, "
                                               "give one for each in TraceOptions::sizes."));
}

Coverage probeSizes(const std::vector<FreeAxis>& axes, const Sizes& start, const Attempt& attempt) {
  Prober prober(start, attempt);
  Coverage coverage;
  for (const FreeAxis& axis : axes) prober.vary(axis, coverage);
  prober.varyTogether();
  for (const FreeAxis& axis : axes) prober.checkVaried(axis.name);
  return coverage;
}

}  // namespace jit2onnx::tracing
