// Singular values and eigenvalues, their vectors, and what follows from them.

#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/singular_values.h"
#include "symbolic/rule.h"
#include "symbolic/support/torch_release.h"

namespace jit2onnx {
namespace {

Tensor mirroredLower(Tensor a) { return where(lowerMask(a), a, transposed(a)); }

Tensor svdvals(Call& call) {
  call.ignore({"driver"});
  return singularValues(call.tensor("A"));
}

void warnOfSigns(Call& call) {
  call.warn(message("PyTorch leaves the signs of the vectors of ", call.name(),
                    " open, and the file's may be others. Results that do not depend on them, such "
                    "as U @ Vh, agree"));
}

Value svd(Call& call) {
  call.ignore({"driver", "some"});
  const Tensor a = call.value(0).tensor();
  leaveConstantToTorch(a);
  const bool isOld = call.has("some");
  if (call.has("compute_uv") && !call.flag("compute_uv")) {
    call.ignore({"full_matrices"});
    const auto unwanted = [&](Size size) {
      return full(isOld ? matrixShape(batchShape(a), size, size) : Shape{0}, 0, a.dtype());
    };
    return tuple({unwanted(a.size(-2)), singularValues(a), unwanted(a.size(-1))});
  }
  warnOfSigns(call);
  const auto [u, values, vh] =
      factorSvd(a, isOld ? !call.flag("some") : call.flag("full_matrices"));
  return tuple(
      {cast(u, a.dtype()), cast(values, a.dtype()), cast(isOld ? transposed(vh) : vh, a.dtype())});
}

/// Once a symmetric matrix is shifted to have no negative eigenvalue, they are its singular values.
struct Shifted {
  explicit Shifted(Call& call) : dtype(call.value(0).tensor().dtype()) {
    const Tensor input = cast(call.value(0).tensor(), DType::Float64);
    const bool upper = call.has("UPLO") && (call.text("UPLO") == "U" || call.text("UPLO") == "u");
    const Tensor a = mirroredLower(upper ? transposed(input) : input);
    shift = maximum(amax(sum(abs(a), {-1}), {-1}, true), 0);
    matrix = a + (identityLike(a) * unsqueeze(shift, {-1}));
  }

  Tensor eigenvalues(Tensor singular) const { return cast(flip(singular - shift, {-1}), dtype); }

  DType dtype;
  Tensor shift;
  Tensor matrix;
};

Tensor eigvalsh(Call& call) {
  const Shifted a(call);
  return a.eigenvalues(singularValues(a.matrix));
}

Value eigh(Call& call) {
  leaveConstantToTorch(call.value(0).tensor());
  if (call.has("compute_v") && !call.flag("compute_v"))
    return tuple({eigvalsh(call), full({0}, 0, call.value(0).tensor().dtype())});
  warnOfSigns(call);
  const Shifted a(call);
  const SingularFactors factors = factorSvd(a.matrix, false);
  return tuple({a.eigenvalues(factors.values), cast(transposed(flip(factors.vh, {-2})), a.dtype)});
}

/// The symmetric matrix that has these eigenvalues, and the rows of `vh` as its eigenvectors.
Tensor withSpectrum(Tensor vh, Tensor values) {
  return matmul(transposed(vh * unsqueeze(values, {-1})), vh);
}

/// PyTorch takes a negative eigenvalue for 0.
Tensor symmetricRoot(Call& call) {
  const Shifted a(call);
  const SingularFactors factors = factorSvd(a.matrix, false);
  return cast(withSpectrum(factors.vh, sqrt(maximum(factors.values - a.shift, 0))), a.dtype);
}

Value polar(Call& call) {
  const Tensor a = call.tensor("A");
  leaveConstantToTorch(a);
  const auto [u, values, vh] = factorSvd(a, false);
  return tuple({cast(matmul(u, vh), a.dtype()), cast(withSpectrum(vh, values), a.dtype())});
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

/// In float64. `keeps` tells which singular values count.
Tensor inverseOver(Tensor a, const std::function<Tensor(Tensor values)>& keeps) {
  const bool wide = provablyAtMost(a.size(-2), a.size(-1));
  if (wide) a = transposed(a);  // The work grows with the square of the width.
  const auto [images, basis] = orthogonalImages(a);
  const Tensor squares = sum(images * images, {-1});
  const Tensor weights = where(keeps(sqrt(squares)), 1 / squares, 0);
  const Tensor inverse = matmul(transposed(basis * unsqueeze(weights, {-1})), images);
  return wide ? transposed(inverse) : inverse;
}

Tensor pseudoInverse(Call& call) {
  const Tensor a = matrixOf(call);
  return cast(inverseOver(a, [&](Tensor values) { return significant(call, a, values); }),
              a.dtype());
}

/// The solution, residuals, rank and singular values. Those that a driver does not give are empty.
Value leastSquares(Call& call) {
  const std::string driver = call.has("driver") ? call.text("driver") : "gelsy";
  const Tensor given = call.tensor("self");
  if (given.isConstant()) leaveConstantToTorch(call.tensor("b"));
  const bool ofVectors = holdsVectors(given, call.tensor("b"));
  const Tensor b =
      cast(ofVectors ? unsqueeze(call.tensor("b"), {-1}) : call.tensor("b"), DType::Float64);
  const Size height = given.size(-2);
  const Size width = given.size(-1);
  const Tensor a =
      expand(given, matrixShape(broadcast(batchShape(given), batchShape(b)), height, width));
  const bool takesFullRank = driver == "gels";
  const auto keeps = [&](Tensor values) {
    const Tensor counted = significant(call, a, values);
    if (!takesFullRank) return counted;
    constexpr double kRounding = 1e-15;
    return values > amax(values, {-1}, true) * kRounding;
  };
  const Tensor x = matmul(inverseOver(a, keeps), b);
  const Tensor values = singularValues(cast(a, DType::Float64));
  const Tensor rank = sum(cast(keeps(values), DType::Int64), {-1});

  const Tensor none = full({0}, 0, a.dtype());
  Scalar hasResiduals = driver == "gelsy" ? Scalar(false) : isLess(width, height);
  if (!takesFullRank && !hasResiduals.is(0))
    hasResiduals = both(hasResiduals, Scalar::of(all(flatten(equal(rank, width)), {0})));
  const auto residuals = [&] {
    const Tensor error = matmul(cast(a, DType::Float64), x) - b;
    return Tensors{cast(sum(error * error, {-2}), a.dtype())};
  };
  return tuple({cast(ofVectors ? squeeze(x, {-1}) : x, a.dtype()),
                ifElse(hasResiduals, residuals, [&] { return Tensors{none}; })[0],
                takesFullRank ? full({0}, 0, DType::Int64) : rank,
                takesFullRank || driver == "gelsy" ? none : cast(values, a.dtype())});
}

}  // namespace

void addSpectra(Registry& rules) {
  rules.add("aten::linalg_svdvals", svdvals);
  for (const char* name : {"aten::linalg_svd", "aten::_linalg_svd", "aten::svd"})
    rules.add(name, svd);
  for (const char* name : {"aten::linalg_eigh", "aten::_linalg_eigh"}) rules.add(name, eigh);
  rules.add("aten::linalg_lstsq", leastSquares);
  rules.add("aten::linalg_eigvalsh", eigvalsh);
  rules.add("aten::linalg_matrix_rank", matrixRank);
  for (const char* name : {"aten::linalg_pinv", "aten::pinverse"}) rules.add(name, pseudoInverse);
  if (isTorchAtLeast(2, 14)) {
    rules.add("aten::linalg_matrix_sqrth", symmetricRoot);
    rules.add("aten::linalg_polar", polar);
  }
}

}  // namespace jit2onnx
