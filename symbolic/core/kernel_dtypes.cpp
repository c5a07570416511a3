#include "symbolic/core/kernel_dtypes.h"

#include <ranges>
#include <unordered_map>

#include "symbolic/core/builder.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

/// What an operator does with its data decides which wider dtypes give the same result.
enum class Effect : uint8_t {
  Selects,   // Only moves or compares values: any dtype that represents them will do.
  Computes,  // Integers must stay integers, so that the cast back wraps as PyTorch does.
};

struct Kernels {
  std::string_view operators;
  Effect effect;
  /// Dtypes of the first input that ONNX Runtime 1.24's CPU kernels take, as letters of kLetters.
  std::string_view dtypes;
  /// From this opset on, `laterDtypes` apply instead.
  int later = 0;
  std::string_view laterDtypes = {};
};

// In the order in which they are tried as wider dtypes.
constexpr auto kLetters = std::to_array<std::pair<char, DType>>({
    {'b', DType::Bool},
    {'i', DType::Int32},
    {'l', DType::Int64},
    {'f', DType::Float32},
    {'d', DType::Float64},
    {'u', DType::UInt8},
    {'c', DType::Int8},
    {'s', DType::Int16},
    {'U', DType::UInt32},
    {'L', DType::UInt64},
});

// Operators that are not listed run on all that the specification allows. ONNX Runtime runs
// float16 through the float32 kernel by itself.
constexpr auto kKernels = std::to_array<Kernels>({
    {"Acos Acosh Asin Asinh Atan Atanh Attention AveragePool Celu Col2Im Conv ConvTranspose Cos "
     "Cosh Det Elu Erf GRU Gelu GlobalAveragePool GlobalLpPool GlobalMaxPool HardSigmoid "
     "HardSwish Hardmax InstanceNormalization LRN LSTM LeakyRelu LpPool MaxUnpool Mean Mish "
     "Multinomial PRelu RNN Selu Sinh Softplus Softsign Tan ThresholdedRelu",
     Effect::Computes, "f"},
    {"BatchNormalization Ceil DFT Exp Floor Gemm LayerNormalization Log LogSoftmax "
     "LpNormalization RMSNormalization Reciprocal RoiAlign Round STFT Sigmoid Sin Softmax Sqrt Sum "
     "Tanh",
     Effect::Computes, "fd"},
    {"AffineGrid GridSample", Effect::Computes, "f"},
    {"CumSum Einsum MatMul Pow Range ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean "
     "ReduceProd ReduceSum ReduceSumSquare",
     Effect::Computes, "fdil"},
    {"Add Sub Mul Div", Effect::Computes, "fdil", 14, "fdilucsUL"},
    {"Abs Mod Sign", Effect::Computes, "fdilucsUL"},
    {"Neg", Effect::Computes, "fdilcs"},
    {"BitShift", Effect::Computes, "uUL"},
    {"Resize Upsample", Effect::Computes, "fiuc"},
    {"ArgMax ArgMin", Effect::Selects, "fdil"},
    {"Clip", Effect::Selects, "f", 12, "fdilucUL"},
    {"DepthToSpace SpaceToDepth IsInf IsNaN", Effect::Selects, "fd"},
    {"Equal", Effect::Selects, "bil", 11, "bfdil"},
    {"Expand Tile", Effect::Selects, "bfdilucsUL"},
    {"Greater GreaterOrEqual Less LessOrEqual", Effect::Selects, "fdil"},
    {"Max Min", Effect::Selects, "fd", 12, "fdil"},
    {"MaxPool", Effect::Selects, "fd", 12, "fduc"},
    {"NonZero", Effect::Selects, "bfilu"},
    {"Pad", Effect::Selects, "fd", 11, "fdiluc"},
    {"ReduceMax ReduceMin", Effect::Selects, "fdil"},
    {"Relu", Effect::Selects, "fd", 14, "fdic"},
    {"SplitToSequence", Effect::Selects, "fdil"},
    {"TopK", Effect::Selects, "fd", 11, "fdil"},
    {"Trilu", Effect::Selects, "bfdl"},
    {"Unique", Effect::Selects, "fdlc"},
    {"Where", Effect::Selects, "fdilu"},
});

const Kernels* kernelsOf(std::string_view type) {
  static const auto kIndex = [] {
    std::unordered_map<std::string_view, const Kernels*> index;
    for (const Kernels& row : kKernels) {
      for (const auto name : std::views::split(row.operators, ' ')) {
        index.emplace(std::string_view(name.begin(), name.end()), &row);
      }
    }
    return index;
  }();
  const auto found = kIndex.find(type);
  return found == kIndex.end() ? nullptr : found->second;
}

bool hasKernel(const Kernels& kernels, DType dtype, int opset) {
  const bool late = kernels.later != 0 && opset >= kernels.later;
  const auto* const letter = std::ranges::find(
      kLetters, dtype == DType::Float16 ? DType::Float32 : dtype, &std::pair<char, DType>::second);
  return letter != kLetters.end() &&
         (late ? kernels.laterDtypes : kernels.dtypes).find(letter->first) != std::string::npos;
}

}  // namespace

std::optional<DType> dtypeToRunIn(std::string_view type, const OnnxSchema& schema,
                                  const OnnxSchema::Parameter& parameter, DType dtype, int opset) {
  const Kernels* kernels = kernelsOf(type);
  const std::string& data = schema.input(type == "Where" ? 1 : 0).typeVariable;
  const bool limited =
      kernels != nullptr && builder().settings().onnxRuntimeKernelsOnly &&
      (parameter.typeVariable == data || type == "Pow" || dtype == DType::BFloat16);
  const auto accepts = [&](DType candidate) {
    return parameter.dtypes.contains(candidate) &&
           (!limited || hasKernel(*kernels, candidate, opset));
  };
  if (accepts(dtype)) return dtype;
  const bool computes = kernels != nullptr && kernels->effect == Effect::Computes;
  for (const auto& [letter, wider] : kLetters) {
    const bool sameArithmetic = !computes || isFloating(wider) == isFloating(dtype);
    if (accepts(wider) && represents(wider, dtype) && sameArithmetic) return wider;
  }
  return std::nullopt;
}

void requireKernel(std::string_view type, int opset) {
  constexpr int kFirstMissingVersion = 22;
  if (opset < kFirstMissingVersion || !builder().settings().onnxRuntimeKernelsOnly) return;
  require(!type.starts_with("Random") && type != "Multinomial" && type != "RoiAlign",
          "ONNX Runtime has no ", type, " from opset ", kFirstMissingVersion,
          " on; choose a lower opset, or the target 'onnx'");
}

}  // namespace jit2onnx
