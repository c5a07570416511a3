#include "passes/bridge/packed_weights.h"

#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include "symbolic/forms/quantized/packed.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

enum class Kind : uint8_t { None, Linear, Convolution, Table, Recurrent };

Kind kindOf(const c10::IValue& object) {
  constexpr std::string_view kPrefix = "__torch__.torch.classes.";
  const std::optional<c10::QualifiedName>& type = object.toObjectRef().type()->name();
  if (!type || !type->qualifiedName().starts_with(kPrefix)) return Kind::None;
  const std::string name = type->qualifiedName().substr(kPrefix.size());
  if (name == "quantized.LinearPackedParamsBase") return Kind::Linear;
  if (name == "quantized.Conv2dPackedParamsBase" || name == "quantized.Conv3dPackedParamsBase") {
    return Kind::Convolution;
  }
  if (name == "quantized.EmbeddingPackedParamsBase") return Kind::Table;
  return name == "rnn.CellParamsBase" ? Kind::Recurrent : Kind::None;
}

c10::IValue ask(const c10::IValue& object, const char* method) {
  return object.toObjectRef().type()->getMethod(method)({object});
}

std::vector<c10::IValue> askForTuple(const c10::IValue& object, const char* method) {
  return ask(object, method).toTupleRef().elements().vec();
}

/// An object keeps the engine that packed it, and only its C++ class tells which that was.
bool isPackedByQnnpack(const c10::IValue& object) {
  const auto holder = object.toObjectRef().getSlot(0).toCapsule();
  const torch::CustomClassHolder& packed = *holder;
  return std::string_view(typeid(packed).name()).find("Qnnp") != std::string_view::npos;
}

/// Names the tensors of the layer at `path` as those of the float layer were.
class Names {
 public:
  explicit Names(std::string path, std::string suffix = {})
      : prefix_(std::move(path)), suffix_(std::move(suffix)), isNamed_(!prefix_.empty()) {
    prefix_ = "." + prefix_;
    for (const std::string_view holder : {"._packed_weight", "._packed_params", ".param"}) {
      while (prefix_.ends_with(holder)) prefix_.resize(prefix_.size() - holder.size());
    }
    prefix_ = (prefix_ + ".").substr(1);
  }
  std::string of(const char* name) const { return isNamed_ ? prefix_ + name + suffix_ : ""; }

 private:
  std::string prefix_;
  std::string suffix_;
  bool isNamed_;
};

PackedLayer layerOf(const c10::IValue& object, const char* method, const Names& names) {
  const std::vector<c10::IValue> state = askForTuple(object, method);
  const at::Tensor& weight = state.at(0).toTensor();
  const c10::IValue& bias = state.at(1);
  const bool hasBias = bias.isTensor() && bias.toTensor().defined();
  // A float16 layer gives its weight back as float32.
  return {constant(weight.is_quantized() ? weight : weight.to(at::kHalf), names.of("weight")),
          hasBias ? constant(bias.toTensor(), names.of("bias")) : Tensor(),
          !isPackedByQnnpack(object)};
}

Value convolutionOf(const c10::IValue& object, const Names& names) {
  PackedLayer layer = layerOf(object, "unpack", names);
  layer.stride = ask(object, "stride").toIntVector();
  layer.padding = ask(object, "padding").toIntVector();
  layer.outputPadding = ask(object, "output_padding").toIntVector();
  layer.dilation = ask(object, "dilation").toIntVector();
  layer.groups = ask(object, "groups").toInt();
  return layer.toValue();
}

Value tableOf(const c10::IValue& object, const Names& names) {
  const at::Tensor weight = ask(object, "unpack").toTensor();
  const int64_t bits = ask(object, "bit_rate").toInt();
  const at::Tensor scales = weight.q_per_channel_scales().to(at::kFloat);
  const at::Tensor offsets = weight.q_per_channel_zero_points().mul(scales).neg();
  // PyTorch computes with these two rounded, though it gives them back as they were.
  const at::ScalarType stored = bits == 8 ? at::kFloat : at::kHalf;
  return PackedTable{constant(weight.int_repr().reshape({weight.size(0), -1}), names.of("weight")),
                     constant(scales.to(stored), names.of("weight_scale")),
                     constant(offsets.to(stored), names.of("weight_offset")), bits}
      .toValue();
}

Value recurrentOf(const c10::IValue& object, const std::string& path) {
  // Its kind, then its tensors, floats, integers and linear layers.
  const std::vector<c10::IValue> state = askForTuple(object, "__getstate__");
  const auto linears = state.at(4).toListRef();
  require(linears.size() == 2,
          "its recurrent weights were quantized by an interface that PyTorch has removed; use "
          "torch.ao.quantization.quantize_dynamic");
  const Ints flags = state.at(3).toIntVector();
  Values maps;
  for (const char* suffix : {"_ih", "_hh"}) {
    PackedLayer layer = layerOf(linears[maps.size()], "__getstate__", Names(path, suffix));
    layer.mayReduceRange &= !flags.empty() && flags[0] != 0;
    maps.push_back(layer.toValue());
  }
  return tuple(std::move(maps));
}

}  // namespace

bool isPackedWeight(const c10::IValue& object) { return kindOf(object) != Kind::None; }

bool isMobileContext(const c10::IValue& object) {
  const std::optional<c10::QualifiedName>& type = object.toObjectRef().type()->name();
  return type && type->prefix() == "__torch__.torch.classes.xnnpack";
}

Value unpackedWeight(const c10::IValue& object, const std::string& path) {
  try {
    switch (kindOf(object)) {
      case Kind::Linear:
        return layerOf(object, "__getstate__", Names(path)).toValue();
      case Kind::Convolution:
        return convolutionOf(object, Names(path));
      case Kind::Table:
        return tableOf(object, Names(path));
      default:
        return recurrentOf(object, path);
    }
  } catch (const c10::Error& error) {
    refuse("PyTorch cannot unpack the quantized weights: ", messageOf(error));
  }
}

}  // namespace jit2onnx
