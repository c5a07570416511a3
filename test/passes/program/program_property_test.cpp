// Random programs of views, writes, branches and loops, compared with LibTorch.
// JIT2ONNX_PROGRAMS sets how many, and JIT2ONNX_FIRST_PROGRAM the first seed.

#include <cstdlib>
#include <iostream>
#include <random>

#include "symbolic/support/refusal.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

/// Writes programs over three [n, 4] matrices, a row of 4 and a list of matrices. They keep those
/// shapes, so that any statement can follow any other, and everything is returned at the end.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string program() {
    text_ =
        "def forward(self, x, y, k: int):\n"
        "  a = x + 1\n  b = y * 2\n  c = x - y\n  r = x[0] * 3\n  items = [a * 2, c]\n";
    statements(1, 3 + below(5));
    return text_ + "  return a, b, c, r, items[0], items[1]\n";
  }

 private:
  unsigned below(unsigned count) { return random_() % count; }
  std::string oneOf(const Strings& options) { return options[below(options.size())]; }
  std::string variable() { return oneOf({"a", "b", "c"}); }
  std::string matrix() { return below(6) == 0 ? message("items[", below(2), "]") : variable(); }
  std::string index() {
    return loops_ > 0 && below(2) == 0 ? "i % 2" : oneOf({"0", "1", "-1", "k % 2"});
  }

  /// A view of any shape, or a tensor that may or may not be one.
  std::string view() {
    if (below(7) == 0) return "r" + oneOf({"", "[1:]", "[::2]", ".view(2, 2).t()[0]"});
    const std::string base = matrix();
    return base + oneOf({"",
                         "[" + index() + "]",
                         "[:, " + index() + "]",
                         "[1:]",
                         "[:, 1:3]",
                         "[::2, 1::2]",
                         ".t()",
                         ".t()[1:3]",
                         ".view(-1)[2:7]",
                         ".reshape(-1, 2)[:, 0]",
                         ".unsqueeze(0)[0, 1:]",
                         ".view(-1, 2, 2).permute(2, 0, 1)[1]",
                         ".chunk(2, 1)[1]",
                         ".unbind(1)[2]",
                         ".narrow(1, 1, 2)",
                         ".detach()",
                         ".expand(2, -1, 4)[1]",
                         ".t().reshape(-1)",
                         "[:, :2].contiguous()",
                         "[1:].flatten()",
                         ".type_as(x)"});
  }

  std::string row() {
    return oneOf({matrix() + "[" + index() + "]", matrix() + ".view(-1)[3:7]", "r + 1",
                  matrix() + ".sum(0)"});
  }

  std::string condition() {
    return oneOf({"bool(" + view() + ".sum() > 0.5)", "k > 1", "k % 2 == 0", "x.size(0) > 2",
                  loops_ > 0 ? "i == 1" : "x.dim() == 2"});
  }

  std::string write() {
    switch (below(8)) {
      case 0:
        return view() + ".mul_(-1)";
      case 1:
        return message(view(), ".fill_(", below(9), ")");
      case 2:
        return view() + ".add_(" + matrix() + "[0, 1].clone())";
      case 3:
        return matrix() + "[" + index() + "] = (" + row() + ") * 2";
      case 4:
        return variable() + " += " + matrix() + " * 0.5";
      case 5:
        return "torch.add(" + matrix() + " * 1, 1, out=" + matrix() + ")";
      default:
        return message(view(), ".add_(", 1 + below(5), ")");
    }
  }

  std::string assignment() {
    const std::string source = matrix();
    const std::string value =
        oneOf({source, source + " + 1", source + " - " + matrix(), source + ".clone()",
               source + ".t().t()", source + "[:]", source + " * r"});
    const unsigned kind = below(6);
    if (kind == 0) return "r = " + row();
    return (kind == 1 ? message("items[", below(2), "]") : variable()) + " = " + value;
  }

  void line(int depth, const std::string& code) {
    text_ += std::string(static_cast<size_t>(depth) * 2, ' ') + code + "\n";
  }

  void statement(int depth) {
    const unsigned kind = below(depth > 2 ? 7 : 10);
    if (kind < 7) {
      line(depth, kind < 4 ? write() : assignment());
    } else if (kind < 9) {
      line(depth, "if " + condition() + ":");
      statements(depth + 1, 1 + below(2));
      if (loops_ > 0 && below(4) == 0) line(depth + 1, oneOf({"break", "continue"}));
      if (below(2) == 0) return;
      line(depth, "else:");
      statements(depth + 1, 1 + below(2));
    } else {
      line(depth, "for i in range(" + oneOf({"2", "k", "x.size(0) - 2"}) + "):");
      ++loops_;
      statements(depth + 1, 1 + below(3));
      --loops_;
    }
  }

  void statements(int depth, unsigned count) {
    while (count-- > 0) statement(depth);
  }

  std::mt19937 random_;
  std::string text_;
  int loops_ = 0;
};

unsigned setting(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoul(text);
}

TEST(RandomPrograms, AgreeWithLibTorchOrAreRefused) {
  const unsigned first = setting("JIT2ONNX_FIRST_PROGRAM", 0);
  const unsigned count = setting("JIT2ONNX_PROGRAMS", 200);
  // Small whole numbers keep the arithmetic exact, so that no rounding can tip a condition.
  Settings settings;
  for (const auto& [rows, k] : {std::pair(2, 0), {3, 1}, {5, 2}, {4, 3}}) {
    const std::string ramp = message("torch.arange(", rows * 4, ".).view(-1, 4)");
    settings.examples.push_back(message(ramp, " * 3 % 7 - 3, ", ramp, " * 2 % 5 - ", k, ", ", k));
  }
  unsigned refused = 0;
  unsigned compared = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const std::string program = Generator(seed).program();
    const Verdict verdict =
        compare(program, {"x:float32[n,4]", "y:float32[n,4]", "k:int"}, settings);
    EXPECT_NE(verdict.kind, Verdict::Kind::Wrong) << "seed " << seed << "\n"
                                                  << program << verdict.detail;
    compared += verdict.kind == Verdict::Kind::NeverRan ? 0 : 1;
    if (verdict.kind != Verdict::Kind::Refused) continue;
    ++refused;
    if (count < 1000) RecordProperty(message("refused_", seed), program + verdict.detail);
  }
  std::cout << compared << " programs compared, " << refused << " refused\n";
  EXPECT_GE(compared, count * 9 / 10);
  EXPECT_LT(refused * 50, std::max(compared, 100U));
}

}  // namespace
}  // namespace jit2onnx::test
