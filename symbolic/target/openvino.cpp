// OpenVINO's CPU device, set to compute in float32.

#include "symbolic/target/fault.h"
#include "symbolic/target/open_point.h"
#include "symbolic/target/target.h"

namespace jit2onnx {
namespace {

NameTable<TargetProfile::Kernels> kernels() {
  return {
      // On 8 bits, arithmetic saturates.
      {"Add Sub Mul Neg Abs", {dtypes("hBfdil")}},
  };
}

std::map<Fault, std::string_view> faults() {
  return {
      {Fault::Float64InFloat32, "2026.5"},
      {Fault::Int64InInt32, "2026.5"},
      {Fault::GreaterTrueOnNaN, "2026.5"},
      {Fault::CastOfNaNIsFalse, "2026.5"},
      {Fault::ExpLosesNaN, "2026.5"},
      {Fault::MergedDivisionRounds, "2026.5"},
      {Fault::LooseSoftmaxFusion, "2026.5"},
      {Fault::AbsMovedBeforeConcat, "2026.5"},
      {Fault::NeutralOperandDropsAxes, "2026.5"},
      {Fault::SquareWeightsPackedOnce, "2026.5"},
      {Fault::BlockResultsMerge, "2026.5"},
      {Fault::LoopStateKeepsShape, "2026.5"},
      {Fault::NegativeTripsNeverEnd, "2026.5"},
      {Fault::ModByInfinity, "2026.5"},
      {Fault::ExtremesLoseInfinity, "2026.5"},
      {Fault::MaxPoolLosesMinusInfinity, "2026.5"},
      {Fault::DftLacksOneSide, "2026.5"},
      {Fault::GridSampleOfImagesOnly, "2026.5"},
      {Fault::ResizeLacksAntialias, "2026.5"},
      {Fault::RecurrenceIgnoresLengths, "2026.5"},
      {Fault::UnstableTopK, "2026.5"},
      {Fault::BranchesNeedOneRank, "2026.5"},
      {Fault::SequencesOnlyCollect, "2026.5"},
  };
}

}  // namespace

const TargetProfile& openVinoTarget() {
  static const TargetProfile kTarget = {
      .title = "OpenVINO",
      .kernels = kernels(),
      .missingFrom = {{"Det Dropout Optional OptionalGetElement OptionalHasElement SequenceAt "
                       "SequenceConstruct SequenceErase SplitToSequence",
                       0}},
      .likesBranches = false,
      .faults = faults(),
      // Empty tensors are outside the promise here.
      .settled = {OpenPoint::LogarithmOfExponential, OpenPoint::TopKOfNone},
  };
  return kTarget;
}

}  // namespace jit2onnx
