#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Layers, MatrixProductsTakeEmptyOperands) {
  for (const char* call : {"a @ b", "a[0] @ b", "a[:1] @ b", "a @ b.sum([0, 2])",
                           "a.sum([0, 1]) @ b", "a.sum(0) @ b.sum([0, 2])"}) {
    for (const std::string dtype : {"float32", "int64"}) {
      EXPECT_TRUE(
          agrees(call, {"a:" + dtype + "[n,3,k]", "b:" + dtype + "[n,k,2]"}, {.empty = true}));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
