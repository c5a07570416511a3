// Operators that have no rule, and whose results depend on more than their arguments' values.

#include "symbolic/rule.h"

namespace jit2onnx {

void addImpure(Registry& rules) {
  for (const char* name :
       {// They see storage, or leave it uninitialized.
        "aten::_reshape_alias", "aten::is_set_to", "aten::_empty_affine_quantized",
        "aten::_empty_per_channel_affine_quantized", "aten::empty_quantized", "prim::id",
        // They read or change the state of the process.
        "aten::from_file", "aten::save", "aten::seed", "aten::manual_seed", "aten::initial_seed",
        "aten::Generator", "aten::hash", "prim::TimePoint", "prim::AddStatValue",
        // They need autograd, or Python.
        "aten::backward", "aten::grad", "prim::grad", "prim::IgnoredPythonOp", "prim::PythonOp"}) {
    rules.addImpureWithoutRule(name);
  }
}

}  // namespace jit2onnx
