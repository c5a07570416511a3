#pragma once

#include "passes/exported/inputs.h"

namespace jit2onnx::exported {

/// What must hold of a program's free sizes, or else it raises.
struct Guards {
  Guards(const Description& program, const Inputs& inputs);

  /// Those of the code first, and then the ranges, which often only repeat them.
  std::vector<Expression> conditions;
  /// The guards that cannot be evaluated here, as the program has them.
  std::vector<std::string> unread;
  /// The sizes of the tensors in between.
  std::vector<Expression> innerSizes;
  /// Those of them that count the windows of a convolution or a pooling, and so cannot be 0.
  std::vector<Expression> windowCounts;
};

/// Whether it compares one free size with a number, as a model's own branch mostly does.
bool isPlain(const Expression& condition);

}  // namespace jit2onnx::exported
