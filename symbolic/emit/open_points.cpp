#include "symbolic/emit/open_points.h"

#include "symbolic/emit/builder.h"

namespace jit2onnx {

bool targetSettles(OpenPoint point) { return builder().settings().target.settles(point); }

}  // namespace jit2onnx
