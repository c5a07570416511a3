#pragma once

// Runs a dense rule on jagged arguments: once on their packed content where that gives the same
// result, and otherwise on each sequence.

#include <set>

#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// What an operator does with the axes of its tensors. As in `einsum`, axes that it pairs up have
/// one label. Tensors that are not listed must be dense, and are the same for every sequence.
struct AxisRoles {
  struct Operand {
    size_t position;
    std::optional<size_t> item;  // Within a list.
    Ints labels;
  };
  enum class Pairing : uint8_t {
    Elementwise,  // Paired axes broadcast, and the operator could take a dense row for each token.
    Broadcast,
    Exact,
  };

  std::vector<Operand> operands = {};
  /// Along these, an element of the result depends on several elements, or on their position.
  std::set<int64_t> mixed = {};
  /// Mixed labels whose axes need not have one size, as in `cat`.
  std::set<int64_t> unequal = {};
  Pairing pairing = Pairing::Broadcast;

  /// Lists the tensors in that argument, with the labels ..., -2, -1 that broadcasting implies.
  void add(const Call& call, size_t position);
};

/// The tensor that an operand names.
Tensor tensorIn(const Call& call, const AxisRoles::Operand& operand);

Value lift(const Rule& rule, Call& call, const AxisRoles& roles);

}  // namespace jit2onnx
