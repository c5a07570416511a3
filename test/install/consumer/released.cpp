// Uses the API as release 0.1 offered it. It must build and run as it is against every later one.

#include <jit2onnx/c_api.h>
#include <jit2onnx/symbolic.h>

#include <iostream>

#include "symbolic/build/arithmetic.h"
#include "symbolic/core/op.h"
#include "symbolic/rule.h"

namespace {

using namespace jit2onnx;

Tensor tanhInManyWords(Call& call) {
  const Tensor x = call.tensor("self");
  needOpset(11, "this tanh");
  if (!supports("Exp", x.dtype()) || nanGuards()) throw Refusal("it is not meant for that", 0);
  require(!isRandomOperator("Exp") && provablyNonNegative(x.size(0)), "a size is negative");
  const Tensor rejoined = concat(split(x, 1, {1, 2}), -1);
  const Tensor grown = exp(reshape(flatten(rejoined), x.shape()) * 2);
  const Tensor none = sum(grown * 0, reducedAxes(call, x), true);
  const Signature signature = {"aten::div", "Tensor", {"self", "other"}};
  Call division(signature, {grown - 1, grown + constant(1, x.dtype())});
  const Rule& divide = *builtInRules().find(signature.name, signature.overload, false, opset());
  return where(isNaN(x), x, applyRule(divide, division).tensor() + none);
}

}  // namespace

// usage: released MODEL.pt OUT.onnx
int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const Registration tanh =
      registerSymbolic("aten::tanh", Rule{tanhInManyWords}.since(11).promote({"self"}).pointwise());
  jit2onnx_exporter* exporter = jit2onnx_create();
  int status = JIT2ONNX_OK;
  for (const auto& [name, value] : {std::pair("input", "x:float32[n,4]"),
                                    {"opset", "17"},
                                    {"target", "onnxruntime"},
                                    {"weights", "folded"},
                                    {"nan-guards", "false"},
                                    {"custom-opset", "acme=2"}}) {
    if (status == JIT2ONNX_OK) status = jit2onnx_set_option(exporter, name, value);
  }
  if (status == JIT2ONNX_OK) status = jit2onnx_export_archive(exporter, argv[1], argv[2]);
  std::cerr << jit2onnx_error(exporter);
  jit2onnx_destroy(exporter);
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
