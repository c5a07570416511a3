#include "jit2onnx/errors.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(InputSpecs, AllowSpacesAndTheUsualDtypeNames) {
  const InputSpec plain = "ids:float32[batch,128]";
  for (const InputSpec spec :
       {" ids : float [ batch , 128 ] ", "ids:torch.float32[batch,128,]", "ids:FP32[batch,128]"}) {
    EXPECT_EQ(spec.name, "ids");
    EXPECT_EQ(spec.dtype, plain.dtype);
    EXPECT_EQ(spec.shape, (std::vector<Axis>{"batch", 128}));
  }
  EXPECT_EQ(InputSpec("input:0:long[]").name, "input:0");
  EXPECT_EQ(InputSpec("past.0.key:half[n]").path, (Strings{"past", "0", "key"}));
  EXPECT_EQ(InputSpec("n:int").kind, InputSpec::Kind::Number);
}

TEST(InputSpecs, TakeShapesAsOtherToolsSpellThem) {
  const InputSpec plain = "x:float32[1,3,224]";
  for (const InputSpec spec :
       {"x:1x3x224", "x:[1,3,224]", "x:(1, 3, 224)", "x:1,3,224", "x[1,3,224]", "x:1×3×224",
        "x:float32(1,3,224)", "x:float32[1x3x224]", "x:torch.Size([1, 3, 224])", "'x:1X3X224'",
        "x: 1 x 3 x 224\r"}) {
    EXPECT_EQ(spec.name, "x");
    EXPECT_EQ(spec.dtype, plain.dtype);
    EXPECT_EQ(spec.shape, plain.shape);
  }
  EXPECT_EQ(InputSpec("input:0:Nx3").name, "input:0");
  EXPECT_EQ(InputSpec("x:Nx3").shape, (std::vector<Axis>{"N", 3}));
  EXPECT_EQ(InputSpec("x:float32[Nx3]").shape, std::vector<Axis>{"Nx3"});
  EXPECT_EQ(InputSpec("x:(5,)").shape, std::vector<Axis>{5});
  for (const InputSpec spec : {"k=[1,3]", "k=(1,3)", "k='a:1,2'"})
    EXPECT_EQ(spec.kind, InputSpec::Kind::Fixed);
}

TEST(InputSpecs, FixArguments) {
  const auto* source = R"(
def forward(self, x, dims: List[int], mask: Optional[Tensor], mode: str, scale: float = 1.0, flip: bool = False):
  assert mask is None and mode == "a:int"
  return (x * scale).sum(dims) * (-1 if flip else 1))";
  const auto values =
      outputs(source, {"x:float32[2]", "dims=[0]", "mask=None", "mode='a:int'", "flip=True"},
              {.examples = {"torch.ones(2)"}});
  EXPECT_EQ(values, (std::vector<std::vector<double>>{{-2}}));
}

TEST(InputSpecs, ThatAreMalformedSayWhy) {
  for (const auto& [text, why] : {std::pair("x", "expected NAME:DTYPE"),
                                  {"x:float32", "needs its sizes"},
                                  {"x:real[2]", "not a dtype"},
                                  {"x:float32[-2]", "neither a size"},
                                  {"x:float32[2,,3]", "neither a size"},
                                  {":int", "name is missing"},
                                  {"x:3", "x:[3] for a tensor of that size, or x=3"},
                                  {"a:1x3,b:1x4", "several inputs"},
                                  {"a[1,3],b[1,4]", "several inputs"},
                                  {"x:1x3:float32", "dtype goes before"},
                                  {"k=1 +", "not a literal"}}) {
    EXPECT_THAT([&] { return InputSpec(text); }, ThrowsMessage<UsageError>(HasSubstr(why)));
  }
}

}  // namespace
}  // namespace jit2onnx::test
