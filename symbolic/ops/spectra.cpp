// What follows from singular values and eigenvalues. The vectors themselves have no rule, because
// their signs are LAPACK's choice.

#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/singular_values.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor mirroredLower(Tensor a) { return where(lowerMask(a), a, transposed(a)); }

Tensor svdvals(Call& call) {
  call.ignore({"driver"});
  return singularValues(call.tensor("A"));
}

/// Once a symmetric matrix is shifted to have no negative eigenvalue, they are its singular values.
Tensor eigvalsh(Call& call) {
  const Tensor input = call.tensor("self");
  const bool upper = call.text("UPLO") == "U" || call.text("UPLO") == "u";
  const Tensor a = mirroredLower(cast(upper ? transposed(input) : input, DType::Float64));
  const Tensor shift = maximum(amax(sum(abs(a), {-1}), {-1}, true), 0);
  const Tensor values = singularValues(a + (identityLike(a) * unsqueeze(shift, {-1}))) - shift;
  return cast(flip(values, {-1}), input.dtype());
}

Tensor matrixOf(Call& call) {
  const Tensor a = call.value(0).tensor();
  return call.has("hermitian") && call.flag("hermitian") ? mirroredLower(a) : a;
}

/// Which of the float64 singular `values` of `a` are above the call's tolerances.
Tensor significant(Call& call, Tensor a, Tensor values) {
  const auto given = [&](const char* name, const char* oldName) {
    if (!call.has(name)) name = oldName;
    return call.has(name) ? unsqueeze(asTensor(call.value(name), DType::Float64), {-1}) : Tensor();
  };
  Tensor absolute = given("atol", "tol");
  Tensor relative = given("rtol", "rcond");
  if (!absolute) absolute = constant(0, DType::Float64);
  if (!relative) {
    const double epsilon = a.dtype() == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                       : std::numeric_limits<float>::epsilon();
    relative = Scalar(max(a.size(-2), a.size(-1))).tensor(DType::Float64) * epsilon;
    relative = call.has("tol") ? constant(0, DType::Float64) : where(absolute > 0, 0, relative);
  }
  return values > maximum(absolute, relative * amax(values, {-1}, true));
}

Tensor matrixRank(Call& call) {
  const Tensor a = matrixOf(call);
  const Tensor counted = significant(call, a, singularValues(cast(a, DType::Float64)));
  return sum(cast(counted, DType::Int64), {-1});
}

Tensor pseudoInverse(Call& call) {
  Tensor a = matrixOf(call);
  const bool wide = provablyAtMost(a.size(-2), a.size(-1));
  if (wide) a = transposed(a);  // The work grows with the square of the width.
  const auto [images, basis] = orthogonalImages(a);
  const Tensor squares = sum(images * images, {-1});
  const Tensor weights = where(significant(call, a, sqrt(squares)), 1 / squares, 0);
  const Tensor inverse = matmul(transposed(basis * unsqueeze(weights, {-1})), images);
  return cast(wide ? transposed(inverse) : inverse, a.dtype());
}

}  // namespace

void addSpectra(Registry& rules) {
  rules.add("aten::linalg_svdvals", svdvals);
  rules.add("aten::linalg_eigvalsh", eigvalsh);
  rules.add("aten::linalg_matrix_rank", matrixRank);
  for (const char* name : {"aten::linalg_pinv", "aten::pinverse"}) rules.add(name, pseudoInverse);
}

}  // namespace jit2onnx
