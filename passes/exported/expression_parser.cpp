#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "passes/exported/expression.h"
#include "symbolic/support/names.h"

namespace jit2onnx::exported {
namespace {

using Kind = Expression::Kind;

constexpr size_t kLongestText = size_t{64} * 1024;
constexpr int kDeepest = 128;

struct NotAnExpression : std::exception {};

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isInWord(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void expect(bool condition) {
  if (!condition) throw NotAnExpression();
}

Expression numberIn(std::string_view text) {
  const auto reads = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  };
  Expression number;
  if (reads(number.integer)) return number;
  number.kind = Kind::Real;
  expect(reads(number.real));
  return number;
}

/// Precedence climbing, over the part of Python in which guards and sympy's expressions are
/// printed.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Expression whole() {
    Expression result = choice();
    expect(peek().empty());
    return result;
  }

 private:
  /// A word, a number, a quoted string or a sign. Empty at the end.
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (rest_.empty()) return {};
    const char first = rest_[0];
    if (first == '\'' || first == '"') {
      const size_t end = rest_.find(first, 1);
      expect(end != std::string_view::npos);
      return rest_.substr(0, end + 1);
    }
    size_t length = 0;
    const auto isInNumber = [&](char c) {
      return c == '.' || ((c == '-' || c == '+') && rest_[length - 1] == 'e');
    };
    while (length < rest_.size() &&
           (isInWord(rest_[length]) || (isDigit(first) && isInNumber(rest_[length])))) {
      ++length;
    }
    static const NameSet kPairs("== != <= >= // **");
    return rest_.substr(0, length > 0 ? length : (kPairs.contains(rest_.substr(0, 2)) ? 2 : 1));
  }

  std::string_view take() {
    const std::string_view token = peek();
    expect(!token.empty());
    rest_.remove_prefix(token.size());
    return token;
  }

  bool takeIf(std::string_view token) { return peek() == token && !take().empty(); }

  std::string_view takeUnquoted() {
    const std::string_view token = take();
    return token[0] == '\'' || token[0] == '"' ? token.substr(1, token.size() - 2) : token;
  }

  template <typename... Operands>
  static Expression call(std::string_view name, Operands... given) {
    std::vector<Expression> operands;
    (operands.push_back(std::move(given)), ...);
    Expression result = Expression::call(name, std::move(operands));
    expect(result.height <= kDeepest);
    return result;
  }

  Expression choice() {
    expect(++depth_ <= kDeepest);
    Expression result = operation(1);
    if (takeIf("if")) {
      Expression condition = operation(1);
      expect(takeIf("else"));
      result = call("ite", std::move(condition), std::move(result), choice());
    }
    --depth_;
    return result;
  }

  Expression operation(int lowestPrecedence) {
    expect(++depth_ <= kDeepest);
    Expression left = operand();
    bool compared = false;
    while (const NumberFunction* function = findNumberFunction(peek())) {
      if (function->sign != peek() || function->precedence < lowestPrecedence) break;
      take();
      // Python reads `a < b < c` as two comparisons. PyTorch never prints that.
      const bool compares = function->precedence == findNumberFunction("eq")->precedence;
      expect(!compares || !std::exchange(compared, true));
      const int onRight = function->precedence + (function->name == "pow" ? -1 : 1);
      left = call(function->name, std::move(left), operation(onRight));
    }
    --depth_;
    return left;
  }

  Expression operand() {
    if (takeIf("not")) return call("not", operation(findNumberFunction("not")->precedence));
    if (takeIf("-")) {
      Expression inner = operation(findNumberFunction("neg")->precedence);
      const bool isLiteral = inner.kind == Kind::Integer && inner.integer >= 0;
      return isLiteral ? Expression::of(-inner.integer) : call("neg", std::move(inner));
    }
    if (takeIf("(")) {
      Expression inner = choice();
      expect(takeIf(")"));
      return inner;
    }
    std::string name(take());
    if (isDigit(name[0])) return numberIn(name);
    expect(isInWord(name[0]));
    if (name == "L") return place();
    if (name == "True" || name == "true") return Expression::of(1);
    if (name == "False" || name == "false") return Expression::of(0);
    while (takeIf(".")) name += "." + std::string(take());
    return takeIf("(") ? application(name) : Expression{.kind = Kind::Symbol, .symbol = name};
  }

  /// What follows the `L` of a guard.
  Expression place() {
    Expression place = {Kind::Symbol};
    while (true) {
      if (takeIf("[")) {
        place.symbol = childPath(place.symbol, std::string(takeUnquoted()));
        expect(takeIf("]"));
      } else if (takeIf(".")) {
        place.symbol = childPath(place.symbol, std::string(take()));
        expect(!takeIf("(") || takeIf(")"));
      } else {
        return place;
      }
    }
  }

  Expression application(const std::string& name) {
    if (name == "Symbol" || name == "Float") {
      const std::string_view text = takeUnquoted();
      while (take() != ")") continue;  // Past its assumptions, or its precision.
      return name == "Float" ? numberIn(text)
                             : Expression{.kind = Kind::Symbol, .symbol = std::string(text)};
    }
    std::vector<Expression> operands = {choice()};
    while (takeIf(",")) operands.push_back(choice());
    expect(takeIf(")"));
    if (name == "Integer" && operands.size() == 1) return operands[0];
    const NumberFunction* function = findNumberFunction(name);
    expect(function != nullptr);
    static const NameSet kAssociative("add mul max min and_ or_");
    if (!kAssociative.contains(function->name)) {
      expect(operands.size() == function->arity);
      return Expression::call(function->name, std::move(operands));
    }
    Expression result = std::move(operands[0]);
    for (Expression& next : std::span(operands).subspan(1))
      result = call(function->name, std::move(result), std::move(next));
    return result;
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

std::optional<Expression> parseExpression(std::string_view text) try {
  expect(text.size() <= kLongestText);
  return Parser(text).whole();
} catch (const NotAnExpression&) {
  return std::nullopt;
}

}  // namespace jit2onnx::exported
