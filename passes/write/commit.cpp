#include "passes/write/commit.h"

#include <set>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

void clear(jit::Graph& graph) {
  while (!graph.outputs().empty()) graph.eraseOutput(graph.outputs().size() - 1);
  while (graph.nodes().begin() != graph.nodes().end()) (*graph.nodes().rbegin())->destroy();
  while (!graph.inputs().empty()) graph.eraseInput(graph.inputs().size() - 1);
}

void declareInt4(Weight& weight, jit::Value& input) {
  input.setType(input.type()->expectRef<c10::TensorType>().withScalarType(at::kInt4));
  weight.value = [bytes = std::move(weight.value)] { return bytes().view(at::kInt4); };
}

class Committer {
 public:
  Committer(const Draft& draft, const Tensors& fourBits, jit::Graph& graph)
      : draft_(draft),
        interface_(draft.interface),
        graph_(graph),
        liveness_(interface_),
        values_(draft.tensorCount()) {
    for (const Tensor& x : fourBits) fourBits_.insert(x.info().id);
    for (const auto& [name, size] : interface_.axes)
      lowering_.axisNames.emplace(symbolOf(size), name);
    for (const Port& input : interface_.inputs) nameAxes(input);
    for (const Port& output : interface_.outputs) nameAxes(output);
  }

  Lowering run(const std::vector<HiddenWeight>& hidden) {
    lowering_.opset = draft_.opset();
    for (const Port& input : interface_.inputs) {
      lowering_.inputNames.push_back(input.name);
      bind(input.tensor, graph_.addInput());
    }
    for (const auto& [tensor, weight] : hidden) {
      if (!liveness_.isLive(tensor)) continue;
      lowering_.weights.push_back(weight);
      bind(tensor, graph_.addInput());
    }
    addConstants();
    addNodes(*draft_.main, *graph_.block());
    for (const Port& output : interface_.outputs) {
      lowering_.outputNames.push_back(output.name);
      addOutput(output.tensor, *graph_.block());
    }
    return std::move(lowering_);
  }

 private:
  c10::ShapeSymbol symbolOf(Size size) {
    if (size.known()) return c10::ShapeSymbol::fromStaticSize(size.value());
    const auto [entry, isNew] = symbols_.try_emplace({size.symbolic(), size.offset()});
    if (isNew) entry->second = c10::ShapeSymbol::newSymbol();
    return entry->second;
  }

  void nameAxes(const Port& port) {
    if (!port.tensor.hasRank()) return;
    for (int64_t axis = 0; axis < port.tensor.rank(); ++axis) {
      const Size size = port.tensor.size(axis);
      std::string name = message(port.name, "_dim", axis);
      while (interface_.axes.contains(name)) name += "_";
      if (!size.known()) lowering_.axisNames.emplace(symbolOf(size), name);
    }
  }

  c10::TypePtr typeOf(const TensorType& type) {
    c10::SymbolicShape shape;
    if (type.dims) {
      std::vector<c10::ShapeSymbol> symbols;
      for (const auto& size : *type.dims)
        symbols.push_back(size ? symbolOf(*size) : c10::ShapeSymbol::newSymbol());
      shape = symbols;
    }
    c10::TypePtr tensor = c10::TensorType::create(toTorch(type.dtype), at::kCPU, shape,
                                                  c10::VaryingShape<c10::Stride>(), false);
    if (type.container == TensorType::Container::Sequence) return c10::ListType::create(tensor);
    if (type.container == TensorType::Container::Optional) return c10::OptionalType::create(tensor);
    return tensor;
  }

  void bind(Tensor tensor, jit::Value* value) {
    values_[tensor.info().id] = value->setType(typeOf(tensor.type()));
  }
  jit::Value* valueOf(Tensor tensor) const { return values_[tensor.info().id]; }

  /// A derived weight takes its source's name, unless the source is stored too.
  void addConstants() {
    Tensors constants = liveness_.constants();
    std::ranges::stable_sort(constants, {}, [](Tensor x) {
      return std::pair(static_cast<bool>(x.info().constant->source), x.info().id);
    });
    std::set<std::string> taken;
    for (const Weight& weight : lowering_.weights) taken.insert(weight.name);
    for (const Tensor& tensor : constants) {
      const Constant& content = *tensor.info().constant;
      if (content.weightName.empty() && byteCount(tensor) <= kSmallConstantBytes) {
        jit::Node* node = graph_.appendNode(graph_.create(c10::onnx::Constant));
        bind(tensor, node->t_(c10::attr::value, content.compute())->output());
        continue;
      }
      const std::string base = content.weightName.empty() ? "constant" : content.weightName;
      std::string name = base;
      for (int copy = 1; !taken.insert(name).second; ++copy) name = message(base, "_", copy);
      lowering_.weights.push_back({name, content.compute});
      bind(tensor, graph_.addInput());
      if (fourBits_.contains(tensor.info().id))
        declareInt4(lowering_.weights.back(), *valueOf(tensor));
    }
  }

  void setAttribute(jit::Node& node, const Attribute& attribute) {
    const c10::Symbol name = c10::Symbol::attr(attribute.name);
    std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, int64_t>) node.i_(name, value);
          if constexpr (std::is_same_v<T, double>) node.f_(name, value);
          if constexpr (std::is_same_v<T, std::string>) node.s_(name, value);
          if constexpr (std::is_same_v<T, Ints>) node.is_(name, value);
          if constexpr (std::is_same_v<T, std::vector<double>>) node.fs_(name, value);
          if constexpr (std::is_same_v<T, std::vector<std::string>>) node.ss_(name, value);
          if constexpr (std::is_same_v<T, Tensor>) node.t_(name, knownValue(value));
          if constexpr (std::is_same_v<T, TensorType>) node.ty_(name, typeOf(value));
        },
        attribute.content);
  }

  jit::ScopePtr scopeOf(const std::string* path) {
    if (path == nullptr || path->empty()) return graph_.current_scope();
    jit::ScopePtr& scope = scopes_[*path];
    if (!scope) scope = graph_.current_scope()->push(c10::Symbol::scope(*path));
    return scope;
  }

  void addOutput(Tensor tensor, jit::Block& block) {
    jit::Value* value = valueOf(tensor);
    // The value may have been reached through assumeShape, and so have a better type here.
    if (value->node()->kind() != c10::prim::Param && value->node()->owningBlock() == &block)
      value->setType(typeOf(tensor.type()));
    block.registerOutput(value);
  }

  /// If and Loop keep only the outputs that are live.
  void addBlock(const Block& draft, const Node& owner, jit::Block& block) {
    for (size_t i = 0; i < draft.inputs.size(); ++i) {
      if (i < kLoopLimits || liveness_.isLive(owner.outputs[i - kLoopLimits]))
        bind(draft.inputs[i], block.addInput());
    }
    addNodes(draft, block);
    const size_t skipped = draft.outputs.size() - owner.outputs.size();
    for (size_t i = 0; i < draft.outputs.size(); ++i) {
      if (i < skipped || liveness_.isLive(owner.outputs[i - skipped]))
        addOutput(draft.outputs[i], block);
    }
  }

  void addNode(const Node& draft, jit::Block& block) {
    const std::string type = draft.type.substr(draft.type.rfind(':') + 1);  // Without its domain.
    jit::Node* node = block.appendNode(graph_.create(c10::Symbol::onnx(type), 0));
    node->setScope(scopeOf(draft.modulePath));
    Ints absent;
    for (size_t i = 0; i < draft.inputs.size(); ++i) {
      if (draft.type == "Loop" && i >= kLoopLimits &&
          !liveness_.isLive(draft.outputs[i - kLoopLimits]))
        continue;
      if (draft.inputs[i]) {
        node->addInput(valueOf(draft.inputs[i]));
      } else {
        absent.push_back(static_cast<int64_t>(i));
      }
    }
    if (!absent.empty()) node->is_(absentInputs(), absent);
    for (const Attribute& attribute : draft.attributes) setAttribute(*node, attribute);
    for (const Block* inner : draft.blocks) addBlock(*inner, draft, *node->addBlock());
    for (const Tensor& output : draft.outputs) {
      if (!draft.blocks.empty() && !liveness_.isLive(output)) continue;
      jit::Value* value = node->addOutput();
      if (valueOf(output) == nullptr) bind(output, value);  // One part of a Split may be folded.
    }
  }

  void addNodes(const Block& draft, jit::Block& block) {
    for (const Node* node : draft.nodes) {
      if (!liveness_.isLive(*node)) continue;
      if (node->type == "Identity") {
        values_[node->outputs[0].info().id] = valueOf(node->inputs[0]);
      } else {
        addNode(*node, block);
      }
    }
  }

  const Draft& draft_;
  const Interface& interface_;
  jit::Graph& graph_;
  Liveness liveness_;
  std::set<int> fourBits_;
  Lowering lowering_;
  std::vector<jit::Value*> values_;
  std::map<std::pair<const Polynomial*, int64_t>, c10::ShapeSymbol> symbols_;
  std::map<std::string, jit::ScopePtr> scopes_;
};

}  // namespace

Lowering commit(const Draft& draft, const std::vector<HiddenWeight>& hidden,
                const Tensors& fourBits, jit::Graph& graph) {
  Committer committer(draft, fourBits, graph);
  clear(graph);
  return committer.run(hidden);
}

}  // namespace jit2onnx
