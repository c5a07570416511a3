#include "passes/exported/emitter.h"

#include <torch/csrc/jit/frontend/error_report.h>

#include "passes/exported/description.h"
#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::exported {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
using Kind = c10::TypeKind;

bool isOf(JitValue value, Kind kind) { return value->type()->kind() == kind; }

/// Whether TorchScript takes the node for that overload, or for another spelling of it.
bool resolvesTo(const jit::Node& node, const c10::FunctionSchema& wanted, bool byNumbers) {
  const c10::FunctionSchema* found = node.maybeSchema();
  if (found == nullptr || found->is_mutable() != wanted.is_mutable()) return false;
  const auto isAlike = [&](const c10::Argument& a, const c10::Argument& b) {
    return byNumbers || a.name() == b.name();
  };
  return std::ranges::equal(found->arguments(), wanted.arguments(), isAlike) &&
         std::ranges::equal(found->returns(), wanted.returns(),
                            [](const auto& a, const auto& b) { return *a.type() == *b.type(); });
}

}  // namespace

bool isTensor(JitValue value) { return isOf(value, Kind::TensorType); }

bool isNumber(JitValue value) {
  return isOf(value, Kind::BoolType) || value->type()->isSubtypeOf(*c10::NumberType::get());
}

JitValue Emitter::list(const c10::TypePtr& itemType, const JitValues& items) {
  JitValues typed;
  for (JitValue item : items) typed.push_back(converted(item, itemType));
  return graph_.insertNode(graph_.createList(itemType, typed))->output();
}

JitValue Emitter::call(const char* name, const std::vector<jit::NamedValue>& arguments) try {
  return graph_.insert(c10::Symbol::fromQualString(name), arguments);
} catch (const jit::ErrorReport&) {
  refuseAs(RefusalKind::Argument, "it needs ", name, " on values of types that it does not take");
}

JitValue Emitter::converted(JitValue value, const c10::TypePtr& type) {
  if (value->type()->isSubtypeOf(*type)) return value;
  if (type->kind() == Kind::OptionalType) return converted(value, type->containedType(0));
  if (isNumber(value) || isTensor(value)) {
    if (type->kind() == Kind::IntType) return call("aten::Int", {value});
    if (type->kind() == Kind::FloatType) return call("aten::Float", {value});
    if (type->kind() == Kind::BoolType) return call("aten::Bool", {value});
  }
  if (isNumber(value) && type->kind() == Kind::NumberType)  // A bool, which has to stay one.
    return graph_.insertUncheckedCast(value, type);
  if (isNumber(value) && type->kind() == Kind::ListType)  // As in `kernel_size=3`.
    return list(type->containedType(0), {value});
  refuseAs(RefusalKind::Argument, "it is given a ", value->type()->annotation_str(),
           " where it takes a ", type->annotation_str());
}

JitValues Emitter::callOperator(const c10::FunctionSchema& schema, JitValues arguments) {
  const auto tryWith = [&](const JitValues& inputs, bool byNumbers) -> jit::Node* {
    jit::Node* node = graph_.create(c10::Symbol::fromQualString(schema.name()), inputs, 0);
    for (const c10::Argument& result : schema.returns()) node->addOutput()->setType(result.type());
    if (resolvesTo(*node, schema, byNumbers)) return graph_.insertNode(node);
    node->destroy();
    return nullptr;
  };
  std::vector<size_t> numbers;
  JitValues asScalars = arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::TypePtr& type = schema.arguments()[i].type();
    if (type->kind() == Kind::TensorType && isNumber(arguments[i])) {
      numbers.push_back(i);
      asScalars[i] = converted(arguments[i], c10::NumberType::get());
    } else if (type->kind() == Kind::TensorType && isOf(arguments[i], Kind::NoneType)) {
      asScalars[i] = arguments[i] = constant(at::Tensor())->setType(type);
    } else {
      asScalars[i] = arguments[i] = converted(arguments[i], type);
    }
  }
  const bool hasTensor = std::ranges::any_of(arguments, isTensor);
  if (numbers.empty() || (hasTensor && numbers[0] > 0)) {
    if (jit::Node* node = tryWith(asScalars, !numbers.empty())) return node->outputs().vec();
  }
  // A number does not widen the tensor beside it, and neither must the tensor that stands for it.
  for (const size_t i : numbers) {
    JitValue other =
        hasTensor ? *std::ranges::find_if(arguments, isTensor) : asScalars[numbers.back()];
    JitValue dtype = call("aten::result_type", {other, asScalars[i]});
    arguments[i] = graph_.insert(c10::aten::scalar_tensor, {asScalars[i]}, {{"dtype", dtype}});
  }
  // With the declared types, it can no longer be taken for another overload.
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::TypePtr& type = schema.arguments()[i].type();
    if (!type->hasFreeVariables() && !type->isSubtypeOf(*arguments[i]->type()))
      arguments[i] = graph_.insertUncheckedCast(arguments[i], type);
  }
  jit::Node* node = tryWith(arguments, false);
  requireAs(RefusalKind::Argument, node != nullptr, "this overload is not supported");
  return node->outputs().vec();
}

/// TorchScript's power of two ints is a float.
JitValue Emitter::power(JitValue base, JitValue exponent) {
  constexpr int64_t kMostFactors = 8;
  if (!isOf(base, Kind::IntType)) return call("aten::pow", {base, exponent});
  const int64_t count = jit::constant_as<int64_t>(exponent).value_or(0);
  if (count < 1 || count > kMostFactors) return call("aten::pow", {base, exponent});
  JitValue product = base;
  for (int64_t i = 1; i < count; ++i) product = call("aten::mul", {product, base});
  return product;
}

JitValue Emitter::callOnNumbers(const NumberFunction& function, JitValues operands) {
  const std::string_view name = function.name;
  requireAs(RefusalKind::Argument,
            operands.size() == function.arity && std::ranges::all_of(operands, isNumber),
            "it is supported only on ", function.arity, " numbers");
  if (name == "not") return call("aten::__not__", {converted(operands[0], c10::BoolType::get())});
  const std::span alike = std::span(operands).subspan(name == "ite" ? 1 : 0);
  const auto count = [&](Kind kind) {
    return std::ranges::count_if(alike, [&](JitValue value) { return isOf(value, kind); });
  };
  static const NameSet kOnBools("ite and_ or_ xor eq ne");
  c10::TypePtr type = c10::IntType::get();
  if (count(Kind::FloatType) > 0) type = c10::FloatType::get();
  if (count(Kind::BoolType) == std::ssize(alike) && kOnBools.contains(name))
    type = c10::BoolType::get();
  for (JitValue& operand : alike) operand = converted(operand, type);

  static const NameSet kRoundings("int floor ceil round");
  if (name == "ite") {
    return branch(
        operands[0], [&] { return JitValues{operands[1]}; },
        [&] { return JitValues{operands[2]}; })[0];
  }
  if (name == "pow") return power(operands[0], operands[1]);
  if (name == "mod" && type->kind() == Kind::IntType &&
      jit::constant_as<int64_t>(operands[1]).value_or(0) == 0) {
    // On ints, LibTorch leaves this to the processor, which ends the process.
    raiseUnless(call("aten::ne", {operands[1], 0}), "modulo by zero");
  }
  if (name == "float") return converted(operands[0], c10::FloatType::get());
  if (kRoundings.contains(name) && type->kind() == Kind::IntType) return operands[0];
  JitValue result = call(std::string(function.torchScript).c_str(),
                         std::vector<jit::NamedValue>(operands.begin(), operands.end()));
  return kRoundings.contains(name) ? converted(result, c10::IntType::get()) : result;
}

JitValue Emitter::compute(const Expression& expression, const JitValues& variables) {
  if (expression.kind == Expression::Kind::Integer) return constant(expression.integer);
  if (expression.kind == Expression::Kind::Real) return constant(expression.real);
  if (expression.kind == Expression::Kind::Variable) return variables.at(expression.integer);
  ensure(expression.kind == Expression::Kind::Call, "the symbol ", expression.symbol, " is left");
  JitValues operands;
  for (const Expression& operand : expression.operands)
    operands.push_back(compute(operand, variables));
  return callOnNumbers(*expression.function, std::move(operands));
}

JitValues Emitter::branch(JitValue condition, const std::function<JitValues()>& ifTrue,
                          const std::function<JitValues()>& ifFalse) {
  jit::Node* node =
      graph_.insertNode(graph_.create(prim::If, {converted(condition, c10::BoolType::get())}, 0));
  for (const auto* side : {&ifTrue, &ifFalse}) {
    jit::Block* block = node->addBlock();
    const jit::WithInsertPoint inside(block);
    for (JitValue result : (*side)()) block->registerOutput(result);
  }
  const auto first = node->blocks()[0]->outputs();
  const auto isAlike = [](JitValue a, JitValue b) { return *a->type() == *b->type(); };
  if (!std::ranges::equal(first, node->blocks()[1]->outputs(), isAlike))
    throw malformed("the two sides of a branch give different kinds of results");
  for (JitValue result : first) node->addOutput()->setType(result->type());
  return node->outputs().vec();
}

JitValues Emitter::loop(JitValue trips, JitValue condition, const JitValues& carried,
                        const std::function<JitValues(JitValue, const JitValues&)>& body) {
  jit::Node* node = graph_.insertNode(
      graph_.create(prim::Loop, {trips, converted(condition, c10::BoolType::get())}, 0));
  jit::Block* block = node->addBlock();
  JitValue trip = block->addInput()->setType(c10::IntType::get());
  for (JitValue value : carried) {
    node->addInput(value);
    node->addOutput()->setType(value->type());
    block->addInput()->setType(value->type());
  }
  const jit::WithInsertPoint inside(block);
  const JitValues results = body(trip, block->inputs().slice(1).vec());
  if (results.size() != carried.size() + 1)
    throw malformed("the body of a loop does not give what it takes");
  block->registerOutput(converted(results[0], c10::BoolType::get()));
  for (size_t i = 0; i < carried.size(); ++i)
    block->registerOutput(converted(results[i + 1], carried[i]->type()));
  return node->outputs().vec();
}

void Emitter::raiseUnless(JitValue condition, const std::string& text) {
  branch(
      condition, [] { return JitValues(); },
      [&] {
        graph_.insertNode(
            graph_.create(prim::RaiseException, {constant(text), constant(c10::IValue())}, 0));
        return JitValues();
      });
}

}  // namespace jit2onnx::exported
