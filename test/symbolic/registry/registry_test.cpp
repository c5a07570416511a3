#include "symbolic/registry/registry.h"

#include <torch/csrc/jit/runtime/operator.h>

#include "symbolic/support/names.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

/// Whether LibTorch has "ns::name" or "ns::name.overload", or an in-place form of it.
bool exists(const std::string& name) {
  const size_t dot = name.find('.');
  for (const char* suffix : {"", "_"}) {
    const auto symbol = c10::Symbol::fromQualString(name.substr(0, dot) + suffix);
    for (const auto& op : torch::jit::getAllOperatorsFor(symbol)) {
      if (dot == std::string::npos || op->schema().overload_name() == name.substr(dot + 1))
        return true;
    }
  }
  return false;
}

TEST(Registry, NamesOnlyOperatorsThatExist) {
  const Registry& rules = builtInRules();
  for (const Registry::Rules* table : {&rules.tensorRules(), &rules.numberRules()}) {
    for (const auto& [name, versions] : *table) {
      EXPECT_TRUE(!isPyTorchOperator(name) || exists(name)) << name;
    }
  }
  for (const std::string& name : rules.impureWithoutRule()) {
    // Python registers the one that calls it.
    EXPECT_TRUE(name == "prim::PythonOp" || exists(name)) << name;
    EXPECT_EQ(rules.find(name, "", false, 18), nullptr) << name << " has a rule to tag";
  }
}

TEST(Registry, ARuleRefusesAFormOfTensorThatItDoesNotName) {
  EXPECT_EQ(builtInRules().find("aten::diff", "", false, 18)->adapters.size(), 0);
  EXPECT_THAT(refusal("x.diff()", {"x:float32[n,*,4]"}),
              testing::HasSubstr("not supported on jagged tensors"));
  EXPECT_THAT(refusal("torch.complex(x, x).diff().abs()", {"x:float32[4]"}),
              testing::HasSubstr("not supported on complex tensors"));
  EXPECT_THAT(
      refusal("torch.quantize_per_tensor(x, 0.1, 0, 13).diff().dequantize()", {"x:float32[4]"}),
      testing::HasSubstr("not supported on quantized tensors"));
}

}  // namespace
}  // namespace jit2onnx::test
