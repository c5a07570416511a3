#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Products, MatchPyTorch) {
  for (const char* call :
       {"torch.addmm(v, a.t(), a), torch.addmm(v, a.t(), a, beta=2, alpha=3)", "a.mv(v), v.dot(v)",
        "torch.addr(a, a[:, 0], v), a.trace()", "torch.linalg_cross(a, v.unsqueeze(0))",
        "torch.linalg_multi_dot([v, a.t(), a]), torch.vander(v, 4)"}) {
    for (const std::string dtype : {"float32", "int64"}) {
      EXPECT_TRUE(agrees(call, {"a:" + dtype + "[n,3]", "v:" + dtype + "[3]"}, {.empty = true}));
    }
  }
}

TEST(Products, DoublesEscapeFusionsThatHaveNoKernel) {
  for (const char* call : {"a.t() @ a", "a @ a.t()", "(a @ a) * 2", "(a / 3) @ a", "a.t() @ a[0]",
                           "(a[0] @ a) * 2", "(a.t() @ a.t()).t()"}) {
    EXPECT_TRUE(agrees(call, {"a:float64[3,3]"}));
  }
}

TEST(Products, GroupsAreCutAtRunTime) {
  const std::string operands = "torch.randn(8, 4), torch.randn(3, 4, 4), ";
  const Strings examples = {operands + "torch.tensor([4, 4, 8], dtype=3)",
                            operands + "torch.tensor([0, 4, 8], dtype=3)"};
  for (const char* call : {"torch._grouped_mm(a, w, ends)", "torch._grouped_mm(a, w.mT, ends)",
                           "torch._grouped_mm(w, a.t(), ends)", "torch._grouped_mm(a.t(), a, ends)",
                           "torch._grouped_mm(w, w)", "torch._grouped_mm(a, w, ends // 2)[:4]"}) {
    for (const int opset : {10, 18}) {
      EXPECT_TRUE(agrees(call, {"a:float32[n,4]", "w:float32[3,4,4]", "ends:int32[3]"},
                         {.opset = opset, .examples = examples}));
    }
  }
}

TEST(Products, BytesAccumulateInInt32) {
  EXPECT_TRUE(agrees("torch._int_mm(a, a.t())", {"a:int8[n,8]"},
                     {.examples = {"torch.randint(-128, 128, [5, 8], dtype=1)"}}));
}

TEST(Products, AZeroBetaIgnoresNaN) {
  EXPECT_TRUE(agrees("torch.addmm(a * float('nan'), a, a, beta=k)", {"a:float32[2,2]", "k:int"},
                     {.examples = {"torch.ones(2, 2), 0", "torch.ones(2, 2), 2"}}));
}

TEST(Products, StayInHalfPrecisionUnlessScaled) {
  const Strings inputs = {"x:float16[2,4,4]"};
  const Settings portable = {.target = Target::Onnx};
  EXPECT_EQ(operators("x @ x", inputs, portable), Strings{"MatMul"});
  EXPECT_EQ(operators("torch.baddbmm(x, x, x)", inputs, portable), (Strings{"MatMul", "Add"}));
  EXPECT_THAT(operators("torch.baddbmm(x, x, x, alpha=0.5)", inputs), testing::Contains("Cast"));
}

TEST(Products, OfTwoDtypesAreRefusedEvenIfEmpty) {
  EXPECT_THAT(refusal("x @ y", {"x:int32[4,4]", "y:float32[2,4,0]"}),
              testing::HasSubstr("one dtype"));
}

}  // namespace
}  // namespace jit2onnx::test
