#pragma once

namespace jit2onnx::test {

/// Defines the operators of the namespace "demo", once.
void defineDemoOperators();

}  // namespace jit2onnx::test
