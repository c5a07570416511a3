#include "passes/write/model_proto.h"

#include <unordered_set>

#include "passes/write/commit.h"
#include "passes/write/default_attributes.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/custom_node.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

/// The IR version that came with each opset. Version 4 is the first in which an initializer need
/// not be an input.
int irVersionOf(int opset) {
  constexpr auto kFirstOpsets = std::to_array({9, 10, 11, 12, 15, 19, 21, 23, 24, 25});
  return 3 + static_cast<int>(std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

void fill(::onnx::TensorProto& proto, const at::Tensor& value) {
  const at::Tensor dense = value.cpu().resolve_neg().contiguous();
  proto.set_data_type(onnxCode(fromTorch(dense.scalar_type())));
  proto.mutable_dims()->Add(dense.sizes().begin(), dense.sizes().end());
  proto.mutable_raw_data()->assign(
      dense.numel() == 0 ? "" : static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
}

/// ONNX's inference takes these for absent, or for empty, unless it knows their shape.
bool isMisreadWithoutShape(const jit::Use& use) {
  constexpr size_t kSteps = 4;
  const c10::Symbol kind = use.user->kind();
  return (kind == c10::onnx::Slice && use.offset == kSteps) ||
         (kind == c10::Symbol::onnx("Resize") && use.offset > 0);
}

/// ONNX's inference forgets shapes at the edge of a block, reads no constant from outside one, and
/// knows nothing of a custom node.
bool needsDeclaring(const jit::Value& value, c10::Symbol domain) {
  const jit::Node& producer = *value.node();
  const auto crossesEdge = [&](const jit::Use& use) {
    return use.user->owningBlock() != producer.owningBlock() || !use.user->blocks().empty();
  };
  if (producer.hasAttribute(domain)) return true;
  // A user's own pass may have left a value with no type.
  const auto tensor = value.type()->cast<c10::TensorType>();
  if (!tensor || !tensor->scalarType()) return false;
  return !producer.blocks().empty() || std::ranges::any_of(value.uses(), crossesEdge) ||
         std::ranges::any_of(value.uses(), isMisreadWithoutShape);
}

class Outliner {
 public:
  explicit Outliner(const Lowering& lowering) : lowering_(lowering) {
    taken_.insert(lowering.inputNames.begin(), lowering.inputNames.end());
    taken_.insert(lowering.outputNames.begin(), lowering.outputNames.end());
  }

  ModelOutline run(const jit::Graph& graph) {
    const size_t inputs = lowering_.inputNames.size();
    if (graph.inputs().size() != inputs + lowering_.weights.size() ||
        graph.outputs().size() != lowering_.outputNames.size()) {
      throw UsageError(
          "the graph's inputs and outputs do not match the names and weights of its lowering");
    }
    ::onnx::ModelProto& model = outline_.model;
    model.set_ir_version(irVersionOf(lowering_.opset));
    model.set_producer_name("jit2onnx");
    model.set_producer_version(JIT2ONNX_VERSION);
    model.add_opset_import()->set_version(lowering_.opset);
    for (const auto& [key, value] : lowering_.metadata) {
      ::onnx::StringStringEntryProto& entry = *model.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    }
    ::onnx::GraphProto& main = *model.mutable_graph();
    main.set_name("main");
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      const jit::Value* input = graph.inputs()[i];
      if (i < inputs) {
        declare(*main.add_input(), names_[input] = lowering_.inputNames[i], input->type(), true);
      } else if (input->hasUses()) {
        addWeight(lowering_.weights[i - inputs], *input);
      }
    }
    addBody(*graph.block(), lowering_.outputNames, main, true);
    for (const auto& [domain, version] : domains_) {
      ::onnx::OperatorSetIdProto& import = *model.add_opset_import();
      const auto chosen = lowering_.customOpsets.find(domain);
      import.set_domain(domain);
      import.set_version(chosen == lowering_.customOpsets.end() ? version : chosen->second);
    }
    return std::move(outline_);
  }

 private:
  std::string unique(const std::string& base) {
    std::string name = base;
    for (int& copies = copies_[base]; !taken_.insert(name).second;)
      name = base + "_" + std::to_string(++copies);
    return name;
  }

  void addWeight(const Weight& weight, const jit::Value& input) {
    const auto& type = input.type()->expectRef<c10::TensorType>();
    const c10::ScalarType dtype = type.scalarType().value();
    PendingWeight pending = {{}, &weight, static_cast<int64_t>(c10::elementSize(dtype))};
    for (const int64_t size : Ints(type.sizes().concrete_sizes().value())) {
      pending.header.add_dims(size);
      pending.bytes *= size;
    }
    if (dtype == at::kInt4) pending.bytes = (pending.bytes + 1) / 2;
    pending.header.set_data_type(onnxCodeOfWeight(dtype));
    pending.header.set_name(names_[&input] = unique(weight.name));
    if (weight.role == Weights::Overridable || weight.role == Weights::Inputs) {
      declare(*outline_.model.mutable_graph()->add_input(), names_[&input], input.type(), true);
    }
    if (weight.role != Weights::Inputs) outline_.weights.push_back(std::move(pending));
  }

  /// Only the main graph names its free sizes, and it must have a shape even if the rank varies.
  void describe(::onnx::TypeProto& proto, const c10::TypePtr& type, bool inMain,
                bool needsShape) const {
    if (const auto list = type->cast<c10::ListType>()) {
      describe(*proto.mutable_sequence_type()->mutable_elem_type(), list->getElementType(), inMain,
               false);
      return;
    }
    if (const auto optional = type->cast<c10::OptionalType>()) {
      describe(*proto.mutable_optional_type()->mutable_elem_type(), optional->getElementType(),
               inMain, false);
      return;
    }
    const auto tensor = type->cast<c10::TensorType>();
    const auto dtype = tensor ? tensor->scalarType() : std::nullopt;
    if (!dtype) throw UsageError("an input or output of the graph has no tensor type with a dtype");
    proto.mutable_tensor_type()->set_elem_type(onnxCode(fromTorch(*dtype)));
    const auto& sizes = tensor->symbolic_sizes().sizes();
    if (!sizes && !needsShape) return;
    ::onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
    for (const c10::ShapeSymbol& size : sizes.value_or(std::vector<c10::ShapeSymbol>())) {
      auto& dim = *shape.add_dim();
      const auto named = lowering_.axisNames.find(size);
      if (size.is_static()) dim.set_dim_value(size.static_size());
      if (inMain && named != lowering_.axisNames.end()) dim.set_dim_param(named->second);
    }
  }

  void declare(::onnx::ValueInfoProto& proto, const std::string& name, const c10::TypePtr& type,
               bool inMain) const {
    proto.set_name(name);
    describe(*proto.mutable_type(), type, inMain, inMain);
  }

  void addAttribute(const jit::Node& node, c10::Symbol name, ::onnx::AttributeProto& proto) const {
    using Proto = ::onnx::AttributeProto;
    proto.set_name(name.toUnqualString());
    switch (node.kindOf(name)) {
      case jit::AttributeKind::i:
        proto.set_type(Proto::INT);
        proto.set_i(node.i(name));
        break;
      case jit::AttributeKind::f:
        proto.set_type(Proto::FLOAT);
        proto.set_f(static_cast<float>(node.f(name)));
        break;
      case jit::AttributeKind::s:
        proto.set_type(Proto::STRING);
        proto.set_s(node.s(name));
        break;
      case jit::AttributeKind::is:
        proto.set_type(Proto::INTS);
        proto.mutable_ints()->Add(node.is(name).begin(), node.is(name).end());
        break;
      case jit::AttributeKind::fs:
        proto.set_type(Proto::FLOATS);
        for (const double value : node.fs(name)) proto.add_floats(static_cast<float>(value));
        break;
      case jit::AttributeKind::ss:
        proto.set_type(Proto::STRINGS);
        for (const std::string& value : node.ss(name)) proto.add_strings(value);
        break;
      case jit::AttributeKind::t:
        proto.set_type(Proto::TENSOR);
        fill(*proto.mutable_t(), node.t(name));
        break;
      case jit::AttributeKind::ty:
        proto.set_type(Proto::TYPE_PROTO);
        describe(*proto.mutable_tp(), node.ty(name), false, false);
        break;
      default:
        throw UsageError(message("ONNX has no attribute like '", proto.name(), "' of ",
                                 node.kind().toQualString()));
    }
  }

  void addSubgraph(const jit::Block& block, const std::string& role, ::onnx::NodeProto& owner) {
    ::onnx::AttributeProto& attribute = *owner.add_attribute();
    attribute.set_name(role);
    attribute.set_type(::onnx::AttributeProto::GRAPH);
    ::onnx::GraphProto& graph = *attribute.mutable_g();
    graph.set_name(owner.name() + "/" + role);
    for (const jit::Value* input : block.inputs()) {
      declare(*graph.add_input(), names_[input] = unique(graph.name() + "_input"), input->type(),
              false);
    }
    std::vector<std::string> outputs;
    while (outputs.size() < block.outputs().size())
      outputs.push_back(unique(graph.name() + "_output"));
    addBody(block, outputs, graph, false);
  }

  bool isLiteral(const jit::Node& node) const {
    return node.kind() == c10::onnx::Constant && node.hasAttribute(c10::attr::value) &&
           !node.hasAttribute(domain_);
  }

  void setDomain(const jit::Node& node, ::onnx::NodeProto& proto) {
    proto.set_domain(node.s(domain_));
    int64_t& version = domains_.try_emplace(proto.domain(), 1).first->second;
    if (node.hasAttribute(domainVersion_)) version = std::max(version, node.i(domainVersion_));
  }

  void addNode(const jit::Node& node, ::onnx::GraphProto& graph) {
    if (!node.kind().is_onnx()) {
      throw UsageError(
          message("the graph holds a ", node.kind().toQualString(), " node; lower it first"));
    }
    if (isLiteral(node)) {
      ::onnx::TensorProto& proto = *outline_.model.mutable_graph()->add_initializer();
      proto.set_name(names_[node.output()] = unique("literal"));
      fill(proto, node.t(c10::attr::value));
      return;
    }
    ::onnx::NodeProto& proto = *graph.add_node();
    proto.set_op_type(node.kind().toUnqualString());
    const std::string scope = node.scopeName();
    proto.set_name(unique(scope.empty() ? proto.op_type() : scope + "/" + proto.op_type()));
    const Ints absent = node.hasAttribute(absent_) ? node.is(absent_) : Ints();
    for (const jit::Value* input : node.inputs()) {
      while (std::ranges::count(absent, proto.input_size()) > 0) proto.add_input("");
      proto.add_input(names_.at(input));
    }
    for (const jit::Value* output : node.outputs()) {
      std::string& name = names_[output];
      if (name.empty()) {
        name = unique(proto.name() + ":" + std::to_string(output->offset()));
        if (needsDeclaring(*output, domain_)) {
          ::onnx::ValueInfoProto& info = *graph.add_value_info();
          info.set_name(name);
          describe(*info.mutable_type(), output->type(), &graph == &outline_.model.graph(), false);
        }
      }
      proto.add_output(name);
    }
    if (node.hasAttribute(domain_)) setDomain(node, proto);
    for (const c10::Symbol name : node.attributeNames()) {
      if (name != absent_ && name != domain_ && name != domainVersion_)
        addAttribute(node, name, *proto.add_attribute());
    }
    dropDefaultAttributes(proto, lowering_.opset);
    const auto blocks = node.blocks();
    if (blocks.size() == 1) addSubgraph(*blocks[0], "body", proto);
    if (blocks.size() == 2) {
      addSubgraph(*blocks[0], "then_branch", proto);
      addSubgraph(*blocks[1], "else_branch", proto);
    }
  }

  /// ONNX wants each output of a graph to be made by a node of that graph, and to be no other.
  void addBody(const jit::Block& block, const std::vector<std::string>& outputNames,
               ::onnx::GraphProto& graph, bool isMain) {
    const auto outputs = block.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const jit::Node& producer = *outputs[i]->node();
      const auto tensor = outputs[i]->type()->cast<c10::TensorType>();
      // A copy keeps the declaration with no axes away from other users of the value.
      const bool misdeclared = isMain && tensor && !tensor->symbolic_sizes().rank();
      if (producer.owningBlock() == &block && !isLiteral(producer) && !misdeclared) {
        names_.try_emplace(outputs[i], outputNames[i]);
      }
    }
    for (const jit::Node* node : block.nodes()) addNode(*node, graph);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (names_.at(outputs[i]) != outputNames[i]) {
        ::onnx::NodeProto& copy = *graph.add_node();
        copy.set_op_type("Identity");
        copy.set_name(unique("Identity"));
        copy.add_input(names_.at(outputs[i]));
        copy.add_output(outputNames[i]);
      }
      declare(*graph.add_output(), outputNames[i], outputs[i]->type(), isMain);
    }
  }

  const Lowering& lowering_;
  const c10::Symbol absent_ = absentInputs();
  const c10::Symbol domain_ = c10::Symbol::attr(kDomainAttribute);
  const c10::Symbol domainVersion_ = c10::Symbol::attr(kDomainVersionAttribute);
  std::map<std::string, int64_t> domains_;
  ModelOutline outline_;
  std::unordered_map<const jit::Value*, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> copies_;
};

}  // namespace

int onnxCodeOfWeight(c10::ScalarType dtype) {
  return dtype == at::kInt4 ? ::onnx::TensorProto::INT4 : onnxCode(fromTorch(dtype));
}

ModelOutline outlineOf(const jit::Graph& graph, const Lowering& lowering) {
  return Outliner(lowering).run(graph);
}

}  // namespace jit2onnx
