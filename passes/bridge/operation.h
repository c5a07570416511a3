#pragma once

#include <ATen/core/function_schema.h>

#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// What follows from an operator's schema. It is worked out once for each overload.
struct Operation {
  Operation(const c10::FunctionSchema& schema, const Registry& rules, int opset);

  const c10::FunctionSchema* schema;
  Signature signature;
  /// Whether no tensor goes in or comes out.
  bool onNumbers = true;
  /// Null if there is none. An in-place or `out=` variant has its functional form's.
  const Rule* rule = nullptr;
  /// The arguments that receive the results: `self` for `add_`, and `out` for `add.out`.
  std::vector<size_t> targets;
  bool isInPlace = false;
  /// All arguments that the schema says are written to.
  std::vector<size_t> written;
  Aliasing aliasing = Aliasing::Fresh;
  /// Whether LibTorch may compute it now, if its arguments are known.
  bool foldable = false;

  /// Refuses if the rule passed over an argument that could have changed the result.
  void checkAllRead(const Call& call) const;
};

/// "aten::add" for "aten::add_", and "aten::__and__" for "aten::__iand__".
std::string functionalName(std::string name);

}  // namespace jit2onnx
