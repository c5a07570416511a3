#include "passes/lower/dispatcher.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/ir/ir.h>

#include <ranges>

#include "passes/bridge/fold_limits.h"
#include "passes/bridge/silence.h"
#include "passes/program/aliasing.h"
#include "passes/program/containers.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/wide_floats.h"
#include "symbolic/forms/jagged/dispatch.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/graph.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

constexpr auto kUnsupported = "this operator is not supported";
constexpr auto kCallsPython =
    "it calls Python, as an autograd.Function or torch.jit.ignore does; write it in PyTorch's "
    "operators, or make it a custom operator";

bool hasLargeTensor(const Value& value) {
  return static_cast<bool>(findTensor(value, [](Tensor x) {
    return x.hasRank() && allKnown(x.shape()) && byteCount(x) > kSmallConstantBytes;
  }));
}

std::string firstWeightName(const Values& snapshots) {
  const Tensor weight =
      findTensor(tuple(snapshots), [](Tensor x) { return !x.info().constant->weightName.empty(); });
  return weight ? weight.info().constant->weightName : "";
}

/// Rules on numbers leave the type of their result to the schema.
Value conformed(const Value& result, const c10::FunctionSchema& schema) {
  if (result.as<Scalar>() == nullptr || schema.returns().size() != 1) return result;
  switch (schema.returns()[0].type()->kind()) {
    case c10::TypeKind::IntType:
      return result.scalar().to(DType::Int64);
    case c10::TypeKind::FloatType:
      return result.scalar().to(DType::Float64);
    case c10::TypeKind::BoolType:
      return result.scalar().to(DType::Bool);
    default:
      return result;
  }
}

bool isView(Aliasing aliasing) {
  return aliasing == Aliasing::View || aliasing == Aliasing::ReorderedView ||
         aliasing == Aliasing::Reshaped;
}

/// Whether its failure may hide an effect that spoiling the tensors that it writes does not cover.
bool mayHideEffects(const Operation& operation, const Values& arguments) {
  // With no rule, or other than in place on fresh values, it may change a tensor's shape too.
  const bool keepsShapes =
      operation.rule != nullptr && operation.aliasing == Aliasing::Fresh && operation.isInPlace;
  return operation.schema->returns().empty() ||
         std::ranges::any_of(operation.written, [&](size_t position) {
           return !keepsShapes || arguments[position].as<TensorRef>() == nullptr;
         });
}

bool hasPlaceholder(const RankSet::value_type& ranks) {
  return std::ranges::any_of(ranks | std::views::values, isPlaceholder);
}

/// Whether to tell a tensor's ranks apart although the rule may do without: that costs nothing if
/// it has only one here, and a part of a placeholder is mostly an error, which leaves only one.
bool gainsFromRank(const Operation& operation, const Values& arguments, Ranks& ranks) {
  const auto* tensor = arguments.empty() ? nullptr : arguments[0].as<TensorRef>();
  if (tensor == nullptr || tensor->value.hasRank() || operation.rule == nullptr ||
      !operation.written.empty() || operation.aliasing == Aliasing::Self) {
    return false;
  }
  const RankSet possible = ranks.of(tensor->value);
  return possible && (possible->size() == 1 ||
                      (operation.aliasing == Aliasing::View && hasPlaceholder(*possible)));
}

const TensorRef& referenceIn(const Value& value) {
  require(value.as<TensorRef>() != nullptr, "writing to a list of tensors is not supported");
  return *value.as<TensorRef>();
}

/// Python's floats do not count, which a trace keeps in 0-d tensors.
bool holdsFloat64(const Value& value) {
  return static_cast<bool>(findTensor(value, [](Tensor x) {
    return (x.dtype() == DType::Float64 || x.dtype() == DType::Complex128) &&
           (!x.hasRank() || x.rank() > 0);
  }));
}

}  // namespace

const Operation& Dispatcher::operationOf(torch::jit::Node& node) {
  const torch::jit::Operator* op = node.maybeOperator();
  requireAs(RefusalKind::NoRule, op != nullptr, kUnsupported);
  return operations_.try_emplace(&op->schema(), op->schema(), rules_, opset()).first->second;
}

Values Dispatcher::dispatch(torch::jit::Node& node, const Values& arguments) {
  const size_t count = node.outputs().size();
  const Operation* operation = nullptr;
  Value failed;
  try {
    operation = &operationOf(node);
    if (gainsFromRank(*operation, arguments, memory_.ranks())) {
      if (std::optional<Values> results = dispatchForEachRank(node, arguments)) return *results;
    }
    const Value result = applyToMemory(node, *operation, arguments);
    if (count == 1) return {result};
    if (count == 0) return {};
    Values results = result.elements();
    requireAs(RefusalKind::Argument, results.size() == count,
              "this overload is not supported: it has ", count, " results");
    return results;
  } catch (const Refusal& refusal) {
    if (operation != nullptr && operation->rule != nullptr) {
      if (std::optional<Values> results = dispatchForEachRank(node, arguments)) return *results;
    }
    const bool isBadAxis = refusal.kind() == RefusalKind::BadAxis;
    const bool isMisfit = refusal.kind() == RefusalKind::Misfit;
    if ((rankCases_ > 0 && isBadAxis) || (onPlaceholder_ && isMisfit))
      throw ModelRaises(refusal.what());
    // The tensor may never have the assumed rank here, so that says nothing of the inputs.
    const Refusal own = rankCases_ > 0 && isMisfit ? Refusal(refusal.what()) : refusal;
    const auto earlier = std::ranges::find_if(arguments, isFailed);
    const bool isConsequence = earlier != arguments.end() && refusal.kind() != RefusalKind::NoRule;
    failed = isConsequence
                 ? *earlier
                 : memory_.findings().unlisted(own.followedBy(
                       isBadAxis ? "; check that each input spec lists all its axes" : ""));
  } catch (const FailedInput& input) {
    failed = input.failed;
  }
  if (operation == nullptr || mayHideEffects(*operation, arguments)) {
    memory_.findings().condemn(failed);
  } else if (count != 1 || node.output()->type()->kind() != c10::TypeKind::StringType) {
    // Messages for assertions are built from run-time values all the time, and never used.
    memory_.findings().list(failed);
  }
  if (operation != nullptr) spoilWrites(*operation, arguments, failed);
  return Values(count, failed);
}

/// Lowers the node once for each rank that its first tensor of unknown rank may have.
std::optional<Values> Dispatcher::dispatchForEachRank(torch::jit::Node& node,
                                                      const Values& arguments) {
  constexpr int kMostAssumedRanks = 3;
  for (size_t position = 0; position < arguments.size() && rankCases_ < kMostAssumedRanks;
       ++position) {
    const auto* box = arguments[position].as<Box>();
    const bool isList = box != nullptr && box->cell->content.is(Value::Group::List);
    const Values items = isList ? *box->cell->content.items() : Values{arguments[position]};
    const auto item = std::ranges::find_if(items, [](const Value& value) {
      return value.as<TensorRef>() != nullptr && !value.as<TensorRef>()->value.hasRank();
    });
    if (item == items.end()) continue;
    const TensorRef& tensor = *item->as<TensorRef>();
    const RankSet ranks = memory_.ranks().of(tensor.value);
    const Value content = memory_.read(tensor);
    if (!ranks || isFailed(content)) return std::nullopt;

    // Sizes serve only to tell a placeholder, on which PyTorch mostly raises, from the real thing.
    const bool usesSizes = ranks->size() == 1 || hasPlaceholder(*ranks);
    std::vector<TensorType::Dims> cases;
    Scalar index = 0;
    for (const auto& [rank, dims] : *ranks) {
      if (!cases.empty())
        index = choose(isEqual(shapeOf(tensor.value).size(0), rank), cases.size(), index);
      cases.push_back(usesSizes ? dims : TensorType::Dims(rank));
    }
    ++rankCases_;
    const auto done = c10::make_scope_exit([&] { --rankCases_; });
    return flow_.pick(index.size(), std::ssize(cases), [&](int64_t i) {
      const auto restore =
          c10::make_scope_exit([&, old = onPlaceholder_] { onPlaceholder_ = old; });
      onPlaceholder_ |= isPlaceholder(cases[i]);
      const Tensor ranked = assumeRank(content.tensor(), cases[i]);
      const View view = {[=](Tensor base) { return reshapeLike(base, ranked); },
                         [](Tensor base, Tensor updated) { return reshapeLike(updated, base); }, 0};
      Values chosen = items;
      chosen[item - items.begin()] = memory_.newView(tensor, view, ranked, tensor.layout);
      Values changed = arguments;
      changed[position] = isList ? memory_.newBox(list(chosen)) : chosen[0];
      return dispatch(node, changed);
    });
  }
  return std::nullopt;
}

void Dispatcher::spoilWrites(const Operation& operation, const Values& arguments,
                             const Value& failed) {
  for (const size_t position : operation.written) {
    if (const auto* tensor = arguments[position].as<TensorRef>()) memory_.write(*tensor, failed);
  }
}

std::optional<Value> Dispatcher::onContainer(const Operation& operation, Values arguments) {
  const std::string& name = operation.signature.name;
  if (name == "aten::dict" &&
      (arguments.empty() || !operation.signature.overload.starts_with("Dict"))) {
    Values entries;
    const Value pairs = arguments.empty() ? list({}) : contentOfContainer(arguments[0], memory_);
    for (const Value& pair : pairs.elements()) {
      if (isFailed(pair)) throw FailedInput(pair);
      setEntry(entries, pair.items()->at(0), pair.items()->at(1));
    }
    return memory_.newBox({Value::Group::Dict, std::move(entries)});
  }
  if (name == "aten::mul" && operation.signature.overload == "right_")
    std::swap(arguments[0], arguments[1]);
  const Box* box = arguments.empty() ? nullptr : arguments[0].as<Box>();
  if (box == nullptr || box->type != nullptr) return std::nullopt;
  const Value content = contentOfContainer(arguments[0], memory_);
  return (content.is(Value::Group::Dict) ? dictOperator : listOperator)(name, arguments, content,
                                                                        memory_, flow_);
}

Values Dispatcher::snapshots(const Operation& operation, const Values& arguments) {
  Values now;
  for (const Value& argument : arguments) {
    const size_t position = now.size();
    const auto* tensor = argument.as<TensorRef>();
    const bool isOut = !operation.isInPlace && std::ranges::count(operation.targets, position) > 0;
    const bool typeOnly =
        isOut || (tensor != nullptr && operation.rule != nullptr &&
                  std::ranges::count(operation.rule->typeOnly,
                                     operation.signature.arguments.at(position)) > 0);
    now.push_back(typeOnly && tensor != nullptr ? tensor->value : memory_.snapshot(argument));
    if (!isFailed(now.back())) continue;
    if (operation.rule == nullptr && !operation.onNumbers) {
      memory_.findings().list(now.back());
      refuseAs(RefusalKind::NoRule, kUnsupported);
    }
    throw FailedInput(now.back());
  }
  return now;
}

Value Dispatcher::applyToMemory(torch::jit::Node& node, const Operation& operation,
                                const Values& arguments) {
  if (arguments.empty() || !isFailed(arguments[0])) {
    if (std::optional<Value> result = onContainer(operation, arguments)) return *result;
  }
  Call call(operation.signature, snapshots(operation, arguments));
  if (operation.rule != nullptr && operation.rule->readsStorage) {
    require(operation.written.empty(), "only its out-of-place form is supported");
    return evaluateOnStorage(*operation.rule, call, arguments, memory_);
  }
  if (isMultiheadAttentionCheck(node)) return false;
  Value result =
      alignment_.answer(operation.signature.name, functionalResult(node, operation, call));
  for (const std::string& warning : call.warnings()) memory_.findings().warn(warning);
  for (const auto& [position, content] : call.writes()) {
    memory_.write(referenceIn(arguments[position]), content);
  }
  if (operation.onNumbers && !operation.written.empty()) {  // Such as `list.sort()`.
    const Value& content = call.arguments()[0];
    const auto* sequence = content.as<Sequence>();
    memory_.write(*arguments[0].as<Box>()->cell,
                  sequence != nullptr ? memory_.newRunTimeList(*sequence, {}) : content);
    return result;
  }
  if (!operation.targets.empty()) return store(operation, call, arguments, result);

  Aliasing aliasing = call.aliasing().value_or(operation.aliasing);
  // With no rule there is no tag, and not every alias is in the schema.
  if (operation.rule == nullptr) aliasing = Aliasing::Unknown;
  return placeResult(result, aliasing, operation.rule, call, arguments, memory_);
}

Value Dispatcher::functionalResult(torch::jit::Node& node, const Operation& operation, Call& call) {
  const Rule* rule = operation.rule;
  if (rule != nullptr && !operation.onNumbers &&
      (rule->makesJaggedTensor || involvesJagged(call))) {
    const Value result = conformed(applyRuleOrLift(*rule, call), *operation.schema);
    operation.checkAllRead(call);
    return result;
  }
  const bool known = operation.foldable && (rule == nullptr || rule->typeOnly.empty()) &&
                     std::ranges::all_of(call.arguments(), IValues::isKnown);
  if (known && (operation.onNumbers || rule == nullptr)) return fold(node, operation, call);
  require(!operation.signature.name.ends_with("PythonOp"), kCallsPython);
  requireAs(RefusalKind::NoRule, rule != nullptr,
            operation.onNumbers ? "it needs values that are known at export time" : kUnsupported);

  // The rule goes first, as it tells how large the result is without computing it.
  Call original = known ? call : Call(operation.signature, {});
  Value result;
  try {
    result = conformed(applyRule(*rule, call), *operation.schema);
    operation.checkAllRead(call);
    // One float64 result of narrower operands is only rounded. A chain of them may magnify that.
    const Aliasing aliasing = call.aliasing().value_or(operation.aliasing);
    const bool computes = aliasing == Aliasing::Fresh;
    if (computes && holdsFloat64(result) && std::ranges::any_of(call.arguments(), holdsFloat64))
      needFloat64Throughout();
  } catch (const Refusal&) {
    if (!known) throw;
    call.aliases(Aliasing::Unknown);
    return fold(node, operation, original);
  }
  if (!known || IValues::isKnown(result) || !call.writes().empty() || hasLargeTensor(result) ||
      hasLargeTensor(tuple(original.arguments()))) {
    return result;
  }
  // A weight that is rounded by fake quantization stays in 8 bits.
  if (findTensor(result, [](Tensor x) { return producerIf(x, "DequantizeLinear") != nullptr; })) {
    return result;
  }
  try {
    Value value = fold(node, operation, original);
    return hasLargeTensor(value) ? result : value;
  } catch (const Refusal&) {
    return result;
  }
}

Value Dispatcher::fold(torch::jit::Node& node, const Operation& operation, Call& call) {
  torch::jit::Stack stack;
  for (const Value& argument : call.arguments()) {
    stack.push_back(IValues::exported(argument, node.input(stack.size())->type()));
    // ONNX has no devices, and an archive may name one that this machine lacks.
    if (stack.back().isDevice() && !operation.onNumbers) stack.back() = c10::Device(c10::kCPU);
  }
  checkFoldSize(node, stack);
  const c10::IValue first = stack.empty() ? c10::IValue() : stack[0];
  if (operation.schema->is_vararg()) stack.emplace_back(std::ssize(stack));
  try {
    const Silence silence;
    node.getOperation()(stack);
  } catch (const std::exception& error) {
    const std::string why = messageOf(error);
    // A failed assertion of LibTorch's own says nothing of the model. Only its text tells it apart.
    if (operation.onNumbers && why.find("INTERNAL ASSERT") == std::string::npos)
      throw ModelRaises(why);
    refuse("PyTorch cannot compute it: ", why);
  }
  if (!operation.written.empty()) call.replace(0, ivalues_.result(first, {}));
  const std::string name = firstWeightName(call.arguments());
  Values results;
  for (const c10::IValue& result : stack) results.push_back(ivalues_.result(result, name));
  return results.size() == 1 ? results[0] : tuple(std::move(results));
}

/// Makes the tensor object stand for another, as `unsqueeze_` and a resized `out=` do.
void Dispatcher::rebind(const TensorRef& tensor, const Value& replacement) {
  require(rankCases_ == 0 && !tensor.mayHaveTwin && tensor.born > memory_.heap().trialStart(),
          "it changes the shape of a tensor that is shared, or was made outside this branch or "
          "loop; use the out-of-place operator and assign its result");
  const TensorRef& other = *replacement.as<TensorRef>();
  tensor.place = other.place;
  tensor.value = other.value;
  tensor.layout = other.layout;
  tensor.valueFrom = other.valueFrom;
}

/// Finishes an in-place or `out=` operator, whose functional form gave `result`.
Value Dispatcher::store(const Operation& operation, const Call& call, const Values& arguments,
                        const Value& result) {
  const Aliasing aliasing = call.aliasing().value_or(operation.aliasing);
  if (operation.isInPlace && aliasing == Aliasing::Self) return arguments[0];
  if (operation.isInPlace && isView(aliasing)) {
    rebind(referenceIn(arguments[0]),
           placeResult(result, aliasing, operation.rule, call, arguments, memory_));
    return arguments[0];
  }
  const Values results = operation.targets.size() == 1 ? Values{result} : result.elements();
  Values targets;
  for (const size_t position : operation.targets) {
    const TensorRef& target = referenceIn(arguments[position]);
    const Tensor content =
        castKeepingForm(results.at(targets.size()).tensor(), target.value.dtype());
    if (operation.isInPlace || content.shape() == target.value.shape()) {
      memory_.write(target, content);
    } else {
      // Whether a resized tensor keeps its storage is up to the allocator.
      Cell& storage = *target.place.cell;
      rebind(target, memory_.newTensor(content, Layout::Unknown));
      memory_.write(storage,
                    memory_.findings().unlisted(
                        "this may resize its `out` tensor, another view of which is read later"));
    }
    targets.push_back(arguments[position]);
  }
  return targets.size() == 1 ? targets[0] : tuple(std::move(targets));
}

}  // namespace jit2onnx
