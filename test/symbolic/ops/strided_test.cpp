#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Strided, AddressesTheStorageAndNotTheView) {
  expectAllAgree({"x[:, 2:].as_strided([x.size(0), 2], [5, 1])", "x.t().as_strided([3], [1], 1)",
                  "torch.as_strided_copy(x[:, 1], [2, 2], [1, 2])", "x.as_strided([2], [0], 4)",
                  "x.as_strided_scatter(x[0, :2] * 2, [2], [3], 1)",
                  "x.t().contiguous().as_strided([x.size(0)], [1])"},
                 {"x:float32[n,5]"});
  expectAllAgree({"x[1:].t().as_strided_scatter(x[0, :2] * 2, [2], [3])"}, {"x:float32[3,5]"});
}

TEST(Strided, AnswersQuestionsOfLayout) {
  expectAllAgree({"x.stride()", "x.view(-1).stride(0)", "x.is_contiguous()",
                  "x.t().is_contiguous()", "x[:, 1:].is_contiguous()", "x[1:].is_contiguous()"},
                 {"x:float32[n,m]"});
  expectAllAgree({"x[1:, 2].storage_offset()"}, {"x:float32[3,4]"});
}

TEST(Strided, FollowsAReshapeThatCopiesAtSomeSizes) {
  const std::string start =
      "def forward(self, x):\n"
      "  y = (x * 2).transpose(0, 1).reshape(x.size(1), x.size(0) * 2, 3)\n"
      "  z = y.view(x.size(1), x.size(0), 2, 3)\n  return ";
  expectAllAgree({start + "y.stride(), z.stride(), z.stride(-3)",
                  start + "z.as_strided([x.size(1), 2], [z.stride(0), z.stride(2)])",
                  start + "y.as_strided([x.numel() - 1], [1], 1)"},
                 {"x:float32[n,m,2,3]"}, {18});
  expectAllAgree({"x.t().stride()", "x[1:, ::2].stride()", "x.t().reshape(2, 2, 3).stride()",
                  "x[1:].t().reshape(2, 2, 2).as_strided([3], [2])",
                  "torch.constant_pad_nd(x.t(), [1, 0]).as_strided([4], [3])"},
                 {"x:float32[3,4]"});
}

TEST(Strided, DoesNotLoseTheOffsetAcrossABranch) {
  const std::string start =
      "def forward(self, x, c: bool):\n"
      "  y = (x * 2)[1:].contiguous() if c else (x * 3)[:2].contiguous()\n  return ";
  const Strings inputs = {"x:float32[3,4]", "c:bool"};
  expectAllAgree({start + "y.as_strided([2], [3])"}, inputs, {18},
                 {"torch.rand(3, 4), True", "torch.rand(3, 4), False"});
  EXPECT_THAT(refusal(start + "y.as_strided([2], [3], 0)", inputs), testing::HasSubstr("outside"));
}

TEST(Strided, RefusesWhereTheStorageIsNotKnown) {
  for (const char* call :
       {"(x.t() * 2).as_strided([2], [1])", "x[1:].contiguous().as_strided([2], [1], 0)",
        "x[1:].as_strided([2], [1])", "x.t().stride()",
        "x[:, :1].expand(-1, 3).as_strided_scatter(x[0, :2], [2], [1])"}) {
    EXPECT_THAT(refusal(call, {"x:float32[n,4]"}), testing::HasSubstr(" first")) << call;
  }
  EXPECT_THAT(refusal("x.as_strided_([2], [1])", {"x:float32[4]"}),
              testing::HasSubstr("out-of-place"));
}

}  // namespace
}  // namespace jit2onnx::test
