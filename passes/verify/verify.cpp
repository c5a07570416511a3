#include "passes/verify/verify.h"

#include "passes/bridge/examples.h"
#include "passes/compress/settings.h"
#include "passes/lower/state_inputs.h"
#include "passes/samples/size_plan.h"
#include "passes/verify/baked_sizes.h"
#include "passes/verify/extremes.h"
#include "passes/verify/judge.h"
#include "passes/verify/loss.h"
#include "passes/verify/oracle.h"
#include "passes/verify/tally.h"
#include "symbolic/support/neutral_state.h"

namespace jit2onnx::checking {
namespace {

using Answer = Oracle::Answer;
using Axes = std::vector<std::string>;
using Origin = Tally::Origin;
using enum Verification::Outcome;

constexpr auto kHowToFree =
    "; fix that axis, script the model, or keep its sizes traceable by "
    "writing x.size(0) rather than len(x) or int(...)";

/// Ends a verification at its first fault.
struct Concluded : std::exception {
  explicit Concluded(Verification result) : result(std::move(result)) {}
  Verification result;
};

bool isFinite(const Sample& sample) {
  return std::ranges::all_of(sample.inputs, [](const Sample::Input& input) {
    return input.values.isfinite().all().item<bool>();
  });
}

class Verifier {
 public:
  Verifier(const Subject& subject, const torch::jit::Module& module, std::filesystem::path path,
           const ModelUnderTest& model, std::vector<Sample> given)
      : subject_(subject),
        judge_(subject, std::move(path), model),
        model_(model),
        given_(std::move(given)),
        example_(subject.parameters.hintsFrom(subject.options.example)),
        oracle_(subject, module, given_.empty() ? example_ : given_[0]),
        tally_(subject.parameters, model.facts(), subject.runtime) {}

  Verification run() try {
    const Sizes start = given_.empty() ? checkStartingSizes() : checkGivenInputs();
    Axes axes = subject_.parameters.freeAxes();
    std::erase_if(axes, [&](const std::string& axis) { return tally_.sizesOf(axis).size() > 1; });
    varyEach(axes, start);
    for (const auto& wanted : subject_.options.sizes) {
      Sizes sizes = start;
      for (auto& [axis, size] : sizes) size = wanted.contains(axis) ? wanted.at(axis) : size;
      if (given_.empty()) tryAt(sizes, start);
    }
    if (given_.empty() && example_.sizes.empty())
      tryAt(withRoomyImages(subject_.parameters, start), start);
    for (const Answer& answer : rejected_) blameTracing(answer, start);
    tryExtremes(start);
    noteUnreachedBranches();
    return tally_.concludeWithoutFault();
  } catch (const Concluded& concluded) {
    return concluded.result;
  }

 private:
  [[noreturn]] void stop(Verification::Outcome outcome, const std::string& conclusion,
                         const std::optional<Problem>& culprit = std::nullopt) const {
    throw Concluded(tally_.conclude(outcome, conclusion, culprit));
  }

  std::string at(const Answer& answer) const {
    return placeOf(subject_.parameters, answer.expectation.sample);
  }

  /// An archive keeps only the sizes of its example.
  bool worksLikeExample() {
    if (subject_.parameters.fits(example_)) return check(oracle_.ask(example_));
    return example_.sizes.size() == subject_.parameters.freeAxes().size() &&
           check(oracle_.calibrateAt(example_.sizes));
  }

  Sizes checkGivenInputs() {
    for (size_t i = 0; i < given_.size(); ++i) {
      const Answer answer = oracle_.ask(given_[i]);
      if (check(answer, Origin::Given)) continue;
      // Other sizes tell a size that tracing baked in from inputs that are simply wrong.
      if (worksLikeExample()) {
        varyEach(subject_.parameters.freeAxes(), example_.sizes);
        rejected_.insert(rejected_.begin(), answer);
        for (const Answer& other : rejected_) blameTracing(other, example_.sizes);
      }
      stop(Inconclusive, message("not verified: PyTorch raises on call ", i + 1,
                                 " of the given inputs: ", *answer.raised));
    }
    return given_[0].sizes;
  }

  Sizes checkStartingSizes() {
    const Parameters& parameters = subject_.parameters;
    const bool exampleWorks =
        parameters.fits(example_) && isFinite(example_) && check(oracle_.ask(example_));
    std::string firstFailure;
    for (const Sizes& sizes : startingSizes(parameters, example_.sizes)) {
      const Answer answer = oracle_.calibrateAt(sizes);
      if (check(answer) || exampleWorks) {
        // A second draw takes the other side of a flag.
        check(oracle_.askAt(sizes));
        return sizes;
      }
      if (firstFailure.empty()) firstFailure = at(answer) + ": " + *answer.raised;
    }
    stop(Inconclusive,
         "not verified: PyTorch raises on every generated input, so give inputs of your own. It "
         "raises " +
             firstFailure);
  }

  void tryAt(const Sizes& wanted, const Sizes& start) {
    const Sizes sizes = withSums(subject_.parameters, wanted);
    const auto isEmpty = [](const auto& axis) { return axis.second < 1; };
    if (std::ranges::any_of(sizes, isEmpty) || !isAffordable(subject_.parameters, sizes) ||
        !tried_.insert(sizes).second) {
      return;
    }
    Answer answer = oracle_.askAt(sizes);
    if (check(answer)) return;
    tally_.skip(sizes, start, *answer.raised);
    rejected_.push_back(std::move(answer));
  }

  /// Size 1 proves little, as it broadcasts.
  bool hasOtherSize(const std::string& axis, const Sizes& start) {
    return std::ranges::any_of(tally_.sizesOf(axis),
                               [&](int64_t size) { return size != 1 && size != start.at(axis); });
  }

  /// Changes `axis` for other sizes, and keeps its companions equal to it.
  void vary(const std::string& axis, const Axes& companions, const Sizes& start) {
    const auto tryWith = [&](int64_t size) {
      Sizes sizes = start;
      sizes[axis] = size;
      for (const std::string& companion : companions) sizes[companion] = size;
      tryAt(sizes, start);
    };
    const int64_t size = start.at(axis);
    for (const int64_t other : {size + 1, std::max<int64_t>(2 * size, 3), int64_t{1}})
      tryWith(other);
    // The start may be the most that the model takes.
    for (const int64_t smaller : {size - 1, size / 2}) {
      if (!hasOtherSize(axis, start)) tryWith(smaller);
    }
    if (hasOtherSize(axis, start)) varied_.push_back(companions.empty() ? Axes{axis} : companions);
  }

  void varyEach(Axes axes, const Sizes& start) {
    std::erase_if(axes, [&](const std::string& axis) { return isSum(subject_.parameters, axis); });
    for (const std::string& axis : axes) vary(axis, {}, start);
    // Axes with different names may have to be equal all the same. Those that could not change
    // alone are the likeliest to.
    for (const bool onlyStuck : {true, false}) {
      for (const std::string& axis : axes) {
        Axes equal;
        for (const auto& [other, size] : start) {
          if (size == start.at(axis) && !(onlyStuck && hasOtherSize(other, start)))
            equal.push_back(other);
        }
        if (!hasOtherSize(axis, start)) vary(axis, equal, start);
      }
    }
  }

  /// The user's own inputs say what values the model is for.
  void tryExtremes(const Sizes& start) {
    if (!given_.empty() && varied_.empty()) return;
    Extremes extremes(subject_, model_.facts(), oracle_, start);
    for (const Sample& sample : given_.empty() ? extremes.withLargeValues() : std::vector<Sample>())
      tryExtreme(sample, message("values ", sample.scale, " times as large"));
    for (const Axes& axes : varied_) {
      if (const std::optional<Sample> sample = extremes.withLong(axes))
        tryExtreme(*sample, message(c10::Join("=", axes), "=", sample->sizes.at(axes[0])));
    }
  }

  void tryExtreme(const Sample& sample, const std::string& what) {
    const Answer answer = oracle_.ask(sample);
    if (!answer.raised && compare(answer, Origin::Extreme)) tally_.addExtreme(what);
  }

  void noteUnreachedBranches() {
    const auto isNumber = [](const InputSpec& spec) {
      return spec.kind == InputSpec::Kind::Number;
    };
    const Branches::Free free = {
        !subject_.parameters.freeAxes().empty() || !model_.facts().dataDependentShapes.empty(),
        std::ranges::any_of(subject_.parameters.specs(), isNumber)};
    if (!reached_.empty())
      tally_.setUnreached(subject_.program.branches().unreached(reached_, free));
  }

  /// Gives false if the model does not accept the inputs.
  bool check(const Answer& answer, Origin origin = Origin::Generated) {
    if (!answer.isAccepted()) return false;
    tried_.insert(answer.expectation.sample.sizes);
    if (answer.raised) reportRaisingTrace(answer);
    compare(answer, origin);
    // The first call finds the state as it was made, which is often all zeros.
    constexpr int kLaterCalls = 2;
    Answer call = answer;
    for (int i = 0; i < kLaterCalls && model_.hasState() && call.expectation.after; ++i) {
      call = oracle_.askAfter(call);
      if (!call.raised) compare(call, Origin::Generated);
    }
    return true;
  }

  /// Gives whether the call counts. It ends the verification if the file is wrong.
  bool compare(const Answer& answer, Origin origin) {
    const Expectation& expectation = answer.expectation;
    const bool isExtreme = origin == Origin::Extreme;
    std::vector<Leaves> got;
    Verdict verdict;
    try {
      got = model_.run(expectation);
      if (got.empty()) return false;
      verdict = judge_.ofResults(got, expectation, isExtreme);
    } catch (const RuntimeFailure& failure) {
      verdict = {
          Verdict::Kind::Differs, {}, message(subject_.runtime.name(), " fails: ", failure.what())};
    }
    if (verdict.kind == Verdict::Kind::Differs) judge_.findCause(verdict, expectation);
    const bool asksOriginal =
        verdict.kind == Verdict::Kind::Agrees && !answer.originalResults.empty();
    if (asksOriginal) {
      verdict = judge_.ofOriginal(got, expectation, answer.originalResults, isExtreme);
    }
    if (verdict.kind == Verdict::Kind::Excused) {
      tally_.excuse(expectation.sample, verdict, origin);
      return false;
    }
    if (!isExtreme || verdict.kind == Verdict::Kind::Differs) {
      if (!got.empty()) tally_.addCall(expectation.sample.sizes);
      tally_.addErrors(verdict.comparisons);
    }
    if (verdict.kind == Verdict::Kind::Differs) {
      if (asksOriginal) reportWrongTrace(answer, verdict.difference);
      stop(Differs, message("mismatch ", at(answer), ": ", verdict.difference, "\n", verdict.cause),
           verdict.culprit);
    }
    reached_.resize(answer.reached.size());
    for (size_t i = 0; i < reached_.size(); ++i) reached_[i] = reached_[i] || answer.reached.get(i);
    return true;
  }

  /// The axes whose sizes are not those of the example, such as "n=3".
  std::string tracedSizes(const Sizes& sizes) const {
    std::vector<std::string> changed;
    for (const auto& [axis, size] : example_.sizes) {
      if (sizes.at(axis) != size) changed.push_back(message(axis, "=", size));
    }
    return c10::Join(", ", changed);
  }

  [[noreturn]] void reportWrongTrace(const Answer& answer, const std::string& difference,
                                     const std::optional<Problem>& culprit = std::nullopt) const {
    const std::string sizes = tracedSizes(answer.expectation.sample.sizes);
    const std::string how =
        message("the trace is not the original model ", at(answer), ": ", difference, "\n");
    stop(BakedIn,
         how + (sizes.empty() ? "tracing baked in a value or a branch; script the model instead"
                              : "tracing baked in the size " + sizes + kHowToFree),
         culprit);
  }

  Replay replayOf(const Answer& answer) const {
    const Leaves call = subject_.parameters.denseCalls(answer.expectation.sample).at(0);
    return {subject_.program, workingCopy(answer.expectation.before),
            subject_.parameters.arguments(call), Replay::Record::Nothing};
  }

  [[noreturn]] void reportRaisingTrace(const Answer& answer) const {
    const Replay replay = replayOf(answer);
    std::optional<Problem> culprit;
    if (replay.raisedAt() != nullptr)
      culprit = subject_.program.source().describe(*replay.raisedAt(), *answer.raised);
    reportWrongTrace(answer, "it raises, and the original does not", culprit);
  }

  /// With no original to ask, a baked-in size shows only where it makes the trace raise.
  void blameTracing(const Answer& answer, const Sizes& start) {
    if (subject_.options.original != nullptr) return;
    const Sample& sample = answer.expectation.sample;
    std::vector<int64_t> factors;
    for (const Sample::Input& input : sample.inputs)
      std::ranges::copy(input.values.sizes(), std::back_inserter(factors));
    const Replay replay = replayOf(answer);
    const InlinedGraph& source = subject_.program.source();
    for (const auto& [axis, size] : sample.sizes) {
      const int64_t traced = (example_.sizes.contains(axis) ? example_.sizes : start).at(axis);
      if (size == traced) continue;
      // An axis that still has the old size may be the one that this must equal.
      const bool isAlone = std::ranges::none_of(
          sample.sizes, [&](const auto& other) { return other.second == traced; });
      const RejectedSize rejected = {size, traced, isAlone && !hasOtherSize(axis, start), factors};
      if (const torch::jit::Node* node = nodeBakingIn(rejected, replay, source)) {
        stop(BakedIn, message("tracing baked in the size ", axis, "=", traced, kHowToFree),
             source.describe(*node, message("it holds that size as a constant, and ", at(answer),
                                            " PyTorch raises: ", *answer.raised)));
      }
    }
  }

  const Subject& subject_;
  Judge judge_;
  const ModelUnderTest& model_;
  std::vector<Sample> given_;
  Sample example_;
  Oracle oracle_;
  Tally tally_;
  std::set<Sizes> tried_;
  std::vector<Answer> rejected_;
  /// The axes that took other sizes, each with those that had to change along with it.
  std::vector<Axes> varied_;
  /// The branches that calls which agreed took.
  std::vector<bool> reached_;
};

std::string whyNotLoaded(const ModelFacts& facts, const Runtime& runtime, const char* failure) {
  std::vector<std::string> custom;
  for (const auto& [type, count] : facts.customNodes) custom.push_back(type);
  return message("not verified: ", runtime.name(), " ", runtime.version(), " cannot load the file",
                 custom.empty()
                     ? ""
                     : ", which has nodes of a custom domain (" + c10::Join(", ", custom) + ")",
                 ": ", failure);
}

}  // namespace

Verification verifyMethod(const torch::jit::Module& module, const std::string& methodName,
                          const std::filesystem::path& path, const Options& exported,
                          const VerifyOptions& options) try {
  for (const std::optional<double> tolerance : {options.rtol, options.atol}) {
    if (tolerance && (*tolerance < 0 || !std::isfinite(*tolerance)))
      throw UsageError(message("a tolerance must be a number from 0 up, not ", *tolerance));
  }
  NeutralState neutral;
  VerifyOptions neutralOptions = options;
  // The original is the call that the user makes, under their autocast if they have one.
  if (options.original) {
    neutralOptions.original = [&](const Leaves& inputs) {
      Leaves results;
      neutral.asCaller([&] { results = options.original(inputs); });
      return results;
    };
  }
  const std::unique_ptr<Runtime> runtime = runtimeFor(exported.target, options.runtime);
  const torch::jit::Method method = methodOf(module, methodName);
  const Parameters parameters(method, argumentSpecs(exported, method));
  std::vector<Sample> given;
  for (const Leaves& call : options.inputs) given.push_back(parameters.sampleOf(call));

  const ModelFacts facts = factsOf(path);
  if (const Options lossy = withRecordedLoss(exported, facts.metadata); isLossy(lossy)) {
    Verification measured;
    neutral.asCaller(
        [&] { measured = verifyCompressed(module, methodName, path, lossy, options); });
    return measured;
  }
  std::optional<ModelUnderTest> model;
  try {
    model.emplace(*runtime, path, facts, parameters, options);
  } catch (const RuntimeFailure& failure) {
    return Tally(parameters, facts, *runtime)
        .conclude(Inconclusive, whyNotLoaded(facts, *runtime, failure.what()));
  }
  const Program program(method);
  const Subject subject = {method, program, parameters, exported, neutralOptions, *runtime};
  return Verifier(subject, method.owner(), path, *model, std::move(given)).run();
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error("cannot verify: " + causeOf(error));
}

}  // namespace jit2onnx::checking
