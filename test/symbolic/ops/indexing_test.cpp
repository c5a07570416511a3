#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

const Strings kInputs = {"x:float32[n,m,6]", "i:int64[k]"};
const Strings kExamples = {
    "torch.rand(3, 4, 6), torch.tensor([-1, 0, 1])", "torch.rand(1, 1, 6), torch.tensor([-1])",
    "torch.rand(2, 3, 6), torch.zeros(0).long()", "torch.rand(0, 3, 6), torch.tensor([1, -3])",
    "torch.rand(2, 0, 6), torch.zeros(0).long()"};

TEST(Indexing, Reads) {
  expectAllAgree({"x[i]", "x[:, i, i]", "x[i, :, i]", "x[i[:, None], i]", "x[x > 0.5]",
                  "x[:, x.sum(0) > 1]", "x[x.sum([1, 2]) > 0, :, torch.tensor([-2])]", "x.take(i)",
                  "x.index_select(2, i.abs())", "x.gather(2, (x[1:, :, :2] * 5).long())",
                  "x.take_along_dim(i.view(1, 1, i.size(0)), 2)", "x.masked_select(x.sum(0) > 1)"},
                 kInputs, {9, 18}, kExamples);
}

TEST(Indexing, Writes) {
  for (const std::string statement :
       {"y[i] = 2.0", "y[:, i, i] = x[:, i, i] * 2", "y[i, :, i] += 1", "y[x > 0.5] = 0.0",
        "y[x > 0.5] = -x[x > 0.5]", "y[:, x.sum(0) > 1] *= 2", "y[:, :, 1:][:, :, i] = 3.0",
        "y.index_put_([i * 0, i], i.float(), True)"}) {
    expectAllAgree({"def forward(self, x, i):\n  y = x.clone()\n  " + statement + "\n  return y"},
                   kInputs, {9, 11, 18}, kExamples);
  }
}

TEST(Indexing, FindsPositions) {
  expectAllAgree(
      {"x.nonzero()", "x.sum().nonzero()", "torch.where(x > 0)", "x.nonzero_static(size=7)",
       "torch.one_hot(x.abs())", "torch.one_hot(x.abs(), 6)"},
      {"x:int64[n,m]"});
}

TEST(Indexing, MaskedEntriesMayBeOutOfRange) {
  const std::string start =
      "def forward(self, x, i):\n  indices: List[Optional[Tensor]] = [i]\n"
      "  mask = (i >= 0) * (i < x.size(0))\n  return ";
  expectAllAgree({start + "torch._unsafe_masked_index(x, mask, indices, 9.0)",
                  start + "torch._unsafe_masked_index_put_accumulate(x, mask, indices, i.float())"},
                 {"x:float32[n]", "i:int64[k]"});
}

TEST(Indexing, IndicesThatCannotBeNegativeAreNotWrapped) {
  EXPECT_THAT(operators("x[torch.arange(x.size(0)), torch.tensor([1])]", {"x:float32[n,4]"}),
              testing::Not(testing::Contains("Where")));
}

}  // namespace
}  // namespace jit2onnx::test
