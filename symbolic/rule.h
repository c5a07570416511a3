#pragma once

// All that an operator file needs. None of it includes a Torch or ONNX header.

#include <algorithm>
#include <cmath>
#include <numbers>

// IWYU pragma: begin_exports
#include "symbolic/build/arithmetic.h"
#include "symbolic/build/conditions.h"
#include "symbolic/build/control.h"
#include "symbolic/build/indexing.h"
#include "symbolic/build/layers.h"
#include "symbolic/build/reduce.h"
#include "symbolic/build/sequences.h"
#include "symbolic/build/shapes.h"
#include "symbolic/build/sizes.h"
#include "symbolic/build/slicing.h"
#include "symbolic/core/call.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/op.h"
#include "symbolic/core/promotion.h"
#include "symbolic/core/refusal.h"
#include "symbolic/core/registry.h"
// IWYU pragma: end_exports
