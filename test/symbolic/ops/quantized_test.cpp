// Models from torch.ao.quantization are tested in test/python/test_quantized*.py.

#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A method whose `q` is its input, quantized.
std::string onQuantized(const std::string& body) {
  return "def forward(self, x):\n"
         "  q = torch.quantize_per_tensor(x, 0.03125, 128, 13)\n" +
         body;
}

TEST(Quantized, MovesIntegersWithoutDequantizingThem) {
  const std::string source = onQuantized("  return q.t()[1:].dequantize()\n");
  EXPECT_TRUE(agrees(source, {"x:float32[n,4]"}, {.opset = 10}));
  EXPECT_THAT(operators(source, {"x:float32[3,4]"}),
              testing::IsSupersetOf({"QuantizeLinear", "Transpose", "Slice", "DequantizeLinear"}));
}

TEST(Quantized, WritesShowThroughViews) {
  EXPECT_TRUE(agrees(onQuantized("  row = q[0]\n"
                                 "  q.view(-1).relu_()\n"
                                 "  return row.dequantize(), q.int_repr()\n"),
                     {"x:float32[n,4]"}));
}

TEST(Quantized, AWriteInABranchShowsAfterIt) {
  EXPECT_TRUE(agrees(onQuantized("  if x.size(0) > 1:\n"
                                 "    q[1].relu_()\n"
                                 "  return q.dequantize()\n"),
                     {"x:float32[n,4]"}));
}

TEST(Quantized, EqualIntegersAtDifferentScalesStayApart) {
  EXPECT_TRUE(
      agrees("def forward(self, x):\n"
             "  a = torch.quantize_per_tensor(torch.ones(4), 0.5, 0, 13)\n"
             "  b = torch.quantize_per_tensor(torch.ones(4) * 2, 1.0, 0, 13)\n"
             "  return x * a.dequantize() + b.dequantize()\n",
             {"x:float32[n,4]"}));
}

TEST(Quantized, FoldsTheQuantizationOfAWeightAndNotItsDequantization) {
  Strings nodes = operators("torch.fake_quantize_per_tensor_affine(self.w, 0.1, 0, -127, 127) + x",
                            {"x:float32[3,4]"}, {.weights = {"w:float32[3,4]"}});
  std::erase(nodes, "Constant");
  EXPECT_THAT(nodes, ElementsAre("DequantizeLinear", "Add"));
}

TEST(Quantized, RefusesWhatHasNoQuantizedForm) {
  EXPECT_THAT(refusal(onQuantized("  return q.cumsum(0)\n"), {"x:float32[4]"}),
              HasSubstr("not supported on quantized tensors"));
  EXPECT_THAT(refusal("torch.zeros_like(x, dtype=13)", {"x:float32[4]"}), HasSubstr("quantized"));
}

}  // namespace
}  // namespace jit2onnx::test
