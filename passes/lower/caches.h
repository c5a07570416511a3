#pragma once

#include <functional>

#include "passes/program/memory.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

/// Whether the `changed` cells are mere caches, as in `if self.table is None: self.table = ...`.
/// They are if their contents do not depend on the inputs' values, and a second call on the same
/// inputs would compute the same outputs and leave them as they are. Warns if they depend on sizes.
bool onlyFillsCaches(Memory& memory, const std::vector<Cell*>& changed, const Interface& interface,
                     const std::function<void(Interface&)>& call);

}  // namespace jit2onnx
