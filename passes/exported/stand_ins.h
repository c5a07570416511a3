#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jit2onnx::exported {

/// A TorchScript function in place of an operator that only programs have. Most of those are
/// defined in Python alone. It has the operator's argument names. The ordinary rules convert it,
/// and LibTorch can run it.
struct StandIn {
  std::string function;
  /// It defines that function, among others.
  std::string_view source;
};

/// `name` is such as "prims::broadcast_in_dim".
std::optional<StandIn> standInFor(const std::string& name);

}  // namespace jit2onnx::exported
