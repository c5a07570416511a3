#include "test/support/custom_operators.h"

#include "jit2onnx/symbolic.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Strings kX = {"x:float32[n,4]"};

class CustomOperators : public testing::Test {
 protected:
  static void SetUpTestSuite() { defineDemoOperators(); }
};
using Symbolics = CustomOperators;
using Decompositions = CustomOperators;
using Composites = CustomOperators;

/// A `forward` in which `y` is a tensor of its own.
std::string program(const std::string& body) {
  return "def forward(self, x):\n  y = x + 1\n  " + body;
}

Tensor twice(Call& call) { return call.tensor("x") * 2; }

TEST_F(Symbolics, HoldWhileTheirHandleLives) {
  const std::string call = "torch.ops.demo.twice(x)";
  {
    const Registration handle = registerSymbolic("demo::twice", twice);
    EXPECT_EQ(handle.origin()->line, __LINE__ - 1);
    EXPECT_EQ(handle.origin()->file, __FILE__);
    EXPECT_TRUE(agrees(call, kX));
  }
  EXPECT_THAT(refusal(call, kX), AllOf(HasSubstr("demo::twice: this operator is not supported"),
                                       HasSubstr("docs/custom-operators.md")));
}

TEST_F(Symbolics, RejectDuplicatesAndMalformedNames) {
  const Registration first = registerSymbolic("demo::twice", twice, 11, {"first.cpp", 3});
  const auto registering = [](const char* name, int opset = 11) {
    return [=] { return registerSymbolic(name, twice, opset, {"second.cpp", 7}); };
  };
  EXPECT_THAT(
      registering("demo::twice"),
      ThrowsMessage<UsageError>(AllOf(HasSubstr("first.cpp:3"), HasSubstr("second.cpp:7"))));
  for (const char* name :
       {"", "twice", "demo:twice", "::twice", "demo::", "a::b::c", "a::b.", "a::b c"}) {
    EXPECT_THAT(registering(name), ThrowsMessage<UsageError>(HasSubstr("'namespace::name'")))
        << name;
  }
  EXPECT_THAT(registering("aten::rellu"), ThrowsMessage<UsageError>(HasSubstr("no such operator")));
  EXPECT_THAT(registering("aten::add.tensor"), ThrowsMessage<UsageError>(HasSubstr("Tensor")));
  EXPECT_THAT(registering("demo::twice", 99), ThrowsMessage<UsageError>(HasSubstr("9 to 25")));
  EXPECT_THAT([] { return registerSymbolic("demo::copy", Symbolic()); },
              ThrowsMessage<UsageError>(HasSubstr("empty")));
  EXPECT_TRUE(agrees("torch.ops.demo.twice(x)", kX));
}

TEST_F(Symbolics, AreChosenByOverloadAndOpset) {
  const Registration all = registerSymbolic("demo::twice", twice, 11);
  EXPECT_THAT(refusal("torch.ops.demo.twice(x, 3)", kX), HasSubstr("'times'"));
  EXPECT_THAT(refusal("torch.ops.demo.twice(x)", kX, {.opset = 9}),
              HasSubstr("converts this model is 11"));

  const Registration one = registerSymbolic(
      "demo::twice.times", [](Call& call) { return twice(call) * call.scalar("times"); });
  const Registration newer = registerSymbolic(
      "demo::twice.default", [](Call& call) { return call.tensor("x") + call.tensor("x"); }, 14);
  EXPECT_TRUE(agrees("torch.ops.demo.twice(x, x.size(0))", kX));
  EXPECT_THAT(operators("torch.ops.demo.twice(x)", kX, {.opset = 13}), ElementsAre("Mul"));
  EXPECT_THAT(operators("torch.ops.demo.twice(x)", kX, {.opset = 14}), ElementsAre("Add"));
}

TEST_F(Symbolics, OverrideBuiltInRules) {
  const Registration relu = registerSymbolic(
      "aten::relu",
      [](Call& call) { return op("LeakyRelu", {call.tensor("self")}, {{"alpha", 0.0}}); }, 13);
  EXPECT_THAT(operators("x.relu()", kX), ElementsAre("LeakyRelu"));
  EXPECT_THAT(operators("x.relu()", kX, {.opset = 12}), ElementsAre("Relu"));
  EXPECT_THAT(operators(program("return y.relu_()"), kX), ElementsAre("Add", "LeakyRelu"));

  // Inactive dropout returns its input, which its schema does not say.
  const Registration dropout = registerSymbolic("aten::dropout", [](Call& call) {
    call.ignore({"p", "train"});
    return call.tensor("input");
  });
  EXPECT_TRUE(agrees(program("torch.dropout(y, 0.5, False).mul_(3)\n  return y"), kX));
}

TEST_F(Symbolics, GetArgumentsByTheSchema) {
  const Registration affine =
      registerSymbolic("demo::affine", Rule{[](Call& call) {
                                         const Tensor y = call.tensor("x") * call.scalar("scale");
                                         return call.has("shift") ? y + call.tensor("shift") : y;
                                       }}.promote({"x", "shift"}));
  const Registration weigh = registerSymbolic("demo::weigh", [](Call& call) {
    const Tensors parts = call.tensors("parts");
    const Values weights = call.value("weights").elements();
    Tensor total = parts[0] * weights[0].scalar();
    for (size_t i = 1; i < parts.size(); ++i) total = total + (parts[i] * weights[i].scalar());
    return total;
  });
  EXPECT_TRUE(
      agrees("torch.ops.demo.affine(x), torch.ops.demo.affine(x, x.to(torch.float64), 3.0, "
             "device=x.device)",
             kX));
  EXPECT_TRUE(agrees("torch.ops.demo.weigh([x, x.exp()], [0.5, 3.0])", kX));
  EXPECT_THAT(refusal("torch.ops.demo.affine(x, negate=True)", kX), HasSubstr("'negate'"));
}

TEST_F(Symbolics, MutateThroughAliases) {
  const Registration functional = registerSymbolic("demo::twice", twice);
  const Registration accumulate = registerSymbolic(
      "demo::accumulate", [](Call& call) { return call.tensor("total") + call.tensor("x"); });
  const Registration exchange = registerSymbolic(
      "demo::exchange", [](Call& call) { return Tensors{call.tensor("b"), call.tensor("a")}; });
  const Registration takeAll = registerSymbolic("demo::take_all", [](Call& call) {
    const Tensor x = call.tensor("x");
    call.write("x", fullLike(x, 0, x.dtype()));
    return x;
  });
  const Registration view = registerSymbolic(
      "demo::odd_columns", [](Call& call) { return slice(call.tensor("x"), 1, 1, kMaxInt, 2); });
  for (const char* body : {
           "torch.ops.demo.twice_(y[:, 1]).add_(1)\n  return y",
           "y.mul_(3)\n  torch.ops.demo.accumulate(x, total=y).add_(1)\n  return y",
           "torch.ops.demo.exchange(y[:, 0], y[:, 3])\n  return y",
           "for i in range(x.size(0)):\n    torch.ops.demo.exchange(y[i, :2], y[i, 2:])\n  return "
           "y",
           "z = torch.ops.demo.take_all(y[0])\n  z.add_(1)\n  return y, z",
           "z = torch.ops.demo.odd_columns(y)\n  z.mul_(5)\n  y.add_(1)\n  return y, z",
       }) {
    EXPECT_TRUE(agrees(program(body), kX));
  }
}

TEST_F(Symbolics, ThatContradictTheSchemaAreRefused) {
  const auto refusalWith = [](const std::string& name, const Symbolic& symbolic,
                              const std::string& body) {
    const Registration handle = registerSymbolic(name, symbolic, 9, {"mine.cpp", 5});
    return refusal(program(body), kX);
  };
  EXPECT_THAT(refusalWith("demo::take_all", twice, "return torch.ops.demo.take_all(y)"),
              AllOf(HasSubstr("no new content for 'x'"), HasSubstr("mine.cpp:5")));
  EXPECT_THAT(refusalWith("demo::first_rows", twice, "return torch.ops.demo.first_rows(y, 1)"),
              HasSubstr("does not fit the schema"));
  EXPECT_THAT(refusalWith(
                  "demo::twice_", [](Call& call) { return flatten(call.tensor("x")); },
                  "torch.ops.demo.twice_(y)\n  return y"),
              HasSubstr("the shape"));
  EXPECT_THAT(refusalWith(
                  "demo::twice", [](Call&) -> Value { throw std::out_of_range("oops"); },
                  "return torch.ops.demo.twice(y)"),
              AllOf(HasSubstr("oops"), HasSubstr("mine.cpp:5")));
  EXPECT_THAT(refusal(program("torch.ops.demo.exchange(y[0], y[1])\n  return y"), kX),
              HasSubstr("demo::exchange"));
}

TEST_F(Symbolics, EmitNodesOfOtherDomains) {
  const Registration gelu = registerSymbolic("aten::gelu", [](Call& call) {
    const Tensor x = call.tensor("self");
    return customOp("com.microsoft", "Gelu", {x}, {}, {x.type()})[0];
  });
  EXPECT_THAT(operators("torch.gelu(x)", kX), ElementsAre("Gelu"));
  EXPECT_TRUE(agrees("torch.gelu(x).sum(1)", kX));
  EXPECT_TRUE(
      agrees(program("for i in range(x.size(0)):\n    y = torch.gelu(y) + 1\n  return y"), kX));
}

TEST_F(Decompositions, StandInForTheOperator) {
  const Registration rows = registerDecomposition("demo::first_rows", R"(
def positive(x):
  return x > 0
def first_rows(x, most: int):
  return x[:most], positive(x)
)");
  const Registration exchange = registerDecomposition("demo::exchange", R"(
def exchange(a, b):
  old = a.clone()
  a.copy_(b)
  b.copy_(old)
)");
  EXPECT_TRUE(agrees("torch.ops.demo.first_rows(x, 2)", kX));
  // The operator copies, although the decomposition gives a view.
  EXPECT_TRUE(agrees(program("torch.ops.demo.first_rows(y, 2)[0].zero_()\n  return y"), kX));
  EXPECT_TRUE(agrees(program("torch.ops.demo.exchange(y[:, 0], y[:, 1])\n  return y"), kX));
}

TEST_F(Decompositions, MayUseTheOperatorThatTheyOverride) {
  const Registration tanh = registerDecomposition("aten::tanh", "def f(x):\n  return -(-x).tanh()");
  EXPECT_THAT(operators("x.tanh()", kX), ElementsAre("Neg", "Tanh", "Neg"));
}

TEST_F(Decompositions, MustFitTheSchema) {
  const Registration wrong =
      registerDecomposition("demo::twice", "def f(x, k: str):\n  return x", {"mine.py", 2});
  EXPECT_THAT(refusal("torch.ops.demo.twice(x)", kX),
              AllOf(HasSubstr("mine.py:2"), HasSubstr("does not fit")));
  EXPECT_THAT([] { return registerDecomposition("demo::copy", "def f(x):\n  return y"); },
              ThrowsMessage<UsageError>(HasSubstr("undefined value y")));
  EXPECT_THAT([] { return registerDecomposition("demo::copy", ""); },
              ThrowsMessage<UsageError>(HasSubstr("demo::copy")));
}

TEST_F(Composites, NeedNoSymbolic) {
  EXPECT_TRUE(agrees(
      "torch.ops.demo.gate(x), torch.ops.demo.gate(x[0]), torch.ops.demo.gate_twice(x)", kX));
  EXPECT_TRUE(agrees("torch.ops.demo.pairs(x, x.size(0))", kX));
  EXPECT_TRUE(agrees("torch.ops.demo.gate(x.t())", {"x:float32[4,n]"}));
  EXPECT_TRUE(agrees(program("torch.ops.demo.clear_first(y.t())\n  return y"), kX));
  EXPECT_TRUE(
      agrees("torch.ops.demo.by_length(x), torch.ops.demo.by_layout(x)", {"x:float32[101,n]"}));
}

TEST_F(Composites, AreRefusedIfAnotherInputCouldGoAnotherWay) {
  for (const auto& [call, reason] : std::vector<std::pair<std::string, std::string>>{
           {"by_length(x)", "a size that is free"},
           {"hides_question(x)", "a size that is free"},
           {"by_value(x)", "known only at run time"},
           {"by_layout(x.t())", "whether a tensor is contiguous"},
           {"reads_data(x)", "a tensor's data"},
           {"counts(x)", "the same on each call"},
           {"decomposes(x)", "aten::linalg_eig: this operator is not supported"},
       }) {
    EXPECT_THAT(refusal("torch.ops.demo." + call, kX), HasSubstr(reason)) << call;
  }
}

}  // namespace
}  // namespace jit2onnx::test
