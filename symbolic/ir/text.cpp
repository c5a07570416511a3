#include "symbolic/ir/text.h"

#include <iomanip>
#include <unordered_map>
#include <utility>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

constexpr int64_t kLongestShownConstant = 64;

template <typename Items, typename Spell>
std::string listed(const Items& items, Spell spell) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) text.append(std::exchange(separator, ", ")).append(spell(item));
  return text;
}

std::string spelled(int64_t value) { return std::to_string(value); }
std::string spelled(const std::string& text) { return message(std::quoted(text)); }

/// The syntax tells a float by its point.
std::string spelled(double value) {
  const std::string text = message(value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

template <typename T>
std::string spelledEach(const std::vector<T>& values) {
  return listed(values, [](const T& value) { return spelled(value); });
}

template <typename T>
std::string spelled(const std::vector<T>& values) {
  return "[" + spelledEach(values) + "]";
}

std::string spelled(const TensorType& type) {
  std::string text(nameOf(type.dtype));
  if (type.dtype == DType::Float32) text = "float";
  if (type.dtype == DType::Float64) text = "double";
  // No brackets mean a scalar, and empty ones an unknown rank.
  if (!type.dims || !type.dims->empty()) {
    const auto size = [](const std::optional<Size>& dim) { return dim ? message(*dim) : "?"; };
    text += "[" + listed(type.dims.value_or(TensorType::Dims()), size) + "]";
  }
  if (type.container == TensorType::Container::None) return text;
  return (type.container == TensorType::Container::Sequence ? "seq(" : "optional(") + text + ")";
}

std::string contentOf(Tensor constant) {
  if (!constant.isConstant() || constant.numel().value() > kLongestShownConstant) return "{...}";
  return "{" +
         (isFloating(constant.dtype()) ? spelledEach(knownReals(constant))
                                       : spelledEach(knownIntegers(constant))) +
         "}";
}

std::string spelled(Tensor constant) {
  return spelled(constant.type()) + " " + contentOf(constant);
}

std::string attributesOf(const Node& node) {
  return listed(node.attributes, [](const Attribute& attribute) {
    return attribute.name + " = " +
           std::visit([](const auto& value) { return spelled(value); }, attribute.content);
  });
}

std::string callOf(const Node& node, const std::string& attributes, const std::string& inputs) {
  return node.type + (attributes.empty() ? "" : " <" + attributes + ">") + " (" + inputs + ")";
}

class Printer {
 public:
  explicit Printer(const Draft& graph) : graph_(graph), liveness_(graph.interface) {}

  std::string run() {
    const auto ofPort = [&](const Port& port) { return declared(port.tensor); };
    for (const Port& input : graph_.interface.inputs) names_[&input.tensor.info()] = input.name;
    const std::string inputs = listed(graph_.interface.inputs, ofPort);
    const std::string body = bodyOf(*graph_.main, "");
    const std::string outputs = listed(graph_.interface.outputs, ofPort);
    const std::string constants =
        listed(constants_, [&](Tensor x) { return declared(x) + " = " + contentOf(x); });
    return message("main (", inputs, ") => (", outputs, ")\n",
                   constants.empty() ? "" : "<" + constants + ">\n", body, "\n");
  }

 private:
  std::string name(Tensor x) {
    if (!x) return "\"\"";
    const auto [entry, isNew] = names_.try_emplace(&x.info());
    if (isNew && (isStored(x) || x.info().block->parent == nullptr)) {
      entry->second = message("c", constants_.size());
      constants_.push_back(x);
    } else if (isNew) {
      entry->second = message("v", computed_++);
    }
    return entry->second;
  }

  std::string declared(Tensor x) { return spelled(x.type()) + " " + name(x); }

  /// Those of an If's or a Loop's values that go with a live output, and the limits before them.
  Tensors liveAmong(const Tensors& values, const Node& node) const {
    if (node.blocks.empty() || values.size() < node.outputs.size()) return values;
    const size_t limits = values.size() - node.outputs.size();
    Tensors live;
    for (size_t i = 0; i < values.size(); ++i) {
      if (i < limits || liveness_.isLive(node.outputs[i - limits])) live.push_back(values[i]);
    }
    return live;
  }

  std::string subgraph(const char* attribute, const Block& block, const std::string& indent) {
    const auto declare = [&](Tensor x) { return declared(x); };
    const std::string inputs = listed(liveAmong(block.inputs, *block.owner), declare);
    const std::string body = bodyOf(block, indent);
    const std::string outputs = listed(liveAmong(block.outputs, *block.owner), declare);
    return message(attribute, " = block (", inputs, ") => (", outputs, ") ", body);
  }

  std::string lineOf(const Node& node, const std::string& indent) {
    const auto named = [&](Tensor x) { return name(x); };
    const bool isLoop = node.type == "Loop";
    const std::string inputs = listed(isLoop ? liveAmong(node.inputs, node) : node.inputs, named);
    std::string attributes = attributesOf(node);
    if (isLoop) attributes = subgraph("body", *node.blocks[0], indent);
    if (node.type == "If") {
      attributes = subgraph("then_branch", *node.blocks[0], indent) + ", ";
      attributes += subgraph("else_branch", *node.blocks[1], indent);
    }
    return listed(liveAmong(node.outputs, node), named) + " = " + callOf(node, attributes, inputs);
  }

  std::string bodyOf(const Block& block, const std::string& indent) {
    const std::string deeper = indent + "  ";
    std::string text = "{\n";
    for (const Node* node : block.nodes) {
      if (liveness_.isLive(*node)) text += message(deeper, lineOf(*node, deeper), "\n");
    }
    return text + indent + "}";
  }

  const Draft& graph_;
  Liveness liveness_;
  std::unordered_map<const TensorInfo*, std::string> names_;
  Tensors constants_;
  int computed_ = 0;
};

}  // namespace

std::string textOf(const Draft& graph) { return Printer(graph).run(); }

std::string textOf(const Node& node) {
  const auto typeOf = [](Tensor x) { return x ? spelled(x.type()) : "\"\""; };
  return listed(node.outputs, typeOf) + " = " +
         callOf(node, attributesOf(node), listed(node.inputs, typeOf));
}

}  // namespace jit2onnx
