#pragma once

#include <functional>

#include "jit2onnx/options.h"
#include "passes/program/memory.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

struct Block;

struct StateOptions {
  bool asInputs;
  /// They give the shapes of some of those inputs.
  std::vector<InputSpec> specs;
};

struct WalkedCall {
  Block* block;
  /// For each input that is state, the value that the module has now.
  std::vector<Port> start = {};
};

/// Walks one call of the model in a new block. `call` makes the inputs and outputs.
///
/// If the call changes the module, it is walked again with that state as unknown inputs, as for a
/// loop over calls. State that then turns out to reach an output becomes part of the interface if
/// the options say so, and is refused otherwise.
WalkedCall walkWithState(Memory& memory, const StateOptions& options, Interface& interface,
                         const std::function<void(Interface&)>& call);

}  // namespace jit2onnx
