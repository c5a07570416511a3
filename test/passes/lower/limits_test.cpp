// Short programs that ask for a great deal. Without its limit, each takes hours or all memory.

#include "symbolic/support/refusal.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Lt;
using testing::Not;
using testing::SizeIs;

const Strings kVector = {"x:float32[n]"};
const std::string kForward = "def forward(self, x):\n";

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

/// Runs `statement` on each of `trips` trips, after `start`.
std::string looping(const std::string& start, int64_t trips, const std::string& statement,
                    const std::string& result) {
  return message(kForward, "  ", start, "\n  for i in range(", trips, "):\n    ", statement,
                 "\n  return ", result);
}

/// Methods that each call the one before `calls` times.
std::string callChain(int depth, int calls) {
  std::string source = "def f0(self, k: int):\n  return k + 1\n";
  for (int i = 0; i < depth; ++i) {
    source += message("def f", i + 1, "(self, k: int):\n  return ",
                      repeated(message("self.f", i, "("), calls), "k", repeated(")", calls), "\n");
  }
  return message(source, kForward, "  return x + self.f", depth, "(x.dim())");
}

TEST(Limits, LongLoopsStayLoops) {
  const auto adding = [](int64_t trips) { return looping("y = x", trips, "y = y + x", "y"); };
  EXPECT_THAT(operators(adding(256), kVector), Not(Contains("Loop")));
  EXPECT_THAT(operators(adding(257), kVector), Contains("Loop"));
  EXPECT_TRUE(agrees(adding(257), kVector));
  EXPECT_THAT(operators(adding(1'000'000'000'000), kVector), Contains("Loop"));
  EXPECT_THAT(operators("x + len(list(range(10000000000)))", kVector), Contains("Loop"));
}

TEST(Limits, LoopsWithLargeBodiesStayLoops) {
  const std::string body = repeated("y = y.sin()\n    ", 400) + "pass";
  EXPECT_EQ(operators(looping("y = x", 256, body, "y"), kVector), Strings{"Loop"});
}

TEST(Limits, NestedLoopsShareOneAllowance) {
  const auto nest = [](int depth, int trips) {
    std::string source = kForward;
    std::string indent = "  ";
    for (int i = 0; i < depth; ++i, indent += "  ") {
      source += message(indent, "i", i, " = 0\n", indent, "while i", i, " < ", trips, ":\n", indent,
                        "  i", i, " += 1\n");
    }
    return source + indent + "x = x + 1\n  return x";
  };
  EXPECT_TRUE(agrees(nest(2, 20), kVector));
  EXPECT_THAT(operators(nest(5, 1000), kVector), AllOf(Contains("Loop"), SizeIs(Lt(10))));
}

TEST(Limits, CallsNestAndMultiplyOnlySoFar) {
  EXPECT_THAT(operators(callChain(390, 1), kVector), Contains("Add"));
  EXPECT_THAT(refusal(callChain(400, 1), kVector), HasSubstr("nested more than 400 deep"));
  EXPECT_THAT(refusal(callChain(40, 2), kVector), HasSubstr("more than 4000000 steps"));
}

TEST(Limits, ListsGrowOnlySoFar) {
  EXPECT_TRUE(agrees(looping("l = [x]", 10, "l = l + l", "x + len(l)"), kVector));
  for (const char* doubling : {"l = l + l", "l.extend(l)"}) {
    EXPECT_THAT(refusal(looping("l = [x]", 60, doubling, "x + len(l)"), kVector),
                AllOf(HasSubstr("more than 4000000 steps"), HasSubstr(doubling)));
  }
  EXPECT_THAT(refusal("x + len([1] * 10000000000)", kVector), HasSubstr("longer than 65536"));
  EXPECT_THAT(refusal("x + torch.tensor([[[1] * 60000] * 60000] * 60000)", kVector),
              HasSubstr("more than 4000000 steps"));
}

TEST(Limits, StringsGrowOnlySoFar) {
  const std::string start = "s = str(x.dim()).ljust(3, 'a')";
  EXPECT_TRUE(agrees(looping(start, 10, "s = s + s", "x + len(s)"), kVector));
  for (const char* growth : {"s = s + s", "s = s.replace('a', s)", "s = s.join([s, s, s])",
                             "s = s.zfill(100000000000)", "s = s.center(100000000000)"}) {
    EXPECT_THAT(refusal(looping(start, 60, growth, "x + len(s)"), kVector),
                HasSubstr("longer than 1048576 bytes"));
  }
}

TEST(Limits, LargeConstantsAreMadeAtRunTime) {
  EXPECT_THAT(operators("x + torch.arange(4096)[:1]", kVector), Not(Contains("Range")));
  EXPECT_THAT(operators("x + torch.arange(1000000000000).sum()", kVector), Contains("Range"));
  for (const std::string huge : {"torch.zeros(1000000, 1000000)", "torch.eye(1000000)",
                                 "torch.tensor([1.0, 2.0]).repeat(100000000000)"}) {
    EXPECT_THAT(operators("x + " + huge + ".sum()", kVector), Contains("ReduceSum"));
  }
  EXPECT_THAT(operators("torch.upsample_nearest1d(x, [10000000001], None)", {"x:float32[1,1,3]"}),
              Contains("Gather"));
}

TEST(Limits, LargeConstantsWithNoRunTimeFormAreRefused) {
  EXPECT_TRUE(agrees("x + torch.kaiser_window(100000).sum()", kVector));
  EXPECT_THAT(refusal("x + torch.kaiser_window(1000000000).sum()", kVector),
              HasSubstr("over 256 MiB"));
}

TEST(Limits, ConstantsThatBuildOnThemselvesBecomeNodes) {
  EXPECT_THAT(operators(looping("t = torch.ones(4)", 28, "t = torch.cat([t, t])", "t"), kVector),
              Contains("Concat"));
  EXPECT_TRUE(agrees(looping("t = self.w", 60, "t = (t + t.abs()) / 2", "t"), kVector,
                     {.weights = {"w:float32[10000]"}}));
}

}  // namespace
}  // namespace jit2onnx::test
