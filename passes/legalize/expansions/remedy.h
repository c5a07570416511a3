#pragma once

#include <span>

#include "symbolic/emit/builder.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {

/// A node that is about to be emitted, and the types of its outputs.
struct Candidate : Node {
  const std::vector<TensorType>& results;

  /// The same node on other inputs. It passes through the remedies again.
  Tensors with(Tensors others) const;
  /// The node itself, for a remedy that only mends its inputs or results. It meets no more
  /// remedies.
  Tensors unchanged() const { return unchanged(inputs); }
  Tensors unchanged(Tensors mended) const;
  /// Refuses if some size of the output is not known as an expression.
  Shape shape(size_t output = 0) const;
  int64_t integer(std::string_view name, int64_t otherwise) const;
  bool hasInput(size_t position) const { return position < inputs.size() && inputs[position]; }
};

/// What to do about one fault in nodes of some types. `apply` gives the results of other nodes, or
/// none if this node does not meet the fault, or refuses. What it emits must not meet it again.
struct Remedy {
  Fault fault;
  std::string_view types;
  Tensors (*apply)(const Candidate&);
};

std::span<const Remedy> remediesForNumbers();
std::span<const Remedy> remediesForMoves();
std::span<const Remedy> remediesForLayers();
std::span<const Remedy> remediesForBlocks();

/// Refuses, with the runtime's name as the subject of the reason.
template <typename... Parts>
void requireOfTarget(bool condition, const Parts&... otherwise) {
  requireAs(RefusalKind::Target, condition, builder().settings().target.title, otherwise...);
}

}  // namespace jit2onnx
