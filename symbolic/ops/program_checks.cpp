// The assertions that torch.export puts into a program.

#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// The program goes on as if the tensor had that dtype, so any other would make it another model.
Value assertMetadata(Call& call) {
  const DType dtype = call.tensor("a").dtype();
  call.ignore({"size", "stride", "layout"});
  require(call.dtypeOr(dtype) == dtype, "the program was exported with a ", call.dtypeOr(dtype),
          " tensor here, and its operators give ", dtype,
          "; if autocast or another default dtype was on, export it without");
  return {};
}

}  // namespace

void addProgramChecks(Registry& rules) {
  rules.add("aten::_assert_tensor_metadata", assertMetadata)
      .readsTypeOf({"a"})
      .takes({complex::asItIs(), quantized::asItIs()});
}

}  // namespace jit2onnx
