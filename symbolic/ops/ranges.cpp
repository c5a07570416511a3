// Evenly spaced numbers, and the window functions that are built on them.

#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"
#include "symbolic/support/torch_release.h"

namespace jit2onnx {
namespace {

/// 0, 1, ..., count - 1 in float64, as PyTorch too computes these in double precision.
Tensor realRange(Size count) { return cast(arange(count), DType::Float64); }

Size truncated(const Scalar& number) {
  return isFloating(number.dtype()) ? toSize(number.tensor(DType::Float64)) : number.size();
}

Tensor halfOpenRange(Call& call) {
  const Scalar start = call.has("start") ? call.scalar("start") : 0;
  const Scalar step = call.has("step") ? call.scalar("step") : 1;
  const Scalar end = call.scalar("end");
  const bool real =
      isFloating(start.dtype()) || isFloating(end.dtype()) || isFloating(step.dtype());
  const DType dtype = call.dtypeOr(real ? DType::Float32 : DType::Int64);
  // An integer range truncates its bounds. Up to PyTorch 2.13, int64 does so before counting.
  const bool countsWhole = !real || (dtype == DType::Int64 && !isTorchAtLeast(2, 14));
  if (step.is(0) || (countsWhole && truncated(step) == 0))
    throw ModelRaises("the step of a range must not be zero");
  const Size count = max(countsWhole ? ceilDiv(truncated(end) - truncated(start), truncated(step))
                                     : toSize(ceil((end.tensor(DType::Float64) - start) / step)),
                         0);
  if (real && isFloating(dtype)) return cast((realRange(count) * step) + start, dtype);
  return cast((arange(count) * truncated(step)) + truncated(start), dtype);
}

Tensor closedRange(Call& call) {
  const Scalar start = call.scalar("start");
  const Scalar step = call.has("step") ? call.scalar("step") : 1;
  const DType dtype = call.dtypeOr(DType::Float32);
  require(isFloating(dtype), "an integer dtype is not supported; use arange");
  const Tensor steps = (call.scalar("end").tensor(DType::Float64) - start) / step;
  return cast((realRange(max(toSize(steps + 1), 0)) * step) + start, dtype);
}

/// Each half counts from its own end, so that both ends are exact.
Tensor spaced(Call& call, DType dtype) {
  const auto bound = [&](const char* name) {
    return cast(call.scalar(name).tensor(isFloating(dtype) ? DType::Float64 : dtype),
                DType::Float64);
  };
  const Size count = max(call.size("steps"), 0);
  const Tensor step = (bound("end") - bound("start")) / max(count - 1, 1);
  const Tensor index = realRange(count);
  return where(index < max(floorDiv(count, 2), 1), bound("start") + (step * index),
               bound("end") - (step * ((count - 1) - index)));
}

Tensor linspace(Call& call) {
  const DType dtype = call.dtypeOr(DType::Float32);
  return cast(spaced(call, dtype), dtype);
}

Tensor logspace(Call& call) {
  const DType dtype = call.dtypeOr(DType::Float32);
  // PyTorch truncates the bounds for an integer dtype, unless there is a single step.
  const Tensor exponents = where(isEqual(call.size("steps"), 1).tensor(),
                                 call.scalar("start").tensor(DType::Float64), spaced(call, dtype));
  return cast(pow(call.scalar("base"), exponents), dtype);
}

Tensor cosineOfTurns(Tensor turns) {
  if (supports("Cos", turns.dtype())) return op("Cos", {turns * (2 * std::numbers::pi)});
  return op("Sin", {(turns + 0.25) * (2 * std::numbers::pi)});
}

/// `profile` gives the window's height at each fraction of its width.
void addWindow(Registry& rules, const char* name, Tensor (*profile)(Call&, Tensor)) {
  const auto window = [=](Call& call) {
    const Size length = max(call.size("window_length"), 0);
    const bool periodic = !call.has("periodic") || call.flag("periodic");
    const Tensor heights = profile(call, realRange(length) / max(length - (periodic ? 0 : 1), 1));
    return cast(where(isEqual(length, 1).tensor(), 1, heights), call.dtypeOr(DType::Float32));
  };
  rules.add(name, window);
}

}  // namespace

void addRanges(Registry& rules) {
  rules.add("aten::arange", halfOpenRange).contiguous().takes({jagged::rearranging()});
  rules.add("aten::range", closedRange).contiguous();
  rules
      .add("aten::_dim_arange",
           [](Call& call) { return arange(call.tensor("like").size(call.integer("dim"))); })
      .readsTypeOf({"like"})
      .contiguous();
  rules.add("aten::linspace", linspace).contiguous();
  rules.add("aten::logspace", logspace).contiguous();

  addWindow(rules, "aten::hann_window",
            [](Call&, Tensor at) { return 0.5 - (0.5 * cosineOfTurns(at)); });
  addWindow(rules, "aten::hamming_window", [](Call& call, Tensor at) {
    const Scalar alpha = call.has("alpha") ? call.scalar("alpha") : 0.54;
    const Scalar beta = call.has("beta") ? call.scalar("beta") : 0.46;
    return alpha - (beta * cosineOfTurns(at));
  });
  addWindow(rules, "aten::blackman_window", [](Call&, Tensor at) {
    return 0.42 - (0.5 * cosineOfTurns(at)) + (0.08 * cosineOfTurns(at * 2));
  });
  addWindow(rules, "aten::bartlett_window", [](Call&, Tensor at) { return 1 - abs((at * 2) - 1); });
}

}  // namespace jit2onnx
