#pragma once

#include <cstdint>

namespace jit2onnx {

/// The ways in which a runtime is known to fail on valid ONNX. Code that works around one asks
/// `hasFault` for it by name, and writes the plain form otherwise.
///
/// What the specification leaves open, such as NaN in ReduceMax, is no fault of a runtime: no rule
/// relies on that, unless the target settles it. See open_point.h.
enum class Fault : uint8_t {
  // Integers.
  /// Max, Min, ReduceMax and ReduceMin compare the low halves of int64 values as signed numbers
  /// where the high halves are equal, and so put 2 ** 31 below 0.
  Int64ExtremesByHalves,
  /// Sign is wrong for some int64 values.
  Int64Sign,
  /// `y * (1 / x)` is rewritten to `y / x`, even for integers.
  IntegerReciprocalRewritten,
  /// MaxPool starts an integer maximum from a value that integers reach.
  IntegerMaxPoolStart,

  // Floats.
  /// Where keeps the sign of a zero only in its second branch.
  WhereLosesSignOfZero,
  /// Erf turns NaN into 1.
  ErfLosesNaN,
  /// In float32 and float64, a window that is all minus infinity gives the lowest finite number.
  MaxPoolLosesMinusInfinity,
  /// On float64, LogSoftmax takes its logarithm in float32, or both kinds of softmax fail.
  Float64SoftmaxFallsShort,
  /// Unless its length is a power of two, DFT is slow, and in float32 it is off by up to a
  /// thousandth of the peak.
  DftNeedsPowerOfTwo,
  /// GridSample divides by zero when it reflects about the centres of an axis of one pixel.
  GridSampleReflectsOnePixel,
  /// GridSample weights the pixels before it clamps them, and loses the weights far outside.
  GridSampleClampsLate,
  /// A linear Resize of three axes takes the batch and the channels for two more to interpolate.
  ResizeOfThreeAxes,
  /// ScatterND races on repeated positions when it accumulates.
  ScatterNDRaces,
  /// ScatterElements cannot combine float16 or bfloat16.
  ScatterCannotCombineHalves,
  /// SplitToSequence does not run float16 through the float32 kernel, as other operators do.
  SplitToSequenceLacksFloat16,

  // Empty tensors.
  /// Arithmetic with an empty constant, or an Expand to a size of 0, is taken for a no-op and
  /// dropped, which changes the shape.
  EmptyOperandDropped,
  /// MatMul mishandles an empty operand beside a vector, beside a batch that broadcasts, and when
  /// the inner size is 0. So does Gemm, the last.
  EmptyMatMul,
  /// TopK divides by the number of rows before its axis, and dies if there are none.
  EmptyTopK,
  /// LayerNormalization fails, and InstanceNormalization crashes, with nothing to normalize over.
  EmptyNormalization,
  /// Multinomial fails on an empty batch.
  EmptyMultinomial,
  /// Convolution and attention fail or crash on a sequence of no elements.
  EmptySequenceInLayers,

  // Rewrites of the graph as it is loaded.
  /// A MatMul is fused with a neighbouring Transpose or scale, in ways that do not suit float64.
  Float64MatMulFused,
  /// `x * Sigmoid(x)` is fused into an operator that then cannot run on float64.
  Float64SigmoidFused,
  /// Whatever has the operators of a norm is fused into one. It then has the default epsilon unless
  /// its own is a float32 constant, and a weight that cannot broadcast.
  LooseNormFusion,
  /// The fusion of a GELU removes `x * 0.5`, even if something else reads it, and its kernel takes
  /// no 0-d tensor.
  LooseGeluFusion,
  /// A Relu is merged into the Clip after it, which fails for float64 and for integers.
  ReluMergedIntoClip,
  /// A Pad is merged into the pool after it, although a pool's own padding does not count as zeros.
  PadMergedIntoPool,
  /// A computed size in a Reshape is replaced by -1, which hides a wrong number of elements.
  ReshapeSizeInferred,
  /// What has the operators of a Softplus, a GELU, a norm or a bias is fused into one, whatever its
  /// constants, axes and operands are.
  FusionByOperatorsAlone,
  /// `Exp(x) / ReduceSum(Exp(x))` becomes Softmax even if the sum has lost its axis.
  LooseSoftmaxFusion,
  /// An Abs is moved before the Concat that it reads, even if something else reads that too.
  AbsMovedBeforeConcat,
  /// Adding zeros or multiplying by ones is dropped, even where it adds axes.
  NeutralOperandDropsAxes,
  /// A square weight is packed once, even if one product transposes it and another does not.
  SquareWeightsPackedOnce,

  // Quantization.
  /// What lies around DequantizeLinear and QuantizeLinear is rewritten into integer kernels, even
  /// where those compute something else or cannot run.
  UnsafeIntegerFusions,
  /// On x86 processors without VNNI, products of uint8 and int8 saturate at 16 bits.
  Int8ProductsSaturate,
  /// The integer kernels that replace DequantizeLinear and what reads it fail, or are wrong.
  BrokenIntegerKernels,
  /// It takes only int8 with a zero point of 0.
  SymmetricQuantizationOnly,

  // Narrower numbers than the file declares.
  /// float64 is read, and computed in float32.
  Float64InFloat32,
  /// float64 arithmetic is exact, but functions such as Log and Sin have the digits of float32.
  Float64FunctionsInFloat32,
  /// Arithmetic takes a float64 matrix of four rows and one column for a single number.
  Float64ColumnTakenForScalar,
  /// No operator takes float64.
  NoFloat64,
  /// int64 is computed in int32.
  Int64InInt32,
  /// A Cast from a wider integer to one of 8 or 16 bits clamps, and does not wrap.
  IntegerCastSaturates,
  /// An integer Div is merged into the reduction before it, which rounds and does not truncate.
  MergedDivisionRounds,

  // NaN and infinity.
  /// Greater is true if either side is NaN.
  GreaterTrueOnNaN,
  /// A Cast to bool turns NaN into false.
  CastOfNaNIsFalse,
  /// Exp gives infinity for NaN.
  ExpLosesNaN,
  /// Sigmoid and Tanh give a number for NaN.
  GatesLoseNaN,
  /// Mod of floats is `x - trunc(x / y) * y`, which is NaN for an infinite divisor.
  ModByInfinity,
  /// ReduceMax and ReduceMin start from the extreme finite numbers, and so lose an infinity.
  ExtremesLoseInfinity,
  /// Softmax gives zeros, and not NaN, where all is minus infinity.
  SoftmaxOfNothingIsZero,
  /// IsNaN and IsInf give an arbitrary result for a 0-d tensor.
  ClassifiesScalarsWrongly,

  // Forms of an operator that are missing, or wrong.
  /// A one-sided DFT has an axis too many.
  DftLacksOneSide,
  /// GridSample takes no volumes.
  GridSampleOfImagesOnly,
  /// After a convolution, an instance or group norm takes only tensors of four axes.
  NormOfImagesOnly,
  MaxPoolLacksIndices,
  /// A MatMul by a constant vector computes no more rows than on its first call.
  VectorProductKeepsSize,
  PoolLacksDilation,
  /// A pool needs two or three spatial axes.
  PoolLacksOneAxis,
  ResizeLacksAntialias,
  ResizeLacksCubic,
  /// Resize takes only tensors of four axes.
  ResizeOfImagesOnly,
  /// LSTM and its kin may ignore `sequence_lens`.
  RecurrenceIgnoresLengths,
  /// ScatterElements takes no more indices than the data has elements, even on its own axis.
  ScatterOfFewIndices,
  ScatterNDCannotCombine,
  /// TopK finds fewer than 3840 elements.
  ShortTopK,
  /// TopK does not keep the order of equal elements.
  UnstableTopK,

  // Branches, loops and lists.
  /// The sides of an If must give the same ranks.
  BranchesNeedOneRank,
  /// An If mixes up the memory layouts of feature maps, and loses an empty result.
  BranchesGarbleImages,
  /// The results of a branch or a loop's body get mixed up unless each has a node of its own, and
  /// a Loop gives back the start of a value that its body does not read. Empty ones fail.
  BlockResultsMerge,
  /// What a Loop carries must keep its shape.
  LoopStateKeepsShape,
  /// A negative number of trips stands for no limit.
  NegativeTripsNeverEnd,
  /// A Loop fails to load, overwrites its inputs, or stops a trip early.
  UnsoundLoops,
  /// A sequence runs only if one Loop fills it, an element a trip, and it is then stacked.
  SequencesOnlyCollect,
};

}  // namespace jit2onnx
