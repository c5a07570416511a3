#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Views, ReshapesFollowFreeAxes) {
  expectAllAgree(
      {"x.view(-1, 2)", "x.reshape(x.size(1), 4, x.size(0))", "x.flatten(1)", "x.flatten(0, 1)",
       "x.ravel()", "x.unflatten(2, [2, -1])", "x.squeeze()", "x.view(x.size(0), -1, 2)",
       "x.transpose(0, 1).reshape_as(x)", "torch.atleast_3d(x.flatten())"},
      {"x:float32[n,m,4]"});
}

TEST(Views, AnAxisOfOneExpandsToNone) {
  expectAllAgree({"x.exp().expand(2, 0).gather(0, x.long().expand(2, 0)) + 1"}, {"x:float32[2,1]"});
}

TEST(Views, AWildcardMayShowOnlyAtRunTime) {
  expectAllAgree({"x.view(k, 2)", "x.unflatten(0, [k, 2])", "x[:3].expand(2, k)"},
                 {"x:float32[n]", "k:int"}, {9, 18}, {"torch.rand(6), -1", "torch.rand(6), 3"});
}

TEST(Views, PermutationsAndExpansions) {
  expectAllAgree(
      {"x.movedim([0, -1], [1, 0])", "x.mT", "x.sum().t()", "x.sum().movedim(0, -1)",
       "x.unsqueeze(0).expand(x.size(1), -1, -1, 4)", "x.sum_to_size([1, 4])",
       "x.sum_to_size([x.size(0), 1, 1])", "torch.meshgrid([x.flatten(), x.sum()], indexing='xy')"},
      {"x:float32[n,m,4]"});
}

TEST(Views, ShapesThatDependOnSizesNeedOpset11) {
  expectAllAgree({"x.squeeze(1)", "x.squeeze([0, 1])", "x.squeeze().squeeze(0)",
                  "x.squeeze(1).squeeze(-1).unsqueeze(0)", "x.sum_to_size([k, x.size(1)])"},
                 {"x:float32[n,m]", "k:int"}, {11, 18},
                 {"torch.rand(1, 1), 1", "torch.rand(3, 1), 1", "torch.rand(3, 0), 3"});
  EXPECT_THAT(refusal("x.squeeze(0)", {"x:float32[n]"}, {.opset = 10}),
              testing::HasSubstr("opset 11"));
}

TEST(Views, AttentionHeadsNeedNoShapeArithmetic) {
  EXPECT_EQ(operators("x.view(x.size(0), x.size(1), 2, 4).transpose(1, 2)", {"x:float32[n,m,8]"}),
            (Strings{"Reshape", "Transpose"}));
}

TEST(Views, RefusesWhatItCannotKnow) {
  EXPECT_THAT(refusal("x.sum_to_size([1])", {"x:int32[n]"}), testing::HasSubstr("dtype depends"));
}

TEST(Views, ShapesMayBeTensors) {
  for (const char* call : {"torch._shape_as_tensor(x), x.get_device(), x.is_pinned()",
                           "torch._reshape_from_tensor(x, torch._shape_as_tensor(x).flip([0]))",
                           "torch._reshape_from_tensor(x, torch.cat([torch.tensor([-1]), "
                           "torch._shape_as_tensor(x)[:1]]))"}) {
    EXPECT_TRUE(agrees(call, {"x:float32[n,4]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
