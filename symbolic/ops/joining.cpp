// Operators that join several tensors into one.

#include "symbolic/algorithms/unranked.h"
#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensors partsOf(Call& call) {
  Tensors parts = call.tensors("tensors");
  if (parts.empty()) throw ModelRaises("there are no tensors to join");
  return parts;
}

/// PyTorch skips 1-d empty tensors, whatever the rank of the others.
Tensor concatSkippingEmpty(Tensors parts, int64_t axis) {
  const Tensor first = parts[0];
  const bool mixed =
      std::ranges::any_of(parts, [](Tensor part) { return part.hasRank() && part.rank() > 1; });
  std::erase_if(parts, [&](Tensor part) {
    return part.hasRank() && part.rank() == 1 && (mixed || part.size(0) == 0);
  });
  return parts.empty() ? first : concat(parts, axis);
}

Tensor cat(Call& call) {
  const int64_t axis = call.integer("dim");
  // A part whose rank varies may be a 1-d empty tensor, which PyTorch skips and ONNX rejects.
  constexpr auto kNeedsRanks = "it needs the ranks of its tensors, and they depend on the input";
  if (const auto* sequence = call.value("tensors").as<Sequence>()) {
    require(sequence->data.type().dims.has_value(), kNeedsRanks);
    return concatSequence(*sequence, axis, false);
  }
  require(std::ranges::all_of(partsOf(call), &Tensor::hasRank), kNeedsRanks);
  return concatSkippingEmpty(partsOf(call), axis);
}

Tensor stackAll(Call& call) {
  if (const auto* sequence = call.value("tensors").as<Sequence>()) {
    return concatSequence(*sequence, call.integer("dim"), true);
  }
  const Size axis = call.size("dim");
  return axis.known() ? stack(partsOf(call), axis.value()) : stackUnranked(partsOf(call), axis);
}

/// `hstack` and its kin: `shaped` gives each part its axes, and the first part decides `axis`.
Symbolic stacking(Tensor (*shaped)(Tensor), int64_t axis) {
  return [=](Call& call) {
    if (const auto* sequence = call.value("tensors").as<Sequence>()) {
      int64_t rank = 0;
      const Sequence parts = generate(lengthOf(*sequence), sequence->data.dtype(), [&](Size i) {
        const Tensor part = shaped(elementAt(*sequence, i).tensor());
        rank = part.rank();
        return part;
      });
      return concatSequence(parts, rank == 1 ? 0 : axis, false);
    }
    Tensors parts = partsOf(call);
    for (Tensor& part : parts) part = shaped(part);
    // Promotion comes second, as a part that was 0-d now counts in full.
    return concatSkippingEmpty(inCommonType(parts), parts[0].rank() == 1 ? 0 : axis);
  };
}

template <int64_t kRank>
Tensor atLeastRank(Tensor x) {
  return atLeast(x, kRank);
}

Tensor asColumn(Tensor x) { return unsqueeze(x, axisRange(x.rank(), 2)); }

Tensor chunkCat(Call& call) {
  Tensors parts = partsOf(call);
  const int64_t axis = call.axis("dim", parts[0].rank());
  const Size chunks = call.size("num_chunks");
  for (Tensor& part : parts) {
    const Size length = ceilDiv(part.size(axis), chunks);
    part = padAxis(part, axis, 0, floorMod(-part.size(axis), chunks));
    part = flatten(unflatten(part, axis, {chunks, length}), axis + 1);
  }
  return concat(parts, axis + 1);
}

Tensor blockDiagonal(Call& call) {
  Tensors blocks = call.tensors("tensors");
  if (blocks.empty()) return full({1, 0}, 0, DType::Float32);
  Size width = 0;
  for (Tensor& block : blocks) {
    block = withRank(block, 2);
    width = width + block.size(1);
  }
  Tensors bands;
  Size left = 0;
  for (const Tensor& block : blocks) {
    bands.push_back(padAxis(block, 1, left, width - left - block.size(1)));
    left = left + block.size(1);
  }
  return concat(bands, 0);
}

}  // namespace

void addJoining(Registry& rules) {
  for (const char* name : {"aten::cat", "aten::concat", "aten::concatenate"}) {
    rules.add(name, cat)
        .promote({"tensors"})
        .pointwise()
        .takes({complex::joining(), quantized::atSameScale(), jagged::concatenating()});
  }
  rules.add("aten::stack", stackAll)
      .promote({"tensors"})
      .pointwise()
      .takes({complex::joining(), quantized::atSameScale(), jagged::stacking()});
  rules.add("aten::hstack", stacking(atLeastRank<1>, 1))
      .pointwise()
      .takes({complex::joining(), quantized::atSameScale()});
  rules.add("aten::vstack", stacking(atLeastRank<2>, 0))
      .pointwise()
      .takes({complex::joining(), quantized::atSameScale()});
  rules.add("aten::row_stack", stacking(atLeastRank<2>, 0)).pointwise();
  rules.add("aten::dstack", stacking(atLeastRank<3>, 2)).pointwise();
  rules.add("aten::column_stack", stacking(asColumn, 1)).pointwise();
  rules.add("aten::_chunk_cat", chunkCat).pointwise();
  rules.add("aten::block_diag", blockDiagonal).promote({"tensors"}).contiguous();
}

}  // namespace jit2onnx
