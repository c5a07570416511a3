#pragma once

#include "passes/verify/divergence.h"

namespace jit2onnx::checking {

/// What one call says of the file.
struct Verdict {
  enum class Kind : uint8_t {
    Agrees,
    /// The two differ in a way that the promise allows, so the call proves nothing.
    Excused,
    Differs,
  };
  Kind kind = Kind::Agrees;
  std::vector<Comparison> comparisons = {};
  /// The first difference, unless they agree.
  std::string difference = {};
  /// The excuse, or what is known of the fault.
  std::string cause = {};
  std::optional<Problem> culprit = std::nullopt;
};

/// Tells a wrong file from one that only rounds otherwise, or meets a result that is left open.
class Judge {
 public:
  Judge(const Subject& subject, std::filesystem::path path, const ModelUnderTest& model)
      : subject_(subject), path_(std::move(path)), model_(model) {}

  /// With `isExtreme`, rounding may grow past the tolerance and the two still agree.
  Verdict ofResults(const std::vector<Leaves>& got, const Expectation& expectation,
                    bool isExtreme) const;
  /// The same, against the results of the model that the module is a trace of.
  Verdict ofOriginal(const std::vector<Leaves>& got, const Expectation& ofTrace,
                     const std::vector<Leaves>& results, bool isExtreme) const;
  /// For a verdict that they differ, finds the node. That may turn out to excuse the file.
  void findCause(Verdict& verdict, const Expectation& expectation) const;

 private:
  Verdict judge(const std::vector<Leaves>& got, const Expectation& expectation,
                const Expectation& ofModule, bool isExtreme) const;
  bool agreesUnoptimized(const Expectation& expectation) const;
  bool readsUninitializedMemory(const std::vector<Leaves>& got,
                                const Expectation& expectation) const;

  const Subject& subject_;
  std::filesystem::path path_;
  const ModelUnderTest& model_;
};

}  // namespace jit2onnx::checking
