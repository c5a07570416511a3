#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/frontend/resolver.h>

#include <regex>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"
#include "passes/bridge/anonymous_axes.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

// Regular expressions recurse on each character.
constexpr size_t kLongestSpec = 4096;

std::string trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kBlanks) - first + 1));
}

[[noreturn]] void reject(const std::string& text, const std::string& why) {
  throw UsageError(message("bad input spec '", text, "': ", why));
}

Axis parseAxis(const std::string& text, const std::string& axis) {
  if (axis.starts_with('*')) {
    const std::string name = trimmed(std::string_view(axis).substr(1));
    if (!std::regex_match(name, std::regex(R"([^*\s]*)"))) {
      reject(text, "'" + axis + "' is not a jagged axis, such as * or *seq");
    }
    return "*" + name;
  }
  if (!axis.empty() && isAnonymous(axis)) return axis;
  if (std::regex_match(axis, std::regex(R"(\d{1,15})"))) return std::stoll(axis);
  if (!std::regex_match(axis, std::regex(R"([^-+.?\d\s](\S| \+ )*)"))) {
    reject(text, "'" + axis + "' is neither a size, such as 128, nor a name, such as batch");
  }
  return axis;
}

/// TorchScript reads the literal. A bare word is a string.
c10::IValue parseLiteral(const std::string& text, const std::string& literal) {
  if (literal == "true" || literal == "false") return literal == "true";
  if (std::regex_match(literal, std::regex(R"((?!(None|True|False)$)[A-Za-z_][\w.-]*)"))) {
    return literal;
  }
  try {
    torch::jit::CompilationUnit unit;
    unit.define(std::nullopt, "def value():\n  return " + literal + "\n",
                torch::jit::nativeResolver(), nullptr);
    return unit.get_function("value")({});
  } catch (const std::exception&) {
    reject(text,
           "'" + literal + "' is not a literal, such as 5, 0.5, True, None, 'text' or [1, 2]");
  }
}

InputSpec parse(const std::string& text) {
  if (text.size() > kLongestSpec) {
    reject(text.substr(0, 40) + "...", message("it is longer than ", kLongestSpec, " characters"));
  }
  const size_t equals = text.find('=');
  std::smatch parts;
  const bool typed =
      std::regex_match(text, parts, std::regex(R"((.*):\s*([\w.]+)\s*(?:\[([^\[\]]*)\])?\s*)"));
  if (!typed && equals == std::string::npos) {
    reject(text, "expected NAME:DTYPE[DIM,...], NAME:int or NAME=VALUE");
  }
  const std::string name = trimmed(typed ? parts.str(1) : text.substr(0, equals));
  if (name.empty()) reject(text, "the name is missing");
  if (!typed) return InputSpec::fixed(name, parseLiteral(text, trimmed(text.substr(equals + 1))));

  std::string type = parts.str(2);
  std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!parts[3].matched) {
    if (type == "int") return InputSpec::number(name, at::kLong);
    if (type == "float") return InputSpec::number(name, at::kDouble);
    if (type == "bool") return InputSpec::number(name, at::kBool);
    reject(text, "a tensor needs its sizes, as in [batch,3], or [] if it is 0-d");
  }
  const std::optional<DType> dtype = dtypeNamed(type);
  if (!dtype) reject(text, "'" + type + "' is not a dtype, such as float32, int64 or bool");
  const std::string sizes = trimmed(parts.str(3));
  std::vector<std::string_view> axes = splitAt(sizes, ',');
  if (axes.size() > 1 && axes.back().empty()) axes.pop_back();  // A trailing comma.
  std::vector<Axis> shape;
  for (const std::string_view axis : axes) shape.push_back(parseAxis(text, trimmed(axis)));
  return InputSpec::tensor(name, toTorch(*dtype), std::move(shape));
}

}  // namespace

InputSpec::InputSpec(Kind kind, std::string name) : kind(kind), name(std::move(name)) {
  for (const std::string_view part : splitAt(this->name, '.')) path.emplace_back(part);
}

InputSpec::InputSpec(const std::string& text) : InputSpec(parse(text)) {}

InputSpec InputSpec::tensor(std::string name, c10::ScalarType dtype, std::vector<Axis> shape) {
  InputSpec spec(Kind::Tensor, std::move(name));
  spec.dtype = dtype;
  spec.shape = std::move(shape);
  return spec;
}

InputSpec InputSpec::number(std::string name, c10::ScalarType dtype) {
  InputSpec spec(Kind::Number, std::move(name));
  spec.dtype = dtype;
  return spec;
}

InputSpec InputSpec::fixed(std::string name, c10::IValue value) {
  InputSpec spec(Kind::Fixed, std::move(name));
  spec.value = std::make_shared<const c10::IValue>(std::move(value));
  return spec;
}

}  // namespace jit2onnx
