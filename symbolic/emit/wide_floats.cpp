#include "symbolic/emit/wide_floats.h"

#include "symbolic/emit/builder.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {

void needFloat64(std::string_view forWhat) {
  const TargetProfile& target = builder().settings().target;
  requireAs(RefusalKind::Target, !target.has(Fault::Float64InFloat32), target.title,
            " computes float64 in float32, which will not do for ", forWhat);
}

void needFloat64Throughout() {
  const TargetProfile& target = builder().settings().target;
  requireAs(RefusalKind::Target,
            !target.has(Fault::Float64InFloat32) && !target.has(Fault::Float64FunctionsInFloat32),
            target.title, " computes with fewer digits than float64 has; use float32 tensors");
}

}  // namespace jit2onnx
