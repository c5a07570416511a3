#include "passes/bridge/input_spec.h"

#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/frontend/resolver.h>

#include <regex>

#include "jit2onnx/errors.h"
#include "passes/bridge/anonymous_axes.h"
#include "passes/bridge/examples.h"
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

/// A spec that gives a type. A part that it leaves out is empty, or for the sizes absent.
struct Typed {
  std::string name;
  std::string type;
  std::optional<std::string> sizes;
};

/// `1x3x224x224`. Only a capital letter can be told from the crosses as a name.
bool isCrossed(const std::string& sizes) {
  static const std::regex kCrossed(R"((\d+|-1|\?|[A-WYZ])(\s*(x|X|×)\s*(\d+|-1|\?|[A-WYZ]))+)");
  return std::regex_match(sizes, kCrossed);
}

std::optional<Typed> typedParts(const std::string& text) {
  static const std::regex kOwn(R"((.*):\s*([\w.]+)\s*(?:\[([^\[\]]*)\])?)");
  static const std::regex kBracketed(
      R"(([^=]*?)(?::\s*([A-Za-z][\w.]*)?)?\s*(?:\[([^\[\]]*)\]|\(\[([^\[\]]*)\]\)|\(([^()]*)\)))");
  static const std::regex kBare(R"(([^=]*):([^:\[\]()]*))");
  std::smatch parts;
  if (std::regex_match(text, parts, kBare)) {
    const std::string sizes = trimmed(parts.str(2));
    if (isCrossed(sizes) || sizes.find(',') != std::string::npos) return Typed{parts[1], "", sizes};
  }
  if (std::regex_match(text, parts, kOwn)) {
    return Typed{parts[1], parts[2], parts[3].matched ? std::optional(parts.str(3)) : std::nullopt};
  }
  if (!std::regex_match(text, parts, kBracketed)) return std::nullopt;
  return Typed{parts[1], parts[2] == "torch.Size" ? "" : parts.str(2),
               parts.str(3) + parts.str(4) + parts.str(5)};
}

std::vector<Axis> parseShape(const std::string& text, std::string sizes) {
  // Between brackets, `Nx3` is a name.
  const bool mayBeName = !sizes.empty() &&
                         std::isalpha(static_cast<unsigned char>(sizes[0])) != 0 &&
                         text.ends_with(']');
  if (isCrossed(sizes) && !mayBeName) sizes = std::regex_replace(sizes, std::regex("x|X|×"), ",");
  std::vector<std::string_view> axes = splitAt(sizes, ',');
  if (axes.size() > 1 && axes.back().empty()) axes.pop_back();  // A trailing comma.
  std::vector<Axis> shape;
  for (const std::string_view axis : axes) shape.push_back(parseAxis(text, trimmed(axis)));
  return shape;
}

/// Windows' shell leaves single quotes in place.
std::string unquoted(const std::string& given) {
  if (given.size() > kLongestSpec) {
    reject(given.substr(0, 40) + "...", message("it is longer than ", kLongestSpec, " characters"));
  }
  const std::string text = trimmed(given);
  const bool isQuoted =
      text.size() > 1 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0];
  return isQuoted ? trimmed(std::string_view(text).substr(1, text.size() - 2)) : text;
}

InputSpec parse(const std::string& given) {
  const std::string text = unquoted(given);
  const size_t equals = text.find('=');
  const std::optional<Typed> typed = typedParts(text);
  if (!typed && equals == std::string::npos) {
    reject(text, "expected NAME:DTYPE[DIM,...], NAME:int or NAME=VALUE");
  }
  const std::string name = trimmed(typed ? typed->name : text.substr(0, equals));
  if (name.empty()) reject(text, "the name is missing");
  if (!typed) return InputSpec::fixed(name, parseLiteral(text, trimmed(text.substr(equals + 1))));
  if (std::regex_search(name, std::regex(R"(:.*[,;\s]|[\])]\s*[,;\s])")))
    reject(text, "it describes several inputs; give each a spec of its own");
  if (std::regex_search(name, std::regex(R"(:\s*(\d+x|[\[(]))")))
    reject(text, "the dtype goes before the sizes, as in x:float32[1,3]");

  std::string type = typed->type;
  std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!typed->sizes) {
    if (type == "int") return InputSpec::number(name, at::kLong);
    if (type == "float") return InputSpec::number(name, at::kDouble);
    if (type == "bool") return InputSpec::number(name, at::kBool);
    if (std::regex_match(type, std::regex(R"(\d+)"))) {
      reject(text, message("write ", name, ":[", type, "] for a tensor of that size, or ", name,
                           "=", type, " for that number"));
    }
    reject(text, "a tensor needs its sizes, as in [batch,3], or [] if it is 0-d");
  }
  const std::optional<DType> dtype = type.empty() ? DType::Float32 : dtypeNamed(type);
  if (!dtype) reject(text, "'" + type + "' is not a dtype, such as float32, int64 or bool");
  return InputSpec::tensor(name, toTorch(*dtype), parseShape(text, trimmed(*typed->sizes)));
}

}  // namespace

bool lacksDType(const std::string& spec) {
  const std::optional<Typed> typed = typedParts(unquoted(spec));
  return typed && typed->type.empty();
}

std::vector<std::string> fixedArguments(const std::vector<InputSpec>& specs) {
  std::vector<std::string> fixed;
  for (const InputSpec& spec : specs) {
    if (spec.kind != InputSpec::Kind::Fixed) continue;
    bool holdsObject = false;
    spec.value->visit([&](const c10::IValue& part) {
      return holdsObject |= part.isTensor() || part.isObject() || part.isPyObject();
    });
    fixed.push_back(holdsObject ? spec.name + "=..." : spelling(spec));
  }
  return fixed;
}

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
