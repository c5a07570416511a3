// torch.fft.

#include "symbolic/algorithms/fourier.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Which side of a transform is real, and so has only half a spectrum on the other.
enum class RealSide : uint8_t { Neither, Input, Output };

struct Extent {
  Ints axes;
  Shape lengths;
};

/// The axes and lengths of the signal, from `dim` and either `n` or `s`.
Extent extentOf(Call& call, Tensor x, RealSide real) {
  const char* lengthName = call.has("n") ? "n" : "s";
  Extent extent = {{}, call.has(lengthName) ? call.sizes(lengthName) : Shape()};
  const int64_t count = call.has(lengthName) ? std::ssize(extent.lengths) : x.rank();
  extent.axes = call.has("dim") ? call.integers("dim") : axisRange(x.rank() - count, x.rank());
  if (!call.has(lengthName)) extent.lengths.assign(extent.axes.size(), -1);
  require(extent.lengths.size() == extent.axes.size(), "'s' and 'dim' differ in length");
  for (size_t i = 0; i < extent.axes.size(); ++i) {
    const Size size = x.size(extent.axes[i]);
    extent.axes[i] = wrapAxis(extent.axes[i], x.rank());
    const bool isHalved = real == RealSide::Output && i + 1 == extent.axes.size();
    Size& length = extent.lengths[i];
    length = choose(isEqual(length, -1), isHalved ? (size - 1) * 2 : size, length).size();
    if (provablyAtMost(length, 0))
      throw ModelRaises("a Fourier transform needs at least one point");
  }
  return extent;
}

Tensor normalized(Call& call, Tensor x, Size points, Direction direction) {
  const std::string norm = call.has("norm") ? call.text("norm") : "backward";
  require(norm == "backward" || norm == "forward" || norm == "ortho", "'", norm,
          "' is not a normalization");
  if (norm == "ortho") return x / sqrt(Scalar(points).tensor(x.dtype()));
  return (norm == "forward") == (direction == Direction::Forward) ? x / points : x;
}

Tensor fourier(Call& call, RealSide real, Direction direction) {
  const Tensor x = cast(call.tensor("self"), floatingType(call.tensor("self").dtype()));
  require(!isHalf(x.dtype()), "it does not take ", x.dtype());
  auto [axes, lengths] = extentOf(call, x, real);
  const auto scaled = [&, points = product(lengths)](Tensor part) {
    return normalized(call, part, points, direction);
  };
  require(real == RealSide::Neither || !axes.empty(), "it needs an axis to transform");
  Complex z = partsOf(x);
  if (real == RealSide::Input) {
    if (isComplex(x.dtype())) throw ModelRaises(call.name() + " needs a real tensor");
    z = transformOfReal(x, axes.back(), lengths.back(), direction);
  }
  for (size_t i = 0; i + (real == RealSide::Neither ? 0 : 1) < axes.size(); ++i) {
    z = transform(z, axes[i], lengths[i], direction);
  }
  if (real != RealSide::Output) return complexTensor(eachPart(z, scaled));
  return scaled(transformToReal(z, axes.back(), lengths.back(), direction));
}

/// Swaps the two halves of each axis. An odd axis has its longer half first unless `undoes`.
Tensor shift(Call& call, bool undoes) {
  Tensor x = call.tensor("self");
  for (const int64_t axis : call.has("dim") ? call.integers("dim") : allAxes(x)) {
    const Size size = x.size(axis);
    const Size cut = floorDiv(undoes ? size : size + 1, 2);
    x = assumeShape(concat({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)}, axis),
                    x.shape());
  }
  return x;
}

Tensor frequencies(Call& call, bool oneSided) {
  const Size n = call.size("n");
  Tensor bins = arange(oneSided ? floorDiv(n, 2) + 1 : n);
  if (!oneSided) bins = where(bins < floorDiv(n + 1, 2), bins, bins - n);
  const DType dtype = call.dtypeOr(DType::Float32);
  const Tensor duration = call.scalar("d").tensor(DType::Float64) * n;
  return cast(cast(bins, mathType(dtype)) * cast(1 / duration, mathType(dtype)), dtype);
}

}  // namespace

void addFft(Registry& rules) {
  const auto add = [&](const std::string& name, RealSide real, Direction direction) {
    for (const char* suffix : {"", "2", "n"}) {
      rules
          .add("aten::fft_" + name + suffix,
               [=](Call& call) { return fourier(call, real, direction); })
          .takes({complex::asItIs()});
    }
  };
  add("fft", RealSide::Neither, Direction::Forward);
  add("ifft", RealSide::Neither, Direction::Inverse);
  add("rfft", RealSide::Input, Direction::Forward);
  add("irfft", RealSide::Output, Direction::Inverse);
  add("hfft", RealSide::Output, Direction::Forward);
  add("ihfft", RealSide::Input, Direction::Inverse);
  rules.add("aten::fft_fftshift", [](Call& call) { return shift(call, false); })
      .takes({complex::linear()});
  rules.add("aten::fft_ifftshift", [](Call& call) { return shift(call, true); })
      .takes({complex::linear()});
  rules.add("aten::fft_fftfreq", [](Call& call) { return frequencies(call, false); }).contiguous();
  rules.add("aten::fft_rfftfreq", [](Call& call) { return frequencies(call, true); }).contiguous();
}

}  // namespace jit2onnx
