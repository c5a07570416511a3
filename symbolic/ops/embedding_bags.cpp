#include "symbolic/algorithms/distance.h"
#include "symbolic/algorithms/windows.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

// Numbered as PyTorch passes them.
enum class Mode : uint8_t { Sum, Mean, Max };

/// Where each bag starts and ends among `length` indices.
Spans bagsOf(Call& call, Size length) {
  const Tensor offsets = cast(call.tensor("offsets"), DType::Int64);
  const bool closed = call.flag("include_last_offset");
  const Tensor bounds = closed ? offsets : concat({offsets, toTensor(Shape{length})}, 0);
  const Size count = bounds.size(0) - 1;
  const Tensor first = narrow(bounds, 0, 0, count);
  const Tensor end = narrow(bounds, 0, 1, count);
  const Tensor lengths = padAxis(cast(end - first, DType::Int32), 0, 0, 1, 1);
  return {first, end, toSize(amax(lengths, {0}))};
}

/// Adds up the rows of each bag.
Tensor bagSums(Tensor rows, const Spans& bags) {
  if (opset() < 16) return sum(spanContents(rows, 0, bags, 0), {1});
  // A row's bag is the number of bags that end at or before it. Rows past the last go to a spare.
  const Size count = bags.end.size(0);
  const Tensor endings = scatterAdd(full({rows.size(0) + 1}, 0, DType::Int64), 0, bags.end,
                                    full({count}, 1, DType::Int64));
  const Tensor bag = narrow(cumulativeSum(endings, 0), 0, 0, rows.size(0));
  // With no fewer places than indices, which OpenCV's scatter needs.
  const Tensor sums =
      scatterAdd(full({max(count + 1, rows.size(0)), rows.size(1)}, 0, rows.dtype()), 0,
                 expand(unsqueeze(bag, {1}), rows.shape()), rows);
  return narrow(sums, 0, 0, count);
}

/// Marks, as a column, the indices that are not padding. Empty if there is no padding index.
Tensor membersAmong(Call& call, Tensor indices, Size tableSize) {
  if (!call.has("padding_idx")) return {};
  Size padding = call.size("padding_idx");
  // In the private forms, a negative index stands for none.
  if (call.name() == "aten::embedding_bag") padding = wrapIndex(padding, tableSize);
  return provablyAtMost(padding, -1) ? Tensor() : unsqueeze(notEqual(indices, padding), {1});
}

Value embeddingBag(Call& call) {
  call.ignore({"scale_grad_by_freq", "sparse"});
  const Tensor table = call.tensor("weight");
  const Tensor indices = cast(call.tensor("indices"), DType::Int64);
  const auto mode = static_cast<Mode>(call.integer("mode"));
  require(table.rank() == 2 && mode <= Mode::Max, "it needs a matrix and a known mode");
  const DType wide = mathType(table.dtype());
  const Tensor flat = flatten(indices);
  const Spans bags = bagsOf(call, flat.size(0));
  const Tensor members = membersAmong(call, flat, table.size(0));

  Tensor rows = cast(take(table, 0, flat), wide);
  if (const Tensor weights = call.optionalTensor("per_sample_weights")) {
    rows = rows * unsqueeze(flatten(cast(weights, wide)), {1});
  }
  if (members) rows = where(members, rows, mode == Mode::Max ? -kInfinity : 0);
  const Tensor counts = members ? bagSums(cast(members, wide), bags)
                                : unsqueeze(cast(bags.end - bags.first, wide), {1});
  Tensor result;
  if (mode == Mode::Max) {
    result = where(counts > 0, amax(spanContents(rows, 0, bags, -kInfinity), {1}), 0);
  } else {
    result = mode == Mode::Sum ? bagSums(rows, bags) : bagSums(rows, bags) / maximum(counts, 1);
  }
  // The other three results serve the backward pass, and depend on which kernel PyTorch picks.
  // Unlike None, which would be dropped from the outputs, text is refused wherever it is used.
  const Value unavailable = std::string("a result of embedding_bag other than the first");
  return tuple({cast(result, table.dtype()), unavailable, unavailable, unavailable});
}

/// Shrinks the rows that `indices` name, where their norm is above `max_norm`.
Tensor renormalized(Call& call, Tensor table, Tensor indices) {
  constexpr double kMargin = 1e-7;  // What PyTorch adds to the norm.
  const Tensor named = wrapIndices(flatten(indices), table.size(0));
  const Tensor rows = cast(take(table, 0, named), mathType(table.dtype()));
  const Tensor norms = unsqueeze(lastAxisNorm(rows, call.real("norm_type")), {1});
  const Scalar limit = call.scalar("max_norm");
  const Tensor shrunk = where(norms > limit, rows * (limit / (norms + kMargin)), rows);
  return indexPut(table, {named}, cast(shrunk, table.dtype()), false);
}

}  // namespace

void addEmbeddingBags(Registry& rules) {
  for (const char* name :
       {"aten::embedding_bag", "aten::_embedding_bag", "aten::_embedding_bag_forward_only"}) {
    rules.add(name, embeddingBag).contiguous();
  }
  rules.add("aten::embedding_renorm", [](Call& call) {
    return renormalized(call, call.tensor("self"), call.tensor("indices"));
  });
  // Scripted modules call this form, whose schema does not say that it writes.
  rules
      .add("aten::_no_grad_embedding_renorm_",
           [](Call& call) {
             const Tensor table = renormalized(call, call.tensor("weight"), call.tensor("input"));
             call.write("weight", table);
             return table;
           })
      .aliases(Aliasing::Self);
}

}  // namespace jit2onnx
