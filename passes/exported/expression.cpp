#include "passes/exported/expression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "symbolic/support/message.h"
#include "symbolic/support/names.h"

namespace jit2onnx::exported {
namespace {

using Kind = Expression::Kind;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

double truth(bool value) { return value ? 1 : 0; }
double quotient(double a, double b) { return b == 0 ? kUnknown : std::floor(a / b); }

template <typename Combine>
double onBits(double a, double b, Combine combine) {
  constexpr double kExact = 0x1p53;
  if (std::abs(a) > kExact || std::abs(b) > kExact) return kUnknown;
  return static_cast<double>(combine(static_cast<int64_t>(a), static_cast<int64_t>(b)));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define COMPUTES(...) \
  [](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) { return __VA_ARGS__; }

constexpr auto kFunctions = std::to_array<NumberFunction>({
    {"ite", "Where", "", 3, COMPUTES(a != 0 ? b : c)},
    {"or_", "or Or BitwiseFn_bitwise_or", "aten::__or__", 2, COMPUTES(onBits(a, b, std::bit_or())),
     "or", 1},
    {"and_", "and And BitwiseFn_bitwise_and", "aten::__and__", 2,
     COMPUTES(onBits(a, b, std::bit_and())), "and", 2},
    {"not", "not_ Not", "aten::__not__", 1, COMPUTES(truth(a == 0)), "not ", 3},
    {"eq", "== Eq Equality", "aten::eq", 2, COMPUTES(truth(a == b)), "==", 4},
    {"ne", "!= Ne Unequality", "aten::ne", 2, COMPUTES(truth(a != b)), "!=", 4},
    {"lt", "< StrictLessThan", "aten::lt", 2, COMPUTES(truth(a < b)), "<", 4},
    {"le", "<= LessThan", "aten::le", 2, COMPUTES(truth(a <= b)), "<=", 4},
    {"gt", "> StrictGreaterThan", "aten::gt", 2, COMPUTES(truth(a > b)), ">", 4},
    {"ge", ">= GreaterThan", "aten::ge", 2, COMPUTES(truth(a >= b)), ">=", 4},
    {"add", "+ Add", "aten::add", 2, COMPUTES(a + b), "+", 5},
    {"sub", "-", "aten::sub", 2, COMPUTES(a - b), "-", 5},
    {"mul", "* Mul", "aten::mul", 2, COMPUTES(a* b), "*", 6},
    {"truediv", "/ Rational IntTrueDiv FloatTrueDiv", "aten::div", 2,
     COMPUTES(b == 0 ? kUnknown : a / b), "/", 6},
    {"floordiv", "// FloorDiv CleanDiv", "aten::floordiv", 2, COMPUTES(quotient(a, b)), "//", 6},
    {"mod", "% Mod PythonMod", "aten::remainder", 2, COMPUTES(a - (b * quotient(a, b))), "%", 6},
    {"neg", "", "aten::neg", 1, COMPUTES(-a), "-", 7},
    {"pow", "** Pow PowByNatural FloatPow", "aten::pow", 2, COMPUTES(std::pow(a, b)), "**", 8},
    {"xor", "", "aten::__xor__", 2, COMPUTES(onBits(a, b, std::bit_xor()))},
    {"lshift", "", "aten::__lshift__", 2, COMPUTES(a* std::exp2(b))},
    {"rshift", "", "aten::__rshift__", 2, COMPUTES(quotient(a, std::exp2(b)))},
    {"max", "Max", "prim::max", 2, COMPUTES(std::max(a, b))},
    {"min", "Min", "prim::min", 2, COMPUTES(std::min(a, b))},
    {"abs", "Abs", "prim::abs", 1, COMPUTES(std::abs(a))},
    {"int", "trunc TruncToInt", "aten::Int", 1, COMPUTES(std::trunc(a))},
    {"float", "ToFloat", "aten::Float", 1, COMPUTES(a)},
    {"floor", "FloorToInt", "aten::floor", 1, COMPUTES(std::floor(a))},
    {"ceil", "ceiling CeilToInt", "aten::ceil", 1, COMPUTES(std::ceil(a))},
    {"round", "RoundToInt", "aten::round", 1, COMPUTES(std::nearbyint(a))},
    {"sqrt", "OpaqueUnaryFn_sqrt", "aten::sqrt", 1, COMPUTES(std::sqrt(a))},
    {"sin", "OpaqueUnaryFn_sin", "aten::sin", 1, COMPUTES(std::sin(a))},
    {"cos", "OpaqueUnaryFn_cos", "aten::cos", 1, COMPUTES(std::cos(a))},
    {"tanh", "OpaqueUnaryFn_tanh", "aten::tanh", 1, COMPUTES(std::tanh(a))},
});

#undef COMPUTES

/// `x` for `-1*x`, and 2 for -2. That is how sympy subtracts.
std::optional<Expression> subtracted(const Expression& term) {
  if (term.kind == Kind::Integer && term.integer < 0 && term.integer > INT64_MIN)
    return Expression::of(-term.integer);
  const bool isNegated =
      term.calls("mul") && term.operands[0].kind == Kind::Integer && term.operands[0].integer == -1;
  return isNegated ? std::optional(term.operands[1]) : std::nullopt;
}

std::string spelled(const Expression& expression, std::span<const std::string> variables,
                    int precedenceAround) {
  for (size_t i = 0; i < 2 && expression.calls("add"); ++i) {
    if (const std::optional<Expression> term = subtracted(expression.operands[1 - i])) {
      return spelled(Expression::call("sub", {expression.operands[i], *term}), variables,
                     precedenceAround);
    }
  }
  if (expression.kind == Kind::Integer) return std::to_string(expression.integer);
  if (expression.kind == Kind::Real) return message(expression.real);
  if (expression.kind == Kind::Symbol) return expression.symbol;
  if (expression.kind == Kind::Variable) return variables[expression.integer];
  const NumberFunction& function = *expression.function;
  const auto operand = [&](size_t i, int precedence) {
    return spelled(expression.operands[i], variables, precedence);
  };
  if (function.sign.empty()) {
    std::string text(function.name);
    for (size_t i = 0; i < function.arity; ++i) text += (i == 0 ? "(" : ", ") + operand(i, 0);
    return text + ")";
  }
  const int own = function.precedence;
  const char* space = expression.calls("mul") ? "" : " ";
  const std::string text = function.arity == 1
                               ? message(function.sign, operand(0, own))
                               : message(operand(0, expression.calls("pow") ? own + 1 : own), space,
                                         function.sign, space, operand(1, own + 1));
  return own < precedenceAround ? "(" + text + ")" : text;
}

}  // namespace

const NumberFunction* findNumberFunction(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const NumberFunction*> byName;
    for (const NumberFunction& function : kFunctions) {
      byName[function.name] = &function;
      for (const std::string_view other : splitAt(function.otherNames, ' '))
        byName[other] = &function;
    }
    return byName;
  }();
  name.remove_prefix(name.rfind('.') + 1);
  for (const std::string_view prefix : {"_sym_", "sym_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto found = kByName.find(name);
  return found == kByName.end() || name.empty() ? nullptr : found->second;
}

Expression Expression::call(std::string_view function, std::vector<Expression> operands) {
  const NumberFunction* found = findNumberFunction(function);
  ensure(found != nullptr && found->arity == operands.size(), "a bad call of ", function);
  const int height = std::ranges::max_element(operands, {}, &Expression::height)->height + 1;
  return {.kind = Kind::Call, .function = found, .operands = std::move(operands), .height = height};
}

std::optional<Expression> substituted(const Expression& expression, const Replace& replace) {
  if (expression.kind == Kind::Symbol || expression.kind == Kind::Variable)
    return replace(expression);
  if (expression.kind != Kind::Call) return expression;
  std::vector<Expression> operands;
  for (const Expression& operand : expression.operands) {
    std::optional<Expression> replaced = substituted(operand, replace);
    if (!replaced) return std::nullopt;
    operands.push_back(std::move(*replaced));
  }
  return Expression::call(expression.function->name, std::move(operands));
}

void forEachLeaf(const Expression& expression,
                 const std::function<void(const Expression&)>& visit) {
  if (expression.kind != Kind::Call) visit(expression);
  for (const Expression& operand : expression.operands) forEachLeaf(operand, visit);
}

bool mentions(const Expression& expression, size_t variable) {
  const bool isIt =
      expression.kind == Kind::Variable && std::cmp_equal(expression.integer, variable);
  return isIt || std::ranges::any_of(expression.operands, [&](const Expression& part) {
           return mentions(part, variable);
         });
}

double evaluate(const Expression& expression, std::span<const int64_t> variables) {
  if (expression.kind == Kind::Integer) return static_cast<double>(expression.integer);
  if (expression.kind == Kind::Real) return expression.real;
  if (expression.kind == Kind::Symbol) return kUnknown;
  if (expression.kind == Kind::Variable) return static_cast<double>(variables[expression.integer]);
  std::array<double, 3> values = {};
  for (size_t i = 0; i < expression.operands.size(); ++i) {
    values.at(i) = evaluate(expression.operands[i], variables);
    if (std::isnan(values.at(i))) return kUnknown;
  }
  return expression.function->compute(values[0], values[1], values[2]);
}

std::string spelled(const Expression& expression, std::span<const std::string> variables) {
  return spelled(expression, variables, 0);
}

}  // namespace jit2onnx::exported
