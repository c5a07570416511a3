#include "symbolic/ir/onnx_operators.h"

#include "symbolic/support/names.h"

namespace jit2onnx {

bool broadcasts(std::string_view type) {
  static const NameSet kTypes(
      "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
      "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor");
  return kTypes.contains(type);
}

bool keepsRank(std::string_view type) {
  static const NameSet kOfOneTensor(
      "Abs Cast Ceil Clip Cos Erf Exp Floor Gelu Identity IsInf IsNaN LeakyRelu Log LogSoftmax Neg "
      "Not Reciprocal Relu Round Sigmoid Sin Softmax Sqrt Tanh");
  return broadcasts(type) || kOfOneTensor.contains(type);
}

bool isRandomOperator(std::string_view type) {
  return type.starts_with("Random") || type == "Multinomial" || type == "Bernoulli" ||
         type == "Dropout";
}

bool onlyMovesElements(std::string_view type) {
  static const NameSet kTypes(
      "Concat Expand Flatten Gather GatherElements GatherND Identity Reshape Scatter "
      "ScatterElements ScatterND Slice Split Squeeze Transpose Unsqueeze Where");
  return kTypes.contains(type);
}

bool doesArithmetic(std::string_view type) {
  static const NameSet kTypes(
      "Abs Acos Acosh Add AffineGrid Asin Asinh Atan Atanh Attention AveragePool "
      "BatchNormalization BitShift Ceil Celu Col2Im Conv ConvTranspose Cos Cosh CumSum DFT Det Div "
      "Einsum Elu Erf Exp Floor GRU Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool "
      "GridSample HardSigmoid HardSwish Hardmax InstanceNormalization LRN LSTM LayerNormalization "
      "LeakyRelu Log LogSoftmax LpNormalization LpPool MatMul MaxUnpool Mean Mish Mod Mul "
      "Multinomial Neg PRelu Pow RMSNormalization RNN Range Reciprocal ReduceL1 ReduceL2 "
      "ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd ReduceSum ReduceSumSquare Resize "
      "RoiAlign Round STFT Selu Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Sub Sum Tan "
      "Tanh ThresholdedRelu Upsample");
  return kTypes.contains(type);
}

bool shapesResult(std::string_view type, size_t input) {
  struct Inputs {
    size_t first;
    size_t last;
  };
  static const NameTable<Inputs> kShaping = {
      {"BlackmanWindow ConstantOfShape HammingWindow HannWindow NonZero Unique", {0, 0}},
      {"MelWeightMatrix NonMaxSuppression Range", {0, 4}},
      {"AffineGrid CenterCropPad Compress Expand OneHot Reshape SequenceAt SequenceErase Split "
       "SplitToSequence Squeeze Tile TopK Unsqueeze",
       {1, 1}},
      {"Col2Im DFT Pad Resize STFT Slice Upsample", {1, 4}},
      {"MaxUnpool SequenceInsert", {2, 2}},
  };
  if (type.starts_with("Reduce")) return input == 1;
  if (type == "Pad" && input == 2) return false;              // The filler.
  if (type.find(':') != std::string_view::npos) return true;  // Of a custom domain.
  const Inputs* inputs = kShaping.find(type);
  return inputs != nullptr && input >= inputs->first && input <= inputs->last;
}

}  // namespace jit2onnx
