#include "passes/legalize/quantization_fences.h"

#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;

std::string requantizing(const std::string& secondScale) {
  return R"(g (uint8[4] q) => (r) <float s = {0.5}, float t = {0.25}, uint8 z = {3}> {
    x = DequantizeLinear (q, s, z)
    y = Relu (x)
    r = QuantizeLinear (y, )" +
         secondScale + ", z) }";
}

TEST(QuantizationFences, KeepTwoScalesFromBeingMerged) {
  EXPECT_THAT(after(fenceUnsafeIntegerFusions, requantizing("t")),
              testing::AllOf(HasSubstr("float c2 = {-inf}"),
                             HasSubstr("v2 = Max (v1, c2)\n  v3 = QuantizeLinear (v2,")));
  EXPECT_EQ(after(fenceUnsafeIntegerFusions, requantizing("s")), spelledOut(requantizing("s")));
}

TEST(QuantizationFences, KeepFloatsFromBeingQuantizedForAQuantizedWeight) {
  EXPECT_THAT(after(fenceUnsafeIntegerFusions, R"(
    g (float[1,2] x) => (y) <int8[2,2] q = {1, 2, 3, 4}, float s = {0.5}> {
      w = DequantizeLinear (q, s)
      y = MatMul (x, w)
    })"),
              HasSubstr("v1 = Max (v0, c2)\n  v2 = MatMul (x, v1)"));
}

TEST(QuantizationFences, AreLeftOutForATargetWithoutTheFault) {
  EXPECT_EQ(after(fenceUnsafeIntegerFusions, requantizing("t"), specificationTarget()),
            spelledOut(requantizing("t")));
}

}  // namespace
}  // namespace jit2onnx::test
