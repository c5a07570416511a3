#include "passes/custom/schema_rule.h"

#include <ATen/core/jit_type.h>

#include <ranges>

#include "passes/custom/registrations.h"
#include "symbolic/ir/custom_node.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

bool fits(const Value& value, const c10::TypePtr& type) {
  const auto parts = type->containedTypes();
  const Values* items = value.items();
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return value.as<Tensor>() != nullptr;
    case c10::TypeKind::OptionalType:
      return value.isNone() || fits(value, parts[0]);
    case c10::TypeKind::ListType:
      return value.as<Sequence>() != nullptr ||
             (value.is(Value::Group::List) &&
              std::ranges::all_of(*items, [&](const Value& item) { return fits(item, parts[0]); }));
    case c10::TypeKind::TupleType:
      return value.is(Value::Group::Tuple) && std::ranges::equal(*items, parts, fits);
    default:
      return !type->isSubtypeOf(*c10::NumberType::get()) || value.as<Scalar>() != nullptr;
  }
}

/// A symbolic may give several results as a tuple or as Tensors.
Values resultsIn(const Value& result, size_t count) {
  if (count == 1) return {result};
  if (result.isNone()) return {};
  return result.items() != nullptr ? *result.items() : Values{result};
}

/// `content`, as what an operator leaves in the tensor `old`.
Tensor replacing(Tensor old, Tensor content, const std::string& name) {
  require(content.rank() == old.rank() &&
              !std::ranges::any_of(
                  std::views::iota(int64_t{0}, old.rank()),
                  [&](int64_t axis) { return provablyDiffer(old.size(axis), content.size(axis)); }),
          "it gives '", name, "' the shape ", content.shape(), " in place of ", old.shape());
  return assumeShape(cast(content, old.dtype()), old.shape());
}

/// Whether the schema promises that all results are views of the first argument.
bool viewsFirstArgument(const c10::FunctionSchema& schema) {
  if (schema.returns().size() != 1 || schema.is_mutable() || schema.arguments().empty())
    return false;
  const c10::AliasInfo* first = schema.arguments()[0].alias_info();
  const c10::AliasInfo* result = schema.returns()[0].alias_info();
  return first != nullptr && result != nullptr && first->beforeSets() == result->beforeSets() &&
         schema.arguments()[0].type()->kind() == c10::TypeKind::TensorType;
}

class FittedSymbolic {
 public:
  FittedSymbolic(Symbolic symbolic, Operation operation, std::string source, const Rule* builtIn,
                 bool isPresumedView)
      : symbolic_(std::move(symbolic)),
        operation_(std::move(operation)),
        source_(std::move(source)),
        builtIn_(builtIn),
        isPresumedView_(isPresumedView) {}

  Value operator()(Call& call) const {
    if (builtIn_ != nullptr) takeBuiltInAliasing(call);
    return callUsersSymbolic(call);
  }

 private:
  /// A fault in it is the user's to mend, so it is refused with the line that registered it.
  Value callUsersSymbolic(Call& call) const try {
    const size_t earlierNodes = draft().block().nodes.size();
    const Value result = symbolic_(call);
    // A write through a view replays it on int64 positions, which a custom kernel need not take.
    if (isPresumedView_ && !call.aliasing() && emittedCustomNode(earlierNodes)) {
      call.aliases(Aliasing::Unknown);
    }
    return isPyTorchOperator(call.name()) ? checked(result) : withWrites(call, result);
  } catch (const Refusal& refusal) {
    throw refusal.followedBy(message(" (", source_, ")"));
  } catch (const std::exception& error) {
    refuse(error.what(), " (", source_, ")");
  }

  /// Some operators return their input for some arguments, which only the built-in rule knows.
  void takeBuiltInAliasing(Call& call) const {
    Call trial = call;
    try {
      applyRule(*builtIn_, trial);
    } catch (const Refusal&) {
      return;
    }
    if (trial.aliasing()) call.aliases(*trial.aliasing());
  }

  static bool emittedCustomNode(size_t earlierNodes) {
    return std::ranges::any_of(
        std::span(draft().block().nodes).subspan(earlierNodes),
        [](const Node* node) { return !node->blocks.empty() || isCustomNode(*node); });
  }

  Value checked(const Value& result) const {
    const std::vector<c10::Argument>& returns = operation_.schema->returns();
    const Values results = resultsIn(result, returns.size());
    require(std::ranges::equal(results, returns, fits, {}, &c10::Argument::type),
            "its result does not fit the schema ", *operation_.schema);
    return results.size() == 1 ? results[0] : tuple(results);
  }

  /// An operator that returns nothing gives the new contents of what it writes instead.
  void writeResults(Call& call, const Value& result) const {
    const Values contents = resultsIn(result, 0);
    auto next = contents.begin();
    for (const size_t position : operation_.written) {
      if (call.arguments()[position].isNone() || next == contents.end()) continue;
      call.write(operation_.signature.arguments[position], (next++)->tensor());
    }
    require(next == contents.end(), "it gives more tensors than the operator writes");
  }

  Value withWrites(Call& call, const Value& given) const {
    const bool returnsNothing = operation_.schema->returns().empty();
    if (returnsNothing) writeResults(call, given);
    Value result = checked(returnsNothing ? Value() : given);
    Values targets;
    for (const size_t position : operation_.written) {
      const std::string& name = operation_.signature.arguments[position];
      if (call.value(position).isNone()) continue;
      const Tensor old = call.tensor(name);
      if (!operation_.targets.empty()) {
        const Values results = resultsIn(result, operation_.targets.size());
        targets.emplace_back(replacing(old, results[targets.size()].tensor(), name));
        continue;
      }
      const auto writes = call.writes() | std::views::reverse;
      const auto last = std::ranges::find(writes, position, &std::pair<size_t, Tensor>::first);
      require(last != writes.end(), "it gives no new content for '", name, "'");
      call.write(name, replacing(old, last->second, name));
    }
    if (targets.empty()) return result;
    return targets.size() == 1 ? targets[0] : tuple(targets);
  }

  Symbolic symbolic_;
  Operation operation_;
  std::string source_;
  const Rule* builtIn_;
  bool isPresumedView_;
};

}  // namespace

Rule fitted(Rule rule, const Operation& operation, const std::string& source, const Rule* builtIn) {
  if (builtIn != nullptr) {
    // These tags are facts about the operator, whichever rule exports it.
    if (rule.adapters.empty()) rule.adapters = builtIn->adapters;
    rule.makesJaggedTensor |= builtIn->makesJaggedTensor;
    rule.isImpure |= builtIn->isImpure;
    rule.readsStorage |= builtIn->readsStorage;
  }
  if (rule.aliasing) {
    builtIn = nullptr;
  } else if (builtIn != nullptr) {
    rule.aliasing = builtIn->aliasing;
    rule.layout = builtIn->layout;
  }
  const bool isPresumedView = !rule.aliasing && !isPyTorchOperator(operation.signature.name) &&
                              viewsFirstArgument(*operation.schema);
  if (isPresumedView) rule.aliasing = Aliasing::ReorderedView;
  rule.symbolic =
      FittedSymbolic(std::move(rule.symbolic), operation, source, builtIn, isPresumedView);
  return rule;
}

}  // namespace jit2onnx
