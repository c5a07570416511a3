// Serves a call of an ordinary operator on quantized tensors, by wrapping its float rule.

#include <algorithm>

#include "symbolic/build/pointwise.h"
#include "symbolic/build/quantize.h"
#include "symbolic/core/promotion.h"
#include "symbolic/core/quantized.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

enum class Form : uint8_t {
  Unchanged,    // The rule only passes a tensor on, or asks about its dtype.
  OnIntegers,   // The rule only moves the elements of its first argument, or asks about sizes.
  SameScale,    // It runs on the real values, and the result is quantized as the first input is.
  UnitRange,    // The same, but PyTorch quantizes the result to cover 0 to 1.
  SignedRange,  // Or -1 to 1.
};

std::optional<Form> formOf(const std::string& name) {
  static const std::vector<std::pair<std::string_view, Form>> kRows = {
      {"is_floating_point is_complex element_size to type_as _to_copy contiguous clone lift_fresh "
       "lift_fresh_copy cpu cuda detach alias resolve_conj resolve_neg dropout feature_dropout "
       "alpha_dropout feature_alpha_dropout",
       Form::Unchanged},
      {"size sym_size dim len numel is_same_size stride sym_stride storage_offset is_contiguous "
       "view reshape _unsafe_view view_as reshape_as flatten unflatten ravel squeeze unsqueeze "
       "permute transpose t numpy_T mT swapaxes swapdims movedim moveaxis expand expand_as "
       "broadcast_to slice select narrow split split_with_sizes unsafe_split chunk unsafe_chunk "
       "tensor_split unbind unfold diagonal as_strided flip fliplr flipud roll repeat tile "
       "repeat_interleave index index_select gather channel_shuffle pixel_shuffle pixel_unshuffle",
       Form::OnIntegers},
      {"relu relu6 hardtanh clamp clip threshold leaky_relu gelu "
       "max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d "
       "adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
       "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
       "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_bilinear2d "
       "grid_sampler grid_sampler_2d "
       "pad constant_pad_nd reflection_pad1d reflection_pad2d "
       "cat concat concatenate stack hstack vstack mean std max min sort topk "
       "copy fill masked_fill index_put eq ne lt le gt ge item Float Int Bool",
       Form::SameScale},
      {"sigmoid hardsigmoid", Form::UnitRange},
      {"tanh", Form::SignedRange},
  };
  static const auto kIndex = [] {
    std::map<std::string, Form> index;
    for (const auto& [names, form] : kRows) {
      for (const std::string& member : atenNames(names)) index[member] = form;
    }
    return index;
  }();
  if (name.starts_with("prim::")) return Form::Unchanged;
  const auto found = kIndex.find(name);
  return found == kIndex.end() ? std::nullopt : std::optional(found->second);
}

/// The first quantized tensor in `value`, or an empty one.
Tensor firstQuantized(const Value& value) {
  if (const auto* tensor = value.as<Tensor>()) {
    return isQuantized(tensor->dtype()) ? *tensor : Tensor();
  }
  if (value.items() == nullptr) return {};
  for (const Value& item : *value.items()) {
    if (const Tensor found = firstQuantized(item)) return found;
  }
  return {};
}

/// Runs the float rule, with each quantized argument replaced by what `open` makes of it.
Value runOpened(const Rule& rule, Call& call, Tensor (*open)(Tensor)) {
  Call plain = call;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (!firstQuantized(call.arguments()[i])) continue;
    plain.replace(i, mapTensors(call.arguments()[i],
                                [&](Tensor x) { return isQuantized(x.dtype()) ? open(x) : x; }));
  }
  Value result = applyRule(rule, plain);
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (plain.wasRead(i)) call.value(i);
  }
  if (plain.aliasing()) call.aliases(*plain.aliasing());
  return result;
}

Value onIntegersOf(const Rule& rule, Call& call) {
  Value result = runOpened(rule, call, integersOf);
  const Tensor data = firstQuantized(call.arguments()[0]);
  if (!data) return result;
  return mapTensors(result,
                    [&](Tensor y) { return quantizedTensor(y, perTensorQuantizationOf(data)); });
}

Quantization resultQuantization(Form form, Tensor input) {
  const Quantization how = perTensorQuantizationOf(input);
  if (form == Form::SameScale) return how;
  require(how.integers != DType::Int32, "it is not supported on qint32");
  const int lowest = how.integers == DType::Int8 ? -128 : 0;
  return form == Form::UnitRange ? Quantization::perTensor(how.integers, 1.0 / 256, lowest)
                                 : Quantization::perTensor(how.integers, 2.0 / 256, lowest + 128);
}

Value onRealValues(const Rule& rule, Call& call, Form form) {
  const Tensor data = firstQuantized(call.arguments()[0]);
  // The target would take the source's scale, and its other views would not.
  const Tensor source = call.has("src") ? firstQuantized(call.value("src")) : Tensor();
  require(!data || !source || quantizationOf(source).sameAs(quantizationOf(data)),
          "it changes the scale of a tensor in place; use an out-of-place operator");
  if (form != Form::SameScale && call.name().ends_with('_')) {
    // Likewise. The target becomes a view at the new scale, of storage that nothing else can read.
    call.write("self", unreadableLike(data));
    call.aliases(Aliasing::View);
  }
  return mapTensors(runOpened(rule, call, dequantize), [&](Tensor y) {
    if (!isFloating(y.dtype())) return y;  // Indices, or the result of a comparison.
    require(static_cast<bool>(data), "it mixes quantized tensors with others");
    return quantize(y, resultQuantization(form, data));
  });
}

/// PyTorch would give the `out` tensor another scale.
bool isOutForm(const Call& call) {
  const std::string& overload = call.overload();
  return call.has("out") || overload.starts_with("values") || overload == "dim_max" ||
         overload == "dim_min";
}

bool asksForQuantizedDtype(const Call& call) {
  const std::optional<size_t> position = call.positionOf("dtype");
  const Scalar* code = position ? call.arguments()[*position].as<Scalar>() : nullptr;
  return code != nullptr && code->known() && isQuantized(static_cast<DType>(code->integer()));
}

}  // namespace

bool involvesQuantized(const Call& call) {
  const auto holdsOne = [](const Value& value) { return static_cast<bool>(firstQuantized(value)); };
  return std::ranges::any_of(call.arguments(), holdsOne) || asksForQuantizedDtype(call);
}

Value applyToQuantized(const Rule& rule, Call& call) {
  if (rule.symbolic.target<TakesQuantized>() != nullptr) return rule.symbolic(call);
  std::string name = call.name();
  if (name == "prim::is_quantized") {
    call.value(0);
    return true;
  }
  if (name.ends_with('_')) name.pop_back();  // An in-place form.
  const std::optional<Form> form = formOf(name);
  require(form.has_value(), "it is not supported on quantized tensors; dequantize() them first");
  if (form == Form::Unchanged) return rule.symbolic(call);
  require(!call.has("dtype"), "it cannot change to or from a quantized dtype");
  require(!isOutForm(call), "its `out=` form is not supported on quantized tensors");
  return form == Form::OnIntegers ? onIntegersOf(rule, call) : onRealValues(rule, call, *form);
}

}  // namespace jit2onnx
