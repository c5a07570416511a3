#pragma once

// The ways in which a rule can take the tensors that ONNX lacks, for its `takes` tag. A rule
// refuses a form of tensor unless it names a way.

// IWYU pragma: begin_exports
#include "symbolic/forms/complex/adapters.h"
#include "symbolic/forms/jagged/adapters.h"
#include "symbolic/forms/quantized/adapters.h"
// IWYU pragma: end_exports
