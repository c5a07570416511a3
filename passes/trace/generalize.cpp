#include "passes/trace/generalize.h"

#include <torch/csrc/jit/ir/constants.h>

#include <set>

#include "passes/trace/alignment.h"
#include "passes/trace/formula.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

namespace aten = c10::aten;
namespace prim = c10::prim;
using Kind = Formula::Kind;

constexpr size_t kValuesShown = 4;
// The inputs of aten::slice.
constexpr size_t kSliceAxis = 1;
constexpr size_t kSliceStart = 2;
constexpr size_t kSliceEnd = 3;
constexpr size_t kSliceStep = 4;

std::optional<std::vector<int64_t>> shapeOf(const jit::Value* value) {
  const auto type = value->type()->cast<c10::TensorType>();
  return type ? type->sizes().concrete_sizes() : std::nullopt;
}

bool sameConstant(const c10::IValue& a, const c10::IValue& b) {
  if (a.isDouble() && b.isDouble() && std::isnan(a.toDouble())) return std::isnan(b.toDouble());
  return a.tagKind() == b.tagKind() && a == b;
}

/// Whether a number that is off in its last digits moves the result no more than that.
bool toleratesRounding(const jit::Node* node) {
  static const std::set<std::string_view> kContinuous = {"add",
                                                         "sub",
                                                         "rsub",
                                                         "mul",
                                                         "div",
                                                         "true_divide",
                                                         "pow",
                                                         "addmm",
                                                         "baddbmm",
                                                         "addcmul",
                                                         "addcdiv",
                                                         "lerp",
                                                         "full",
                                                         "full_like",
                                                         "fill",
                                                         "new_full",
                                                         "linspace",
                                                         "masked_fill",
                                                         "clamp",
                                                         "clamp_min",
                                                         "clamp_max",
                                                         "scalar_tensor",
                                                         "scaled_dot_product_attention"};
  std::string_view name = node->kind().toUnqualString();
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto result =
      node->outputs().empty() ? nullptr : node->output(0)->type()->cast<c10::TensorType>();
  const bool rounds = name == "div" && node->inputs().size() > 2;
  return kContinuous.contains(name) && !rounds && result &&
         c10::isFloatingType(result->scalarType().value_or(at::kLong));
}

std::string argumentName(const jit::Node* node, size_t index) {
  const jit::Node* user = operatorOf(node);
  const size_t position = user == node ? index : node->output()->uses()[0].offset;
  const c10::FunctionSchema* schema = user->maybeSchema();
  if (schema == nullptr || position >= schema->arguments().size()) return "an argument";
  const std::string name = message("'", schema->arguments()[position].name(), "'");
  return user == node ? name : message("item ", index, " of ", name);
}

c10::Symbol symbolOf(Kind kind) {
  static const std::map<Kind, c10::Symbol> kSymbols = {
      {Kind::Add, aten::add},      {Kind::Subtract, aten::sub},
      {Kind::Multiply, aten::mul}, {Kind::FloorDivide, aten::floordiv},
      {Kind::Min, prim::min},      {Kind::Max, prim::max},
      {Kind::Divide, aten::div},   {Kind::Sqrt, aten::sqrt},
      {Kind::Log, aten::log},      {Kind::ToReal, aten::Float}};
  return kSymbols.at(kind);
}

/// Copies the pattern node by node. A number may depend on any size that is known by then, which
/// covers what convolutions, pooling and the like do to the inputs' sizes.
class Generalizer {
 public:
  Generalizer(const Recording& pattern, const std::deque<Recording>& recordings)
      : pattern_(pattern), recordings_(recordings) {
    for (const Recording& recording : recordings) alignments_.push_back(align(pattern, recording));
  }

  std::shared_ptr<jit::Graph> run() {
    for (jit::Value* input : pattern_.graph->inputs()) {
      copies_[input] = graph_->addInput();
      if (pattern_.leafOf(input) == nullptr) learnSizes(input);
    }
    for (jit::Value* input : pattern_.graph->inputs()) {
      // A write to a tensor that each call makes anew is not a change of the module's state.
      if (isMadeAnewAndWritten(input))
        copies_[input] = graph_->insert(aten::clone, {copies_[input]});
    }
    for (jit::Node* node : pattern_.graph->nodes()) copy(node);
    for (const jit::Value* output : pattern_.graph->outputs())
      graph_->registerOutput(copies_.at(output));
    return graph_;
  }

 private:
  /// Null where LibTorch skipped the operator.
  const jit::Value* inRecording(const jit::Value* value, size_t index) const {
    const auto found = alignments_[index].values.find(value);
    return found == alignments_[index].values.end() ? nullptr : found->second;
  }

  bool isMadeAnewAndWritten(const jit::Value* input) const {
    const Leaf* leaf = pattern_.leafOf(input);
    bool isNew = false;
    bool isWritten = false;
    for (size_t i = 0; leaf != nullptr && i < recordings_.size(); ++i) {
      const jit::Value* value = inRecording(input, i);
      if (value == nullptr) continue;
      const Leaf& other = *recordings_[i].leafOf(value);
      isNew |= !other.value.is_alias_of(leaf->value);
      isWritten |= other.isWritten || other.isCopy;
    }
    return isNew && isWritten;
  }

  void learnSizes(const jit::Value* value) {
    const auto shape = shapeOf(value);
    if (!shape) return;
    std::vector<Series> axes(shape->size());
    for (size_t i = 0; i < recordings_.size(); ++i) {
      const jit::Value* other = inRecording(value, i);
      const auto sizes = other == nullptr ? std::nullopt : shapeOf(other);
      if (!sizes || sizes->size() != axes.size()) return;
      for (size_t axis = 0; axis < axes.size(); ++axis)
        axes[axis].push_back(static_cast<double>((*sizes)[axis]));
    }
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const Series& series = axes[axis];
      const bool isFixed = std::ranges::count(series, series[0]) == std::ssize(series);
      if (isFixed || !knownSizes_.insert(series).second) continue;
      sizes_.push_back(std::make_shared<Formula>(Kind::Size, series, Terms(), sizes_.size()));
      // Read now, as the tensor may be reshaped in place later.
      sizeValues_.push_back(
          graph_->insert(aten::size, {copies_.at(value), static_cast<int64_t>(axis)}));
    }
  }

  void copy(jit::Node* node) {
    std::map<size_t, Term> formulas;
    for (size_t i = 0; i < node->inputs().size(); ++i) {
      if (node->input(i)->node()->kind() != prim::Constant) continue;
      if (Term formula = recover(node, i)) copies_[node->input(i)] = emit(*(formulas[i] = formula));
    }
    if (node->kind() == aten::slice) checkOmissions(node, formulas);
    jit::Node* copied = graph_->insertNode(
        graph_->createClone(node, [&](const jit::Value* input) { return copies_.at(input); }));
    for (size_t i = 0; i < node->outputs().size(); ++i) {
      jit::Value* output = copied->output(i);
      copies_[node->output(i)] = output->setType(c10::unshapedType(output->type()));
      learnSizes(node->output(i));
    }
  }

  /// The formula for a constant input. Null if it is the same in every recording.
  Term recover(const jit::Node* node, size_t index) {
    const c10::IValue own = jit::toIValue(node->input(index)).value();
    std::vector<std::optional<c10::IValue>> seen;
    Series series;
    bool varies = false;
    bool isNumber = own.isInt() || own.isDouble();
    for (size_t i = 0; i < recordings_.size(); ++i) {
      const jit::Value* value = inRecording(node->input(index), i);
      const auto& other = seen.emplace_back(value == nullptr ? std::nullopt : jit::toIValue(value));
      varies |= other && !sameConstant(own, *other);
      isNumber = isNumber && (!other || (other->tagKind() == own.tagKind() &&
                                         !std::isnan(other->toScalar().toDouble())));
      series.push_back(other && isNumber ? other->toScalar().toDouble() : std::nan(""));
    }
    if (!varies) return nullptr;
    Term formula = isNumber ? formulaFor(series, own.isInt()) : nullptr;
    const auto isExact = [](double a, double b) { return std::isnan(a) || a == b; };
    if (formula && (std::ranges::equal(series, formula->values, isExact) ||
                    toleratesRounding(operatorOf(node)))) {
      return formula;
    }
    refuseAt(node, message(argumentName(node, index), " is ", listed(seen),
                           "; no formula over the sizes of tensors gives it in every trace"));
  }

  Term formulaFor(const Series& series, bool isInteger) {
    // By bytes, as NaN has no order. Sizes are only ever added, so a formula found stays valid.
    Term& formula = formulas_[{isInteger, std::string(reinterpret_cast<const char*>(series.data()),
                                                      series.size() * sizeof(double))}];
    if (!formula)
      formula = isInteger ? integerFormula(series, sizes_) : realFormula(series, sizes_);
    return formula;
  }

  /// The first few different values, each with the sizes at which it was seen.
  std::string listed(const std::vector<std::optional<c10::IValue>>& seen) const {
    std::set<std::string> values;
    std::set<Sizes> places;
    std::string text;
    for (size_t i = 0; i < seen.size() && values.size() < kValuesShown; ++i) {
      if (!seen[i] || !values.insert(message(*seen[i])).second) continue;
      const Sizes& sizes = recordings_[i].sizes;
      text += message(text.empty() ? "" : "; ", *seen[i],
                      places.insert(sizes).second ? " at " + toText(sizes) : " on other data");
    }
    return text;
  }

  /// A slice must take everything in each recording that lacks it.
  void checkOmissions(const jit::Node* slice, const std::map<size_t, Term>& formulas) {
    const auto argument = [&](size_t input, size_t recording) {
      if (formulas.contains(input)) return formulas.at(input)->values[recording];
      const c10::IValue value = jit::toIValue(slice->input(input)).value();
      return value.isInt() ? static_cast<double>(value.toInt()) : HUGE_VAL;
    };
    std::optional<size_t> omittedIn;
    std::optional<size_t> unexplained;
    bool sawCorner = formulas.contains(kSliceEnd);
    for (size_t i = 0; i < recordings_.size(); ++i) {
      const std::vector<int64_t> shape = shapeOf(slicedIn(slice, i)).value();
      const int64_t axis = static_cast<int64_t>(argument(kSliceAxis, i));
      const bool hasAxis = axis >= -std::ssize(shape) && axis < std::ssize(shape);
      const double size =
          hasAxis ? static_cast<double>(shape[axis < 0 ? axis + shape.size() : axis]) : HUGE_VAL;
      if (inRecording(slice->output(), i) != nullptr) {
        sawCorner |= size == argument(kSliceEnd, i) + 1;
        continue;
      }
      omittedIn = i;
      if (argument(kSliceStart, i) != 0 || argument(kSliceStep, i) != 1 ||
          argument(kSliceEnd, i) < size) {
        unexplained = i;
      }
    }
    if (!omittedIn || (!unexplained && sawCorner)) return;
    const auto [here, there] =
        contrast(pattern_.sizes, recordings_[unexplained.value_or(*omittedIn)].sizes);
    refuseAt(slice, message("the model does this ", here, ", and not ", there));
  }

  [[noreturn]] void refuseAt(const jit::Node* node, const std::string& reason) const {
    refuseTrace({pattern_.problemAt(node, reason)},
                "Fix the size that it depends on, or compute it from sizes by +, -, * and /. If it "
                "has a step or a corner, add the sizes around that to TraceOptions::sizes.");
  }

  /// The tensor that a slice takes, or would have taken, in a recording.
  const jit::Value* slicedIn(const jit::Node* slice, size_t recording) const {
    const jit::Value* value = slice->input(0);
    while (inRecording(value, recording) == nullptr) {
      if (pattern_.leafOf(value) != nullptr) return value;
      value = value->node()->input(0);
    }
    return inRecording(value, recording);
  }

  jit::Value* emit(const Formula& formula) {
    if (formula.kind == Kind::Size) return sizeValues_[formula.index];
    if (formula.kind == Kind::Real) return graph_->insertConstant(formula.values[0]);
    if (formula.kind == Kind::Integer)
      return graph_->insertConstant(static_cast<int64_t>(formula.values[0]));
    std::vector<jit::NamedValue> operands;
    for (const Term& operand : formula.operands) operands.emplace_back(emit(*operand));
    return graph_->insert(symbolOf(formula.kind), operands);
  }

  const Recording& pattern_;
  const std::deque<Recording>& recordings_;
  std::vector<Alignment> alignments_;
  std::shared_ptr<jit::Graph> graph_ = std::make_shared<jit::Graph>();
  std::unordered_map<const jit::Value*, jit::Value*> copies_;
  Terms sizes_;
  std::vector<jit::Value*> sizeValues_;
  std::set<Series> knownSizes_;
  std::map<std::pair<bool, std::string>, Term> formulas_;
};

}  // namespace

std::shared_ptr<jit::Graph> generalize(const Recording& pattern,
                                       const std::deque<Recording>& recordings) {
  return Generalizer(pattern, recordings).run();
}

}  // namespace jit2onnx::tracing
