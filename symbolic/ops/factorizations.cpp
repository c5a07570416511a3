// LU, Cholesky and QR factors, and determinants.

#include "symbolic/algorithms/householder.h"
#include "symbolic/algorithms/matrices.h"
#include "symbolic/rule.h"
#include "symbolic/support/torch_release.h"

namespace jit2onnx {
namespace {

Tensor matrixOf(Call& call) { return call.value(0).tensor(); }

LuFactors pivotedLu(Call& call) {
  require(call.flag("pivot"), "PyTorch has no LU factorization without pivoting on the CPU");
  return factorLu(matrixOf(call));
}

Symbolic luFactor(bool withInfo) {
  return [=](Call& call) {
    call.ignore({"check_errors"});
    const LuFactors lu = pivotedLu(call);
    Values results = {lu.packed, cast(lu.pivots + 1, DType::Int32)};
    if (withInfo) results.emplace_back(singularityInfo(lu));
    return tuple(results);
  };
}

Tensor permutationMatrix(Tensor order, DType dtype) {
  return cast(equal(unsqueeze(arange(order.size(-1)), {1}), unsqueeze(order, {-2})), dtype);
}

std::pair<Tensor, Tensor> triangles(Tensor packed) {
  const Size steps = min(packed.size(-2), packed.size(-1));
  const Tensor left = narrow(packed, -1, 0, steps);
  const Tensor top = narrow(packed, -2, 0, steps);
  const auto upperMask = [](Tensor a) { return transposed(lowerMask(transposed(a))); };
  return {where(upperMask(left), identityMatrix(left.size(-2), steps, packed.dtype()), left),
          where(upperMask(top), top, 0)};
}

Value lu(Call& call) {
  const LuFactors factors = pivotedLu(call);
  const auto [lower, upper] = triangles(factors.packed);
  return tuple({permutationMatrix(factors.order, lower.dtype()), lower, upper});
}

Value luUnpack(Call& call) {
  const LuFactors factors = fromLapack(call.tensor("LU_data"), call.tensor("LU_pivots"));
  const DType dtype = factors.packed.dtype();
  const Tensor unwanted = full({0}, 0, dtype);
  const auto [lower, upper] =
      call.flag("unpack_data") ? triangles(factors.packed) : std::pair(unwanted, unwanted);
  return tuple({call.flag("unpack_pivots") ? permutationMatrix(factors.order, dtype) : unwanted,
                lower, upper});
}

/// Numbers along the last axis whose product is the determinant.
Tensor determinantFactors(Tensor a) {
  const LuFactors lu = factorLu(a);
  const Tensor diagonal = mainDiagonal(lu.packed);
  return where(equal(lu.pivots, arange(lu.pivots.size(-1))), diagonal, -diagonal);
}

Tensor det(Call& call) {
  const Tensor a = matrixOf(call);
  if (supports("Det", a.dtype())) return shapedOp("Det", {a}, {}, batchShape(a));
  return reduce("ReduceProd", determinantFactors(a), {-1}, false);
}

/// The sign of the determinant, and the logarithm of its magnitude.
std::pair<Tensor, Tensor> signedLogDet(Call& call) {
  const Tensor factors = determinantFactors(matrixOf(call));
  const Tensor signs = cast(factors > 0, factors.dtype()) - cast(factors < 0, factors.dtype());
  return {reduce("ReduceProd", signs, {-1}, false), sum(log(abs(factors)), {-1})};
}

Value slogdet(Call& call) {
  const auto [sign, magnitude] = signedLogDet(call);
  return tuple({sign, magnitude});
}

Tensor logdet(Call& call) {
  const auto [sign, magnitude] = signedLogDet(call);
  return where(sign < 0, kNaN, magnitude);
}

Tensor cholesky(Call& call) {
  const Tensor a = matrixOf(call);
  return call.flag("upper") ? transposed(factorCholesky(transposed(a))) : factorCholesky(a);
}

/// Where a matrix is not positive definite, LAPACK stops at the pivot that shows it, and leaves the
/// rest of the input as it was.
Value choleskyWithInfo(Call& call) {
  call.ignore({"check_errors"});
  const bool upper = call.flag("upper");
  const Tensor a = upper ? transposed(matrixOf(call)) : matrixOf(call);
  const Tensor factor = factorCholesky(a);
  const Tensor info = firstFailure(~(mainDiagonal(factor) > 0));

  const Tensor stop =
      unsqueeze(where(info > 0, cast(info, DType::Int64) - 1, a.size(-1)), {-2, -1});
  const Tensor columns = arange(a.size(-1));
  const Tensor pivots = a - sum(where(columns < stop, factor * factor, 0), {-1}, true);
  const Tensor rest = where(equal(unsqueeze(columns, {1}), stop), pivots, a);
  const Tensor result = where(lowerMask(a), where(columns < stop, factor, rest), 0);
  return tuple({upper ? transposed(result) : result, info});
}

Tensor householderProduct(Call& call) {
  const Tensor vectors = matrixOf(call);
  return columnsOf({vectors, call.value(1).tensor()}, vectors.size(-1));
}

Value qr(Call& call) {
  const Tensor a = matrixOf(call);
  const std::string mode =
      call.has("mode") ? call.text("mode") : (call.flag("some") ? "reduced" : "complete");
  const Size inner = mode == "complete" ? a.size(-2) : min(a.size(-2), a.size(-1));
  leaveConstantToTorch(a);
  const Reflections factors = factorQr(cast(a, DType::Float64));
  const Tensor top = narrow(factors.packed, -2, 0, inner);
  return tuple({mode == "r" ? full({0}, 0, a.dtype()) : cast(columnsOf(factors, inner), a.dtype()),
                cast(where(transposed(lowerMask(transposed(top))), top, 0), a.dtype())});
}

Tensor ormqr(Call& call) {
  const Reflections q = {call.tensor("self"), call.tensor("input2")};
  const Tensor x = call.tensor("input3");
  const bool inverse = call.flag("transpose");
  return call.flag("left") ? reflect(x, q, inverse)
                           : transposed(reflect(transposed(x), q, !inverse));
}

}  // namespace

void addFactorizations(Registry& rules) {
  rules.add("aten::linalg_lu_factor", luFactor(false));
  rules.add("aten::linalg_lu_factor_ex", luFactor(true));
  rules.add("aten::_lu_with_info", luFactor(true));
  rules.add("aten::linalg_lu", lu);
  rules.add("aten::lu_unpack", luUnpack);
  for (const std::string prefix : {"aten::", "aten::linalg_"}) {
    rules.add(prefix + "det", det);
    rules.add(prefix + "slogdet", slogdet);
  }
  rules.add("aten::linalg_cholesky", cholesky);
  rules.add("aten::logdet", logdet);
  rules.add("aten::linalg_cholesky_ex", choleskyWithInfo);
  for (const char* name : {"aten::linalg_householder_product", "aten::orgqr"}) {
    rules.add(name, householderProduct);
  }
  rules.add("aten::ormqr", ormqr);
  rules.add("aten::linalg_qr", qr);
  if (!isTorchAtLeast(2, 14)) {
    rules.add("aten::cholesky", cholesky);
    rules.add("aten::qr", qr);
  }
}

}  // namespace jit2onnx
