#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

TEST(Errors, ListEveryUnsupportedOperatorWithCountAndLine) {
  const auto* source = R"(def forward(self, x):
  a = torch.geqrf(x)[0]
  b = torch.geqrf(a * 2)[0]
  return torch.linalg_eigvals(b + x))";
  EXPECT_THAT(refusal(source, {"x:float32[3,3]"}),
              AllOf(HasSubstr("aten::geqrf (2 places)"), HasSubstr(":2: a = torch.geqrf(x)[0]"),
                    HasSubstr("aten::linalg_eigvals"), Not(HasSubstr("aten::mul"))));
}

TEST(Errors, NameTheLowestOpsetThatWorks) {
  EXPECT_THAT(refusal("x if k > 0 else None", {"x:float32[n]", "k:int"}, {.opset = 11}),
              HasSubstr("lowest opset that converts this model is 16"));
  EXPECT_THAT(refusal("x", {"x:float32[n]"}, {.opset = 8}), HasSubstr("from 9 to 25"));
}

TEST(Errors, AnUnsupportedWriteIsNeverPassedOver) {
  EXPECT_THAT(refusal("def forward(self, x):\n  y = x * 2\n  y.resize_(2)\n  return y.size(0)",
                      {"x:float32[n]"}),
              HasSubstr("aten::resize_"));
}

TEST(Errors, NameTheArgumentsThatDoNotFit) {
  const auto* source =
      "def forward(self, x, pair: Tuple[Tensor, Tensor], k: int = 2):\n  return x * k + pair[0]";
  EXPECT_THAT(refusal(source, {}),
              AllOf(HasSubstr("x (Tensor)"), HasSubstr("pair (Tuple[Tensor, Tensor])"),
                    Not(HasSubstr("k ("))));
  EXPECT_THAT(refusal(source, {"x:float32[n]", "pair:float32[n]"}), HasSubstr("give its items"));
  EXPECT_THAT(refusal(source, {"x:float32[n]", "p.0:float32[n]"}),
              HasSubstr("needs 2 items and has 1"));
  EXPECT_THAT(refusal(source, {"a:float32[n]", "p.0:float32[n]", "p.1:float32[n]", "k=1.5"}),
              HasSubstr("takes int"));
  EXPECT_THAT(refusal("def forward(self, x):\n  return x", {"a:float32[n]", "b:float32[n]"}),
              HasSubstr("one too many"));
  EXPECT_THAT(refusal("def forward(self, x, y):\n  return x", {"a:float32[n]", "a:float32[n]"}),
              HasSubstr("are named 'a'"));
}

TEST(Targets, OnnxRuntimeGetsCastsThatTheSpecificationDoesNotNeed) {
  const Strings inputs = {"c:bool[n]", "x:int16[n]"};
  EXPECT_TRUE(agrees("torch.where(c, x, x + 1)", inputs));
  EXPECT_THAT(operators("torch.where(c, x, x + 1)", inputs), Contains("Cast"));
  EXPECT_THAT(operators("torch.where(c, x, x + 1)", inputs, {.target = Target::Onnx}),
              Not(Contains("Cast")));
}

TEST(Promotion, RanksScalarsAndZeroDimensionalTensorsAsPyTorchDoes) {
  for (const char* expression : {"i * 2.5", "h + d", "i + d", "h * i", "b + 1", "b + b", "u - 3",
                                 "u + i[0]", "i / i.size(0)"}) {
    EXPECT_TRUE(agrees(expression,
                       {"i:int32[n]", "h:float16[n]", "d:float64[]", "b:bool[n]", "u:uint8[n]"}));
  }
}

TEST(Constants, AreFoldedUnlessThatSwellsThem) {
  EXPECT_EQ(operators("x + torch.arange(4.).cumsum(0).exp()", {"x:float32[n,4]"}), Strings{"Add"});
  EXPECT_THAT(operators("x + torch.ones(4000, 4000)", {"x:float32[1]"}), Contains("Expand"));
  // There is no rule for this operator.
  EXPECT_TRUE(
      agrees("x + torch.geqrf(self.w)[0]", {"x:float32[3,3]"}, {.weights = {"w:float32[3,3]"}}));
}

TEST(Devices, AreComparedAsOnACpuAndOtherwiseIgnored) {
  EXPECT_TRUE(agrees("x + 1 if x.device == torch.device('cuda') else x", {"x:float32[n]"}));
  EXPECT_EQ(operators("x + torch.arange(3., device='cuda:0').exp()", {"x:float32[3]"}),
            Strings{"Add"});
}

TEST(ComplexTensors, AreWrittenThroughViews) {
  const auto* source = R"(
def forward(self, x):
  z = torch.complex(x, x * 2)
  z[:, :2] = z[:, 2:] * z[:, 2:]
  return torch.view_as_real(z))";
  EXPECT_TRUE(agrees(source, {"x:float32[n,4]"}));
}

TEST(BatchNorm, FoldsIntoAConvolutionThatNothingElseUses) {
  const Settings settings = {.weights = {"w:float32[3,2,3,3]", "g:float32[3]", "m:float32[3]"}};
  const std::string start =
      "def forward(self, x):\n  y = torch.conv2d(x, self.w)\n  z = torch.batch_norm(y, self.g, "
      "self.m, self.m, self.g.abs(), False, 0.1, 1e-3, False)\n  return ";
  EXPECT_EQ(operators(start + "z", {"x:float32[n,2,5,5]"}, settings), Strings{"Conv"});
  for (const char* result : {"z", "z + y"})
    EXPECT_TRUE(agrees(start + result, {"x:float32[n,2,5,5]"}, settings));
}

}  // namespace
}  // namespace jit2onnx::test
