// The part of the walk that goes inside an operator: through its decomposition, or its kernel.

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/ir.h>

#include "passes/custom/composite.h"
#include "passes/custom/onnx_node.h"
#include "passes/lower/equivalents.h"
#include "passes/lower/sparse.h"
#include "passes/lower/walk.h"
#include "passes/report/marks.h"
#include "symbolic/ir/graph.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

bool passesFor(const c10::TypePtr& given, const c10::TypePtr& wanted) {
  return given->isSubtypeOf(*c10::unshapedType(wanted)) ||
         (given->kind() == c10::TypeKind::NumberType && wanted->kind() == c10::TypeKind::FloatType);
}

void checkSignature(const c10::FunctionSchema& schema, const Registered& entry) {
  const auto& [function, module] = std::get<Decomposition>(entry.how);
  const c10::FunctionSchema& own = function->getSchema();
  const auto parameters = c10::ArrayRef(own.arguments()).slice(module ? 1 : 0);
  std::vector<c10::TypePtr> returns;
  for (const c10::Argument& result : schema.returns()) returns.push_back(result.type());
  const c10::TypePtr wanted = returns.size() == 1 ? returns[0] : c10::TupleType::create(returns);
  require(std::ranges::equal(schema.arguments(), parameters, passesFor, &c10::Argument::type,
                             &c10::Argument::type) &&
              (returns.empty() || own.returns().at(0).type()->isSubtypeOf(*wanted)),
          describe(entry), " is ", own, ", which does not fit ", schema);
}

/// The value with new storage for each tensor in it.
Value copied(const Value& value, Memory& memory) {
  if (const auto* tensor = value.as<TensorRef>()) {
    const Value content = memory.read(*tensor);
    const Layout layout = tensor->place.views.empty() ? tensor->layout : Layout::Unknown;
    return isFailed(content) ? content : memory.newTensor(content.tensor(), layout);
  }
  const auto* box = value.as<Box>();
  const Value content = box == nullptr ? Value() : memory.read(*box->cell);
  if (!content.is(Value::Group::List)) return value;
  Values items;
  for (const Value& item : *content.items()) items.push_back(copied(item, memory));
  return memory.newBox(list(std::move(items)));
}

Values onnxResults(const jit::Node& node, const Values& inputs, Memory& memory) {
  Values snapshots;
  for (const Value& input : inputs) {
    snapshots.push_back(memory.snapshot(input));
    if (isFailed(snapshots.back())) throw FailedInput(snapshots.back());
  }
  Values results = emitOnnxNode(node, snapshots);
  for (Value& result : results) {
    if (const auto* sequence = result.as<Sequence>()) {
      result = memory.newRunTimeList(*sequence, {});
    } else if (result.as<Tensor>() != nullptr) {
      result = memory.newTensor(result.tensor(), Layout::Contiguous);
    }
  }
  return results;
}

}  // namespace

Values Walk::callOperator(jit::Node& node, const Values& inputs) {
  if (const std::optional<RefusedOperator> refused = refusedOperatorOf(node)) {
    const RefusalKind kind = refused->lacksRule ? RefusalKind::NoRule : RefusalKind::Unsupported;
    throw FailedInput(findings_.condemn(findings_.unlisted(Refusal(kind, refused->reason))));
  }
  const jit::Operator* op = node.maybeOperator();
  if (op == nullptr && isOnnxNode(node)) return onnxResults(node, inputs, memory_);
  const auto builtIn = [&] {
    const Aten aten(memory_, ivalues_, std::bind_front(&Walk::callInner, this));
    std::optional<Values> results = sparseOperator(node, inputs, aten);
    if (!results) results = equivalentOf(node, inputs, aten);
    return results ? *results : dispatcher_.dispatch(node, inputs);
  };
  if (op == nullptr) return builtIn();
  const c10::FunctionSchema& schema = op->schema();
  const auto& [decomposition, composite] = custom_.treatmentOf(schema);
  // Inside its own decomposition, an operator has its built-in meaning.
  const bool decomposes =
      decomposition != nullptr && std::ranges::count(decomposing_, decomposition) == 0;
  if (!decomposes && !composite) return builtIn();
  return decomposes ? decompose(schema, *decomposition, inputs) : followKernel(*composite, inputs);
}

Values Walk::decompose(const c10::FunctionSchema& schema, const Registered& entry, Values inputs) {
  checkSignature(schema, entry);
  const auto& [function, module] = std::get<Decomposition>(entry.how);
  if (module) inputs.insert(inputs.begin(), ivalues_.literal(module->_ivalue()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool wantsFloat =
        function->getSchema().arguments()[i].type()->kind() == c10::TypeKind::FloatType;
    if (wantsFloat && !isFailed(inputs[i])) inputs[i] = inputs[i].scalar().to(DType::Float64);
  }
  decomposing_.push_back(&entry);
  const auto done = c10::make_scope_exit([&] { decomposing_.pop_back(); });
  const Value result = call(*function, inputs).at(0);

  const std::vector<c10::Argument>& returns = schema.returns();
  if (returns.empty()) return {};
  Values results = returns.size() == 1 ? Values{result} : unpack(result, returns.size());
  // A decomposition may well return its input where the operator makes a copy.
  for (size_t i = 0; i < results.size() && !isPyTorchOperator(schema.name()); ++i) {
    if (returns[i].alias_info() == nullptr) results[i] = copied(results[i], memory_);
  }
  return results;
}

Values Walk::callInner(const c10::FunctionSchema& schema, const Values& arguments) {
  if (!kernelCalls_) kernelCalls_ = std::make_shared<jit::Graph>();
  jit::Node* node =
      kernelCalls_->appendNode(kernelCalls_->create(c10::Symbol::fromQualString(schema.name()), 0));
  for (const c10::Argument& argument : schema.arguments()) {
    node->addInput(kernelCalls_->addInput()->setType(argument.type()));
  }
  for (const c10::Argument& result : schema.returns()) node->addOutput()->setType(result.type());
  const Nested nested(*this);
  const Site site = findings_.site;
  findings_.site = {node, &frames_.emplace_back(Frame{site, site.frame->modulePath})};
  Locals none;
  return walkNode(*node, arguments, none);
}

Values Walk::followKernel(const c10::OperatorHandle& op, const Values& inputs) {
  const auto inner = std::bind_front(&Walk::callInner, this);
  try {
    return runComposite(op, inputs, memory_, ivalues_, inner);
  } catch (const Refusal& refusal) {
    refuseAs(RefusalKind::NoRule,
             "its kernel cannot be followed, so it needs a symbolic or a decomposition: ",
             refusal.what());
  }
}

}  // namespace jit2onnx
