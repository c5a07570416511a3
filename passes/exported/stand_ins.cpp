#include "passes/exported/stand_ins.h"

#include "symbolic/support/names.h"

namespace jit2onnx::exported {
namespace {

// TorchScript numbers its dtypes: 0 is uint8, 1 int8, 3 int32, 4 int64, 6 float32, 7 float64,
// 12 qint8 and 13 quint8.

// Eight bits go by way of a quantized tensor, which becomes QuantizeLinear or DequantizeLinear.
// Those saturate at the dtype's bounds, so narrower bounds are applied to the real values.
constexpr std::string_view kQuantization = R"(
def steps_of(x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int, dtype: int):
    return (torch.round(x.to(6) * (1.0 / scale).to(6)) + zero).clamp(low, high).to(dtype)

def along(x: Tensor, parameter: Tensor, axis: int):
    return parameter.reshape([-1] + [1] * (x.dim() - 1 - axis % x.dim()))

def in_groups(x: Tensor, scales: Tensor, group_size: int):
    return x.reshape(-1, min(group_size, x.size(-1)) if scales.size(-1) == 1 else group_size)

def quantized_decomposed_quantize_per_tensor(
        input: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int, dtype: int):
    x = input.to(6)
    if dtype > 1:
        return (torch.round(x * (1.0 / scale)) + zero_point).clamp(quant_min, quant_max).to(dtype)
    if quant_max - quant_min < 255:
        x = x.clamp((quant_min - zero_point) * scale, (quant_max - zero_point) * scale)
    return torch.quantize_per_tensor(x, scale, zero_point, 13 - dtype).int_repr()

def quantized_decomposed_dequantize_per_tensor(
        input: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int, dtype: int,
        out_dtype: Optional[int] = None):
    if dtype > 1 and dtype != 3:
        x = (input.to(6) - zero_point) * scale
    else:
        x = torch._make_per_tensor_quantized_tensor(input, scale, zero_point).dequantize()
    return x if out_dtype is None else x.to(out_dtype)

def quantized_decomposed_quantize_per_channel(
        input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, quant_min: int,
        quant_max: int, dtype: int):
    x, scale, zero = input.to(6), along(input, scales, axis), along(input, zero_points, axis)
    if dtype > 1 or zero.is_floating_point():
        return steps_of(x, scale, zero, quant_min, quant_max, dtype)
    if quant_max - quant_min < 255:
        x = x.clamp(((quant_min - zero.to(4)) * scale).to(6), ((quant_max - zero.to(4)) * scale).to(6))
    return torch.quantize_per_channel(
        x, scales.to(7), zero_points.to(4), axis % x.dim(), 13 - dtype).int_repr()

def quantized_decomposed_dequantize_per_channel(
        input: Tensor, scales: Tensor, zero_points: Optional[Tensor], axis: int, quant_min: int,
        quant_max: int, dtype: int, out_dtype: Optional[int] = None):
    zeros = torch.zeros_like(scales, dtype=4) if zero_points is None else zero_points
    if (dtype > 1 and dtype != 3) or zeros.is_floating_point():
        x = ((input.to(6) - along(input, zeros, axis)) * along(input, scales, axis)).to(6)
    else:
        x = torch._make_per_channel_quantized_tensor(
            input, scales.to(7), zeros.to(4), axis % input.dim()).dequantize()
    return x if out_dtype is None else x.to(out_dtype)

def quantized_decomposed_quantize_per_token(
        input: Tensor, scales: Tensor, zero_points: Tensor, quant_min: int, quant_max: int,
        dtype: int):
    return torch.round(input * (1.0 / scales) + zero_points).clamp(quant_min, quant_max).to(dtype)

def quantized_decomposed_dequantize_per_token(
        input: Tensor, scales: Tensor, zero_points: Tensor, quant_min: int, quant_max: int,
        dtype: int, output_dtype: int):
    return ((input - zero_points) * scales).to(output_dtype)

def quantized_decomposed_quantize_per_channel_group(
        input: Tensor, scales: Tensor, zero_points: Tensor, quant_min: int, quant_max: int,
        dtype: int, group_size: int):
    return quantized_decomposed_quantize_per_token(
        in_groups(input, scales, group_size), scales.reshape(-1, 1), zero_points.reshape(-1, 1),
        quant_min, quant_max, dtype).reshape_as(input)

def quantized_decomposed_dequantize_per_channel_group(
        input: Tensor, scales: Tensor, zero_points: Optional[Tensor], quant_min: int,
        quant_max: int, dtype: int, group_size: int, output_dtype: int):
    steps = in_groups(input, scales, group_size)
    if zero_points is not None:
        steps = steps - zero_points.reshape(-1, 1)
    return (steps * scales.reshape(-1, 1)).reshape_as(input).to(output_dtype)

def quantized_decomposed_choose_qparams(
        input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: int):
    low, high = input.min().clamp(max=0).reshape(1), input.max().clamp(min=0).reshape(1)
    scale = ((high - low) / (quant_max - quant_min)).to(6).clamp(min=eps)
    return scale.to(7), (quant_min - torch.round(low / scale)).clamp(quant_min, quant_max).to(4)

def quantized_decomposed_choose_qparams_symmetric(
        input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: int):
    scale = (input.abs().max() / ((quant_max - quant_min) / 2)).reshape(1).to(6).clamp(min=eps)
    return scale.to(7), torch.full([1], 128 if dtype == 0 else 0, dtype=4)

def quantized_decomposed_choose_qparams_per_token_asymmetric(input: Tensor, dtype: int):
    low, high = input.amin(-1, True).clamp(max=0), input.amax(-1, True).clamp(min=0)
    scale = ((high - low) / 255.0).clamp(min=1.1920928955078125e-07)
    return scale.to(7), (-128 - low / scale).clamp(-128, 127).round().to(4)

def quantized_decomposed_convert_element_type(input: Tensor, dtype: int):
    return input.to(dtype)
)";

// What run_decompositions() leaves of PyTorch's primitives.
constexpr std::string_view kPrimitives = R"(
def prims_convert_element_type(a: Tensor, dtype: int):
    return a.to(dtype, False, True)

def prims_broadcast_in_dim(a: Tensor, shape: List[int], broadcast_dimensions: List[int]):
    for axis in range(len(shape)):
        if axis not in broadcast_dimensions:
            a = a.unsqueeze(axis)
    return a.expand(shape)
)";

// And of the Fourier transforms. `normalization` divides by 1, by the root of the size, or by the
// size.
constexpr std::string_view kFourier = R"(
def norm_of(normalization: int, forward: bool) -> str:
    return ["backward", "ortho", "forward"][normalization if forward else 2 - normalization]

def aten__fft_c2c(self: Tensor, dim: List[int], normalization: int, forward: bool):
    if forward:
        return torch.fft_fftn(self, None, dim, norm_of(normalization, True))
    return torch.fft_ifftn(self, None, dim, norm_of(normalization, False))

def aten__fft_r2c(self: Tensor, dim: List[int], normalization: int, onesided: bool):
    if onesided:
        return torch.fft_rfftn(self, None, dim, norm_of(normalization, True))
    return torch.fft_fftn(self, None, dim, norm_of(normalization, True))

def aten__fft_c2r(self: Tensor, dim: List[int], normalization: int, last_dim_size: int):
    sizes = [self.size(axis) for axis in dim[:-1]] + [last_dim_size]
    return torch.fft_irfftn(self, sizes, dim, norm_of(normalization, False))
)";

// Mixtures of experts: the rows of `input` up to each offset go to the next expert.
constexpr std::string_view kTransformers = R"(
def transformers_grouped_mm_fallback(input: Tensor, weight: Tensor, offs: Tensor):
    products: List[Tensor] = []
    done = 0
    for expert in range(weight.size(0)):
        end = int(offs[expert])
        products.append(input[done:end].mm(weight[expert]))
        done = end
    products.append(input.new_zeros([input.size(0) - done, weight.size(2)]))
    return torch.cat(products)
)";

}  // namespace

std::optional<StandIn> standInFor(const std::string& name) {
  static const NameTable<std::string_view> kSources = {{"quantized_decomposed", kQuantization},
                                                       {"prims", kPrimitives},
                                                       {"aten", kFourier},
                                                       {"transformers", kTransformers}};
  const size_t end = name.find("::");
  const std::string_view* source = kSources.find(std::string_view(name).substr(0, end));
  if (source == nullptr) return std::nullopt;
  const std::string function = name.substr(0, end) + "_" + name.substr(end + 2);
  if (source->find("def " + function + "(") == std::string_view::npos) return std::nullopt;
  return StandIn{function, *source};
}

}  // namespace jit2onnx::exported
