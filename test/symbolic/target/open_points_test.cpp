// The values themselves are checked by the `extremes` suite, in ONNX's reference evaluator.

#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

using testing::Contains;
using testing::Not;

const Settings kPortable = {.target = Target::Onnx};

TEST(OpenPoints, OnlyOnnxRuntimeIsTrustedWithLogarithmsOfExponentials) {
  for (const auto& [call, type] : {std::pair("torch.softplus(x)", "Softplus"),
                                   {"torch.mish(x)", "Mish"},
                                   {"x.log_softmax(0)", "LogSoftmax"}}) {
    EXPECT_EQ(operators(call, {"x:float32[n]"}), Strings{type});
    EXPECT_THAT(operators(call, {"x:float32[n]"}, kPortable), Not(Contains(type)));
    for (const int opset : {9, 18}) {
      EXPECT_TRUE(
          agrees(call, {"x:float32[n]"},
                 {.opset = opset,
                  .examples = {tensorOf(kReals, "float32"), tensorOf(kFiniteReals, "float32")},
                  .target = Target::Onnx}));
    }
  }
}

TEST(OpenPoints, OnlyOnnxRuntimeIsTrustedToTotalHalves) {
  EXPECT_EQ(operators("x.mean(0)", {"x:float16[8]"}), Strings{"ReduceMean"});
  EXPECT_EQ(operators("x.mean(0)", {"x:float16[8]"}, kPortable),
            (Strings{"Cast", "ReduceMean", "Cast"}));
}

TEST(OpenPoints, GuardsCoverMaxAndMin) {
  const Strings inputs = {"x:float32[n]", "y:float32[n,1]"};
  const std::string x = tensorOf(kReals, "float32");
  const Settings guarded = {
      .examples = {x + ", " + x + ".unsqueeze(1)"}, .nanGuards = true, .target = Target::Onnx};
  for (const char* call : {"torch.maximum(x, y)", "torch.minimum(x, y)", "x.clamp(min=0)"}) {
    EXPECT_THAT(operators(call, inputs, guarded), Contains("IsNaN"));
    EXPECT_TRUE(agrees(call, inputs, guarded));
    EXPECT_EQ(operators(call, inputs, kPortable).size(), 1);
    EXPECT_EQ(operators(call, inputs, {.nanGuards = true}).size(), 1);
  }
}

TEST(OpenPoints, TopKNeverRunsForNoElements) {
  for (const char* call :
       {"x.sort()[0]", "x.topk(x.size(0) // 2)[0]", "torch.randperm(x.size(0)) * 0"}) {
    EXPECT_THAT(operators(call, {"x:int64[n]"}), Contains("TopK"));
    EXPECT_THAT(operators(call, {"x:int64[n]"}, kPortable), Not(Contains("TopK")));
    EXPECT_TRUE(agrees(call, {"x:int64[n]"}, {.empty = true, .target = Target::Onnx}));
  }
}

TEST(OpenPoints, FloatsReachUint8ByWayOfAnInteger) {
  EXPECT_EQ(operators("x.to(0)", {"x:float32[n]"}, kPortable), (Strings{"Cast", "Cast"}));
  EXPECT_TRUE(agreesOn("x.to(0)", "[-1.0, -3.7, 256.0, 300.5, 3000000005.0]", "float64"));
}

TEST(OpenPoints, IntegersNeverMeetFmod) {
  EXPECT_THAT(operators("x.fmod(4)", {"x:int64[n]"}, kPortable), Not(Contains("Mod")));
}

}  // namespace
}  // namespace jit2onnx::test
