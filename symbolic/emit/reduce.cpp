#include "symbolic/emit/reduce.h"

#include <algorithm>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/nan.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/open_points.h"
#include "symbolic/emit/scan.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// For int64, with ArgMax or ArgMin.
Tensor extremeByPosition(Tensor x, const Ints& axes, bool largest, bool keep) {
  for (const int64_t axis : axes) {
    if (x.size(axis) == 1) continue;
    if (!provablyPositive(x.size(axis))) {
      x = padAxis(x, axis, 0, 1, largest ? kMinInt : kMaxInt);
    }
    x = gatherElements(x, axis, argExtreme(x, axis, largest, true));
  }
  return keep ? x : squeeze(x, axes);
}

Tensor extreme(Tensor x, const Ints& axes, bool largest, bool keep) {
  if (axes.empty() || x.rank() == 0) return x;
  if (x.dtype() == DType::Int64 &&
      (hasFault(Fault::Int64ExtremesByHalves) || !provablyPositive(reducedCount(x, axes)))) {
    return extremeByPosition(x, axes, largest, keep);
  }
  if (x.dtype() == DType::Bool) return (largest ? any : all)(x, axes, keep);
  const auto plain = [&] {
    return Tensors{reduce(largest ? "ReduceMax" : "ReduceMin", x, axes, keep)};
  };
  return plainUnlessNaN(
      x, plain, [&] { return Tensors{where(any(isNaN(x), axes, keep), kNaN, plain()[0])}; })[0];
}

/// It multiplies and adds, as OpenCV would fuse a division or subtraction into its Softmax, which
/// takes no float64.
Tensor spelledOutSoftmax(Tensor x, int64_t axis, bool logarithmic) {
  const Attributes along = {{"axes", Ints{axis}}, {"keepdims", true}};
  const Tensor wide = inMathType(x);
  const Tensor shifted = wide - op("ReduceMax", {wide}, along);
  const Tensor total = op("ReduceSum", {exp(shifted)}, along);
  return cast(logarithmic ? shifted + -log(total) : exp(shifted) * op("Reciprocal", {total}),
              x.dtype());
}

}  // namespace

Tensor reduce(std::string_view type, Tensor x, const Ints& axes, bool keep) {
  if (axes.empty() || x.rank() == 0) return x;
  Ints sorted;
  for (const int64_t axis : axes) sorted.push_back(wrapAxis(axis, x.rank()));
  std::ranges::sort(sorted);
  return op(type, {x}, {{"axes", sorted}, {"keepdims", keep}});
}

Tensor sum(Tensor x, const Ints& axes, bool keep) { return reduce("ReduceSum", x, axes, keep); }

Tensor mean(Tensor x, const Ints& axes, bool keep) {
  // The mean of nothing is NaN in PyTorch, and undefined in ONNX.
  const Size count = reducedCount(x, axes);
  if (provablyPositive(count)) return reduce("ReduceMean", x, axes, keep);
  return cast(sum(cast(x, mathType(x.dtype())), axes, keep) / count, x.dtype());
}

Tensor amax(Tensor x, const Ints& axes, bool keep) { return extreme(x, axes, true, keep); }
Tensor amin(Tensor x, const Ints& axes, bool keep) { return extreme(x, axes, false, keep); }

Tensor any(Tensor x, const Ints& axes, bool keep) {
  if (axes.empty() || x.rank() == 0) return x;
  // A sum, unlike a maximum, is defined over no elements at every opset.
  return sum(cast(x, DType::Float32), axes, keep) > 0;
}

Tensor all(Tensor x, const Ints& axes, bool keep) { return ~any(~x, axes, keep); }

Tensor argExtreme(Tensor x, int64_t axis, bool largest, bool keep) {
  if (x.rank() == 0) return toTensor(Size(0));
  const Attributes attributes = {{"axis", wrapAxis(axis, x.rank())}, {"keepdims", keep}};
  const auto plain = [&] { return Tensors{op(largest ? "ArgMax" : "ArgMin", {x}, attributes)}; };
  return plainUnlessNaN(x, plain, [&] {
    const Tensor firstNaN = op("ArgMax", {cast(isNaN(x), DType::Float32)}, attributes);
    return Tensors{where(any(isNaN(x), {axis}, keep), firstNaN, plain()[0])};
  })[0];
}

Tensor cumulativeSum(Tensor x, int64_t axis) {
  if (x.rank() == 0) return x;
  if (supports("CumSum", x.dtype()))
    return op("CumSum", {x, toTensor(Size(wrapAxis(axis, x.rank())))});
  const auto add = [](Tensor a, Tensor b) { return a + b; };
  return cast(scan(cast(x, mathType(x.dtype())), axis, add), x.dtype());
}

Tensor softmax(Tensor x, int64_t axis, std::string_view type) {
  if (x.hasRank() || opset() < 13) {
    if (x.rank() == 0) return reshape(softmax(reshape(x, {1}), 0, type), {});
    axis = wrapAxis(axis, x.rank());
  }
  const bool logarithmic = type == "LogSoftmax";
  if ((logarithmic && !targetSettles(OpenPoint::LogarithmOfExponential)) ||
      (x.dtype() == DType::Float64 && hasFault(Fault::Float64SoftmaxFallsShort)))
    return spelledOutSoftmax(x, axis, logarithmic);
  if (opset() >= 13) return op(type, {x}, {{"axis", axis}});
  // Earlier opsets normalize over all axes from `axis` on.
  return transpose(op(type, {transpose(x, axis, -1)}, {{"axis", x.rank() - 1}}), axis, -1);
}

Ints allAxes(Tensor x) { return axisRange(0, x.rank()); }

Size reducedCount(Tensor x, const Ints& axes) {
  Size count = 1;
  for (const int64_t axis : axes) count = count * (x.rank() == 0 ? 1 : x.size(axis));
  return count;
}

}  // namespace jit2onnx
