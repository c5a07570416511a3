// The part of the translator that writes calls of operators, and of Python's functions on numbers.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/runtime/operator.h>

#include "passes/exported/stand_ins.h"
#include "passes/exported/translator.h"
#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::exported {
namespace {

namespace jit = torch::jit;
using Kind = Argument::Kind;

jit::Function* compiledStandIn(const std::string& name, jit::CompilationUnit& unit) {
  const std::optional<StandIn> standIn = standInFor(name);
  if (!standIn) return nullptr;
  if (unit.find_function(standIn->function) == nullptr)
    unit.define(std::nullopt, std::string(standIn->source), jit::nativeResolver(), nullptr);
  return unit.find_function(standIn->function);
}

/// The first tensor in an argument or a result, as the program recorded it. Null if there is none.
const TensorMeta* metaOf(const Argument& argument, const Graph& graph) {
  if (!argument.items.empty()) return metaOf(argument.items[0], graph);
  const auto found = graph.tensors.find(argument.text);
  return argument.kind != Kind::Tensor || found == graph.tensors.end() ? nullptr : &found->second;
}

}  // namespace

c10::OperatorName operatorNamed(std::string_view target) {
  const std::vector<std::string_view> parts = splitAt(target, '.');
  constexpr size_t kParts = 5;
  if (!target.starts_with("torch.ops.") || parts.size() < kParts - 1 || parts.size() > kParts)
    return {"", ""};
  const bool hasOverload = parts.size() == kParts && parts.back() != "default";
  return {message(parts[2], "::", parts[3]), hasOverload ? std::string(parts.back()) : ""};
}

const c10::FunctionSchema* schemaOf(const c10::OperatorName& name) {
  // TorchScript's own instructions are no operators of a program, and trust their arguments.
  if (name.name.starts_with("prim::") || name.name.starts_with("jit2onnx::")) return nullptr;
  if (name.name.starts_with("aten::") && !c10::Dispatcher::singleton().findSchema(name))
    return nullptr;
  const std::shared_ptr<jit::Operator> op =
      name.name.empty() ? nullptr : jit::findOperatorFor(name);
  return op && !op->schema().is_vararg() && !op->schema().is_varret() ? &op->schema() : nullptr;
}

JitValues Translator::onNumbers(const Node& node, const Scope& scope) {
  JitValues operands;
  const bool isSum = node.target == "torch.sym_sum" && node.inputs.size() == 1;
  if (isSum && node.inputs[0].second.kind == Kind::List) {
    JitValue sum = emit_.constant(0);
    for (JitValue term : valuesOf(node.inputs[0].second, scope))
      sum = emit_.callOnNumbers(*findNumberFunction("add"), {sum, term});
    return {sum};
  }
  for (const auto& [name, argument] : node.inputs) operands.push_back(valueOf(argument, scope));
  if (node.target == "_operator.pos") return operands;
  static const NameSet kModules("_operator operator builtins math torch");
  const NumberFunction* function = findNumberFunction(node.target);
  require(function != nullptr && kModules.contains(node.target.substr(0, node.target.find('.'))),
          "this Python function is not supported; write it in PyTorch's operators");
  return {emit_.callOnNumbers(*function, std::move(operands))};
}

JitValues Translator::argumentsFor(const c10::FunctionSchema& schema, const Node& node,
                                   const Scope& scope) {
  JitValues arguments(schema.arguments().size());
  for (const auto& [name, argument] : node.inputs) {
    const std::optional<int> index = schema.argumentIndexWithName(name);
    requireAs(RefusalKind::Argument, index.has_value(), "it has no argument '", name,
              "' here; build jit2onnx against the PyTorch that saved the program");
    arguments[*index] = valueOf(argument, scope, schema.arguments()[*index].type());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] != nullptr) continue;
    const c10::Argument& declared = schema.arguments()[i];
    requireAs(RefusalKind::Argument, declared.default_value().has_value(), "its argument '",
              declared.name(), "' is missing");
    arguments[i] = emit_.constant(*declared.default_value());
  }
  return arguments;
}

JitValues Translator::callStandIn(jit::Function& function, const Node& node, const Scope& scope) {
  const c10::FunctionSchema& schema = function.getSchema();
  JitValues arguments = argumentsFor(schema, node, scope);
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = emit_.converted(arguments[i], schema.arguments()[i].type());
  jit::Graph& graph = emit_.graph();
  JitValue result =
      jit::insertGraph(graph, *jit::toGraphFunction(function).graph(), arguments).at(0);
  if (result->type()->kind() != c10::TypeKind::TupleType) return {result};
  return graph.insertNode(graph.createTupleUnpack(result))->outputs().vec();
}

/// The graph of a region holds none of autocast's casts, but it records the dtype of each result.
/// Whichever policy an operator has, it computes in that dtype.
void Translator::applyAutocast(const c10::FunctionSchema& schema, const Node& node,
                               const Scope& scope, JitValues& arguments) {
  using Key = c10::DispatchKey;
  const auto op = c10::Dispatcher::singleton().findSchema(schema.operator_name());
  const TensorMeta* result = node.outputs.empty() ? nullptr : metaOf(node.outputs[0], scope.graph);
  if (!op || result == nullptr || result->device != autocast_->device || schema.is_mutable())
    return;
  const bool hasPolicy = op->hasKernelForDispatchKey(
      autocast_->device == "cpu" ? Key::AutocastCPU : Key::AutocastCUDA);
  // A composite one, such as einsum, may call an operator that has a policy.
  const bool isLowered = result->dtype == autocast_->dtype && !schema.returns()[0].alias_info() &&
                         !schema.argumentIndexWithName("dtype") && schema.name() != "aten::type_as";
  if (!hasPolicy && !(isLowered && op->hasKernelForDispatchKey(Key::CompositeImplicitAutograd)))
    return;
  const c10::ScalarType dtype = c10::isFloatingType(result->dtype) ? result->dtype : c10::kFloat;
  const auto cast = [&](const Argument& argument) {
    const TensorMeta* meta = metaOf(argument, scope.graph);
    JitValue value = valueOf(argument, scope);
    const bool isEligible = meta != nullptr && c10::isFloatingType(meta->dtype) &&
                            meta->dtype != c10::kDouble && dtype != c10::kDouble;
    return isEligible ? emit_.call("aten::to", {value, emit_.constant(dtype)}) : value;
  };
  for (const auto& [name, argument] : node.inputs) {
    const int index = *schema.argumentIndexWithName(name);
    if (argument.kind == Kind::Tensor) arguments[index] = cast(argument);
    if (argument.items.empty() || *arguments[index]->type() != *c10::ListType::ofTensors())
      continue;
    JitValues items;
    for (const Argument& item : argument.items) items.push_back(cast(item));
    arguments[index] = emit_.list(c10::TensorType::get(), items);
  }
}

JitValues Translator::callOperator(const Node& node, const Scope& scope) {
  c10::OperatorName name = operatorNamed(node.target);
  // TorchScript hides this overload. The rule of the copy takes it to share memory all the same.
  if (name == c10::OperatorName("aten::view", "dtype")) name.name = "aten::view_copy";
  // Hints to the compiler about sizes. The assertions that go with them are nodes of their own.
  if (name.name.starts_with("aten::sym_constrain_range")) return {};
  if (name.name == "aten::_linalg_check_errors") return {};  // It only ever raises.
  if (jit::Function* standIn = compiledStandIn(name.name, unit_))
    return callStandIn(*standIn, node, scope);
  const c10::FunctionSchema* schema = schemaOf(name);
  requireAs(RefusalKind::NoRule, schema != nullptr,
            isPyTorchOperator(name.name)
                ? "this LibTorch does not have it"
                : "it is not registered; give its library with --load, or export from Python");
  JitValues arguments = argumentsFor(*schema, node, scope);
  if (name.name == "aten::_assert_scalar") {
    require(isNumber(arguments[0]), "it is supported only on a number");
    emit_.raiseUnless(arguments[0], jit::constant_as<std::string>(arguments[1]).value_or(""));
    return {};
  }
  // The result is converted to the kind of number that the program declares.
  if (name.name == "aten::item" || name.name == "aten::_local_scalar_dense") return arguments;
  static const NameSet kOnSizes(
      "aten::sym_size aten::sym_numel aten::sym_stride aten::sym_storage_offset");
  if (kOnSizes.contains(name.name)) {
    const std::string plain = "aten::" + name.name.substr(name.name.find('_') + 1);
    return {emit_.call(plain.c_str(),
                       std::vector<jit::NamedValue>(arguments.begin(), arguments.end()))};
  }
  if (!autocast_) return emit_.callOperator(*schema, std::move(arguments));

  applyAutocast(*schema, node, scope, arguments);
  const JitValues results = emit_.callOperator(*schema, std::move(arguments));
  // Should a cast be missing all the same, the export is refused.
  for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
    const TensorMeta* meta = metaOf(node.outputs[i], scope.graph);
    if (meta == nullptr || !isTensor(results[i])) continue;
    JitValue none = emit_.constant({});
    emit_.callOperator(*schemaOf({"aten::_assert_tensor_metadata", ""}),
                       {results[i], none, none, emit_.constant(meta->dtype), none, none});
  }
  return results;
}

}  // namespace jit2onnx::exported
