// Norms of vectors, and of matrices.

#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/algorithms/singular_values.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor wideVectorNorm(Tensor x, double order, const Ints& axes, bool keep) {
  if (order == 0) return sum(cast(notEqual(x, 0), x.dtype()), axes, keep);
  if (reducedCount(x, axes) == 1) return keep ? abs(x) : squeeze(abs(x), axes);
  if (order == 1) return reduce("ReduceL1", x, axes, keep);
  if (order == 2) return reduce("ReduceL2", x, axes, keep);
  if (order == -kInfinity) return amin(abs(x), axes, keep);
  if (order == kInfinity) {
    const Tensor peak = amax(abs(x), axes, keep);
    return provablyPositive(reducedCount(x, axes)) ? peak : maximum(peak, 0);
  }
  return pow(sum(pow(abs(x), order), axes, keep), 1 / order);
}

Tensor vectorNorm(Tensor x, double order, const Ints& axes, bool keep) {
  return cast(wideVectorNorm(cast(x, mathType(x.dtype())), order, axes, keep), x.dtype());
}

/// `order` is a number, "fro" or "nuc".
Tensor matrixNorm(Tensor x, const Value& order, Ints axes, bool keep) {
  require(axes.size() == 2, "a matrix norm needs two axes");
  for (int64_t& axis : axes) axis = wrapAxis(axis, x.rank());
  const auto* name = order.as<std::string>();
  if (name != nullptr && *name == "fro") return vectorNorm(x, 2, axes, keep);

  const double p = name != nullptr ? 2 : order.scalar().real();
  Ints moved = allAxes(x);
  std::erase_if(moved, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  moved.insert(moved.end(), axes.begin(), axes.end());
  const Tensor a = permute(x, moved);
  const Tensor parts =
      std::abs(p) == 2 ? singularValues(a) : sum(abs(a), {std::abs(p) == 1 ? -2 : -1});
  const Tensor norm = name != nullptr ? sum(parts, {-1})
                                      : vectorNorm(parts, std::copysign(kInfinity, p), {-1}, false);
  return keep ? unsqueeze(norm, axes) : norm;
}

Tensor inputOf(Call& call) {
  const Tensor x = call.tensor("self");
  return cast(x, call.dtypeOr(x.dtype()));
}

/// `argument` names the order, which is 2 if it is absent.
Symbolic vectorNormBy(const char* argument) {
  return [=](Call& call) {
    const Tensor x = flatUnlessRanked(call, inputOf(call));
    return vectorNorm(x, call.has(argument) ? call.real(argument) : 2, reducedAxes(call, x),
                      keepsAxes(call));
  };
}

Ints matrixAxes(Call& call) { return call.has("dim") ? call.integers("dim") : Ints{-2, -1}; }

Tensor linalgMatrixNorm(Call& call) {
  return matrixNorm(inputOf(call), call.value("ord"), matrixAxes(call), keepsAxes(call));
}

Value linalgNorm(Call& call) {
  if (call.has("ord")) {
    const int64_t axes = call.has("dim") ? std::ssize(call.integers("dim")) : inputOf(call).rank();
    if (axes == 2) return linalgMatrixNorm(call);
  }
  return vectorNormBy("ord")(call);
}

Tensor nuclearNorm(Call& call) {
  return matrixNorm(inputOf(call), std::string("nuc"), matrixAxes(call), keepsAxes(call));
}

Tensor dist(Call& call) {
  const Tensor difference = call.tensor("self") - call.tensor("other");
  return vectorNorm(difference, call.real("p"), allAxes(difference), false);
}

Tensor renorm(Call& call) {
  constexpr double kGuard = 1e-7;  // PyTorch adds it to the norm.
  const Tensor x = call.tensor("self");
  Ints others = allAxes(x);
  std::erase(others, call.axis("dim", x.rank()));
  const Tensor norm = vectorNorm(cast(x, mathType(x.dtype())), call.real("p"), others, true);
  const Scalar limit = call.scalar("maxnorm");
  return x * cast(where(norm > limit, limit / (norm + kGuard), 1), x.dtype());
}

Tensor conditionNumber(Call& call) {
  const Tensor a = call.tensor("self");
  const Value order = call.has("p") ? call.value("p") : Value(2);
  Tensor result;
  if (order.as<Scalar>() != nullptr && std::abs(order.scalar().real()) == 2) {
    const Tensor values = singularValues(a);
    const Tensor largest = amax(values, {-1});
    const Tensor smallest = amin(values, {-1});
    result = order.scalar().real() > 0 ? largest / smallest : smallest / largest;
  } else {
    const Ints axes = {-2, -1};
    result = matrixNorm(a, order, axes, false) * matrixNorm(matrixInverse(a), order, axes, false);
    result = where(isNaN(result), kInfinity, result);  // The matrix is singular.
  }
  return where(isEqual(a.size(-2) * a.size(-1), 0).tensor(), 0, result);
}

}  // namespace

void addNorms(Registry& rules) {
  rules.add("aten::norm", vectorNormBy("p")).pointwise().takes({jagged::reducing()});
  rules.add("aten::frobenius_norm", vectorNormBy("p")).pointwise();
  rules.add("aten::linalg_vector_norm", vectorNormBy("ord"))
      .pointwise()
      .takes({complex::ofMagnitudes(), jagged::reducing()});
  rules.add("aten::linalg_matrix_norm", linalgMatrixNorm);
  rules.add("aten::linalg_norm", linalgNorm);
  rules.add("aten::nuclear_norm", nuclearNorm);
  rules.add("aten::dist", dist).promote({"self", "other"}).contiguous();
  rules.add("aten::renorm", renorm).pointwise();
  rules.add("aten::linalg_cond", conditionNumber);
}

}  // namespace jit2onnx
