#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "passes/bridge/ivalues.h"

namespace jit2onnx {

/// Evaluates one operator that a composite kernel calls.
using InnerCall = std::function<Values(const c10::FunctionSchema&, const Values&)>;

/// Whether the operator's one kernel for the CPU claims to do nothing but call other operators.
bool isComposite(const c10::OperatorHandle& op);

/// Runs that kernel on placeholders, which hand each operator that it calls to `inner`.
///
/// A placeholder answers only what holds for every input: its dtype, its rank, and its sizes, of
/// which the free ones are SymInts. A kernel that asks for more, such as the value of a free size
/// or the data, is refused. So the calls that were seen are the calls on every input.
Values runComposite(const c10::OperatorHandle& op, const Values& arguments, Memory& memory,
                    IValues& ivalues, const InnerCall& inner);

}  // namespace jit2onnx
