#include "passes/runtime/model_facts.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <ranges>
#include <unordered_set>

#include "passes/write/model_proto.h"
#include "symbolic/ir/data_flow.h"
#include "symbolic/ir/onnx_operators.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::checking {
namespace {

using ::onnx::GraphProto;
using ::onnx::NodeProto;
using Names = std::unordered_set<std::string_view>;

bool isOneOf(const NodeProto& node, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, node.op_type()) > 0;
}

/// The nodes of a model and what flows between them. Names are unique across subgraphs.
class NamedFlow {
 public:
  explicit NamedFlow(const GraphProto& graph) { add(graph); }

  const std::vector<const NodeProto*>& nodes() const { return nodes_; }

  const NodeProto* producerOf(std::string_view value) const {
    const auto found = producers_.find(value);
    return found == producers_.end() ? nullptr : found->second;
  }

  /// As DataFlow::reachedFrom.
  Names reach(const Names& sources, bool throughShapes) {
    const std::unordered_set<int> reached = flow_.reachedFrom(idsOf(sources), throughShapes);
    Names names;
    for (const auto& [name, id] : ids_) {
      if (reached.contains(id)) names.insert(name);
    }
    return names;
  }

 private:
  int idOf(std::string_view name) {
    return name.empty() ? DataFlow::kAbsent : ids_.try_emplace(name, ids_.size()).first->second;
  }
  int idOf(const ::onnx::ValueInfoProto& value) { return idOf(value.name()); }

  template <typename Values>
  DataFlow::Ids idsOf(const Values& values) {
    DataFlow::Ids ids;
    for (const auto& value : values) ids.push_back(idOf(value));
    return ids;
  }

  void add(const GraphProto& graph) {
    for (const NodeProto& node : graph.node()) {
      nodes_.push_back(&node);
      for (const std::string& output : node.output()) producers_[output] = &node;
      const DataFlow::Ids inputs = idsOf(node.input());
      const DataFlow::Ids outputs = idsOf(node.output());
      flow_.addNode(node.op_type(), inputs, outputs);
      for (const auto& attribute : node.attribute()) {
        if (!attribute.has_g()) continue;
        const GraphProto& body = attribute.g();
        add(body);
        flow_.addBlock(inputs, outputs, idsOf(body.input()), idsOf(body.output()));
      }
    }
  }

  DataFlow flow_;
  std::unordered_map<std::string_view, int> ids_;
  std::vector<const NodeProto*> nodes_;
  std::unordered_map<std::string_view, const NodeProto*> producers_;
};

bool drawsRandomNumbers(const NodeProto& node) {
  return node.op_type().starts_with("Random") || isOneOf(node, {"Bernoulli", "Multinomial"}) ||
         (node.op_type() == "Dropout" && node.input_size() > 2);
}

double stepOf(const std::string& output, const NamedFlow& flow, const GraphProto& graph) {
  const NodeProto* node = flow.producerOf(output);
  for (size_t hops = 0; node != nullptr && node->input_size() > 0 && hops < flow.nodes().size() &&
                        isOneOf(*node, {"Identity", "Reshape", "Flatten", "Transpose", "Squeeze",
                                        "Unsqueeze", "Slice", "Gather"});
       ++hops) {
    node = flow.producerOf(node->input(0));
  }
  if (node == nullptr || node->op_type() != "DequantizeLinear" || node->input_size() < 2) return 0;
  for (const ::onnx::TensorProto& stored : graph.initializer()) {
    float scale = 0;
    if (stored.name() != node->input(1) || stored.data_type() != ::onnx::TensorProto::FLOAT ||
        stored.raw_data().size() != sizeof scale) {
      continue;
    }
    std::memcpy(&scale, stored.raw_data().data(), sizeof scale);
    return scale;
  }
  return 0;
}

ModelFacts::Input inputOf(const ::onnx::ValueInfoProto& value) {
  const bool isSequence = value.type().has_sequence_type();
  const auto& tensor =
      (isSequence ? value.type().sequence_type().elem_type() : value.type()).tensor_type();
  ModelFacts::Input input = {value.name(), fromOnnxCode(tensor.elem_type()), {}, isSequence};
  for (const auto& dim : tensor.shape().dim())
    input.shape.push_back(dim.has_dim_value() ? Axis(dim.dim_value()) : Axis(dim.dim_param()));
  return input;
}

void addNodes(NamedFlow& flow, ModelFacts& facts) {
  // What follows from a data-dependent shape is not listed again, so shapes end the search.
  Names inputs;
  for (const ModelFacts::Input& input : facts.inputs) inputs.insert(input.name);
  for (const NodeProto* node : flow.nodes()) {
    if (drawsRandomNumbers(*node)) inputs.insert(node->output().begin(), node->output().end());
  }
  const Names data = flow.reach(inputs, false);
  for (const NodeProto* node : flow.nodes()) {
    const bool isCustom = !node->domain().empty();
    const std::string type = (isCustom ? node->domain() + "::" : "") + node->op_type();
    ++facts.nodes[type];
    if (isCustom) ++facts.customNodes[type];
    const auto shapesByData = [&](int i) {
      return shapesResult(type, i) && data.contains(node->input(i));
    };
    if (!isCustom && std::ranges::any_of(std::views::iota(0, node->input_size()), shapesByData))
      ++facts.dataDependentShapes[type];
    for (const auto& attribute : node->attribute()) {
      if (type == "Cast" && attribute.name() == "to")
        facts.dtypes.insert(fromOnnxCode(attribute.i()));
    }
  }
}

ModelFacts factsOf(const ::onnx::ModelProto& model) {
  const GraphProto& graph = model.graph();
  ModelFacts facts;
  for (const auto& imported : model.opset_import()) {
    if (imported.domain().empty()) facts.opset = static_cast<int>(imported.version());
  }
  for (const auto& entry : model.metadata_props()) facts.metadata[entry.key()] = entry.value();
  Names stored;
  for (const ::onnx::TensorProto& weight : graph.initializer()) {
    stored.insert(weight.name());
    if (weight.data_type() != ::onnx::TensorProto::INT4)
      facts.dtypes.insert(fromOnnxCode(weight.data_type()));
  }
  for (const ::onnx::ValueInfoProto& input : graph.input()) {
    if (stored.contains(input.name())) continue;
    facts.dtypes.insert(facts.inputs.emplace_back(inputOf(input)).dtype);
  }
  NamedFlow flow(graph);
  addNodes(flow, facts);

  Names drawn;
  for (const NodeProto* node : flow.nodes()) {
    if (drawsRandomNumbers(*node)) drawn.insert(node->output().begin(), node->output().end());
  }
  const Names random = flow.reach(drawn, !facts.dataDependentShapes.empty());
  for (const ::onnx::ValueInfoProto& output : graph.output()) {
    facts.outputs.push_back(
        {output.name(), random.contains(output.name()), stepOf(output.name(), flow, graph)});
  }
  return facts;
}

}  // namespace

bool ModelFacts::isQuantized() const {
  return nodes.contains("QuantizeLinear") || nodes.contains("DynamicQuantizeLinear") ||
         nodes.contains("MatMulInteger");
}

std::vector<std::string> ModelFacts::outputNames() const {
  std::vector<std::string> names;
  for (const Output& output : outputs) names.push_back(output.name);
  return names;
}

ModelFacts factsOf(const std::filesystem::path& path) {
  const auto unreadable = [&](const std::string& why) {
    return FileError(message("cannot verify '", path.string(), "': ", why));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw unreadable(std::strerror(errno));
  ::onnx::ModelProto model;
  if (!model.ParseFromIstream(&file) || !model.has_graph())
    throw unreadable("it is not an ONNX model");
  try {
    return factsOf(model);
  } catch (const Refusal& refusal) {
    throw unreadable(refusal.what());
  }
}

ModelFacts factsOf(const torch::jit::Graph& graph, const Lowering& lowering) {
  ModelOutline outline = outlineOf(graph, lowering);
  for (const PendingWeight& weight : outline.weights)
    *outline.model.mutable_graph()->add_initializer() = weight.header;
  return factsOf(outline.model);
}

}  // namespace jit2onnx::checking
