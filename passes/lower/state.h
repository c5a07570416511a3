#pragma once

#include <functional>

#include "passes/program/memory.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

struct Block;

/// Walks one call of the model in a new block, which it returns. `call` makes the inputs and
/// outputs.
///
/// If the call changes the module, it is walked again with that state as unknown inputs, as for a
/// loop over calls. State that then turns out to reach an output becomes part of the interface if
/// `asInputs`, and is refused otherwise.
Block& walkWithState(Memory& memory, bool asInputs, Interface& interface,
                     const std::function<void(Interface&)>& call);

}  // namespace jit2onnx
