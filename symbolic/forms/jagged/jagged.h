#pragma once

// Jagged tensors never reach ONNX. One is the output of a draft node that nothing emitted reads,
// and has the shape that the model sees, such as [batch, n, 768]. Its content is held in two ways,
// both of which a dense rule takes for a batch of one:
//
// - one sequence at a time, [1, n, 768];
// - packed, with all sequences joined along the jagged axis, [1, total, 768].
//
// A tensor with several jagged axes, such as attention scores, has only the first. It is a recipe,
// which runs inside the Loop of whatever is computed from it.

#include <functional>
#include <optional>

#include "symbolic/emit/value.h"
#include "symbolic/forms/jagged/lengths.h"

namespace jit2onnx {

/// Where the sequences of a tensor lie.
struct JaggedForm {
  Size count;    // Of sequences.
  Shape single;  // The shape of one.
  /// Absent for a tensor such as `arange(n)`, which differs by sequence and has no axis for them.
  std::optional<int64_t> batchAxis = std::nullopt;
  /// A reshape may merge the batch with other axes. This is the size of those that came before it.
  Size outer = 1;

  Shape shape() const;
  Ints jaggedAxes() const;
  bool canPack() const { return jaggedAxes().size() == 1; }
  /// Whether the batch has an axis to itself.
  bool hasPlainBatch() const { return batchAxis && single[*batchAxis] == 1; }
  /// These three refuse unless there is just one jagged axis.
  int64_t jaggedAxis() const;
  Size length() const { return single[jaggedAxis()]; }
  Shape packedShape() const;
  Shape shapeAt(Size sequence) const;

  friend bool operator==(const JaggedForm&, const JaggedForm&) = default;
};

using EachSequence = std::function<Tensor(Size sequence)>;

struct Jagged {
  JaggedForm form;
  Tensor packed;  // Empty unless the form can be packed.
  EachSequence sequence;
};

const JaggedForm& formOf(Tensor x);
/// Nothing for a dense tensor.
std::optional<JaggedForm> formIfJagged(Tensor x);

/// The packed content. A dense tensor is its own.
Tensor packedOf(Tensor x);
Tensor sequenceOf(Tensor x, Size sequence);

Tensor fromPacked(const JaggedForm& form, Tensor packed);
/// `packed` in the form of `like`, which may be dense.
Tensor packedLike(Tensor packed, Tensor like);
/// Gives a dense tensor if the form has a batch axis and no jagged one.
Tensor fromSequences(const JaggedForm& form, DType dtype, const EachSequence& sequence);
/// `x`, each sequence of which is its own part of `axis`. That axis may also have size 1.
Tensor batchedAlong(Tensor x, int64_t axis, Size count, Size outer);

/// `values` is as in PyTorch: it has no batch axis, and `axis` counts with one.
Tensor fromValues(Tensor values, int64_t axis, Size length);
Tensor valuesOf(Tensor x);

}  // namespace jit2onnx
