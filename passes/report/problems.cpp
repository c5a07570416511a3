#include "passes/report/problems.h"

#include <torch/csrc/jit/ir/ir.h>

#include <regex>
#include <set>

#include "passes/report/marks.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

struct SourceLine {
  std::string file;
  std::string line;
  std::string code;

  bool isInLibrary() const { return isLibraryFile(file); }
};

/// A traced node keeps the Python stack, innermost frame first, in place of source text.
void addTracedLines(const std::string& stack, std::vector<SourceLine>& lines) {
  static const std::regex kFrame(R"((.+)\((\d+)\): .*)");
  std::istringstream text(stack);
  std::smatch parts;
  for (std::string line; std::getline(text, line);) {
    // What lies beyond called the export, and not the model.
    if (line.find("jit2onnx/_eager/flat_call.py(") != std::string::npos && !lines.empty()) break;
    if (line.size() < 1000 && std::regex_match(line, parts, kFrame))
      lines.push_back({parts[1], parts[2], ""});
  }
}

void addLines(const torch::jit::SourceRange& compiled, std::vector<SourceLine>& lines) {
  const torch::jit::SourceRange range = compiled.findSourceRangeThatGenerated().value_or(compiled);
  const std::shared_ptr<torch::jit::Source>& source = range.source();
  if (!source || source->size() == 0) return;
  const size_t before = lines.size();
  if (range.start() == 0) addTracedLines(source->text_str().str(), lines);
  if (lines.size() > before) return;
  const size_t line = source->lineno_for_offset(range.start());
  std::string code = source->get_line(line).str();
  code.erase(0, code.find_first_not_of(" \t"));
  code.erase(code.find_last_not_of("\r\n ") + 1);
  lines.push_back(
      {source->filename().value_or("<string>"),
       std::to_string(source->lineno_to_source_lineno(line) + (source->filename() ? 0 : 1)), code});
}

/// The innermost line that is the model's own, rather than one of PyTorch's layers.
std::string sourceOf(Site site) {
  std::vector<SourceLine> lines;
  for (; site.node != nullptr; site = site.frame->caller) {
    addLines(site.node->sourceRange(), lines);
    if (const auto inlined = site.node->callstack()) {
      const auto entries = (*inlined)->vec();
      for (size_t i = entries.size(); i-- > 0;) addLines(std::get<1>(entries[i]), lines);
    }
  }
  if (lines.empty()) return {};
  const auto own = std::ranges::find_if_not(lines, &SourceLine::isInLibrary);
  const SourceLine& line = own == lines.end() ? lines[0] : *own;
  return message(line.file, ":", line.line, line.code.empty() ? "" : ": ", line.code);
}

bool isUnknownCustomOperator(const Problem& problem) {
  return problem.kind == Problem::Kind::NoRule && !isPyTorchOperator(problem.op);
}

Problem::Kind publicKind(RefusalKind kind) {
  switch (kind) {
    case RefusalKind::NoRule:
      return Problem::Kind::NoRule;
    case RefusalKind::Argument:
      return Problem::Kind::Argument;
    case RefusalKind::Opset:
      return Problem::Kind::Opset;
    case RefusalKind::Target:
      return Problem::Kind::Target;
    case RefusalKind::Misfit:
    case RefusalKind::BadAxis:
      return Problem::Kind::Misfit;
    case RefusalKind::Limit:
      return Problem::Kind::Limit;
    case RefusalKind::Unsupported:
      break;
  }
  return Problem::Kind::Unsupported;
}

std::string linesOf(const Problem& problem) {
  std::string text = "\n  " + problem.op;
  if (problem.count > 1) text += message(" (", problem.count, " places)");
  text += (problem.op.empty() ? "" : ": ") + problem.reason;
  if (!problem.modulePath.empty()) text += "\n    in " + problem.modulePath;
  if (!problem.source.empty()) text += "\n    at " + problem.source;
  return text;
}

}  // namespace

bool isLibraryFile(const std::string& file) {
  constexpr size_t kLongestPath = 4096;  // Regular expressions recurse on each character.
  static const std::regex kPackage(
      R"((^|/)(torch/(nn|_|functional|jit|ao|testing|autograd)|jit2onnx/_))");
  return file.empty() || (file.size() < kLongestPath && std::regex_search(file, kPackage));
}

std::vector<Problem> problemsOf(const Values& failures) {
  std::vector<Problem> problems;
  std::set<std::tuple<const void*, std::string, std::string>> counted;
  for (const Value& value : failures) {
    const Failed& failure = *value.as<Failed>();
    const Site site = failure.site;
    const std::string reason = failure.refusal.what();
    const std::string* own = site.node == nullptr ? nullptr : modulePathOf(*site.node);
    if (own == nullptr && site.frame != nullptr) own = &site.frame->modulePath;
    const std::string path = own == nullptr ? "" : *own;
    if (!counted.emplace(site.node, path, reason).second) continue;
    const std::string op = site.node == nullptr ? "" : operatorNameOf(*site.node);
    auto problem = std::ranges::find_if(
        problems, [&](const Problem& p) { return p.op == op && p.reason == reason; });
    if (problem == problems.end()) {
      problem = problems.insert(
          problem, {op, reason, 0, path, sourceOf(site), publicKind(failure.refusal.kind())});
    }
    ++problem->count;
  }
  return problems;
}

ConversionError conversionError(std::vector<Problem> problems, const std::string& advice) {
  std::string text = "the model cannot be converted:";
  for (const Problem& problem : problems) text += linesOf(problem);
  if (std::ranges::any_of(problems, isUnknownCustomOperator)) {
    text +=
        "\nAn operator from outside PyTorch needs a symbolic, a decomposition or --pass-through "
        "(pass_through=True in Python); see docs/custom-operators.md.";
  }
  if (!advice.empty()) text += "\n" + advice;
  return {text, std::move(problems)};
}

InternalError internalError(const std::exception& fault, Site site) {
  const Problem problem = problemsOf({std::make_shared<Failed>(Refusal(fault.what()), site)})[0];
  return InternalError("internal error:" + linesOf(problem) +
                       "\nThis is a bug in jit2onnx " JIT2ONNX_VERSION
                       ", and not in the model. Please report it, with this message.");
}

}  // namespace jit2onnx
