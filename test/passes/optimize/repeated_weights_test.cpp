#include "passes/optimize/repeated_weights.h"

#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string embeddingAndHead(const std::string& outputs) {
  return "g (int64[n] ids, float[n,64] x) => (" + outputs + R"() <float[256,64] w = {}> {
    rows = Gather (w, ids)
    columns = Transpose <perm = [1, 0]> (w)
    scores = MatMul (x, columns)
  })";
}

TEST(RepeatedWeights, ATiedWeightIsStoredOnce) {
  const std::string tied = embeddingAndHead("rows, scores");
  EXPECT_THAT(spelledOut(tied),
              HasSubstr("<float[256, 64] c0 = {...}, float[64, 256] c1 = {...}>"));
  EXPECT_THAT(after(unfoldRepeatedWeights, tied),
              testing::AllOf(HasSubstr("<float[256, 64] c0 = {...}>"),
                             HasSubstr("Transpose <perm = [1, 0]> (c0)")));
}

TEST(RepeatedWeights, AWeightWithOneFormStaysFolded) {
  EXPECT_THAT(after(unfoldRepeatedWeights, embeddingAndHead("scores")),
              Not(HasSubstr("Transpose")));
}

}  // namespace
}  // namespace jit2onnx::test
