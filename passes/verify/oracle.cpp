#include "passes/verify/oracle.h"

#include <torch/csrc/jit/api/module.h>

namespace jit2onnx::checking {
namespace {

bool holdsNan(const at::Tensor& x) {
  return x.is_floating_point() && !x.is_nested() && x.isnan().any().item<bool>();
}

/// NaN hides errors, and some operators are allowed to swallow it.
bool isTelling(const Oracle::Answer& answer) {
  const auto hasNan = [](const Leaves& results) { return std::ranges::any_of(results, holdsNan); };
  return answer.isAccepted() && std::ranges::none_of(answer.expectation.results, hasNan);
}

}  // namespace

Oracle::Oracle(const Subject& subject, torch::jit::Module module, const Sample& hints)
    : subject_(subject),
      module_(std::move(module)),
      generator_(subject.parameters, hints),
      usual_(hints.inputs.size()) {}

Oracle::Answer Oracle::ask(const Sample& sample, const torch::jit::Module& before,
                           bool askOriginal) const {
  Answer answer = {{sample, {}, before}};
  answer.reached = subject_.program.branches().noneReached();
  const std::vector<Leaves> calls = subject_.parameters.denseCalls(sample);
  const auto raises = [&](const auto& run) {
    try {
      run();
    } catch (const std::exception& error) {
      answer.raised = causeOf(error);
    }
    return answer.raised.has_value();
  };
  std::vector<Leaves> results;
  for (size_t i = 0; askOriginal && i < calls.size(); ++i) {
    Leaves copies;
    for (const at::Tensor& input : calls[i]) copies.push_back(input.clone());
    if (raises([&] { results.push_back(subject_.options.original(copies)); })) return answer;
  }
  answer.originalResults = std::exchange(results, {});
  for (const Leaves& call : calls) {
    const std::vector<c10::IValue> arguments = subject_.parameters.arguments(call);
    const torch::jit::Module self = workingCopy(before);
    if (raises([&] {
          results.push_back(leavesOf(subject_.program.run(self, arguments, answer.reached)));
        }))
      return answer;
    if (calls.size() == 1 && subject_.exported.stateAsInputs) answer.expectation.after = self;
  }
  answer.expectation.results = std::move(results);
  return answer;
}

Oracle::Answer Oracle::ask(const Sample& sample) const {
  return ask(sample, module_, subject_.options.original != nullptr);
}

Oracle::Answer Oracle::askAfter(const Answer& earlier) {
  const Expectation& last = earlier.expectation;
  return ask(draw(last.sample.sizes), last.after.value(), false);
}

/// Leaves `rungs` at those that gave the answer, if that is a telling one.
Oracle::Answer Oracle::climb(const Sizes& sizes, InputGenerator::Rungs& rungs) {
  Answer best = ask(generator_.draw(sizes, rungs));
  for (size_t lowest = 1; lowest < generator_.rungCount() && !isTelling(best); ++lowest) {
    InputGenerator::Rungs tamer = rungs;
    for (size_t& rung : tamer) rung = std::max(rung, lowest);
    Answer answer = ask(generator_.draw(sizes, tamer));
    if (!isTelling(answer) && (best.isAccepted() || !answer.isAccepted())) continue;
    best = std::move(answer);
    rungs = tamer;
  }
  return best;
}

Oracle::Answer Oracle::askAt(const Sizes& sizes) {
  InputGenerator::Rungs rungs = usual_;
  return climb(sizes, rungs);
}

Oracle::Answer Oracle::calibrateAt(const Sizes& sizes) {
  Answer best = climb(sizes, usual_);
  // All inputs were tamed together, and it may be that only one of them needs it.
  for (size_t input = 0; isTelling(best) && input < usual_.size(); ++input) {
    InputGenerator::Rungs bolder = usual_;
    for (bolder[input] = 0; bolder[input] < usual_[input]; ++bolder[input]) {
      Answer answer = ask(generator_.draw(sizes, bolder));
      if (!isTelling(answer)) continue;
      best = std::move(answer);
      usual_ = bolder;
    }
  }
  return best;
}

}  // namespace jit2onnx::checking
