// ONNX Runtime's CPU provider. The kernels are those of version 1.24.

#include "symbolic/target/fault.h"
#include "symbolic/target/open_point.h"
#include "symbolic/target/target.h"

namespace jit2onnx {
namespace {

NameTable<TargetProfile::Kernels> kernels() {
  return {
      {"Acos Acosh Asin Asinh Atan Atanh Attention AveragePool Celu Col2Im Conv ConvTranspose Cos "
       "Cosh Det Elu Erf GRU Gelu GlobalAveragePool GlobalLpPool GlobalMaxPool HardSigmoid "
       "HardSwish Hardmax InstanceNormalization LRN LSTM LeakyRelu LpPool MaxUnpool Mean Mish "
       "Multinomial PRelu RNN Selu Sinh Softplus Softsign Tan ThresholdedRelu",
       {dtypes("f")}},
      {"BatchNormalization Ceil DFT Exp Floor Gemm LayerNormalization Log LogSoftmax "
       "LpNormalization RMSNormalization Reciprocal RoiAlign Round STFT Sigmoid Sin Softmax Sqrt "
       "Sum "
       "Tanh",
       {dtypes("fd")}},
      {"AffineGrid GridSample", {dtypes("f")}},
      {"CumSum Einsum MatMul Pow Range ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean "
       "ReduceProd ReduceSum ReduceSumSquare",
       {dtypes("fdil")}},
      {"Add Sub Mul Div", {dtypes("fdil"), 14, dtypes("fdilucsUL")}},
      {"Abs Mod Sign", {dtypes("fdilucsUL")}},
      {"Neg", {dtypes("fdilcs")}},
      {"BitShift", {dtypes("uUL")}},
      {"Resize Upsample", {dtypes("fiuc")}},
      {"ArgMax ArgMin", {dtypes("fdil")}},
      {"Clip", {dtypes("f"), 12, dtypes("fdilucUL")}},
      {"DepthToSpace SpaceToDepth IsInf IsNaN", {dtypes("fd")}},
      {"Equal", {dtypes("bil"), 11, dtypes("bfdil")}},
      {"Expand Tile", {dtypes("bfdilucsUL")}},
      {"Greater GreaterOrEqual Less LessOrEqual", {dtypes("fdil")}},
      {"Max Min", {dtypes("fd"), 12, dtypes("fdil")}},
      {"MaxPool", {dtypes("fd"), 12, dtypes("fduc")}},
      {"NonZero", {dtypes("bfilu")}},
      {"Pad", {dtypes("fd"), 11, dtypes("fdiluc")}},
      {"ReduceMax ReduceMin", {dtypes("fdil")}},
      {"Relu", {dtypes("fd"), 14, dtypes("fdic")}},
      {"SplitToSequence", {dtypes("fdil")}},
      {"TopK", {dtypes("fd"), 11, dtypes("fdil")}},
      {"Trilu", {dtypes("bfdl")}},
      {"Unique", {dtypes("fdlc")}},
      {"Where", {dtypes("fdilu")}},
  };
}

std::map<Fault, std::string_view> faults() {
  return {
      {Fault::Int64ExtremesByHalves, "1.24"},
      {Fault::Int64Sign, "1.24"},
      {Fault::IntegerReciprocalRewritten, "1.24"},
      {Fault::IntegerMaxPoolStart, "1.24"},
      {Fault::WhereLosesSignOfZero, "1.24"},
      {Fault::ErfLosesNaN, "1.24"},
      {Fault::MaxPoolLosesMinusInfinity, "1.26"},
      {Fault::Float64SoftmaxFallsShort, "1.24"},
      {Fault::DftNeedsPowerOfTwo, "1.24"},
      {Fault::GridSampleReflectsOnePixel, "1.24"},
      {Fault::GridSampleClampsLate, "1.24"},
      {Fault::ResizeOfThreeAxes, "1.24"},
      {Fault::ScatterNDRaces, "1.24"},
      {Fault::ScatterCannotCombineHalves, "1.24"},
      {Fault::SplitToSequenceLacksFloat16, "1.24"},
      {Fault::EmptyOperandDropped, "1.24"},
      {Fault::EmptyMatMul, "1.24"},
      {Fault::EmptyTopK, "1.24"},
      {Fault::EmptyNormalization, "1.24"},
      {Fault::EmptyMultinomial, "1.24"},
      {Fault::EmptySequenceInLayers, "1.24"},
      {Fault::Float64MatMulFused, "1.24"},
      {Fault::Float64SigmoidFused, "1.24"},
      {Fault::LooseNormFusion, "1.24"},
      {Fault::LooseGeluFusion, "1.24"},
      {Fault::ReluMergedIntoClip, "1.24"},
      {Fault::PadMergedIntoPool, "1.24"},
      {Fault::ReshapeSizeInferred, "1.24"},
      {Fault::UnsafeIntegerFusions, "1.24"},
      {Fault::Int8ProductsSaturate, "1.24"},
  };
}

}  // namespace

const TargetProfile& onnxRuntimeTarget() {
  static const TargetProfile kTarget = {
      .title = "ONNX Runtime",
      .kernels = kernels(),
      .widensFloat16 = true,
      .missingFrom = {{"Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike "
                       "RoiAlign",
                       22}},
      .faults = faults(),
      .settled = {OpenPoint::HalfIntermediates, OpenPoint::LogarithmOfExponential,
                  OpenPoint::NaNInMaxAndMin, OpenPoint::TopKOfNone},
  };
  return kTarget;
}

}  // namespace jit2onnx
