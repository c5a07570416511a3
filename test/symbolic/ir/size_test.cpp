#include "symbolic/ir/size.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "symbolic/ir/draft.h"
#include "symbolic/support/message.h"

namespace jit2onnx::test {
namespace {

constexpr size_t kRuns = 12;
constexpr std::array<int64_t, 14> kNumbers = {0,
                                              1,
                                              2,
                                              3,
                                              -1,
                                              -2,
                                              6,
                                              1000,
                                              1103515245,
                                              int64_t{1} << 40,
                                              6364136223846793005,
                                              kMaxInt - 1,
                                              kMaxInt,
                                              kMinInt};

/// As TorchScript computes. Nothing where it would raise.
std::optional<int64_t> applied(char operation, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (operation == '+') return x + y;
  if (operation == '-') return x - y;
  if (operation == '*') return x * y;
  if (operation == '<') return std::min(a, b);
  if (operation == '>') return std::max(a, b);
  if (b == 0 || (a == kMinInt && b == -1)) return std::nullopt;
  const int64_t rest = a % b != 0 && (a < 0) != (b < 0) ? (a % b) + b : a % b;
  return operation == '%' ? rest : (a / b) - (rest != a % b ? 1 : 0);
}

Size applied(char operation, Size a, Size b) {
  if (operation == '+') return a + b;
  if (operation == '-') return a - b;
  if (operation == '*') return a * b;
  if (operation == '<') return min(a, b);
  if (operation == '>') return max(a, b);
  return operation == '%' ? floorMod(a, b) : floorDiv(a, b);
}

/// A size, and what it is in each of several runs.
struct Sample {
  Size size;
  std::array<int64_t, kRuns> values;
  std::string text;
};

class Expressions {
 public:
  explicit Expressions(unsigned seed) : random_(seed), within_(graph_.newBlock()) {
    const Tensor x = graph_.addInput({DType::Float32, TensorType::Dims(2)});
    for (const Size& axis : x.shape()) addLeaf(axis, [&] { return random_() % 8; });
    addLeaf(freeValue(graph_.addInput(TensorType::of(DType::Int64, {}))), [&] { return number(); });
  }

  /// One more operation on earlier ones. Nothing if it raises in some run.
  std::optional<Sample> next() {
    const char operation = "++--***//%%<>"[random_() % 13];
    const Sample a = operand();
    const Sample b = operand();
    Sample result;
    for (size_t run = 0; run < kRuns; ++run) {
      const std::optional<int64_t> value = applied(operation, a.values[run], b.values[run]);
      if (!value) return std::nullopt;
      result.values[run] = *value;
    }
    result.size = applied(operation, a.size, b.size);
    result.text = message("(", a.text, " ", operation, " ", b.text, ")");
    return all.emplace_back(result);
  }

  /// What the simplified form computes.
  int64_t evaluate(Size size, size_t run) const {
    int64_t sum = size.offset();
    if (size.known()) return sum;
    for (const Term& term : size.symbolic()->terms) {
      int64_t product = term.coefficient;
      for (const Atom* atom : term.factors)
        product = applied('*', product, evaluate(*atom, run)).value();
      sum = applied('+', sum, product).value();
    }
    return sum;
  }

  std::vector<Sample> all;

 private:
  int64_t evaluate(const Atom& atom, size_t run) const {
    if (atom.tensor) return std::ranges::find(all, sizeOf(atom), &Sample::size)->values[run];
    const int64_t first = evaluate(atom.operands[0], run);
    if (atom.kind == Atom::Kind::Opaque) return first;
    const char operation =
        atom.kind == Atom::Kind::FloorDiv ? '/' : (atom.kind == Atom::Kind::Min ? '<' : '>');
    return applied(operation, first, evaluate(atom.operands[1], run)).value();
  }

  int64_t number() { return kNumbers[random_() % kNumbers.size()]; }

  void addLeaf(Size size, const std::function<int64_t()>& draw) {
    std::ranges::generate(
        all.emplace_back(Sample{size, {}, std::string(1, "nmv"[all.size()])}).values, draw);
  }

  Sample operand() {
    if (random_() % 3 != 0) return all[random_() % all.size()];
    Sample fixed = {number(), {}};
    fixed.values.fill(fixed.size.value());
    fixed.text = message(fixed.size);
    return fixed;
  }

  std::mt19937 random_;
  Draft graph_{kNewestOpset};
  Draft::Within within_;
};

TEST(Size, SimplifiesAndProvesOnlyWhatHoldsWhenIntegersWrap) {
  int proofs = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Expressions expressions(seed);
    for (int step = 0; step < 12; ++step) {
      const std::optional<Sample> made = expressions.next();
      if (!made) continue;
      const Interval bounds = boundsOf(made->size);
      for (size_t run = 0; run < kRuns; ++run) {
        const int64_t value = made->values[run];
        ASSERT_EQ(expressions.evaluate(made->size, run), value) << made->text;
        ASSERT_TRUE(bounds.low <= value && value <= bounds.high) << made->text;
      }
      for (const Sample& other : expressions.all) {
        const auto holds = [&](auto relation) {
          return std::ranges::equal(made->values, other.values, relation);
        };
        proofs += provablyAtMost(made->size, other.size) ? 1 : 0;
        ASSERT_TRUE(!provablyAtMost(made->size, other.size) || holds(std::less_equal()))
            << made->text << " and " << other.text;
        ASSERT_TRUE(!provablyAtMost(other.size, made->size) || holds(std::greater_equal()))
            << made->text << " and " << other.text;
        ASSERT_TRUE(!provablyDiffer(made->size, other.size) || holds(std::not_equal_to()))
            << made->text << " and " << other.text;
      }
    }
  }
  EXPECT_GT(proofs, 20'000);
}

TEST(Size, StillSimplifiesTheArithmeticOfShapes) {
  Draft graph(kNewestOpset);
  const Draft::Within within(graph.newBlock());
  const Shape shape = graph.addInput({DType::Float32, TensorType::Dims(4)}).shape();
  const Size n = shape[0];
  EXPECT_EQ(floorDiv(n * 150528, 150528), n);
  EXPECT_EQ(floorDiv(product(shape) * 768, n * 12), shape[1] * shape[2] * shape[3] * 64);
  EXPECT_EQ(floorDiv(floorDiv(n, 2), 3), floorDiv(n, 6));
  EXPECT_TRUE(provablyNonNegative(n * n * 4096));
  EXPECT_TRUE(provablyAtMost(product(shape), product(shape) + n));
  EXPECT_FALSE(provablyNonNegative(n * 6364136223846793005));
}

}  // namespace
}  // namespace jit2onnx::test
