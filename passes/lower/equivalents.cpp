#include "passes/lower/equivalents.h"

#include <torch/csrc/jit/ir/ir.h>

#include "passes/program/containers.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

std::string nameOf(const jit::Node& node) { return node.kind().toUnqualString(); }

/// Whether the tensor is sure to have MKLDNN's layout, which operators pass on.
bool isMkldnn(const jit::Value* tensor) {
  for (const jit::Node* node = tensor->node();; node = node->input(0)->node()) {
    const std::string name = nameOf(*node);
    if (name.find("mkldnn") != std::string::npos || name.find("MKLDNN") != std::string::npos)
      return true;
    if (name == "to_dense" || !node->kind().is_aten() || node->inputs().empty()) return false;
  }
}

Value copyAs(const Value& tensor, const Value& dtype, const Aten& aten) {
  return aten("clone", {dtype.isNone() ? tensor : aten("to", {tensor, dtype})});
}

/// A saved archive has the node, and not its attributes.
void requireAttribute(const jit::Node& node, const char* name) {
  require(node.hasAttributeS(name),
          "PyTorch did not save its constants, and cannot run it either; export the module "
          "before saving it, or save it as it is before torch.jit.optimize_for_inference");
}

std::optional<Values> ofMkldnn(const jit::Node& node, const Values& in, const Aten& aten) {
  const std::string name = nameOf(node);
  const std::string inPlace = name.ends_with('_') ? "_" : "";
  const auto is = [&](const char* stem) { return name == stem + inPlace; };
  if (name == "ConstantMKLDNNTensor") {
    requireAttribute(node, "value");
    return Values{aten.ivalues().literal(node.t(c10::attr::value))};
  }
  if (name == "to_mkldnn" || (name == "to_dense" && isMkldnn(node.input(0))))
    return Values{copyAs(in[0], in[1], aten)};
  if (name == "mkldnn_convolution") {
    // The stride comes first in prim::, and the padding in aten::.
    const size_t stride = node.kind().is_prim() ? 3 : 4;
    const Value none = aten.memory().newBox(list({0}));
    return Values{aten("convolution", {in[0], in[1], in[2], in[stride], in[7 - stride], in[5],
                                       false, none, in[6]})};
  }
  if (name == "mkldnn_linear") return Values{aten("linear", in)};
  if (name == "BroadcastMKLDNNTensors") {
    require(in.size() == 2, "PyTorch did not save its arguments, and cannot run it either");
    const Value pair = aten("broadcast_tensors", {aten.memory().newBox(list(in))});
    // What follows may write to one of them, if nothing reads the original again.
    Values copies = contentOfContainer(pair, aten.memory()).elements();
    for (Value& copy : copies) copy = aten("clone", {copy});
    return copies;
  }
  if (is("MKLDNNHardTanh") || is("MKLDNNClamp")) {
    requireAttribute(node, "min_val");
    return Values{aten("hardtanh" + inPlace, {in[0], node.f(c10::Symbol::attr("min_val")),
                                              node.f(c10::Symbol::attr("max_val"))})};
  }
  if (is("MKLDNNHardSwish")) return Values{aten("hardswish" + inPlace, in)};
  if (is("MKLDNNHardSigmoid")) return Values{aten("hardsigmoid" + inPlace, in)};
  if (is("MKLDNNScalarMul")) return Values{aten("mul" + inPlace, in)};
  if (!is("MKLDNNLayerNorm")) return std::nullopt;
  const Value normalized = aten("layer_norm", in);
  return Values{inPlace.empty() ? normalized : aten("copy_", {in[0], normalized})};
}

/// A context is a tuple of its layer's arguments, and then the two bounds of its result.
Value ofPrepacked(const std::string& name, const Values& in, const Aten& aten) {
  if (name.ends_with("_prepack")) return tuple(in);
  if (isFailed(in[1])) throw FailedInput(in[1]);
  Values layer = in[1].elements();
  const Value low = layer.at(layer.size() - 2);
  const Value high = layer.back();
  layer.resize(layer.size() - 2);
  layer.insert(layer.begin(), in[0]);
  const bool isTransposed = name == "conv2d_transpose_clamp_run";
  if (isTransposed) std::swap(layer.at(6), layer.at(7));  // The dilation and the groups.
  Value y = aten(isTransposed ? "conv_transpose2d" : name.substr(0, name.find('_')), layer);
  if (high.isNone() && low.isNone()) return y;
  return high.isNone() && low.scalar().is(0) ? aten("relu", {y}) : aten("clamp", {y, low, high});
}

/// Item `i` of each list, and every other argument as it is.
Values ofForeach(const jit::Node& node, const Values& inputs, const Aten& aten) {
  const c10::FunctionSchema& schema = node.schema();
  std::string name = nameOf(node).substr(std::string_view("_foreach_").size());
  const bool inPlace = name.ends_with('_');
  if (inPlace) name.pop_back();
  static const NameTable<const char*> kOtherNames = {
      {"norm", "linalg_vector_norm"}, {"maximum", "clamp_min"}, {"minimum", "clamp_max"}};
  if (const auto* other = kOtherNames.find(name)) name = *other;

  std::vector<std::optional<Values>> lists;
  std::optional<size_t> count;
  for (const Value& input : inputs) {
    if (isFailed(input)) throw FailedInput(input);
    if (lists.emplace_back(); input.as<Box>() == nullptr) continue;
    lists.back() = contentOfContainer(input, aten.memory()).elements();
    if (count.value_or(lists.back()->size()) != lists.back()->size())
      throw ModelRaises("the lists have different lengths");
    count = lists.back()->size();
  }
  Values results;
  for (size_t i = 0; i < count.value(); ++i) {
    Values arguments;
    Aten::Keywords keywords;
    for (size_t position = 0; position < inputs.size(); ++position) {
      const c10::Argument& parameter = schema.arguments()[position];
      const Value& value = lists[position] ? (*lists[position])[i] : inputs[position];
      if (name.starts_with("addc") && position == 3) {
        keywords["value"] = value;
      } else if (parameter.kwarg_only() || parameter.name() == "dtype") {
        keywords[parameter.name()] = value;
      } else {
        arguments.push_back(value);
      }
    }
    results.push_back(aten(inPlace ? name + "_" : name, arguments, keywords));
  }
  return inPlace ? Values() : Values{aten.memory().newBox(list(std::move(results)))};
}

enum class Family : uint8_t { None, Foreach, Prepacked, ViewAsDType, AddRelu, Mkldnn };

Family familyOf(const jit::Node& node) {
  const std::string_view name = node.kind().toQualString();
  const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  if (name.starts_with("aten::_foreach_")) return Family::Foreach;
  if (name.starts_with("prepacked::") && has("_clamp_")) return Family::Prepacked;
  if (name == "jit2onnx::_view_as_dtype") return Family::ViewAsDType;
  if (name.starts_with("aten::_add_relu") && node.inputs().size() == 3) return Family::AddRelu;
  const bool mayBeMkldnn = has("MKLDNN") || has("mkldnn") || name == "aten::to_dense";
  return mayBeMkldnn && (node.kind().is_aten() || node.kind().is_prim()) ? Family::Mkldnn
                                                                         : Family::None;
}

Value ofAddRelu(const jit::Node& node, const Values& in, const Aten& aten) {
  const std::string inPlace = nameOf(node).ends_with('_') ? "_" : "";
  return aten("relu" + inPlace, {aten("add" + inPlace, {in[0], in[1]}, {{"alpha", in[2]}})});
}

}  // namespace

bool mayHaveEquivalent(const jit::Node& node) { return familyOf(node) != Family::None; }

std::optional<Values> equivalentOf(const jit::Node& node, const Values& inputs, const Aten& aten) {
  switch (familyOf(node)) {
    case Family::Foreach:
      return ofForeach(node, inputs, aten);
    case Family::Prepacked:
      return Values{ofPrepacked(nameOf(node), inputs, aten)};
    case Family::ViewAsDType:
      return Values{aten("view_copy", inputs)};
    case Family::AddRelu:
      return Values{ofAddRelu(node, inputs, aten)};
    case Family::Mkldnn:
      return ofMkldnn(node, inputs, aten);
    default:
      return std::nullopt;
  }
}

}  // namespace jit2onnx
