#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

const Strings kParts = {"x:float32[n,4]", "y:float32[n,4]"};

std::string withComplex(const std::string& lines) {
  return "def forward(self, x, y):\n  z = torch.complex(x, y)\n  w = torch.polar(y, x)\n  " + lines;
}

TEST(Complex, OperatorsWithComplexResults) {
  for (const std::string call :
       {"z * w + x - 2", "z / w", "x / z", "z.conj().resolve_conj()",
        "z.exp() + z.log() + z.sqrt()", "z ** 3 + z ** -0.5", "z @ w.t()", "z.sum(0)",
        "z[:, 1:3].flip(1).reshape(-1)", "torch.cat([z, x], 1)", "torch.where(x > 0, z, y)",
        "torch.constant_pad_nd(z, [1, 2], 3.0)", "torch.ones_like(z)", "z.clone().mul_(w)",
        "x.to(9)",
        "torch.view_as_complex(x.view(-1, 2, 2)) * torch.polar(torch.ones(2), torch.ones(2))"}) {
    EXPECT_TRUE(agrees(withComplex("return torch.view_as_real(" + call + ")"), kParts));
  }
}

TEST(Complex, OperatorsWithRealResults) {
  EXPECT_TRUE(agrees(
      withComplex("return z.abs(), z.angle(), torch.real(w), torch.imag(w), z == w, z.size(0)"),
      kParts));
}

TEST(Complex, RefusesWhatItCannotExpress) {
  EXPECT_THAT(refusal(withComplex("return z.tanh().abs()"), kParts),
              testing::HasSubstr("not supported on complex tensors"));
  EXPECT_NE(refusal(withComplex("torch.real(z).add_(1)\n  return z.abs()"), kParts), "");
}

}  // namespace
}  // namespace jit2onnx::test
