#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Covariance, MatchesPyTorch) {
  EXPECT_TRUE(agrees("x.cov(), x[0].cov(correction=0), x.corrcoef()", {"x:float32[3,n]"}));
  EXPECT_TRUE(agrees("x.cov(aweights=w.abs())", {"x:float64[2,5]", "w:float64[5]"}));
}

TEST(Covariance, RefusesAFreeNumberOfVariables) {
  EXPECT_THAT(refusal("x.cov()", {"x:float32[n,4]"}), testing::HasSubstr("number of variables"));
}

}  // namespace
}  // namespace jit2onnx::test
