#include "passes/verify/judge.h"

#include <torch/csrc/jit/ir/ir.h>

#include "passes/verify/float_rounding.h"
#include "passes/verify/replay.h"
#include "passes/verify/rounding.h"

namespace jit2onnx::checking {

using enum Verdict::Kind;

Verdict Judge::ofResults(const std::vector<Leaves>& got, const Expectation& expectation,
                         bool isExtreme) const {
  Verdict verdict = judge(got, expectation, expectation, isExtreme);
  if (verdict.kind == Differs && readsUninitializedMemory(got, expectation)) {
    verdict.kind = Excused;
    verdict.cause = "outside the promise: the model reads uninitialized memory";
  }
  return verdict;
}

Verdict Judge::ofOriginal(const std::vector<Leaves>& got, const Expectation& ofTrace,
                          const std::vector<Leaves>& results, bool isExtreme) const {
  Expectation expectation = ofTrace;
  expectation.results = results;
  return judge(got, expectation, ofTrace, isExtreme);
}

Verdict Judge::judge(const std::vector<Leaves>& got, const Expectation& expectation,
                     const Expectation& ofModule, bool isExtreme) const {
  const VerifyOptions& options = subject_.options;
  const bool isQuantized = model_.facts().isQuantized();
  Verdict verdict = {Agrees, model_.compare(got, expectation)};
  std::vector<Comparison>& comparisons = verdict.comparisons;
  if (firstDifference(comparisons) != nullptr && isQuantized && !options.atol)
    allowForRounding(subject_, expectation, comparisons);
  const Comparison* different = firstDifference(comparisons);
  if (different == nullptr) return verdict;

  verdict.kind = Differs;
  verdict.difference =
      message("in '", model_.facts().outputs[different->output].name, "', ", different->difference);
  const auto allDifferences = [&](bool Comparison::* are) {
    return std::ranges::all_of(comparisons, [&](const Comparison& comparison) {
      return comparison.difference.empty() || comparison.*are;
    });
  };
  const bool isTie = allDifferences(&Comparison::isExact);
  const bool isFaint = allDifferences(&Comparison::isFaint);
  const bool mayAgree = isExtreme || isFaint;
  // A tolerance of the user's says how much rounding they accept.
  const bool mayRound = !isQuantized && (mayAgree || isTie || (!options.atol && !options.rtol));
  // Large inputs saturate gates, and what is left of an output then is not its scale.
  const bool isSaturated = isFaint && expectation.sample.scale > 1;
  if (!isSaturated && !(mayRound && isDueToRounding(subject_, model_, got, ofModule, comparisons)))
    return verdict;
  if (mayAgree) {
    for (Comparison& comparison : comparisons) comparison.difference.clear();
    return {Agrees, comparisons};
  }
  verdict.kind = Excused;
  verdict.cause = isTie ? "a tie: rounding alone changes this result in PyTorch too"
                        : "outside the promise: rounding alone moves this result as far in PyTorch";
  return verdict;
}

/// A replay finds zeros there, as the file does.
bool Judge::readsUninitializedMemory(const std::vector<Leaves>& got,
                                     const Expectation& expectation) const {
  const auto isEmpty = [](const torch::jit::Node* node) { return leavesUninitialized(*node); };
  if (std::ranges::none_of(subject_.program.source().nodes(), isEmpty)) return false;
  const std::optional<Expectation> zeroed = replayed(subject_, expectation, {});
  return zeroed && firstDifference(model_.compare(got, *zeroed)) == nullptr;
}

bool Judge::agreesUnoptimized(const Expectation& expectation) const try {
  const ModelUnderTest plain(subject_.runtime, path_, model_.facts(), subject_.parameters,
                             subject_.options, /*optimize=*/false);
  return firstDifference(plain.compare(plain.run(expectation), expectation)) == nullptr;
} catch (const RuntimeFailure&) {
  return false;
}

void Judge::findCause(Verdict& verdict, const Expectation& expectation) const try {
  if (agreesUnoptimized(expectation)) {
    verdict.cause =
        "the file agrees once " + subject_.runtime.name() + "'s graph optimizations are off";
    return;
  }
  const std::optional<Divergence> found = firstDivergence(subject_, expectation);
  if (!found) {
    verdict.cause =
        "no node diverges when the module is exported again, so the file may be of another model, "
        "other weights or other options";
    return;
  }
  verdict.culprit = found->node;
  // An open result is no excuse for a file that fails to run.
  if (found->whyOpen && !verdict.comparisons.empty()) verdict.kind = Excused;
  verdict.cause = verdict.kind == Excused ? *found->whyOpen : "the first node that diverges:";
} catch (const InternalError&) {
  throw;
} catch (const std::exception& error) {
  verdict.cause = "the search for the first node that diverges failed: " + causeOf(error);
}

}  // namespace jit2onnx::checking
