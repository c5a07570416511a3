// Programs that repeat one step, whose cost must not multiply with each repetition.

#include "symbolic/support/message.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::Contains;
using testing::Lt;
using testing::SizeIs;

const Strings kInputs = {"x:float32[n,2]"};

/// `step` is repeated, with its number in place of `#`.
std::string repeating(const std::string& step, int count, const std::string& result) {
  std::string source = "def forward(self, x):\n  a, b, d = x + 1, x + 2, x + 3\n  v = a\n";
  for (int i = 0; i < count; ++i) {
    for (const char letter : step) source += letter == '#' ? message(i) : std::string(1, letter);
  }
  return source + "  return " + result;
}

std::string nesting(int depth, const std::string& head, const std::string& exit = {}) {
  std::string source = "def forward(self, x):\n  a, k = x + 1, 0\n";
  const auto indent = [](int level) { return std::string(static_cast<size_t>(level) * 2, ' '); };
  for (int level = 1; level <= depth; ++level) source += indent(level) + head + "\n";
  source += indent(depth + 1) + "a, k = torch.cat([a, x * k]), k + 1\n";
  for (int level = depth; level > 0 && !exit.empty(); --level)
    source += indent(level + 1) + exit + "\n" + indent(level + 2) + "break\n";
  return source + "  return a, k";
}

TEST(Growth, SwapsCostTheSameEach) {
  const std::string step = "  if (x.size(0) + #) % 3 > 0:\n    a, b = b, a\n  a.add_(#)\n";
  EXPECT_TRUE(agrees(repeating(step, 40, "a, b, v"), kInputs));
  const size_t half = operators(repeating(step, 20, "a, b, v"), kInputs).size();
  EXPECT_THAT(operators(repeating(step, 40, "a, b, v"), kInputs), SizeIs(Lt(half * 5 / 2)));
}

TEST(Growth, AWriteReachesEachAliasOnce) {
  const std::string step =
      "  if (x.size(0) + #) % 3 == 0:\n    a, b, d = b, d, a\n"
      "  elif (x.size(0) + #) % 4 == 0:\n    a = a * 2\n"
      "  elif # % 5 == x.size(0):\n    b = a\n  a.add_(#)\n";
  EXPECT_TRUE(agrees(repeating(step, 4, "a, b, d, v"), kInputs));
  EXPECT_THAT(operators(repeating(step, 14, "a, b, d, v"), kInputs), Contains("If"));
}

TEST(Growth, LoopsNestAsDeeplyAsOnnxAllows) {
  EXPECT_TRUE(agrees(nesting(3, "for _ in range(x.size(0)):"), kInputs));
  EXPECT_TRUE(agrees(nesting(6, "while True:", "if k > x.size(0):"), kInputs));
  // These are not run: the time that ONNX Runtime takes to load them doubles with each level.
  EXPECT_THAT(operators(nesting(29, "for _ in range(x.size(0)):"), kInputs), Contains("Loop"));
  EXPECT_THAT(operators(nesting(25, "while True:", "if k > x.size(0):"), kInputs),
              Contains("Loop"));
}

TEST(Growth, ViewsOfViewsCostTheSameEach) {
  const std::string step = "  v = v[1:]\n  v.add_(#)\n";
  EXPECT_TRUE(agrees(repeating(step, 40, "a, v"), {"x:float32[50,n]"}));
  EXPECT_TRUE(agrees(repeating("  v = v.t()\n  v[0].add_(#)\n", 40, "a, v"), kInputs));
  const size_t half = operators(repeating(step, 200, "a"), kInputs).size();
  EXPECT_THAT(operators(repeating(step, 400, "a"), kInputs), SizeIs(Lt(half * 5 / 2)));
}

}  // namespace
}  // namespace jit2onnx::test
