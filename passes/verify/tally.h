#pragma once

#include <set>

#include "jit2onnx/verification.h"
#include "passes/verify/judge.h"

namespace jit2onnx::checking {

/// What a verification has seen so far, and how it is told to the user.
class Tally {
 public:
  Tally(const Parameters& parameters, const ModelFacts& facts, const Runtime& runtime);

  void addCall(const Sizes& sizes);
  void addErrors(const std::vector<Comparison>& comparisons);
  /// It is told by the axes in which `sizes` differs from `start`.
  void skip(const Sizes& sizes, const Sizes& start, const std::string& raised);
  /// A call that agreed, and is too far from the others for its errors to be told with theirs.
  void addExtreme(const std::string& what) { extremes_.insert(what); }
  /// A call that proves nothing. One that the user gave leaves the file unverified.
  enum class Origin : uint8_t { Given, Generated, Extreme };
  void excuse(const Sample& sample, const Verdict& verdict, Origin origin);
  void setUnreached(std::vector<Problem> branches) { unreached_ = std::move(branches); }

  const std::set<int64_t>& sizesOf(const std::string& axis) { return compared_[axis]; }

  /// `conclusion` closes the report, but for the culprit's place.
  Verification conclude(Verification::Outcome outcome, const std::string& conclusion,
                        const std::optional<Problem>& culprit = std::nullopt) const;
  /// For when no call has differed.
  Verification concludeWithoutFault() const;

 private:
  void tellOutputs(std::ostream& report) const;
  void tellExcuses(std::ostream& report) const;
  std::optional<Verification> concludeFromExcuses() const;

  const Parameters& parameters_;
  const ModelFacts& facts_;
  const Runtime& runtime_;
  int calls_ = 0;
  std::map<std::string, std::set<int64_t>> compared_;
  struct Skipped {
    std::vector<std::string> sizes;
    std::string raised;
  };
  /// One for each cause.
  std::vector<Skipped> skipped_;
  std::vector<Verification::Output> outputs_;
  /// For each output, the most `Comparison::roundingNoise`.
  std::vector<double> noise_;
  std::set<std::string> extremes_;
  struct Excused {
    std::string call;
    Verdict verdict;
    Origin origin;
  };
  std::vector<Excused> excused_;
  std::vector<Problem> unreached_;
};

/// Such as "at n=3, with values 1000 times as large".
std::string placeOf(const Parameters& parameters, const Sample& sample);

/// The operator and the reason, the module path and the source line, each after a line break.
std::string linesOf(const Problem& problem);

}  // namespace jit2onnx::checking
