// Linear systems, inverses, and powers of matrices.

#include "symbolic/algorithms/matrices.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Value inverseWithInfo(Call& call) {
  call.ignore({"check_errors"});
  const Tensor a = call.tensor("A");
  const LuFactors factors = factorLu(a);
  return tuple({solveFactored(factors, identityLike(a)), singularityInfo(factors)});
}

Symbolic solve(bool withInfo) {
  return [=](Call& call) -> Value {
    call.ignore({"check_errors"});
    const Tensor a = call.tensor("A");
    const Tensor b = call.tensor("B");
    const bool left = call.flag("left");
    const LuFactors factors = factorLu(left ? a : transposed(a));
    Tensor x;
    if (holdsVectors(a, b)) {
      x = squeeze(solveFactored(factors, unsqueeze(b, {-1})), {-1});
    } else {
      x = left ? solveFactored(factors, b) : transposed(solveFactored(factors, transposed(b)));
    }
    if (!withInfo) return x;
    return tuple({x, singularityInfo(left ? factors : factorLu(a))});
  };
}

/// Solves `a.T @ x = b`, given the factors of `a`.
Tensor solveTransposed(const LuFactors& factors, Tensor b) {
  const Tensor packed = transposed(factors.packed);
  const Tensor shuffled = solveTriangular(packed, solveTriangular(packed, b, false), true, true);
  const Tensor order = factors.order;
  return permuteRows(shuffled,
                     scatterElements(order, -1, order, expandLike(arange(order.size(-1)), order)));
}

Tensor linalgLuSolve(Call& call) {
  const LuFactors factors = fromLapack(call.tensor("LU"), call.tensor("pivots"));
  const Tensor b = call.tensor("B");
  const bool left = call.flag("left");
  const auto solver = call.flag("adjoint") == left ? solveTransposed : solveFactored;
  return left ? solver(factors, b) : transposed(solver(factors, transposed(b)));
}

Tensor luSolve(Call& call) {
  return solveFactored(fromLapack(call.tensor("LU_data"), call.tensor("LU_pivots")),
                       call.tensor("self"));
}

Tensor linalgSolveTriangular(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("B");
  const bool upper = call.flag("upper");
  const bool unit = call.flag("unitriangular");
  if (call.flag("left")) return solveTriangular(a, b, upper, unit);
  return transposed(solveTriangular(transposed(a), transposed(b), !upper, unit));
}

Value triangularSolve(Call& call) {
  const Tensor a = call.tensor("A");
  const bool flipped = call.flag("transpose");
  const Tensor x = solveTriangular(flipped ? transposed(a) : a, call.tensor("self"),
                                   call.flag("upper") != flipped, call.flag("unitriangular"));
  return tuple({x, expand(a, matrixShape(batchShape(x), a.size(-2), a.size(-1)))});
}

Tensor solveCholesky(Tensor factor, Tensor b, bool upper) {
  const Tensor lower = upper ? transposed(factor) : factor;
  return solveTriangular(transposed(lower), solveTriangular(lower, b, false), true);
}

Tensor choleskySolve(Call& call) {
  return solveCholesky(call.tensor("input2"), call.tensor("self"), call.flag("upper"));
}

Tensor choleskyInverse(Call& call) {
  const Tensor factor = call.tensor("self");
  return solveCholesky(factor, identityLike(factor), call.flag("upper"));
}

Tensor tensorInverse(Call& call) {
  const Tensor a = call.tensor("self");
  const int64_t split = call.integer("ind");
  require(split > 0 && split <= a.rank(), "'ind' is out of range");
  const Size count = product(std::span(a.shape()).first(split));
  Shape shape = a.shape();
  std::ranges::rotate(shape, shape.begin() + split);
  return reshape(matrixInverse(reshape(a, {count, count})), shape);
}

Tensor tensorSolve(Call& call) {
  Tensor a = call.tensor("self");
  const Tensor b = call.tensor("other");
  require(b.rank() <= a.rank(), "'other' has too many axes");
  if (call.has("dims")) {
    Ints order = allAxes(a);
    for (const int64_t axis : call.integers("dims")) {
      std::erase(order, wrapAxis(axis, a.rank()));
      order.push_back(wrapAxis(axis, a.rank()));
    }
    a = permute(a, order);
  }
  const Size count = b.numel();
  const Tensor x = solveFactored(factorLu(reshape(a, {count, count})), reshape(b, {count, 1}));
  return reshape(x, {a.shape().begin() + b.rank(), a.shape().end()});
}

Tensor matrixPower(Call& call) {
  Tensor base = call.tensor("self");
  const int64_t exponent = call.integer("n");
  if (exponent == 0) return identityLike(base);
  if (exponent < 0) base = matrixInverse(base);
  Tensor result;
  for (int64_t rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result ? matmul(result, base) : base;
    base = matmul(base, base);
  }
  return result;
}

/// Halves each matrix until its norm is at most 1, sums the Taylor series, and squares back.
Tensor matrixExp(Call& call) {
  constexpr int64_t kTerms = 18;  // The next one is below float64's precision.
  const Tensor input = call.tensor("self");
  require(!isHalf(input.dtype()), "PyTorch itself gives NaN in ", input.dtype(), "; use float32");
  const Tensor a = cast(input, DType::Float64);
  const Tensor norm = sqrt(sum(a * a, {-2, -1}, true));
  const Tensor halvings =
      where((norm > 1) & (norm < kInfinity), ceil(log(norm) / std::numbers::ln2), 0);
  const Tensor small = a * pow(0.5, halvings);
  const Tensor identity = identityLike(a);
  const Tensor series = repeat(kTerms, {identity}, [&](Size trip, const Tensors& state) {
    return LoopStep{
        {assumeShape(identity + (matmul(small, state[0]) / (kTerms - trip)), a.shape())}};
  })[0];
  const Size most = toSize(amax(padAxis(flatten(halvings), 0, 0, 1), {0}));
  const Tensor result = repeat(most, {series}, [&](Size trip, const Tensors& state) {
    return LoopStep{{where(halvings > trip, matmul(state[0], state[0]), state[0])}};
  })[0];
  return cast(result, input.dtype());
}

}  // namespace

void addSolvers(Registry& rules) {
  for (const char* name : {"aten::linalg_inv", "aten::inverse"}) {
    rules.add(name, [](Call& call) { return matrixInverse(call.value(0).tensor()); });
  }
  rules.add("aten::linalg_inv_ex", inverseWithInfo);
  rules.add("aten::linalg_solve", solve(false));
  rules.add("aten::linalg_solve_ex", solve(true));
  rules.add("aten::linalg_lu_solve", linalgLuSolve);
  rules.add("aten::lu_solve", luSolve);
  rules.add("aten::linalg_solve_triangular", linalgSolveTriangular);
  rules.add("aten::triangular_solve", triangularSolve);
  rules.add("aten::cholesky_solve", choleskySolve);
  rules.add("aten::cholesky_inverse", choleskyInverse);
  rules.add("aten::linalg_tensorinv", tensorInverse);
  rules.add("aten::linalg_tensorsolve", tensorSolve);
  for (const std::string prefix : {"aten::", "aten::linalg_"}) {
    rules.add(prefix + "matrix_power", matrixPower);
    rules.add(prefix + "matrix_exp", matrixExp);
  }
}

}  // namespace jit2onnx
