#include "symbolic/algorithms/half_precision.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/emit/nan.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using Reduction = Tensor (*)(Tensor, const Ints&, bool);

Symbolic over(Reduction reduction, Tensor (*input)(Call&)) {
  return [=](Call& call) {
    const Tensor x = flatUnlessRanked(call, input(call));
    return reduction(x, reducedAxes(call, x), keepsAxes(call));
  };
}

Tensor plain(Call& call) { return call.tensor("self"); }

Tensor floating(Call& call) {
  const Tensor x = plain(call);
  return isFloating(x.dtype()) ? x : cast(x, DType::Float32);
}

Tensor withoutNaNs(Tensor x) { return isFloating(x.dtype()) ? where(isNaN(x), 0, x) : x; }

/// NaN must go before the cast, which may be to an integer.
Tensor accumulatedWithoutNaNs(Call& call) {
  return cast(withoutNaNs(plain(call)), accumulated(call).dtype());
}

Tensor nonzeroFlags(Call& call) { return cast(cast(plain(call), DType::Bool), DType::Int64); }

Tensor prod(Tensor x, const Ints& axes, bool keep) { return reduce("ReduceProd", x, axes, keep); }

Tensor nanMean(Tensor x, const Ints& axes, bool keep) {
  const Tensor wide = cast(x, mathType(x.dtype()));
  const Tensor count = sum(cast(~isNaN(wide), DType::Int64), axes, keep);
  return cast(sum(withoutNaNs(wide), axes, keep) / cast(count, wide.dtype()), x.dtype());
}

Tensor logSumExp(Tensor x, const Ints& axes, bool keep) {
  if (axes.empty()) return x;
  const Tensor wide = cast(x, mathType(x.dtype()));
  // A NaN reaches the result through the sum, so the peak need not show it.
  const Tensor peak = reduce("ReduceMax", wide, axes, true);
  const Tensor shift = where(abs(peak) < kInfinity, peak, 0);
  const Tensor result = log(sum(exp(wide - shift), axes, true)) + shift;
  return cast(keep ? result : squeeze(result, axes), x.dtype());
}

Symbolic quantifier(Reduction reduction) {
  return [=](Call& call) {
    const Tensor x = flatUnlessRanked(call, plain(call));
    // Unlike other reductions, these take an empty list of axes to mean none.
    const Ints axes = call.has("dim") ? call.integers("dim") : allAxes(x);
    const Tensor result = reduction(cast(x, DType::Bool), axes, keepsAxes(call));
    return x.dtype() == DType::UInt8 ? cast(result, DType::UInt8) : result;
  };
}

/// Both come from one If, as tract loads no graph with two side by side.
Tensors extremeAndPosition(Tensor x, int64_t axis, bool largest, bool keep) {
  const auto bare = [&] {
    return Tensors{reduce(largest ? "ReduceMax" : "ReduceMin", x, {axis}, keep),
                   op(largest ? "ArgMax" : "ArgMin", {x}, {{"axis", axis}, {"keepdims", keep}})};
  };
  return plainUnlessNaN(x, bare, [&] {
    const Tensor position = argExtreme(x, axis, largest, true);
    const Ints dropped = keep ? Ints() : Ints{axis};
    return Tensors{squeeze(gatherElements(x, axis, position), dropped), squeeze(position, dropped)};
  });
}

Symbolic extreme(bool largest) {
  return [=](Call& call) -> Value {
    if (call.has("other")) {
      return (largest ? maximum : minimum)(plain(call), call.tensor("other"));
    }
    if (const Tensor x = plain(call); call.has("dim") && mayHoldNaN(x) && x.rank() > 0) {
      const Tensors found =
          extremeAndPosition(x, call.axis("dim", x.rank()), largest, keepsAxes(call));
      return tuple({found[0], found[1]});
    }
    Value values = over(largest ? amax : amin, plain)(call);
    if (!call.has("dim")) return values;
    return tuple({values, argExtreme(plain(call), call.integer("dim"), largest, keepsAxes(call))});
  };
}

Value bothExtremes(Call& call) { return tuple({over(amin, plain)(call), over(amax, plain)(call)}); }

Symbolic position(bool largest) {
  return [=](Call& call) {
    const Tensor x = plain(call);
    if (call.has("dim")) return argExtreme(x, call.integer("dim"), largest, keepsAxes(call));
    const Tensor index = argExtreme(flatten(x), 0, largest, false);
    return keepsAxes(call) ? withRank(index, x.rank()) : index;
  };
}

Scalar correctionOf(Call& call) {
  if (call.has("unbiased")) return call.scalar("unbiased");
  return call.has("correction") ? call.scalar("correction") : Scalar(1);
}

/// The variance or, with `root`, the standard deviation.
Symbolic spread(bool root, bool withMean) {
  return [=](Call& call) -> Value {
    const Tensor x = flatUnlessRanked(call, plain(call));
    const Ints axes = reducedAxes(call, x);
    const bool keep = keepsAxes(call);
    const Tensor wide = cast(x, mathType(x.dtype()));
    const Tensor center = mean(wide, axes, true);
    const Tensor deviation = wide - center;

    const Size count = reducedCount(x, axes);
    const Scalar correction = correctionOf(call);
    const Tensor freedom =
        isFloating(correction.dtype())
            ? maximum(Scalar(count).tensor(wide.dtype()) - correction.tensor(wide.dtype()), 0)
            : Scalar(max(count - correction.size(), 0)).tensor(wide.dtype());
    const Tensor variance = sum(deviation * deviation, axes, keep) / freedom;
    const Tensor result = cast(root ? sqrt(variance) : variance, x.dtype());
    if (!withMean) return result;
    return tuple({result, cast(keep ? center : squeeze(center, axes), x.dtype())});
  };
}

Scalar everywhere(Tensor condition) { return Scalar::of(all(condition, allAxes(condition))); }

Scalar tensorsEqual(Call& call) {
  const DType dtype = commonType({call.value("self"), call.value("other")});
  const Tensor a = cast(call.tensor("self"), dtype);
  const Tensor b = cast(call.tensor("other"), dtype);
  if (a.rank() != b.rank()) return false;
  Scalar sameShape = true;
  for (const int64_t axis : allAxes(a)) {
    sameShape = both(sameShape, isEqual(a.size(axis), b.size(axis)));
  }
  return Scalar::of(ifElse(
      sameShape, [&] { return Tensors{everywhere(equal(a, b)).tensor()}; },
      [] { return Tensors{constant(0, DType::Bool)}; })[0]);
}

Scalar allClose(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("other");
  const DType dtype = isFloating(a.dtype()) ? a.dtype() : DType::Float32;
  const Tensor error = abs(cast(a, dtype) - cast(b, dtype));
  const Tensor allowed = abs(cast(b, dtype) * call.scalar("rtol")) + call.scalar("atol");
  const Tensor close = equal(a, b) | ((error < kInfinity) & (error <= allowed));
  return everywhere(call.flag("equal_nan") ? close | (isNaN(a) & isNaN(b)) : close);
}

}  // namespace

void addReductions(Registry& rules) {
  const auto add = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).pointwise().takes({jagged::reducing()});
  };
  add("aten::sum", over(sum, accumulated)).takes({complex::linear()});
  add("aten::nansum", over(sum, accumulatedWithoutNaNs));
  add("aten::mean", over(mean, accumulated)).takes({complex::linear(), quantized::atSameScale()});
  add("aten::nanmean", over(nanMean, accumulated));
  add("aten::prod", over(prod, accumulated));
  add("aten::count_nonzero", over(sum, nonzeroFlags));
  for (const char* name : {"aten::logsumexp", "aten::special_logsumexp"}) {
    add(name, over(logSumExp, floating));
  }
  add("aten::var", spread(false, false));
  add("aten::std", spread(true, false)).takes({quantized::atSameScale()});
  add("aten::var_mean", spread(false, true));
  add("aten::std_mean", spread(true, true));

  add("aten::amax", over(amax, plain));
  add("aten::amin", over(amin, plain));
  for (const char* name : {"aten::aminmax", "aten::_aminmax"}) {
    add(name, bothExtremes);
  }
  add("aten::max", extreme(true)).promote({"self", "other"}).takes({quantized::atSameScale()});
  add("aten::min", extreme(false)).promote({"self", "other"}).takes({quantized::atSameScale()});
  add("aten::argmax", position(true));
  add("aten::argmin", position(false));

  add("aten::any", quantifier(any));
  add("aten::all", quantifier(all));
  rules.add("aten::equal", tensorsEqual);
  rules.add("aten::allclose", roundedOnce(allClose));
}

}  // namespace jit2onnx
