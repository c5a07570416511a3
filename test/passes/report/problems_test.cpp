#include "passes/report/problems.h"

#include "jit2onnx/symbolic.h"
#include "symbolic/support/internal_fault.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using Kind = Problem::Kind;
using testing::HasSubstr;

Kind kindOf(const std::string& source, const Strings& inputs, const Settings& settings = {}) {
  return problems(source, inputs, settings).at(0).kind;
}

TEST(Problems, HaveAKindApartFromTheirWording) {
  const Strings matrix = {"x:float32[4,4]"};
  EXPECT_EQ(kindOf("torch.linalg_eigvals(x).abs()", matrix), Kind::NoRule);
  EXPECT_EQ(kindOf("torch.view_as_real(torch.complex(x, x).erf())", matrix), Kind::Argument);
  EXPECT_EQ(kindOf("x.fmod(x)", matrix, {.opset = 9}), Kind::Opset);
  const Registration inFloat32Only =
      registerSymbolic("aten::cos", [](Call& call) { return op("Cos", {call.tensor("self")}); });
  EXPECT_EQ(kindOf("x.double().cos()", matrix), Kind::Target);
  EXPECT_EQ(kindOf("x.transpose(0, 2)", matrix), Kind::Misfit);
  EXPECT_EQ(kindOf("x @ x[:3]", matrix), Kind::Misfit);
  EXPECT_EQ(kindOf("x.view(5)", matrix), Kind::Misfit);
  EXPECT_EQ(kindOf("x.to_sparse()", matrix), Kind::Unsupported);
}

TEST(Problems, ARuleThatContradictsOnnxIsAnInternalFault) {
  const Registration wrong = registerSymbolic("aten::tanh", [](Call& call) {
    const auto misdeclare = [&] { shapedOp("Tanh", {call.tensor("self")}, {}, {5}); };
    EXPECT_THROW(misdeclare(), InternalFault);
    misdeclare();
    return Value();
  });
  // In a user's symbolic it is the user's to mend.
  EXPECT_THAT(refusal("x.tanh()", {"x:float32[4]"}),
              testing::AllOf(HasSubstr("disagree"), HasSubstr("problems_test.cpp")));
}

TEST(Problems, AnInternalFaultAsksForAReportEvenIfNothingReadsTheValue) {
  // No built-in rule is known to fail, so this one goes wrong where no wrapper stands between.
  Rule rule = {[](Call& call) { return call.tensor("self"); }};
  rule.takes(
      {{TensorForm::Complex, [](const Rule&, Call&) -> Value { throw InternalFault("a bug"); }}});
  const Registration faulty = registerSymbolic("aten::tanh", rule);
  const auto run = [] {
    refusal(
        "def forward(self, x):\n  unused = torch.complex(x, x).tanh()\n  print(unused)\n  return x",
        {"x:float32[4]"});
  };
  EXPECT_THAT(run, testing::ThrowsMessage<InternalError>(testing::AllOf(
                       HasSubstr("aten::tanh: a bug"), HasSubstr("Please report it"))));
}

}  // namespace
}  // namespace jit2onnx::test
