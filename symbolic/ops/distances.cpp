// Operators that score pairs of vectors.

#include "symbolic/algorithms/distance.h"
#include "symbolic/algorithms/half_precision.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor widened(Tensor x) { return cast(x, mathType(x.dtype())); }

Tensor pairwise(Call& call) {
  const Tensor a = call.tensor("x1");
  const Tensor b = call.tensor("x2");
  const Tensor distance = pairwiseDistance(a, b, call.real("p"), call.scalar("eps"));
  return call.flag("keepdim") && a.rank() + b.rank() > 0 ? unsqueeze(distance, {-1}) : distance;
}

Tensor cosineSimilarity(Call& call) {
  const Shape shape = broadcast(call.tensor("x1").shape(), call.tensor("x2").shape());
  const int64_t rank = std::ssize(shape);
  const int64_t axis = call.axis("dim", rank);
  const auto unit = [&](const char* name) {
    // Only the compared axis has to be broadcast before taking the norm.
    Tensor x = withRank(widened(call.tensor(name)), rank);
    Shape spread = x.shape();
    if (rank > 0) spread[axis] = shape[axis];
    x = expand(x, spread);
    return x / maximum(sqrt(sum(x * x, {axis}, true)), call.scalar("eps"));
  };
  return cast(sum(unit("x1") * unit("x2"), {axis}), call.tensor("x1").dtype());
}

/// From |a|² + |b|² - 2ab, which needs no [rows, rows, width] tensor but cancels for close points.
Tensor euclideanByProduct(Tensor a, Tensor b) {
  const Tensor squares = sum(a * a, {-1}, true) + unsqueeze(sum(b * b, {-1}), {-2});
  return sqrt(maximum(squares - (matmul(a, transpose(b, -1, -2)) * 2), 0));
}

Tensor allDistances(Call& call) {
  constexpr int64_t kAlwaysProduct = 1;
  constexpr int64_t kNeverProduct = 2;
  constexpr int64_t kMostDirectRows = 25;  // PyTorch's own threshold.
  const Tensor a = widened(call.tensor("x1"));
  const Tensor b = widened(call.tensor("x2"));
  const double p = call.real("p");
  const int64_t mode = call.has("compute_mode") ? call.integer("compute_mode") : 0;
  Scalar byProduct = p == 2 && mode != kNeverProduct;
  if (mode != kAlwaysProduct) {
    byProduct = both(byProduct, isLess(kMostDirectRows, max(a.size(-2), b.size(-2))));
  }
  const Tensors distances = ifElse(
      byProduct, [&] { return Tensors{euclideanByProduct(a, b)}; },
      [&] { return Tensors{lastAxisNorm(unsqueeze(a, {-2}) - unsqueeze(b, {-3}), p)}; });
  Shape shape = broadcast(unsqueeze(a, {-2}).shape(), unsqueeze(b, {-3}).shape());
  shape.pop_back();
  return cast(assumeShape(distances[0], shape), call.tensor("x1").dtype());
}

/// The distances between rows i < j, in row-major order.
Tensor distancesWithin(Call& call) {
  const Tensor x = widened(call.tensor("self"));
  const Size count = x.size(0);
  const Tensor pairs =
      assumeShape(nonzeroCoordinates(unsqueeze(arange(count), {1}) < arange(count)),
                  {2, floorDiv(count * (count - 1), 2)});
  const Tensor differences = take(x, 0, select(pairs, 0, 0)) - take(x, 0, select(pairs, 0, 1));
  return cast(lastAxisNorm(differences, call.real("p")), call.tensor("self").dtype());
}

Tensor bilinear(Call& call) {
  const Tensor weight = call.tensor("weight");
  if (call.tensor("input1").numel() == 0 && call.tensor("input1").size(-1) != 0) {
    call.ignore({"input2", "bias"});
    return linear(call.tensor("input1"), sum(weight, {2}), {});
  }
  const Tensor left = linear(call.tensor("input1"), flatten(transpose(weight, 1, 2), 0, 1), {});
  const Tensor terms = unflatten(left, -1, {weight.size(0), weight.size(2)}) *
                       unsqueeze(call.tensor("input2"), {-2});
  return affine(sum(terms, {-1}), {}, call.optionalTensor("bias"));
}

}  // namespace

void addDistances(Registry& rules) {
  rules.add("aten::pairwise_distance", pairwise).promote({"x1", "x2"});
  rules.add("aten::cosine_similarity", cosineSimilarity)
      .promoteToFloat({"x1", "x2"})
      .takes({jagged::alongAxes()});
  for (const char* name : {"aten::cdist", "aten::_cdist_forward"}) rules.add(name, allDistances);
  for (const char* name : {"aten::pdist", "aten::_pdist_forward"}) {
    rules.add(name, distancesWithin).contiguous();
  }
  rules.add("aten::_euclidean_dist", roundedOnce([](Call& call) {
              return euclideanByProduct(call.tensor("x1"), call.tensor("x2"));
            }));
  rules.add("aten::bilinear", roundedOnce(bilinear));
}

}  // namespace jit2onnx
