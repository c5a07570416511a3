// OpenCV's dnn module, with its default engine on a CPU.

#include "symbolic/target/fault.h"
#include "symbolic/target/open_point.h"
#include "symbolic/target/target.h"

namespace jit2onnx {
namespace {

NameTable<TargetProfile::Kernels> kernels() {
  return {
      {"Neg", {dtypes("hfdil")}},
      {"Relu", {dtypes("hfd")}},
      {"Equal Where", {dtypes("hfdilucs")}},
  };
}

std::map<Fault, std::string_view> faults() {
  return {
      {Fault::IntegerCastSaturates, "5.1"},        {Fault::Float64FunctionsInFloat32, "5.1"},
      {Fault::Float64ColumnTakenForScalar, "5.1"}, {Fault::GatesLoseNaN, "5.1"},
      {Fault::Float64SoftmaxFallsShort, "5.1"},    {Fault::FusionByOperatorsAlone, "5.1"},
      {Fault::BrokenIntegerKernels, "5.1"},        {Fault::BranchesGarbleImages, "5.1"},
      {Fault::SoftmaxOfNothingIsZero, "5.1"},      {Fault::ClassifiesScalarsWrongly, "5.1"},
      {Fault::MaxPoolLacksIndices, "5.1"},         {Fault::NormOfImagesOnly, "5.1"},
      {Fault::VectorProductKeepsSize, "5.1"},      {Fault::ResizeLacksAntialias, "5.1"},
      {Fault::ResizeOfImagesOnly, "5.1"},          {Fault::RecurrenceIgnoresLengths, "5.1"},
      {Fault::ScatterOfFewIndices, "5.1"},         {Fault::UnsoundLoops, "5.1"},
  };
}

}  // namespace

const TargetProfile& openCvTarget() {
  static const TargetProfile kTarget = {
      .title = "OpenCV",
      .kernels = kernels(),
      // It has a Trilu, which is wrong for a matrix with more rows than columns.
      .missingFrom = {{"Col2Im ConcatFromSequence Dropout Multinomial Optional OptionalGetElement "
                       "OptionalHasElement RandomUniform RandomUniformLike RotaryEmbedding "
                       "SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
                       "SequenceLength SplitToSequence Trilu",
                       0}},
      .likesBranches = false,
      .faults = faults(),
      // Empty tensors are outside the promise here.
      .settled = {OpenPoint::TopKOfNone},
  };
  return kTarget;
}

}  // namespace jit2onnx
