#include "symbolic/algorithms/half_precision.h"
#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/emit/scan.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor operand(Call& call, size_t position) { return call.value(position).tensor(); }

Tensor matrixProduct(Call& call) { return matmul(operand(call, 0), operand(call, 1)); }

Tensor linearLayer(Call& call) {
  return linear(call.tensor("input"), call.tensor("weight"), call.optionalTensor("bias"));
}

/// `beta * self + alpha * term`. With a zero `beta`, `self` is ignored, NaN included.
Tensor scaledSum(Call& call, Tensor term) {
  const Tensor bias = cast(call.tensor("self"), term.dtype());
  const Scalar beta = call.scalar("beta");
  term = term * call.scalar("alpha");
  if (beta.is(0)) return term;
  const Tensor scaled = bias * beta;
  const Tensor added = beta.known() ? scaled : where(isEqual(beta, 0).tensor(), 0, scaled);
  return assumeShape(term + added, term.shape());
}

/// For rules that end in `scaledSum`. A scale may bring back into range what a half cannot hold.
/// Without one, the product stays in half precision.
Symbolic wideIfScaled(const Symbolic& symbolic) {
  return [symbolic, wide = roundedOnce(symbolic)](Call& call) {
    const Scalar beta = call.scalar("beta");
    return call.scalar("alpha").is(1) && (beta.is(0) || beta.is(1)) ? symbolic(call) : wide(call);
  };
}

Tensor addProduct(Call& call) {
  return scaledSum(call, matmul(operand(call, 1), operand(call, 2)));
}

Tensor addmm(Call& call) {
  const Tensor a = call.tensor("mat1");
  const bool isGemm = call.scalar("alpha").is(1) && call.scalar("beta").is(1) &&
                      isFloating(a.dtype()) && provablyPositive(a.size(1));
  return isGemm ? op("Gemm", {a, call.tensor("mat2"), call.tensor("self")}) : addProduct(call);
}

Tensor addbmm(Call& call) {
  const Tensor rows = flatten(transpose(call.tensor("batch1"), 0, 1), 1, 2);
  return scaledSum(call, matmul(rows, flatten(call.tensor("batch2"), 0, 1)));
}

Tensor outerProduct(Tensor a, Tensor b) { return unsqueeze(a, {1}) * b; }

Tensor outer(Call& call) { return outerProduct(call.tensor("self"), call.tensor("vec2")); }

Tensor addr(Call& call) {
  return scaledSum(call, outerProduct(call.tensor("vec1"), call.tensor("vec2")));
}

/// The sum of products along one axis. Half types are rounded once, at the end.
Tensor dotAlong(Tensor a, Tensor b, int64_t axis) {
  const DType wide = mathType(a.dtype());
  return cast(sum(cast(a, wide) * cast(b, wide), {axis}), a.dtype());
}

Tensor dot(Call& call) { return dotAlong(operand(call, 0), operand(call, 1), 0); }
Tensor vecdot(Call& call) {
  return dotAlong(call.tensor("x"), call.tensor("y"), call.integer("dim"));
}

Tensor multiDot(Call& call) {
  Tensors factors;
  for (const Value& item : call.value(0).elements()) factors.push_back(item.tensor());
  require(!factors.empty(), "there is nothing to multiply");
  // Taking the widest inner size out first keeps the intermediate results small.
  const auto innerSize = [](Tensor right) {
    return right.size(0).known() ? right.size(0).value() : kMaxInt;
  };
  while (factors.size() > 1) {
    const auto right = std::ranges::max_element(factors.begin() + 1, factors.end(), {}, innerSize);
    *(right - 1) = matmul(*(right - 1), *right);
    factors.erase(right);
  }
  return factors[0];
}

/// The products of a mixture of experts. A 3-d operand has a matrix for each group, and a 2-d one
/// is cut at `offs`, so each token meets only its own expert.
Tensor groupedProduct(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("mat2");
  call.ignore({"out_dtype"});  // PyTorch takes only that of the operands.
  if (a.rank() == 3 && b.rank() == 3) return matmul(a, b);
  const Tensor ends = call.tensor("offs");
  require(ends.size(0).known() && ends.size(0).value() > 0,
          "the number of groups must be fixed, and not 0");
  const bool cutsInner = a.rank() == b.rank();
  const Size length = a.rank() == 2 ? a.size(cutsInner ? 1 : 0) : b.size(1);

  Tensors products;
  Size start = 0;
  for (int64_t group = 0; group < ends.size(0).value(); ++group) {
    const Size end = min(toSize(select(ends, 0, group)), length);
    const auto part = [&](Tensor x, int64_t axis) {
      return x.rank() == 3 ? select(x, 0, group) : narrow(x, axis, start, end - start);
    };
    products.push_back(matmul(part(a, cutsInner ? 1 : 0), part(b, cutsInner ? 0 : 1)));
    start = end;
  }
  if (cutsInner) return stack(products, 0);
  // PyTorch leaves what lies past the last group uninitialized.
  const int64_t axis = a.rank() == 2 ? 0 : 1;
  return assumeShape(padAxis(concat(products, axis), axis, 0, length - start),
                     {a.size(-2), b.size(-1)});
}

Tensor trace(Call& call) { return sum(mainDiagonal(accumulated(call)), {0}); }

int64_t firstAxisOfThree(Tensor x) {
  for (const int64_t axis : allAxes(x)) {
    if (x.size(axis) == 3) return axis;
    require(provablyDiffer(x.size(axis), 3),
            "which axis has size 3 shows only at run time; pass 'dim'");
  }
  throw ModelRaises("no axis has size 3");
}

Tensor cross(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("other");
  const int64_t axis = call.has("dim") ? call.integer("dim") : firstAxisOfThree(a);
  const auto next = [&](Tensor x) { return take(x, axis, constant(Ints{1, 2, 0})); };
  const auto previous = [&](Tensor x) { return take(x, axis, constant(Ints{2, 0, 1})); };
  return (next(a) * previous(b)) - (previous(a) * next(b));
}

/// The powers 0 to N - 1 of each element, along a new last axis.
Tensor ascendingPowers(Call& call) {
  const Tensor given = call.tensor("x");
  const Tensor x = withRank(cast(given, totalType(given.dtype())), 1);
  const Size count = call.has("N") ? call.size("N") : x.size(-1);
  return cumulativeProduct(where(arange(count) > 0, unsqueeze(x, {-1}), 1), -1);
}

Tensor vander(Call& call) {
  const Tensor powers = ascendingPowers(call);
  return call.flag("increasing") ? powers : flip(powers, {-1});
}

}  // namespace

void addProducts(Registry& rules) {
  for (const char* name :
       {"aten::matmul", "aten::linalg_matmul", "aten::mm", "aten::bmm", "aten::mv"}) {
    rules.add(name, matrixProduct)
        .pointwise()
        .takes({complex::bilinear(), jagged::matrixProduct()});
  }
  rules.add("aten::linear", linearLayer).contiguous().takes({jagged::alongLast(1)});
  rules.add("aten::addmm", wideIfScaled(addmm)).pointwise().takes({jagged::matrixProduct()});
  rules.add("aten::addmv", wideIfScaled(addProduct)).pointwise();
  rules.add("aten::baddbmm", wideIfScaled(addProduct)).pointwise().takes({jagged::matrixProduct()});
  rules.add("aten::addbmm", wideIfScaled(addbmm)).pointwise();
  rules.add("aten::addr", roundedOnce(addr)).promote({"self", "vec1", "vec2"}).pointwise();
  for (const char* name : {"aten::outer", "aten::ger"}) {
    rules.add(name, outer)
        .promote({"self", "vec2"})
        .pointwise()
        .takes({complex::bilinear(), jagged::outer()});
  }
  rules.add("aten::dot", dot).contiguous().takes({complex::bilinear()});
  rules.add("aten::vdot", dot).contiguous();
  rules.add("aten::linalg_vecdot", vecdot);
  for (const char* name : {"aten::linalg_multi_dot", "aten::chain_matmul"}) {
    rules.add(name, roundedOnce(multiDot));
  }
  rules.add("aten::_int_mm", [](Call& call) {
    return matmul(cast(operand(call, 0), DType::Int32), cast(operand(call, 1), DType::Int32));
  });
  rules.add("aten::_grouped_mm", groupedProduct);
  rules.add("aten::trace", trace).contiguous().takes({complex::linear()});
  for (const char* name : {"aten::cross", "aten::linalg_cross"})
    rules.add(name, roundedOnce(cross));
  rules.add("aten::linalg_vander", ascendingPowers);
  rules.add("aten::vander", vander);
}

}  // namespace jit2onnx
