#pragma once

#include <functional>

#include "passes/lower/interface.h"
#include "passes/program/memory.h"

namespace jit2onnx {

/// The `Cell::stateName` of a tensor that belongs to the graph, and not to the module.
inline constexpr auto kUnnamedState = "constant";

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
