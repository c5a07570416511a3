#include "passes/exported/expression.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace jit2onnx::exported {
namespace {

const std::vector<std::string> kNames = {"n"};

/// With every symbol as the one variable.
std::optional<Expression> read(const std::string& text) {
  const std::optional<Expression> parsed = parseExpression(text);
  if (!parsed) return std::nullopt;
  return substituted(*parsed, [](const Expression&) { return Expression::variable(0); });
}

double at(const std::string& text, int64_t n) { return evaluate(read(text).value(), {&n, 1}); }

TEST(Expression, ComputesAsPythonDoes) {
  EXPECT_EQ(at("(-1) + (L['x'].size()[1] // 5)", 23), 3);
  EXPECT_EQ(at("-n // 2", 7), -4);
  EXPECT_EQ(at("-n % 4", 7), 1);
  EXPECT_EQ(at("-n ** 2", 3), -9);
  EXPECT_EQ(at("2 ** n ** 2", 3), 512);
  EXPECT_EQ(at("n - 2 - 3", 10), 5);
  EXPECT_EQ(at("math.ceil(torch.sym_float(n) / 2.5e0)", 6), 3);
  EXPECT_EQ(at("max(1, n, 4) if not n > 3 or n == 9 else 0", 2), 4);
  EXPECT_TRUE(std::isnan(at("1 % (n - 2) != 0", 2)));
}

TEST(Expression, ReadsSympy) {
  const std::string n = "Symbol('s0', positive=True, integer=True)";
  EXPECT_EQ(at("Add(Mul(Integer(2), " + n + "), Integer(-1), " + n + ")", 4), 11);
  EXPECT_EQ(at("Equality(PythonMod(" + n + ", Integer(2)), Integer(0))", 4), 1);
  EXPECT_EQ(at("TruncToInt(Mul(Float('1.5', precision=53), ToFloat(" + n + ")))", 3), 4);
}

TEST(Expression, NamesThePlaceThatAGuardReads) {
  EXPECT_EQ(parseExpression("L['past'][0].key.size()[2]").value().symbol, "past.0.key.size.2");
}

TEST(Expression, IsSpelledWithOnlyTheBracketsThatItNeeds) {
  EXPECT_EQ(spelled(read("((n % 2) == 0)").value(), kNames), "n % 2 == 0");
  EXPECT_EQ(spelled(read("3*((-1) + n) + ((-1)*n)").value(), kNames), "3*(n - 1) - n");
}

TEST(Expression, RejectsWhatItDoesNotKnowOrIsPastItsLimits) {
  std::string sum = "n";
  for (int i = 0; i < 1000; ++i) sum += " + n";
  for (const std::string& text :
       {std::string("__import__('os')"), std::string("1 < n < 3"), std::string("n +"),
        std::string("'n"), std::string(50000, '('), std::string(50000, '-') + "1", sum}) {
    EXPECT_FALSE(parseExpression(text)) << text.substr(0, 20);
  }
}

TEST(Expression, ThatRandomTextGivesMeansTheSameOnceSpelled) {
  const std::vector<std::string> words = {"n",       "n",       "1",
                                          "3",       "0",       "-",
                                          "+",       "*",       "//",
                                          "%",       "**",      "(",
                                          ")",       "==",      "<=",
                                          "not",     "and",     "or",
                                          "if",      "else",    "max(",
                                          "Mul(",    "abs(",    ",",
                                          "L['x']",  ".size()", "[",
                                          "]",       "'",       "1e",
                                          "Symbol(", "0.5",     "9223372036854775807",
                                          "\xff",    "."};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int parsed = 0;
  for (int trial = 0; trial < 100000; ++trial) {
    std::string text;
    for (size_t count = 1 + (random() % 8); count > 0; --count)
      text += words[random() % words.size()] + " ";
    const std::optional<Expression> expression = read(text);
    if (!expression) continue;
    ++parsed;
    const int64_t n = 5;
    const double value = evaluate(*expression, {&n, 1});
    ASSERT_THAT(at(spelled(*expression, kNames), n), testing::NanSensitiveDoubleEq(value)) << text;
  }
  EXPECT_GT(parsed, 1000);
}

}  // namespace
}  // namespace jit2onnx::exported
