#include "symbolic/algorithms/matrices.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Each row of `self` is a variable, and each column an observation.
Tensor covarianceMatrix(Call& call) {
  Tensor x = withRank(call.tensor("self"), 2);
  const Tensor frequencies = call.optionalTensor("fweights");
  const Tensor importances = call.optionalTensor("aweights");
  DType dtype = importances ? commonType({x, importances}) : x.dtype();
  if (!isFloating(dtype)) dtype = DType::Float32;
  x = cast(x, mathType(dtype));

  Tensor weights = full({x.size(1)}, 1, x.dtype());
  for (const Tensor& factor : {frequencies, importances}) {
    if (factor) weights = weights * cast(factor, x.dtype());
  }
  const Tensor total = sum(weights, {0});
  Tensor correction = (call.has("correction") ? call.scalar("correction") : 1).tensor(x.dtype());
  if (importances) {
    correction = correction * sum(weights * cast(importances, x.dtype()), {0}) / total;
  }
  const Tensor centered = x - (sum(x * weights, {1}, true) / total);
  return cast(matmul(centered, transposed(centered * weights)) / maximum(total - correction, 0),
              dtype);
}

/// For a single variable, PyTorch gives a number rather than a matrix.
Tensor squeezedIfSingle(Tensor matrix) {
  if (matrix.size(0) == 1) return reshape(matrix, {});
  require(provablyDiffer(matrix.size(0), 1),
          "the rank of its result depends on the number of variables; give that axis a fixed size");
  return matrix;
}

Tensor correlation(Call& call) {
  const Tensor covariance = covarianceMatrix(call);
  const Tensor deviation = sqrt(mainDiagonal(covariance));
  const Tensor ratio = covariance / unsqueeze(deviation, {1}) / deviation;
  return squeezedIfSingle(minimum(maximum(ratio, -1), 1));
}

}  // namespace

void addCovariance(Registry& rules) {
  rules.add("aten::cov", [](Call& call) { return squeezedIfSingle(covarianceMatrix(call)); });
  rules.add("aten::corrcoef", correlation);
}

}  // namespace jit2onnx
