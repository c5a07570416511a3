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

Tally::Tally(const Parameters& parameters, const ModelFacts& facts, std::string runtimeVersion)
    : parameters_(parameters),
      facts_(facts),
      runtimeVersion_(std::move(runtimeVersion)),
      noise_(facts.outputs.size()) {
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

Verification Tally::conclude(Verification::Outcome outcome, const std::string& conclusion,
                             const std::optional<Problem>& culprit) const {
  std::ostringstream report;
  if (calls_ > 0) {
    report << "compared ONNX Runtime " << runtimeVersion_ << " with PyTorch on " << calls_
           << (calls_ == 1 ? " call\n" : " calls\n");
    for (const std::string& axis : parameters_.freeAxes()) {
      const std::set<int64_t>& sizes = compared_.at(axis);
      report << "  " << axis << (sizes.size() == 1 ? " only at " : " at ") << c10::Join(", ", sizes)
             << '\n';
    }
  }
  for (const auto& [sizes, raised] : skipped_)
    report << "  skipped " << c10::Join(", ", sizes) << ", where PyTorch raises: " << raised
           << '\n';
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
  report << conclusion;
  if (culprit) report << linesOf(*culprit);
  return {outcome, outputs_, culprit, report.str()};
}

Verification Tally::concludeWithoutFault() const {
  using enum Verification::Outcome;
  const auto wasCompared = [](const auto& output) { return output.largestError.has_value(); };
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (noise_[i] == 0 || wasCompared(outputs_[i])) continue;
    return conclude(Inconclusive,
                    message("not verified: rounding moves '", outputs_[i].name,
                            "' too far to tell a right file from a wrong one; give inputs like "
                            "those that the model was calibrated on"));
  }
  if (std::ranges::any_of(outputs_, wasCompared))
    return conclude(Agrees, "verified: the file agrees with the module");
  if (std::ranges::all_of(facts_.outputs, &ModelFacts::Output::isRandom))
    return conclude(Inconclusive, "not verified: every output depends on random numbers");
  return conclude(Inconclusive,
                  "not verified: the outputs were empty or NaN on every call; give inputs of your "
                  "own for which they are not");
}

std::string linesOf(const Problem& problem) {
  std::string lines = "\n  " + problem.op + ": " + problem.reason;
  if (!problem.modulePath.empty()) lines += "\n    in " + problem.modulePath;
  if (!problem.source.empty()) lines += "\n    at " + problem.source;
  return lines;
}

}  // namespace jit2onnx::checking
