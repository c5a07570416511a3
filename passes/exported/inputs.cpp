#include "passes/exported/inputs.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "passes/bridge/anonymous_axes.h"
#include "passes/bridge/examples.h"
#include "symbolic/support/message.h"

namespace jit2onnx::exported {
namespace {

using Kind = Expression::Kind;

// For a size that the program has no example of.
constexpr int64_t kSomeSize = 4;
constexpr int64_t kLargestExample = int64_t{1} << 48;
constexpr size_t kHighestRank = 64;

/// The program calls the items of `*args` "args_0", where its guards say "args.0".
std::string loosely(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

bool isModest(double number) {
  return std::abs(number) <= static_cast<double>(kLargestExample) && number == std::floor(number);
}

/// Solves `size = a*s + b` for its one symbol. That is all that a derived `Dim` can be.
std::optional<std::pair<std::string, Expression>> rootOf(const Expression& symbolic,
                                                         const Expression& size) {
  std::set<std::string> symbols;
  const Expression line = *substituted(symbolic, [&](const Expression& leaf) {
    symbols.insert(leaf.symbol);
    return Expression::variable(0);
  });
  const auto at = [&](int64_t root) { return evaluate(line, Point{root}); };
  const double offset = at(0);
  const double slope = at(1) - offset;
  constexpr int64_t kFar = 1009;
  if (symbols.size() != 1 || !isModest(offset) || !isModest(slope) || slope < 1 ||
      at(kFar) != (slope * kFar) + offset) {
    return std::nullopt;
  }
  Expression root = size;
  if (offset != 0) root = Expression::call("sub", {root, Expression::of(std::llround(offset))});
  if (slope != 1) root = Expression::call("floordiv", {root, Expression::of(std::llround(slope))});
  return std::pair(*symbols.begin(), root);
}

}  // namespace

Inputs::Inputs(const Description& program) {
  const Graph& graph = program.graph;
  std::set<std::string> taken;
  for (size_t position = 0; position < graph.inputs.size(); ++position) {
    if (program.inputs[position].kind != Role::Kind::User) continue;
    const Argument& input = graph.inputs[position];
    std::string name = program.inputs[position].name;
    while (name.empty() || !taken.insert(name).second) name += "_";
    arguments_.push_back(name);
    if (input.kind == Argument::Kind::Tensor) {
      const auto meta = graph.tensors.find(input.text);
      if (meta == graph.tensors.end()) throw malformed("its input '" + name + "' has no type");
      addTensor(name, meta->second);
    } else {
      addNumber(name, input, graph);
    }
    positions_.resize(specs_.size(), position);
  }
  deriveSizes();
  specs_ = withAxes(specs_, std::vector<std::optional<Axis>>(free_.size()));
}

void Inputs::addTensor(const std::string& name, const TensorMeta& meta) {
  if (!meta.isDense)
    throw FileError("its input '" + name + "' is sparse; export it with a dense example");
  if (meta.sizes.size() > kHighestRank)
    throw malformed("its input '" + name + "' has too many axes");
  std::vector<Expression> shape;
  for (const SymbolicInt& size : meta.sizes) {
    if (size.value.value_or(0) < 0) throw malformed("its input '" + name + "' has a negative size");
    shape.push_back(size.expression.empty() ? Expression::of(*size.value)
                                            : addFreeSize(size, shape.size()));
  }
  // Inputs are taken to be contiguous.
  Expression stride = Expression::of(1);
  for (size_t axis = shape.size(); axis-- > 0;) {
    meanings_[message(name, ".size.", axis)] = shape[axis];
    meanings_[message(name, ".stride.", axis)] = stride;
    stride = Expression::call("mul", {stride, shape[axis]});
  }
  meanings_[name + ".storage_offset"] = Expression::of(0);
  specs_.push_back(InputSpec::tensor(name, meta.dtype, std::vector<Axis>(shape.size())));
  specs_.back().path = {name};
  shapes_.push_back(std::move(shape));
}

void Inputs::addNumber(const std::string& name, const Argument& input, const Graph& graph) {
  using enum Argument::Kind;
  if (!input.isName()) {
    constants_.push_back(name);
    if (input.kind == Int || input.kind == Bool) meanings_[name] = Expression::of(input.integer);
    if (input.kind == Float) meanings_[name] = {Kind::Real, 0, input.real};
    return;
  }
  if (input.kind == SymInt) {
    const auto found = graph.numbers.find(input.text);
    if (found == graph.numbers.end()) throw malformed("its input '" + name + "' has no type");
    meanings_[name] = addFreeSize(found->second, std::nullopt);
  }
  specs_.push_back(InputSpec::number(
      name,
      input.kind == SymInt ? c10::kLong : (input.kind == SymFloat ? c10::kDouble : c10::kBool)));
  specs_.back().path = {name};
  shapes_.emplace_back();
}

Expression Inputs::addFreeSize(const SymbolicInt& size, std::optional<size_t> axis) {
  const std::optional<Expression> symbolic =
      size.expression.empty() ? Expression::of(*size.value) : parseExpression(size.expression);
  if (!symbolic) throw fromNewerPyTorch("an input whose size is an unknown kind of expression");
  if (axis && symbolic->kind == Kind::Integer && symbolic->integer >= 0) return *symbolic;
  // A file can declare that two axes are equal, but not that a number is equal to one.
  const size_t index =
      axis ? freeByText_.emplace(spelled(*symbolic, {}), free_.size()).first->second : free_.size();
  if (index == free_.size()) {
    const int64_t example =
        std::clamp(size.value.value_or(kSomeSize), -kLargestExample, kLargestExample);
    free_.push_back({specs_.size(), axis, example, *symbolic});
  }
  return Expression::variable(index);
}

void Inputs::deriveSizes() {
  std::set<size_t> plain;
  for (const bool onlySymbols : {true, false}) {
    for (size_t i = 0; i < free_.size(); ++i) {
      const Expression& symbolic = free_[i].symbolic;
      if (onlySymbols != (symbolic.kind == Kind::Symbol)) continue;
      const auto root = rootOf(symbolic, Expression::variable(i));
      if (root && meanings_.insert(*root).second && !root->second.calls("floordiv"))
        plain.insert(i);
    }
  }
  for (size_t i = 0; i < free_.size(); ++i) {
    if (!plain.contains(i)) free_[i].derived = resolved(free_[i].symbolic);
  }
}

std::optional<Expression> Inputs::meaningOf(const std::string& symbol) const {
  if (const auto exact = meanings_.find(symbol); exact != meanings_.end()) return exact->second;
  std::string wanted = loosely(symbol);
  // With `strict=True`, a guard has an argument's position in place of its name.
  for (size_t i = 0; i < arguments_.size() && symbol.starts_with("flat_args."); ++i) {
    const std::string place = message("flat_args.", i);
    if (symbol == place || symbol.starts_with(place + "."))
      wanted = loosely(arguments_[i] + symbol.substr(place.size()));
  }
  for (const auto& [name, meaning] : meanings_) {
    if (name.size() == wanted.size() && loosely(name) == wanted) return meaning;
  }
  return std::nullopt;
}

std::optional<Expression> Inputs::resolved(const Expression& expression) const {
  return substituted(expression, [&](const Expression& leaf) { return meaningOf(leaf.symbol); });
}

Point Inputs::example() const {
  Point point;
  for (const FreeSize& size : free_) point.push_back(size.example);
  return point;
}

std::vector<std::string> Inputs::labels(const std::vector<InputSpec>& specs) const {
  std::vector<std::string> labels;
  for (const FreeSize& size : free_)
    labels.push_back(specs[size.input].name +
                     (size.axis ? message(".size(", *size.axis, ")") : ""));
  return labels;
}

Axis Inputs::axisIn(const std::vector<InputSpec>& specs, size_t freeSize) const {
  const FreeSize& size = free_[freeSize];
  const InputSpec& spec = specs[size.input];
  if (size.axis) return spec.shape[*size.axis];
  const bool isFixed = spec.kind == InputSpec::Kind::Fixed && spec.value->isInt();
  return isFixed ? Axis(spec.value->toInt()) : Axis(spec.name);
}

/// A spec goes to the input that its path names. The others rename the remaining inputs, in order.
std::vector<const InputSpec*> Inputs::matched(const std::vector<InputSpec>& given) const {
  std::vector<const InputSpec*> matches(specs_.size());
  std::vector<const InputSpec*> renaming;
  for (const InputSpec& spec : given) {
    if (std::ranges::count(constants_, spec.name) > 0) {
      throw UsageError(message("the value of '", spec.name,
                               "' is built into the program; leave that input out"));
    }
    const std::string place = c10::Join(".", spec.path);
    const size_t input = std::ranges::find(specs_, place, &InputSpec::name) - specs_.begin();
    if (input < specs_.size() && matches[input] != nullptr)
      throw UsageError(message("two inputs or outputs are named '", spec.name, "'"));
    (input < specs_.size() ? matches[input] : renaming.emplace_back()) = &spec;
  }
  for (const InputSpec* spec : renaming) {
    const auto open = std::ranges::find(matches, nullptr);
    if (open == matches.end()) {
      throw UsageError(message("input '", spec->name, "' is one too many: the program takes ",
                               specs_.size(), "; leave that input out"));
    }
    *open = spec;
  }
  return matches;
}

void Inputs::adopt(const InputSpec& given, size_t input,
                   std::vector<std::optional<Axis>>& chosen) const {
  const InputSpec& own = specs_[input];
  const auto check = [&](bool fits, const char* advice) {
    if (fits) return;
    throw UsageError(message("'", spelling(given), "' does not fit the program's '", spelling(own),
                             "'; ", advice));
  };
  if (given.kind == InputSpec::Kind::Fixed && own.kind == InputSpec::Kind::Number) return;
  check(
      given.kind == own.kind && given.dtype == own.dtype && given.shape.size() == own.shape.size(),
      "a spec can only rename an input or its axes, and fix those that are free");
  for (size_t i = 0; i < given.shape.size(); ++i) {
    const Axis& axis = given.shape[i];
    const auto* name = std::get_if<std::string>(&axis);
    if (shapes_[input][i].kind == Kind::Integer) {
      check(axis == own.shape[i], "to change a fixed axis, export it again with dynamic_shapes");
    } else if (!isAnonymous(axis)) {
      check(name == nullptr || !name->starts_with('*'), "a program takes no jagged input");
      std::optional<Axis>& choice = chosen[shapes_[input][i].integer];
      const bool isFixed = choice && std::holds_alternative<int64_t>(*choice);
      check(!isFixed || name != nullptr || choice == axis, "axes of one name there have one size");
      if (!choice || name == nullptr) choice = axis;
    }
  }
}

std::vector<InputSpec> Inputs::withAxes(std::vector<InputSpec> specs,
                                        const std::vector<std::optional<Axis>>& chosen) const {
  const auto isOpen = [&](size_t i) { return !chosen[i] || chosen[i]->index() != 0; };
  std::vector<std::string> names;
  for (size_t i = 0; i < free_.size(); ++i) {
    names.push_back(chosen[i] ? std::visit([](const auto& x) { return message(x); }, *chosen[i])
                              : spelled(free_[i].symbolic, {}));
  }
  std::vector<Axis> axes;
  for (size_t i = 0; i < free_.size(); ++i) {
    const std::optional<Expression>& derived = free_[i].derived;
    const bool followsOthers = derived && !chosen[i] && !mentions(*derived, i);
    axes.push_back(chosen[i].value_or(followsOthers ? spelled(*derived, names) : names[i]));
    if (!followsOthers) continue;
    const auto fixed = substituted(*derived, [&](const Expression& leaf) {
      return isOpen(leaf.integer)
                 ? std::nullopt
                 : std::optional(Expression::of(std::get<int64_t>(*chosen[leaf.integer])));
    });
    if (fixed && isModest(evaluate(*fixed, {})))
      axes.back() = static_cast<int64_t>(evaluate(*fixed, {}));
  }
  for (size_t input = 0; input < specs.size(); ++input) {
    for (size_t i = 0; i < shapes_[input].size(); ++i) {
      const Expression& size = shapes_[input][i];
      specs[input].shape[i] = size.kind == Kind::Integer ? Axis(size.integer) : axes[size.integer];
    }
  }
  return specs;
}

std::vector<InputSpec> Inputs::completed(const std::vector<InputSpec>& given) const {
  const std::vector<const InputSpec*> matches = matched(given);
  std::vector<InputSpec> specs = specs_;
  std::vector<std::optional<Axis>> chosen(free_.size());
  for (size_t input = 0; input < specs.size(); ++input) {
    if (matches[input] == nullptr) continue;
    adopt(*matches[input], input, chosen);
    specs[input] = *matches[input];
    specs[input].path = specs_[input].path;
  }
  return withAxes(std::move(specs), chosen);
}

std::vector<InputSpec> Inputs::specsAt(const Point& point) const {
  std::vector<InputSpec> specs = withAxes(specs_, {point.begin(), point.end()});
  for (size_t i = 0; i < free_.size(); ++i) {
    if (free_[i].axis) continue;
    InputSpec& number = specs[free_[i].input];
    number.kind = InputSpec::Kind::Fixed;
    number.value = std::make_shared<const c10::IValue>(point[i]);
  }
  return specs;
}

}  // namespace jit2onnx::exported
