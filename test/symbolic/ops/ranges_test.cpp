#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Ranges, TakeRunTimeBounds) {
  expectAllAgree({"torch.arange(x.size(0))", "torch.arange(x.size(0), -1, -2)",
                  "torch.arange(0.5, x.size(0) + 1, 0.3)", "torch._dim_arange(x, 0)",
                  "torch.range(0, x.size(0))", "torch.linspace(a, 3, x.size(0))",
                  "torch.linspace(a * 9, -20, x.size(0), dtype=x.long().dtype)",
                  "torch.logspace(a, 2, x.size(0), 3.0, dtype=x.double().dtype)"},
                 {"x:float32[n]", "a:float"});
}

TEST(Ranges, IntegerRangesTruncateFractionalBounds) {
  for (const std::string dtype : {"4", "3"}) {
    for (const std::string bounds :
         {"x.size(0), -2, -1.0", "0, x.size(0) + 0.5", "1.7, x.size(0) * 3.1, 2.6",
          "-1.7, x.size(0) * -3.1, -2.6", "-0.5, 9, x.size(0) + 0.5"}) {
      EXPECT_TRUE(agrees("torch.arange(" + bounds + ", dtype=" + dtype + ")", {"x:float32[n]"}));
    }
  }
}

TEST(Ranges, WindowsTakeARunTimeLength) {
  expectAllAgree({"torch.hann_window(x.size(0))", "torch.hann_window(x.size(0), False)",
                  "torch.hamming_window(x.size(0), True, 0.6, 0.4)",
                  "torch.blackman_window(x.size(0), dtype=x.double().dtype)",
                  "torch.bartlett_window(x.size(0), False)"},
                 {"x:float32[n]"});
}

}  // namespace
}  // namespace jit2onnx::test
