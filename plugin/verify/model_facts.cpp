#include "plugin/verify/model_facts.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <unordered_set>

#include "passes/serialize/model_proto.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx::checking {
namespace {

using ::onnx::GraphProto;
using ::onnx::NodeProto;
using Names = std::unordered_set<std::string_view>;

bool isOneOf(const NodeProto& node, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, node.op_type()) > 0;
}

/// Which values are computed from which. Names are unique across subgraphs.
class DataFlow {
 public:
  explicit DataFlow(const GraphProto& graph) { add(graph); }

  const std::vector<const NodeProto*>& nodes() const { return nodes_; }

  const NodeProto* producerOf(std::string_view value) const {
    const auto found = producers_.find(value);
    return found == producers_.end() ? nullptr : found->second;
  }

  /// The sources, and all values that depend on their content or, `throughShapes`, their shapes.
  Names reach(Names sources, bool throughShapes) const {
    std::vector<std::string_view> pending(sources.begin(), sources.end());
    while (!pending.empty()) {
      const auto [first, last] = edges_.equal_range(pending.back());
      pending.pop_back();
      for (auto edge = first; edge != last; ++edge) {
        const NodeProto* user = producerOf(edge->second);
        if (!throughShapes && user != nullptr && isOneOf(*user, {"Shape", "Size"})) continue;
        if (sources.insert(edge->second).second) pending.push_back(edge->second);
      }
    }
    return sources;
  }

 private:
  void link(std::string_view from, std::string_view to) {
    if (!from.empty() && !to.empty()) edges_.emplace(from, to);
  }

  void add(const GraphProto& graph) {
    for (const NodeProto& node : graph.node()) {
      nodes_.push_back(&node);
      for (const std::string& output : node.output()) {
        producers_[output] = &node;
        for (const std::string& input : node.input()) link(input, output);
      }
      for (const auto& attribute : node.attribute()) {
        if (attribute.has_g()) addSubgraph(node, attribute.g());
      }
    }
  }

  /// A loop's body gives its condition before the node's outputs, and takes the counter before
  /// that.
  void addSubgraph(const NodeProto& owner, const GraphProto& body) {
    add(body);
    const int extra = std::max(body.output_size() - owner.output_size(), 0);
    for (int i = 1; i < body.input_size(); ++i) {
      if (i < owner.input_size()) link(owner.input(i), body.input(i).name());
      if (i <= body.output_size()) link(body.output(i - 1).name(), body.input(i).name());
    }
    for (int i = 0; i < owner.output_size() && i < body.output_size(); ++i) {
      link(body.output(i + extra).name(), owner.output(i));
      if (extra > 0) link(body.output(0).name(), owner.output(i));
    }
  }

  std::vector<const NodeProto*> nodes_;
  std::unordered_map<std::string_view, const NodeProto*> producers_;
  std::unordered_multimap<std::string_view, std::string_view> edges_;
};

/// The positions of the inputs whose values decide the shape of the node's results.
std::vector<int> shapingInputs(const NodeProto& node) {
  if (isOneOf(node, {"NonZero", "Unique", "ConstantOfShape"})) return {0};
  if (isOneOf(node, {"NonMaxSuppression", "Range"})) return {0, 1, 2};
  if (isOneOf(node, {"Compress", "Reshape", "Expand", "Tile", "TopK", "Pad", "OneHot", "Split"}))
    return {1};
  if (isOneOf(node, {"Slice", "Resize", "Upsample"})) return {1, 2, 3, 4};
  return {};
}

bool drawsRandomNumbers(const NodeProto& node) {
  return node.op_type().starts_with("Random") || isOneOf(node, {"Bernoulli", "Multinomial"}) ||
         (node.op_type() == "Dropout" && node.input_size() > 2);
}

double stepOf(const std::string& output, const DataFlow& flow, const GraphProto& graph) {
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

void addNodes(const DataFlow& flow, ModelFacts& facts) {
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
    const auto isData = [&](int i) {
      return i < node->input_size() && data.contains(node->input(i));
    };
    if (!isCustom && std::ranges::any_of(shapingInputs(*node), isData))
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
  Names stored;
  for (const ::onnx::TensorProto& weight : graph.initializer()) {
    stored.insert(weight.name());
    facts.dtypes.insert(fromOnnxCode(weight.data_type()));
  }
  for (const ::onnx::ValueInfoProto& input : graph.input()) {
    if (stored.contains(input.name())) continue;
    facts.dtypes.insert(facts.inputs.emplace_back(inputOf(input)).dtype);
  }
  const DataFlow flow(graph);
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
