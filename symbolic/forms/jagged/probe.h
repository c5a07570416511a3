#pragma once

#include <map>

#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/ir/draft.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// A copy of the call, with its jagged tensors and lengths replaced.
Call withDenseArguments(const Call& call, const std::function<Tensor(Tensor)>& tensor,
                        const std::function<Size(Size)>& size);
/// What the dense rule gives for one sequence of the arguments.
Value applyToSequence(const Rule& rule, const Call& call, Size sequence);
/// Tells `call` what a rule did with a copy of it: which arguments it read, and how it aliases.
void takeOverEffects(Call& call, const Call& copy);

/// Finds the types of a rule's results. It runs the rule in a block that is thrown away, on dense
/// stand-ins in which an ordinary symbol takes the place of each jagged length.
class Probe {
 public:
  /// With `marksBatch`, the batch size is a symbol of the probe's own too, even if it is fixed.
  Probe(const Rule& rule, Call& call, bool marksBatch);

  /// Holds the stand-in results.
  const Value& result() const { return result_; }
  /// The argument that the rule gave back unchanged, or nothing.
  Tensor originalOf(Tensor standIn) const;
  /// A size of a stand-in, as the model sees it. Nothing if it depends on the stand-ins' data.
  std::optional<Size> restored(Size size) const;
  /// The axis whose size is a multiple of the marked batch size.
  std::optional<int64_t> batchAxisOf(Tensor standIn) const;
  /// The shape of a stand-in, with 1 for the marked batch size.
  Shape restoredShape(Tensor standIn) const;
  bool isRandom() const;

 private:
  Size symbolFor(Size size);

  Block& block_;
  Size batch_ = 1;
  std::vector<std::pair<Size, Size>> symbols_;  // Each with the length that it stands for.
  std::map<int, Tensor> originals_;
  Value result_;
};

}  // namespace jit2onnx
