#pragma once

#include "jit2onnx/options.h"
#include "passes/exported/description.h"
#include "passes/exported/expression.h"

namespace jit2onnx::exported {

/// A value for each free size.
using Point = std::vector<int64_t>;

/// The inputs that a program takes at run time. Their free sizes are the variables of expressions.
class Inputs {
 public:
  /// A free axis, with all those that the program takes to be equal to it, or an `int` argument.
  struct FreeSize {
    /// Where it first stands. An `int` has no axis.
    size_t input = 0;
    std::optional<size_t> axis;
    int64_t example = 0;
    /// As the program has it, such as `2*s0 + 1`.
    Expression symbolic;
    /// The same in terms of the variables, unless that says nothing.
    std::optional<Expression> derived;
  };

  /// Throws FileError.
  explicit Inputs(const Description& program);

  const std::vector<InputSpec>& specs() const { return specs_; }
  /// Where the input stands among those of the program's graph.
  size_t positionOf(size_t input) const { return positions_[input]; }
  const std::vector<FreeSize>& freeSizes() const { return free_; }
  Point example() const;

  /// With variables for the program's symbols and a guard's places. Nothing if one is unknown.
  std::optional<Expression> resolved(const Expression& expression) const;
  /// Such as "x.size(0)" for each free size, with the inputs named as in `specs`.
  std::vector<std::string> labels(const std::vector<InputSpec>& specs) const;

  /// The program's specs, with the names and fixed sizes of the `given` ones. Throws UsageError.
  std::vector<InputSpec> completed(const std::vector<InputSpec>& given) const;
  /// What completed specs make of a free size: a number, or a name.
  Axis axisIn(const std::vector<InputSpec>& specs, size_t freeSize) const;
  /// Specs with nothing free in them.
  std::vector<InputSpec> specsAt(const Point& point) const;

 private:
  void addTensor(const std::string& name, const TensorMeta& meta);
  void addNumber(const std::string& name, const Argument& input, const Graph& graph);
  Expression addFreeSize(const SymbolicInt& size, std::optional<size_t> axis);
  void deriveSizes();
  std::optional<Expression> meaningOf(const std::string& symbol) const;
  std::vector<const InputSpec*> matched(const std::vector<InputSpec>& given) const;
  void adopt(const InputSpec& given, size_t input, std::vector<std::optional<Axis>>& chosen) const;
  std::vector<InputSpec> withAxes(std::vector<InputSpec> specs,
                                  const std::vector<std::optional<Axis>>& chosen) const;

  std::vector<InputSpec> specs_;
  std::vector<size_t> positions_;
  /// For each input, a number or a variable for each axis.
  std::vector<std::vector<Expression>> shapes_;
  std::vector<FreeSize> free_;
  std::map<std::string, size_t> freeByText_;
  std::map<std::string, Expression> meanings_;
  /// The name of each argument, whether it is an input or not.
  std::vector<std::string> arguments_;
  /// The arguments whose values are built into the program.
  std::vector<std::string> constants_;
};

}  // namespace jit2onnx::exported
