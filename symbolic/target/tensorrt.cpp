// TensorRT, from the table of operators that NVIDIA publishes for version 10.15, in
// docs/operators.md of onnx/onnx-tensorrt. None of this was run.

#include "symbolic/target/fault.h"
#include "symbolic/target/open_point.h"
#include "symbolic/target/target.h"

namespace jit2onnx {
namespace {

// Rules may use float64, which a pass then narrows.
NameTable<TargetProfile::Kernels> kernels() {
  return {
      {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Celu Clip Conv "
       "ConvTranspose Cos Cosh CumSum Einsum Elu Erf Exp Floor GRU Gemm GlobalAveragePool "
       "GlobalMaxPool HardSigmoid HardSwish InstanceNormalization IsInf LSTM LayerNormalization "
       "LeakyRelu Log LogSoftmax MatMul MaxPool PRelu RMSNormalization RNN Reciprocal Resize "
       "RotaryEmbedding Round Selu Sigmoid Sin Sinh Softmax Softplus Sqrt Tan Tanh Upsample",
       {dtypes("hBfd")}},
      {"GridSample Mish NonMaxSuppression NonZero RoiAlign", {dtypes("hfd")}},
      {"Abs Add ArgMax ArgMin DepthToSpace Div Equal Gelu Greater GreaterOrEqual IsNaN Less "
       "LessOrEqual Max Min Mod Mul Neg Pad Pow Range ReduceL1 ReduceL2 ReduceMax ReduceMean "
       "ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Scatter ScatterElements ScatterND Sign "
       "Sub Sum TopK",
       {dtypes("hBfdil")}},
      {"Cast", {dtypes("bhBfdilu")}},
      {"DequantizeLinear", {dtypes("c")}},
  };
}

}  // namespace

const TargetProfile& tensorRtTarget() {
  static const TargetProfile kTarget = {
      .title = "TensorRT",
      .kernels = kernels(),
      .otherKernels = dtypes("bhBfdil"),
      // It has an Attention, but with no cache and only for masks of four axes.
      .missingFrom =
          {{"AffineGrid Attention Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr "
            "BitwiseXor CenterCropPad Col2Im Compress ConcatFromSequence ConvInteger DFT "
            "Det Dropout DynamicQuantizeLinear MatMulInteger MaxRoiPool MaxUnpool Multinomial "
            "Optional OptionalGetElement OptionalHasElement QLinearConv QLinearMatMul "
            "SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
            "SequenceLength SequenceMap SplitToSequence Unique",
            0}},
      .newestOpset = 24,
      .likesBranches = false,
      .faults = {{Fault::SymmetricQuantizationOnly, "10.15"},
                 {Fault::Float64InFloat32, "10.15"},
                 {Fault::NoFloat64, "10.15"},
                 {Fault::GridSampleOfImagesOnly, "10.15"},
                 {Fault::MaxPoolLacksIndices, "10.15"},
                 {Fault::PoolLacksDilation, "10.15"},
                 {Fault::PoolLacksOneAxis, "10.15"},
                 {Fault::ResizeLacksAntialias, "10.15"},
                 {Fault::ResizeLacksCubic, "10.15"},
                 {Fault::ScatterNDCannotCombine, "10.15"},
                 {Fault::ShortTopK, "10.15"},
                 {Fault::BranchesNeedOneRank, "10.15"},
                 {Fault::LoopStateKeepsShape, "10.15"}},
      // Empty tensors are outside the promise here.
      .settled = {OpenPoint::TopKOfNone},
  };
  return kTarget;
}

}  // namespace jit2onnx
