#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

bool keeps(Call& call) { return call.has("keepdim") && call.flag("keepdim"); }

/// Sums of integers and bools are int64, unless the call says otherwise.
Tensor accumulated(Call& call) {
  const Tensor x = call.tensor("self");
  return cast(x, call.dtypeOr(isFloating(x.dtype()) ? x.dtype() : DType::Int64));
}

/// With no `dim`, a tensor of unknown rank can still be reduced.
Tensor flatUnlessRanked(Call& call, Tensor x) {
  return x.hasRank() || call.has("dim") || keeps(call) ? x : flatten(x);
}

Symbolic over(Tensor (*reduction)(Tensor, const Ints&, bool), Tensor (*input)(Call&)) {
  return [=](Call& call) {
    const Tensor x = flatUnlessRanked(call, input(call));
    return reduction(x, reducedAxes(call, x), keeps(call));
  };
}

Tensor plain(Call& call) { return call.tensor("self"); }

Symbolic quantifier(Tensor (*reduction)(Tensor, const Ints&, bool)) {
  return [=](Call& call) {
    const Tensor x = flatUnlessRanked(call, plain(call));
    // Unlike other reductions, these take an empty list of axes to mean none.
    const Ints axes = call.has("dim") ? call.integers("dim") : allAxes(x);
    const Tensor result = reduction(cast(x, DType::Bool), axes, keeps(call));
    return x.dtype() == DType::UInt8 ? cast(result, DType::UInt8) : result;
  };
}

Symbolic extreme(bool largest) {
  return [=](Call& call) -> Value {
    Value values = over(largest ? amax : amin, plain)(call);
    if (!call.has("dim")) return values;
    return tuple({values, argExtreme(plain(call), call.integer("dim"), largest, keeps(call))});
  };
}

Symbolic position(bool largest) {
  return [=](Call& call) {
    const Tensor x = plain(call);
    if (call.has("dim")) return argExtreme(x, call.integer("dim"), largest, keeps(call));
    const Tensor index = argExtreme(flatten(x), 0, largest, false);
    return keeps(call) ? withRank(index, x.rank()) : index;
  };
}

}  // namespace

void addReductions(Registry& rules) {
  rules.add("aten::sum", over(sum, accumulated)).pointwise();
  rules.add("aten::mean", over(mean, accumulated)).pointwise();
  rules.add("aten::amax", over(amax, plain));
  rules.add("aten::amin", over(amin, plain));
  rules.add("aten::any", quantifier(any));
  rules.add("aten::all", quantifier(all));
  rules.add("aten::max", extreme(true));
  rules.add("aten::min", extreme(false));
  rules.add("aten::argmax", position(true));
  rules.add("aten::argmin", position(false));
  rules.add("aten::cumsum",
            [](Call& call) { return cumulativeSum(accumulated(call), call.integer("dim")); });
}

}  // namespace jit2onnx
