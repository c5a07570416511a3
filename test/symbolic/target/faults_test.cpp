#include "symbolic/target/target.h"

#include "symbolic/target/fault.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

/// A program whose graph holds the workaround of one fault, and of no other.
struct Witness {
  Fault fault;
  std::string source;
  Strings inputs;
  Settings settings = {};
};

std::vector<Witness> witnesses() {
  const Strings integers = {"x:int64[6]", "y:int64[6]"};
  const Strings image = {"x:float32[1,1,1,3]", "g:float32[1,2,2,2]"};
  const Strings doubles = {"x:float64[3,3]"};
  const Strings floats = {"x:float32[2,6]"};
  return {
      {Fault::Int64ExtremesByHalves, "torch.maximum(x, y)", integers},
      {Fault::Int64ExtremesByHalves, "x.amax()", integers},
      {Fault::Int64Sign, "x.sign()", integers},
      {Fault::IntegerReciprocalRewritten,
       "x * torch.div(torch.ones_like(y), y * y + 1, rounding_mode='trunc')", integers},
      {Fault::IntegerMaxPoolStart, "torch.max_pool2d(x, [2, 2])", {"x:int8[1,1,4,4]"}},
      {Fault::WhereLosesSignOfZero, "torch.copysign(x, x - 1)", floats},
      {Fault::ErfLosesNaN, "x.erf()", floats},
      {Fault::MaxPoolLosesMinusInfinity, "torch.max_pool1d(x, [2])", floats},
      {Fault::DftNeedsPowerOfTwo, "torch.view_as_real(torch.fft_fft(x))", floats},
      {Fault::GridSampleReflectsOnePixel, "torch.grid_sampler(x, g, 0, 2, True)", image},
      {Fault::GridSampleClampsLate, "torch.grid_sampler(x, g, 0, 1, False)", image},
      {Fault::ResizeOfThreeAxes, "torch.upsample_linear1d(x, [8], False)", {"x:float32[1,2,4]"}},
      {Fault::ScatterNDRaces, "x.index_put([torch.tensor([0, 0])], x, True)", floats},
      {Fault::ScatterCannotCombineHalves,
       "x.scatter_add(0, torch.tensor([0, 0]), x)",
       {"x:float16[2]"}},
      {Fault::SplitToSequenceLacksFloat16, "torch.stack(x.unbind(0))", {"x:float16[n,2]"}},
      {Fault::EmptyOperandDropped, "x + torch.zeros(0, 1, 1)", floats},
      {Fault::EmptyMatMul, "x @ y", {"x:float32[n,2,3]", "y:float32[1,3,2]"}, {.empty = true}},
      {Fault::EmptyTopK, "x.topk(2)[0]", {"x:int32[n,4]"}, {.empty = true}},
      {Fault::EmptyNormalization,
       "torch.layer_norm(x, [x.size(1)])",
       {"x:float32[2,n]"},
       {.empty = true}},
      {Fault::EmptyMultinomial,
       "torch.multinomial(x.exp(), 2, True) * 0",
       {"x:float32[n,3]"},
       {.empty = true}},
      {Fault::Float64MatMulFused, "x.t() @ x", doubles},
      {Fault::Float64SigmoidFused, "x * x.sigmoid()", doubles},
      {Fault::LooseNormFusion, "torch.layer_norm(x, [3], x[0], x[1], eps=0.5)", doubles},
      {Fault::LooseGeluFusion,
       "x * 0.5 * (1 + (0.7978845608028654 * (x + 0.044715 * x.pow(3))).tanh()), x * 0.5", floats},
      {Fault::ReluMergedIntoClip, "x.relu().clamp(-1, 2)", doubles},
      {Fault::PadMergedIntoPool,
       "torch.max_pool1d(torch.constant_pad_nd(x, [1, 1]), [2])",
       {"x:float32[1,2,4]"}},
  };
}

TEST(Faults, EachWorkaroundIsForItsRuntimeAlone) {
  for (Witness& witness : witnesses()) {
    EXPECT_TRUE(onnxRuntimeTarget().has(witness.fault));
    EXPECT_FALSE(specificationTarget().has(witness.fault));
    EXPECT_TRUE(agrees(witness.source, witness.inputs, witness.settings));
    const Strings worksAround = operators(witness.source, witness.inputs, witness.settings);
    witness.settings.target = Target::Onnx;
    EXPECT_NE(operators(witness.source, witness.inputs, witness.settings), worksAround)
        << witness.source;
  }
}

TEST(Target, WidensOnlyToWhatGivesTheSameResults) {
  const auto runIn = [](const TargetProfile& target, const char* type, DType dtype) {
    const OnnxSchema& schema = *findOnnxSchema(type, 18);
    return target.dtypeToRunIn(type, schema, dataParameter(type, schema), dtype, 18);
  };
  EXPECT_EQ(runIn(specificationTarget(), "Conv", DType::Float64), DType::Float64);
  EXPECT_EQ(runIn(onnxRuntimeTarget(), "Conv", DType::Float64), std::nullopt);
  EXPECT_EQ(runIn(onnxRuntimeTarget(), "Conv", DType::Float16), DType::Float16);
  EXPECT_EQ(runIn(onnxRuntimeTarget(), "Conv", DType::Int8), std::nullopt);
  EXPECT_EQ(runIn(onnxRuntimeTarget(), "Where", DType::Int16), DType::Int32);
}

}  // namespace
}  // namespace jit2onnx::test
