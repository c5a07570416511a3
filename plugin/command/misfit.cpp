#include "plugin/command/misfit.h"

#include "passes/bridge/examples.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

std::string otherRank(const std::vector<InputSpec>& given, const std::vector<InputSpec>& traced) {
  if (given.size() != traced.size()) return {};
  for (size_t i = 0; i < given.size(); ++i) {
    const auto named = std::ranges::find(traced, given[i].name, &InputSpec::name);
    const InputSpec& example = named != traced.end() ? *named : traced[i];
    if (given[i].kind == InputSpec::Kind::Tensor && given[i].shape.size() != example.shape.size()) {
      return message("'", given[i].name, "' has rank ", given[i].shape.size(),
                     ", and the model was traced with rank ", example.shape.size(), ", as ",
                     spelling(example));
    }
  }
  return {};
}

/// Whether the example that the model was traced with fits the spec.
bool admits(const InputSpec& given, const InputSpec& traced) {
  const auto isOpenOrEqual = [](const Axis& axis, const Axis& size) {
    return std::holds_alternative<std::string>(axis) || axis == size;
  };
  return given.kind == traced.kind && given.dtype == traced.dtype &&
         std::ranges::equal(given.shape, traced.shape, isOpenOrEqual);
}

}  // namespace

std::optional<std::string> misfitOf(const ConversionError& error,
                                    const std::vector<InputSpec>& given,
                                    const std::vector<InputSpec>& traced) {
  const std::vector<Problem>& problems = error.problems();
  const auto isRegardlessOfSpecs = [](const Problem& problem) {
    return problem.kind != Problem::Kind::Misfit && problem.kind != Problem::Kind::Unsupported;
  };
  if (problems.empty() || std::ranges::any_of(problems, isRegardlessOfSpecs)) return std::nullopt;
  if (!traced.empty() && std::ranges::equal(given, traced, admits)) return std::nullopt;
  const Problem& first = problems[0];
  const std::string rank = otherRank(given, traced);
  if (rank.empty() && first.kind != Problem::Kind::Misfit) return std::nullopt;

  std::string line = "the input specs do not fit the model: ";
  if (!rank.empty()) line += rank + ": ";
  line += message(first.op, first.op.empty() ? "" : ": ", first.reason);
  if (!first.source.empty()) line += " (at " + first.source + ")";
  std::ranges::replace(line, '\n', ' ');
  return line + "; check the rank, sizes and dtype of each --input";
}

}  // namespace jit2onnx
