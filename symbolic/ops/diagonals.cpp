// Diagonals and triangles of matrices.

#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor subject(Call& call) { return call.value(0).tensor(); }

/// The order that puts the axes `dim1` and `dim2` last.
Ints matrixAxesLast(Call& call, int64_t rank) {
  const Ints matrix = {call.axis("dim1", rank), call.axis("dim2", rank)};
  if (matrix[0] == matrix[1]) throw ModelRaises("a diagonal needs two different axes");
  Ints order = axisRange(0, rank);
  std::erase_if(order, [&](int64_t axis) { return std::ranges::count(matrix, axis) > 0; });
  order.insert(order.end(), matrix.begin(), matrix.end());
  return order;
}

/// Of the last two axes.
Tensor diagonalOf(Tensor x, Size offset) {
  const Size columns = x.size(-1);
  const Size row = max(-offset, 0);
  const Size column = max(offset, 0);
  const Size length = max(min(x.size(-2) - row, columns - column), 0);
  return narrow(flatten(x, -2, -1), -1, (row * columns) + column, length, columns + 1);
}

Tensor diagonal(Call& call, Tensor x) {
  return diagonalOf(permute(x, matrixAxesLast(call, x.rank())), call.size("offset"));
}

Tensor diagonalView(Call& call) { return diagonal(call, subject(call)); }

Tensor diagonalScatter(Call& call) {
  const Tensor x = subject(call);
  return scatterFlat(x, diagonal(call, positionsIn(x.shape())),
                     cast(call.tensor("src"), x.dtype()));
}

/// For each row of a matrix, the column in which that diagonal crosses it, as [rows, 1].
Tensor crossings(Size rows, Size offset) { return unsqueeze(arange(rows) + offset, {1}); }

/// Square matrices that have the last axis of `x` on one diagonal.
Tensor embedded(Tensor x, Size offset) {
  const Tensor byRow = padAxis(x, -1, max(-offset, 0), max(offset, 0));
  const Size side = byRow.size(-1);
  return where(equal(crossings(side, offset), arange(side)), unsqueeze(byRow, {-1}), 0);
}

Tensor diagEmbed(Call& call) {
  const Tensor matrices = embedded(subject(call), call.size("offset"));
  return permute(matrices, inversePermutation(matrixAxesLast(call, matrices.rank())));
}

Tensor diag(Call& call) {
  const Tensor x = subject(call);
  return (x.rank() == 1 ? embedded : diagonalOf)(x, call.size("diagonal"));
}

Tensor fillDiagonal(Call& call) {
  const Tensor x = subject(call);
  Size step = 0;
  for (const Size& size : x.shape()) step = (step * size) + 1;
  // Wrapping starts the diagonal again further down a tall matrix.
  const bool wraps = call.flag("wrap") && x.rank() == 2;
  const Size count = wraps ? ceilDiv(x.numel(), step) : min(x.size(0), x.size(1));
  return scatterFlat(x, arange(count) * step, full({count}, call.scalar("fill_value"), x.dtype()));
}

Tensor eye(Call& call) {
  const Size rows = call.size("n");
  const Size columns = call.has("m") ? call.size("m") : rows;
  return cast(equal(crossings(rows, 0), arange(columns)), call.dtypeOr(DType::Float32));
}

Tensor triangleMask(bool upper, Size rows, Size columns, Size offset) {
  const Tensor edge = crossings(rows, offset);
  return upper ? arange(columns) >= edge : arange(columns) <= edge;
}

Symbolic triangle(bool upper) {
  return [=](Call& call) {
    const Tensor x = subject(call);
    const Size offset = call.size("diagonal");
    if (supports("Trilu", x.dtype())) return op("Trilu", {x, toTensor(offset)}, {{"upper", upper}});
    return where(triangleMask(upper, x.size(-2), x.size(-1), offset), x, 0);
  };
}

Symbolic triangleIndices(bool upper) {
  return [=](Call& call) {
    const Tensor mask =
        triangleMask(upper, call.size("row"), call.size("col"), call.size("offset"));
    return cast(nonzeroCoordinates(mask), call.dtypeOr(DType::Int64));
  };
}

}  // namespace

void addDiagonals(Registry& rules) {
  addViewAndCopy(rules, "aten::diagonal", diagonalView,
                 {complex::linear(), quantized::onIntegers()})
      .aliases(Aliasing::ReorderedView);
  rules.add("aten::linalg_diagonal", diagonalView).aliases(Aliasing::ReorderedView);
  rules.add("aten::diagonal_scatter", diagonalScatter);
  rules.add("aten::diag_embed", diagEmbed).contiguous().takes({complex::linear()});
  rules.add("aten::diag", diag).contiguous().takes({complex::linear()});
  rules
      .add("aten::diagflat",
           [](Call& call) { return embedded(flatten(subject(call)), call.size("offset")); })
      .contiguous();
  rules.add("aten::fill_diagonal_", fillDiagonal);
  rules.add("aten::eye", eye).contiguous().takes({complex::filling(), jagged::rearranging()});
  rules.add("aten::triu", triangle(true))
      .pointwise()
      .takes({complex::linear(), jagged::alongLast(2)});
  rules.add("aten::tril", triangle(false))
      .pointwise()
      .takes({complex::linear(), jagged::alongLast(2)});
  rules.add("aten::triu_indices", triangleIndices(true)).contiguous();
  rules.add("aten::tril_indices", triangleIndices(false)).contiguous();
}

}  // namespace jit2onnx
