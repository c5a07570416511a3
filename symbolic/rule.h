#pragma once

// All that an operator file needs. None of it includes a Torch or ONNX header.

#include <algorithm>
#include <cmath>
#include <numbers>

// IWYU pragma: begin_exports
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/layers.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/sequences.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/registry/call.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/registry/registry.h"
#include "symbolic/support/refusal.h"
// IWYU pragma: end_exports
