#include "passes/optimize/batch_norm.h"

#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

/// Its norm multiplies the channels by 2 and 3.
std::string convAndNorm(const std::string& outputs, const std::string& more = {}) {
  return "g (float[1,1,4] x, float[2] given) => (" + outputs + R"()
    <float[2,1,1] w = {1, 2}, float[2] b = {1, 1}, float[2] scale = {4, 3}, float[2] shift = {5, 6},
     float[2] mean = {0, 2}, float[2] variance = {3, 0}> {
      c = Conv <strides = [2]> (x, w, b)
      y = BatchNormalization <epsilon = 1.0> (c, scale, shift, mean, variance)
  )" + more +
         "}";
}

TEST(BatchNorm, IsFoldedIntoTheWeightAndTheBias) {
  EXPECT_EQ(after(foldBatchNorms, convAndNorm("y")), spelledOut(R"(
    g (float[1,1,4] x, float[2] given) => (y) <float[2,1,1] w = {2, 6}, float[2] b = {7, 3}> {
      y = Conv <strides = [2]> (x, w, b)
    })"));
}

TEST(BatchNorm, StaysWhereTheConvOrItsWeightIsNeededAsItIs) {
  for (const std::string& text : {
           convAndNorm("y, c"),
           convAndNorm("y, z", "z = Conv (x, w)"),
           convAndNorm("z", "z = BatchNormalization (c, scale, shift, given, variance)"),
       }) {
    EXPECT_EQ(after(foldBatchNorms, text), spelledOut(text));
  }
}

TEST(BatchNorm, IsFoldedPastAUseThatNothingNeeds) {
  EXPECT_EQ(after(foldBatchNorms, convAndNorm("y", "unused = Relu (c)")),
            after(foldBatchNorms, convAndNorm("y")));
}

}  // namespace
}  // namespace jit2onnx::test
