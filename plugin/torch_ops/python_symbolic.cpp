#include "plugin/torch_ops/python_symbolic.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/library.h>

#include "passes/custom/meta_types.h"
#include "passes/custom/onnx_node.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/graph.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

bool isKnownNumber(const Value& value) {
  return value.as<Scalar>() != nullptr && value.scalar().known();
}

/// The graph that one call of a symbolic builds.
class SymbolicGraph {
 public:
  /// At first it gives the call's arguments, in the forms that PyTorch's exporter has for them.
  explicit SymbolicGraph(Call& call) {
    for (size_t i = 0; i < call.argumentCount(); ++i) graph_->registerOutput(add(call.value(i)));
  }

  /// An operator can take a module but not a graph.
  c10::IValue asModule() const {
    const auto unit = std::make_shared<jit::CompilationUnit>();
    const jit::Module holder("__torch__.Symbolic", unit);
    holder.type()->addMethod(unit->create_function("__torch__.Symbolic.forward", graph_));
    return holder._ivalue();
  }

  /// A custom node that ends the symbolic gives what the operator does.
  void typeResults(const c10::OperatorHandle& op, const Values& arguments) {
    const auto isUntyped = [&](const jit::Value* result) {
      const jit::Node& node = *result->node();
      return !node.kind().is_onnx() && !node.kind().is_prim() &&
             !types_.fromTorchType(result->type());
    };
    if (std::ranges::none_of(graph_->outputs(), isUntyped)) return;
    size_t next = 0;
    try {
      for (const std::vector<TensorType>& result : metaTypes(op, arguments)) {
        for (const TensorType& type : result) {
          if (next == graph_->outputs().size()) return;
          jit::Value* output = graph_->outputs()[next++];
          if (isUntyped(output)) output->setType(types_.toTorchType(type));
        }
      }
    } catch (const Refusal&) {
      return;  // Emitting the node says what the symbolic lacks.
    }
  }

  Values emit() {
    for (const jit::Node* node : graph_->nodes()) {
      const Values results = emit(*node, valuesOf(node->inputs()));
      for (size_t i = 0; i < node->outputs().size(); ++i) values_[node->output(i)] = results.at(i);
    }
    return valuesOf(std::as_const(*graph_).outputs());
  }

 private:
  jit::Value* addLiteral(Tensor x) {
    const at::Tensor content = knownValue(x).clone();  // The symbolic may write to it.
    jit::Node* node = graph_->insertNode(graph_->create(c10::onnx::Constant));
    return node->t_(c10::attr::value, content)->output()->setType(types_.toTorchType(x.type()));
  }

  jit::Value* addTensor(Tensor x, const Value& value) {
    if (x.isConstant() && x.info().constant->weightName.empty() &&
        byteCount(x) <= kSmallConstantBytes)
      return addLiteral(x);
    jit::Value* input = graph_->addInput()->setType(types_.toTorchType(x.type()));
    values_[input] = value;
    return input;
  }

  jit::Value* addList(const Values& items) {
    if (std::ranges::all_of(items, isKnownNumber) && !items.empty()) {
      Tensors numbers;
      for (const Value& item : items) numbers.push_back(reshape(item.scalar().tensor(), {1}));
      return addLiteral(concat(numbers, 0));
    }
    std::vector<jit::Value*> inputs;
    for (const Value& item : items) inputs.push_back(add(item));
    const bool hasNumbers = !items.empty() && items[0].as<Scalar>() != nullptr;
    return graph_->insertNode(graph_->create(c10::prim::ListConstruct, inputs))
        ->output()
        ->setType(hasNumbers ? c10::ListType::ofInts() : c10::ListType::ofTensors());
  }

  jit::Value* add(const Value& value) {
    if (const auto* tensor = value.as<Tensor>()) return addTensor(*tensor, value);
    if (const auto* sequence = value.as<Sequence>()) return addTensor(sequence->data, value);
    if (const auto* number = value.as<Scalar>()) return addTensor(number->tensor(), value);
    if (const Values* items = value.items()) return addList(*items);
    if (const auto* text = value.as<std::string>()) {
      jit::Node* node = graph_->insertNode(graph_->create(c10::onnx::Constant));
      return node->s_(c10::attr::value, *text)->output()->setType(c10::StringType::get());
    }
    return graph_->insertConstant(c10::IValue());  // None, or a device.
  }

  Values valuesOf(c10::ArrayRef<const jit::Value*> names) const {
    Values values;
    for (const jit::Value* name : names) {
      require(values_.contains(name), "it uses a value from another graph");
      values.push_back(values_.at(name));
    }
    return values;
  }

  Values emit(const jit::Node& node, const Values& inputs) const {
    if (node.kind() == c10::prim::Constant && !node.hasAttributes()) return {Value()};
    if (node.kind() == c10::prim::ListConstruct) return {list(inputs)};
    // A custom node may have the name of the very operator that it stands for.
    require(!node.kind().is_aten() && !node.kind().is_prim(), "it makes the node ",
            node.kind().toQualString(), ", which is not ONNX's");
    return emitOnnxNode(node, inputs, types_);
  }

  std::shared_ptr<jit::Graph> graph_ = std::make_shared<jit::Graph>();
  TypeBridge types_;
  std::unordered_map<const jit::Value*, Value> values_;
};

/// In the form that the operator's schema has.
Value resultOf(Values results, const c10::FunctionSchema& schema) {
  const std::vector<c10::Argument>& returns = schema.returns();
  if (returns.size() == 1 && returns[0].type()->kind() == c10::TypeKind::ListType &&
      (results.size() != 1 || results[0].as<Tensor>() != nullptr)) {
    return list(std::move(results));
  }
  for (size_t i = 0; i < std::min(results.size(), returns.size()); ++i) {
    if (returns[i].type()->isSubtypeOf(*c10::NumberType::get())) results[i] = results[i].scalar();
  }
  return results.size() == 1 ? results[0] : tuple(std::move(results));
}

}  // namespace

Symbolic pythonSymbolic(std::string name) {
  return [name = std::move(name)](Call& call) {
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    SymbolicGraph graph(call);
    jit::Stack stack = {name, graph.asModule(), opset()};
    dispatcher.findSchemaOrThrow("jit2onnx::_call_symbolic", "").callBoxed(stack);
    if (!stack[0].isNone()) refuse(stack[0].toStringRef());

    const c10::OperatorName called(call.name(), call.overload());
    if (const auto op = dispatcher.findSchema(called)) graph.typeResults(*op, call.arguments());
    return resultOf(graph.emit(), jit::findOperatorFor(called)->schema());
  };
}

// Python implements both, which is how it can be called without linking to Python.
TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_call_symbolic(str name, Any holder, int opset) -> str?");
  // A call of an autograd.Function that has a symbolic.
  library.def("_function(Tensor[] tensors, int number) -> Tensor[]");
}

}  // namespace jit2onnx
