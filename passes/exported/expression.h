#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jit2onnx::exported {

/// One of Python's functions on numbers.
struct NumberFunction {
  /// As a program's nodes call it, without the module and any "sym_".
  std::string_view name;
  /// What guards and sympy call it, with spaces between the names.
  std::string_view otherNames;
  /// The TorchScript operator. Empty for a choice, which is a branch there.
  std::string_view torchScript;
  size_t arity;
  double (*compute)(double, double, double);
  /// For one that Python writes as an operator: its sign, and how tightly it binds.
  std::string_view sign = {};
  int precedence = 0;
};

/// By any of its names, with or without their module. Null if there is none.
const NumberFunction* findNumberFunction(std::string_view name);

/// Arithmetic on a program's sizes. It is only ever parsed and computed here, and never run.
struct Expression {
  enum class Kind : uint8_t { Integer, Real, Symbol, Variable, Call };

  static Expression of(int64_t number) { return {Kind::Integer, number}; }
  static Expression variable(size_t index) { return {Kind::Variable, static_cast<int64_t>(index)}; }
  static Expression call(std::string_view function, std::vector<Expression> operands);
  bool calls(std::string_view name) const { return kind == Kind::Call && function->name == name; }

  Kind kind = Kind::Integer;
  /// The number, or the index of the variable.
  int64_t integer = 0;
  double real = 0;
  /// Such as "s77". A guard's `L['x']['a'].size()[0]` is "x.a.size.0".
  std::string symbol;
  const NumberFunction* function = nullptr;
  std::vector<Expression> operands;
  int height = 0;
};

/// Reads a guard's Python, or sympy's `srepr`. Nothing if it is neither, or is past the limits.
std::optional<Expression> parseExpression(std::string_view text);

using Replace = std::function<std::optional<Expression>(const Expression& leaf)>;
/// With each symbol and variable replaced. Nothing if one of them has no replacement.
std::optional<Expression> substituted(const Expression& expression, const Replace& replace);
void forEachLeaf(const Expression& expression, const std::function<void(const Expression&)>& visit);
bool mentions(const Expression& expression, size_t variable);

/// True is 1. NaN stands for a symbol, and for what Python would raise on.
double evaluate(const Expression& expression, std::span<const int64_t> variables);
/// In Python, with these names for the variables.
std::string spelled(const Expression& expression, std::span<const std::string> variables);

}  // namespace jit2onnx::exported
