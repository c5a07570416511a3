#pragma once

#include <string>
#include <vector>

namespace jit2onnx::test {

/// Something that passes/runtime/ort_api.h declares, beside what ONNX Runtime's header says.
struct OrtDeclaration {
  std::string name;
  size_t ours;
  size_t theirs;
  /// For a function, whether each parameter and the result have the same size and kind.
  bool sameSignature = true;
};

std::vector<OrtDeclaration> ortDeclarations();

}  // namespace jit2onnx::test
