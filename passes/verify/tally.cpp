#include "passes/verify/tally.h"

#include <torch/csrc/jit/api/module.h>

#include <iomanip>

#include "symbolic/support/refusal.h"

namespace jit2onnx::checking {
namespace {

std::string withoutDigits(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  return text;
}

}  // namespace

Tally::Tally(const Parameters& parameters, const ModelFacts& facts, const Runtime& runtime)
    : parameters_(parameters), facts_(facts), runtime_(runtime), noise_(facts.outputs.size()) {
  for (const ModelFacts::Output& output : facts.outputs) outputs_.push_back({output.name});
}

void Tally::addCall(const Sizes& sizes) {
  ++calls_;
  for (const auto& [axis, size] : sizes) compared_[axis].insert(size);
}

void Tally::addErrors(const std::vector<Comparison>& comparisons) {
  for (const Comparison& comparison : comparisons) {
    Verification::Output& output = outputs_.at(comparison.output);
    output.largestError = std::max(output.largestError, comparison.largestError);
    output.agrees &= comparison.difference.empty();
    noise_[comparison.output] = std::max(noise_[comparison.output], comparison.roundingNoise);
  }
}

void Tally::skip(const Sizes& sizes, const Sizes& start, const std::string& raised) {
  std::vector<std::string> changed;
  for (const std::string& axis : parameters_.freeAxes()) {
    if (sizes.at(axis) != start.at(axis)) changed.push_back(message(axis, "=", sizes.at(axis)));
  }
  auto same = std::ranges::find(skipped_, withoutDigits(raised), [](const Skipped& skipped) {
    return withoutDigits(skipped.raised);
  });
  if (same == skipped_.end()) same = skipped_.insert(same, {{}, raised});
  same->sizes.push_back(c10::Join(" with ", changed));
}

void Tally::excuse(const Sample& sample, const Verdict& verdict, Origin origin) {
  excused_.push_back({placeOf(parameters_, sample), verdict, origin});
  excused_.back().verdict.comparisons.clear();
}

void Tally::tellOutputs(std::ostream& report) const {
  for (size_t i = 0; calls_ > 0 && i < outputs_.size(); ++i) {
    const auto& [name, largestError, agrees] = outputs_[i];
    report << "  " << name << ": " << std::setprecision(3);
    if (largestError) {
      report << "largest error " << *largestError << (agrees ? "" : ", beyond the tolerance")
             << (noise_[i] > 0 ? "; " : "\n");
    }
    if (noise_[i] > 0) {
      report << "rounding alone moves it by " << noise_[i] << " in PyTorch\n";
    } else if (!largestError) {
      report << (facts_.outputs[i].isRandom ? "random, so only its dtype and shape were compared\n"
                                            : "no values to compare\n");
    }
  }
}

void Tally::tellExcuses(std::ostream& report) const {
  std::map<std::string, std::vector<std::string>> calls;
  for (const auto& [call, verdict, origin] : excused_) {
    const std::string place = verdict.culprit ? " (" + verdict.culprit->op + ")" : "";
    calls[verdict.cause + place].push_back(call);
  }
  for (const auto& [cause, alike] : calls) {
    report << "  set aside "
           << (alike.size() == 1 ? "a call " : message(alike.size(), " calls, the first "))
           << alike[0] << ", as that is " << cause << '\n';
  }
}

Verification Tally::conclude(Verification::Outcome outcome, const std::string& conclusion,
                             const std::optional<Problem>& culprit) const {
  std::ostringstream report;
  if (calls_ > 0) {
    report << "compared " << runtime_.name() << ' ' << runtime_.version() << " with PyTorch on "
           << calls_ << (calls_ == 1 ? " call\n" : " calls\n");
    for (const std::string& axis : parameters_.freeAxes()) {
      const std::set<int64_t>& sizes = compared_.at(axis);
      report << "  " << axis << (sizes.size() == 1 ? " only at " : " at ") << c10::Join(", ", sizes)
             << '\n';
    }
  }
  for (const auto& [sizes, raised] : skipped_)
    report << "  skipped " << c10::Join(", ", sizes) << ", where PyTorch raises: " << raised
           << '\n';
  tellOutputs(report);
  if (!extremes_.empty()) report << "  also agrees with " << c10::Join("; ", extremes_) << '\n';
  tellExcuses(report);
  for (const Problem& branch : unreached_)
    report << "  " << branch.reason << ": " << branch.source << '\n';
  report << conclusion;
  if (culprit) report << linesOf(*culprit);
  return {outcome, outputs_, culprit, report.str(), unreached_};
}

std::optional<Verification> Tally::concludeFromExcuses() const {
  auto first = std::ranges::find(excused_, Origin::Given, &Excused::origin);
  // The calls that are left may be only those, such as of one element, that can show no fault.
  if (first == excused_.end() &&
      2 * std::ranges::count(excused_, Origin::Generated, &Excused::origin) >= calls_)
    first = std::ranges::find(excused_, Origin::Generated, &Excused::origin);
  if (first == excused_.end()) return std::nullopt;
  const Verdict& verdict = first->verdict;
  return conclude(Verification::Outcome::Inconclusive,
                  message("not verified: ", first->call, ", ", verdict.difference, "\nthat is ",
                          verdict.cause, "; give inputs on which it does not arise"),
                  verdict.culprit);
}

Verification Tally::concludeWithoutFault() const {
  using enum Verification::Outcome;
  if (const std::optional<Verification> excused = concludeFromExcuses()) return *excused;
  const auto wasCompared = [](const auto& output) { return output.largestError.has_value(); };
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (noise_[i] == 0 || wasCompared(outputs_[i])) continue;
    return conclude(Inconclusive,
                    message("not verified: rounding moves '", outputs_[i].name,
                            "' too far to tell a right file from a wrong one; give inputs like "
                            "those that the model was calibrated on"));
  }
  if (std::ranges::any_of(outputs_, wasCompared)) {
    return conclude(Agrees,
                    message("verified: the file agrees with the module",
                            unreached_.empty() ? "" : ", on the branches that were reached"));
  }
  if (std::ranges::all_of(facts_.outputs, &ModelFacts::Output::isRandom))
    return conclude(Inconclusive, "not verified: every output depends on random numbers");
  return conclude(Inconclusive,
                  "not verified: the outputs were empty or NaN on every call; give inputs of your "
                  "own for which they are not");
}

std::string placeOf(const Parameters& parameters, const Sample& sample) {
  return message(
      "at ", parameters.describe(sample.sizes),
      sample.scale == 1 ? "" : message(" with values ", sample.scale, " times as large"));
}

std::string linesOf(const Problem& problem) {
  std::string lines = "\n  " + problem.op + ": " + problem.reason;
  if (!problem.modulePath.empty()) lines += "\n    in " + problem.modulePath;
  if (!problem.source.empty()) lines += "\n    at " + problem.source;
  return lines;
}

}  // namespace jit2onnx::checking
