// Resizing is one Resize node where that reads the same pixels with the same weights. Otherwise
// the pixels are gathered and weighted one axis at a time.

#include "symbolic/algorithms/windows.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

enum class Filter : uint8_t { Nearest, NearestExact, Linear, Cubic, Lanczos };

/// A factor that is a multiple of 1 / kFactorUnits gives the same size in float32, as ONNX computes
/// it, and in float64, as PyTorch does.
constexpr int64_t kFactorUnits = 64;

bool isCoarse(double factor) { return factor > 0 && std::fmod(factor * kFactorUnits, 1) == 0; }

struct Stretch {
  Size from;
  Size to;
  /// If given, this places the samples, even where `to` was rounded down.
  std::optional<Scalar> factor;

  bool followsSizes() const { return !factor; }
  /// The factor, whether given or implied, if it is known now.
  std::optional<double> knownFactor() const {
    if (factor) return factor->known() ? std::optional(factor->real()) : std::nullopt;
    if (from == 0) return std::nullopt;
    if (from.known() && to.known()) return Scalar(to).real() / Scalar(from).real();
    const Size whole = floorDiv(to, from);
    if (whole.known() && whole * from == to) return Scalar(whole).real();
    return std::nullopt;
  }
};

struct Resizing {
  Filter filter;
  bool antialias = false;
  bool alignCorners = false;
  /// Whether uint8 pixels are weighted, and rounded after each axis.
  bool fixedPoint = false;
  std::vector<Stretch> axes = {};

  bool isNearest() const { return filter == Filter::Nearest || filter == Filter::NearestExact; }
};

Size scaledSize(Size size, const Scalar& factor) {
  if (factor.known() && isCoarse(factor.real())) {
    return floorDiv(size * static_cast<int64_t>(factor.real() * kFactorUnits), kFactorUnits);
  }
  return toSize(Scalar(size).tensor(DType::Float64) * factor);
}

std::vector<Stretch> stretchesOf(Call& call, Tensor x, bool alignCorners) {
  const size_t count = x.rank() - 2;
  std::vector<std::optional<Scalar>> factors;
  if (call.has("scale_factors")) {
    for (const Value& item : call.value("scale_factors").elements())
      factors.emplace_back(item.scalar());
  } else {
    for (const char* name : {"scales", "scales_d", "scales_h", "scales_w"}) {
      if (!call.positionOf(name)) continue;
      factors.push_back(call.has(name) ? std::optional(call.scalar(name)) : std::nullopt);
    }
    factors.resize(count);
  }
  const Shape sizes = call.has("output_size") ? call.sizes("output_size") : Shape();
  require(factors.size() == count && (sizes.size() == count || (sizes.empty() && factors[0])),
          "it needs a size or a scale factor for each of ", count, " axes");

  std::vector<Stretch> all;
  for (size_t i = 0; i < count; ++i) {
    const Size from = x.shape()[i + 2];
    std::optional<Scalar> factor = factors[i];
    const Size to = sizes.empty() ? scaledSize(from, factor.value()) : sizes[i];
    if (factor && factor->known()) {
      const double given = factor->real();
      const bool exact =
          isCoarse(given) && from * static_cast<int64_t>(given * kFactorUnits) == to * kFactorUnits;
      if (exact || given <= 0) factor.reset();
    }
    all.push_back({from, to, alignCorners ? std::nullopt : factor});
  }
  return all;
}

/// Whether PyTorch's float32 product, ONNX's quotient and exact arithmetic all round down
/// to the same pixel. They often part where a sample falls on a pixel's edge.
bool nearestPixelsAgree(const Stretch& axis, Filter filter) {
  const std::optional<double> factor = axis.knownFactor();
  if (!factor || !axis.followsSizes()) return false;
  const auto step = static_cast<float>(1 / *factor);
  const bool whole = *factor == std::floor(*factor);
  if (whole && (filter == Filter::NearestExact || step >= 1 / *factor)) return true;
  if (filter == Filter::NearestExact) return false;
  constexpr int64_t kMostCheckedPixels = 1 << 20;
  if (!axis.from.known() || !axis.to.known() || axis.to.value() > kMostCheckedPixels) return false;
  for (int64_t i = 0; i < axis.to.value(); ++i) {
    const int64_t exact = i * axis.from.value() / axis.to.value();
    const auto at = static_cast<float>(i);
    if (static_cast<int64_t>(at * step) != exact ||
        static_cast<int64_t>(at / static_cast<float>(*factor)) != exact) {
      return false;
    }
  }
  return true;
}

/// ONNX's `scales`, if they give PyTorch's sizes and sample positions.
Tensor scalesInput(const Resizing& how) {
  std::vector<double> scales = {1, 1};
  for (const Stretch& axis : how.axes) {
    const std::optional<double> factor = axis.knownFactor();
    if (!factor || !isCoarse(*factor) || scaledSize(axis.from, *factor) != axis.to) return {};
    // PyTorch treats an axis that keeps its size differently, whatever the factor.
    const bool mayKeepSize = *factor > 1 && *factor < 2 && !provablyDiffer(axis.from, axis.to);
    if (!axis.followsSizes() && (mayKeepSize || how.antialias)) return {};
    scales.push_back(*factor);
  }
  return constant(scales, DType::Float32);
}

/// Empty where no Resize node means the same.
Tensor resizeNode(Tensor x, const Resizing& how) {
  const auto agrees = [&](const Stretch& axis) { return nearestPixelsAgree(axis, how.filter); };
  if (how.isNearest() && !std::ranges::all_of(how.axes, agrees)) return {};
  if (how.filter == Filter::Lanczos || !supports(opset() < 10 ? "Upsample" : "Resize", x.dtype())) {
    return {};
  }
  if (how.fixedPoint || (how.antialias && (opset() < 18 || how.alignCorners))) return {};
  if ((x.rank() != 4 && hasFault(Fault::ResizeOfImagesOnly)) ||
      (how.antialias && hasFault(Fault::ResizeLacksAntialias)) ||
      (how.filter == Filter::Cubic && hasFault(Fault::ResizeLacksCubic)))
    return {};
  const Tensor scales = scalesInput(how);
  if (!scales && !std::ranges::all_of(how.axes, &Stretch::followsSizes)) return {};
  Shape shape = {x.size(0), x.size(1)};
  for (const Stretch& axis : how.axes) shape.push_back(axis.to);

  if (opset() < 11) {
    const auto isWhole = [](double scale) { return scale == std::floor(scale); };
    if (!how.isNearest() || !scales || !std::ranges::all_of(knownReals(scales), isWhole)) return {};
    return shapedOp(opset() < 10 ? "Upsample" : "Resize", {x, scales}, {{"mode", "nearest"}},
                    shape);
  }
  Attributes attributes;
  if (how.isNearest()) {
    attributes = {{"mode", "nearest"},
                  {"coordinate_transformation_mode", "asymmetric"},
                  {"nearest_mode", "floor"}};
  } else {
    attributes = {
        {"mode", how.filter == Filter::Cubic ? "cubic" : "linear"},
        {"coordinate_transformation_mode", how.alignCorners ? "align_corners" : "half_pixel"}};
  }
  if (how.antialias) {
    attributes.insert(attributes.end(),
                      {{"antialias", 1}, {"exclude_outside", 1}, {"cubic_coeff_a", -0.5}});
  }
  const Tensor absent = opset() < 13 ? full({0}, 0, DType::Float32) : Tensor();
  return shapedOp("Resize",
                  {x, absent, scales ? scales : absent, scales ? Tensor() : toTensor(shape)},
                  attributes, shape);
}

/// How many input pixels lie between two samples.
Tensor sampleStep(const Stretch& axis, bool alignCorners, DType dtype) {
  if (axis.factor) return cast(1.0 / axis.factor->tensor(DType::Float64), dtype);
  if (!alignCorners) return Scalar(axis.from).tensor(dtype) / axis.to;
  return Scalar((axis.from - 1) * min(axis.to - 1, 1)).tensor(dtype) / max(axis.to - 1, 1);
}

Tensor nearestPixels(const Resizing& how, const Stretch& axis, DType dtype) {
  // PyTorch has a kernel of its own for small images. It always steps in float32, and ignores the
  // factor on an axis that keeps or doubles its size.
  const Scalar small =
      how.axes.size() == 2 ? isAtMost(how.axes[0].to + how.axes[1].to, 128) : Scalar(false);
  Tensor step = sampleStep(axis, false, DType::Float32);
  if (dtype == DType::Float64) {
    step = where(small.tensor(), cast(step, dtype), sampleStep(axis, false, dtype));
  }
  if (axis.factor && how.filter == Filter::Nearest) {
    const Scalar plain = either(isEqual(axis.to, axis.from), isEqual(axis.to, axis.from * 2));
    step = where(both(small, plain).tensor(),
                 sampleStep({axis.from, axis.to, {}}, false, step.dtype()), step);
  }
  const Tensor samples = cast(arange(axis.to), step.dtype());
  const Tensor position = (how.filter == Filter::Nearest ? samples : samples + 0.5) * step;
  return minimum(cast(cast(position, DType::Float32), DType::Int64), axis.from - 1);
}

/// PyTorch weights uint8 pixels by 16-bit integers, with as many binary places as fit the largest.
Tensor inFixedPoint(Tensor weights) {
  constexpr int kMostPlaces = 22;
  constexpr double kInt16Limit = 32768;
  std::vector<double> powers;
  for (int places = 1; places <= kMostPlaces; ++places) powers.push_back(std::ldexp(1, places));
  const Tensor units = constant(powers, weights.dtype());
  const Tensor unit =
      amax(where((amax(weights, {0, 1}) * units) + 0.5 < kInt16Limit, units, 1), {0});
  return trunc((weights * unit) + where(weights < 0, constant(-0.5, weights.dtype()), 0.5)) / unit;
}

/// Gives the whole weight of a border pixel to the first of the taps that read it.
Tensor mergedAtBorders(Tensor pixels, Tensor weights) {
  const Tensor same = equal(unsqueeze(pixels, {2}), unsqueeze(pixels, {1}));
  const Tensor previous = narrow(padAxis(pixels, 1, 1, 0, -1), 1, 0, pixels.size(1));
  return where(previous < pixels, sum(where(same, unsqueeze(weights, {1}), 0), {2}), 0);
}

/// `weights` are [samples, taps], and so are the two axes of `taps` from `axis` on.
Tensor weightedSum(Tensor taps, int64_t axis, Tensor weights, const Resizing& how) {
  if (how.fixedPoint) weights = inFixedPoint(weights);
  const Tensor total = sum(taps * unsqueeze(weights, axisRange(2, taps.rank() - axis)), {axis + 1});
  return how.fixedPoint ? minimum(maximum(floor(total + 0.5), 0), 255) : total;
}

Tensor interpolate(Tensor x, int64_t axis, const Resizing& how) {
  const Stretch& stretch = how.axes[axis - 2];
  const DType dtype = x.dtype();
  const bool linear = how.filter == Filter::Linear;
  // Only the cubic filter on floats resamples an axis that keeps its size.
  const bool keepsEqualSize = linear || how.fixedPoint;
  if (stretch.from == stretch.to && (keepsEqualSize || stretch.followsSizes())) return x;
  Tensor step = sampleStep(stretch, how.alignCorners, dtype);
  if (keepsEqualSize && stretch.factor) {
    step = where(isEqual(stretch.from, stretch.to).tensor(), 1, step);
  }
  const Tensor samples = unsqueeze(cast(arange(stretch.to), dtype), {1});
  Tensor position = how.alignCorners ? samples * step : ((samples + 0.5) * step) - 0.5;
  if (linear) position = maximum(position, 0);
  const Tensor taps =
      floor(position) + cast(constant(linear ? Ints{0, 1} : Ints{-1, 0, 1, 2}), dtype);
  const Tensor distance = abs(taps - position);
  const Tensor pixels = minimum(maximum(cast(taps, DType::Int64), 0), stretch.from - 1);
  Tensor weights = linear ? 1 - distance : cubicWeight(distance, -0.75);
  if (how.fixedPoint) weights = mergedAtBorders(pixels, weights);
  return weightedSum(take(x, axis, pixels), axis, weights, how);
}

Tensor filterWeight(Filter filter, Tensor distance) {
  if (filter == Filter::Linear) return maximum(1 - distance, 0);
  if (filter == Filter::Cubic) return cubicWeight(distance, -0.5);
  const auto sinc = [](Tensor t) {
    return where(t > 0, op("Sin", {t * std::numbers::pi}) / (t * std::numbers::pi), 1);
  };
  return where(distance < 3, sinc(distance) * sinc(distance / 3), 0);
}

/// Shrinking widens the filter by the step. Its weights are normalized over the pixels that exist.
Tensor antialiased(Tensor x, int64_t axis, const Resizing& how) {
  const Stretch& stretch = how.axes[axis - 2];
  if (stretch.from == stretch.to) return x;
  const DType dtype = x.dtype();
  Tensor step = sampleStep(stretch, how.alignCorners, dtype);
  if (stretch.factor) step = where(isEqual(stretch.from, stretch.to).tensor(), 1, step);
  const Tensor widening = maximum(step, 1);
  const int radius = how.filter == Filter::Linear ? 1 : (how.filter == Filter::Cubic ? 2 : 3);
  const Tensor reach = widening * radius;
  const Tensor centers = (cast(arange(stretch.to), dtype) + 0.5) * step;
  const Spans spans = {maximum(cast(centers - reach + 0.5, DType::Int64), 0),
                       minimum(cast(centers + reach + 0.5, DType::Int64), stretch.from),
                       (toSize(ceil(reach)) * 2) + 1};
  const Tensor pixels = spans.positions(-1);
  const Tensor distance = abs(cast(pixels, dtype) + 0.5 - unsqueeze(centers, {1})) / widening;
  const Tensor weights = filterWeight(how.filter, distance) * cast(pixels > -1, dtype);
  const Tensor total = sum(weights, {1}, true);
  return weightedSum(spanContents(x, axis, spans, 0), axis,
                     weights / where(equal(total, 0), 1, total), how);
}

Tensor resize(Tensor x, const Resizing& how) {
  if (how.filter == Filter::Linear && x.rank() == 3 && hasFault(Fault::ResizeOfThreeAxes)) {
    Resizing planar = how;
    planar.axes.insert(planar.axes.begin(), {1, 1, {}});
    return squeeze(resize(unsqueeze(x, {2}), planar), {2});
  }
  if (const Tensor y = resizeNode(x, how)) return y;
  const DType dtype = x.dtype();
  if (!how.isNearest()) x = cast(x, how.fixedPoint ? DType::Float64 : mathType(dtype));
  for (int64_t axis = x.rank(); axis-- > 2;) {
    if (how.isNearest()) {
      x = take(x, axis, nearestPixels(how, how.axes[axis - 2], dtype));
    } else {
      x = how.antialias ? antialiased(x, axis, how) : interpolate(x, axis, how);
    }
  }
  return cast(x, dtype);
}

Symbolic upsample(Filter filter, bool antialias) {
  return [=](Call& call) {
    const Tensor x = call.value(0).tensor();
    require(x.rank() > 2, "it needs a batch axis and a channel axis");
    Resizing how = {filter, antialias, call.has("align_corners") && call.flag("align_corners")};
    how.fixedPoint = !how.isNearest() && !isFloating(x.dtype());
    require(!how.fixedPoint || (x.dtype() == DType::UInt8 && x.rank() == 4),
            "it cannot interpolate ", x.dtype(), " on ", x.rank() - 2,
            " axes; convert the input to float32 first");
    how.axes = stretchesOf(call, x, how.alignCorners);
    return resize(x, how);
  };
}

}  // namespace

void addResizing(Registry& rules) {
  const auto add = [&](const std::string& name, Filter filter, bool antialias = false) -> Rule& {
    return rules.add("aten::" + name, upsample(filter, antialias))
        .pointwise()
        .takes({jagged::afterFirst(2)});
  };
  for (const int spatial : {1, 2, 3}) {
    add(message("upsample_nearest", spatial, "d"), Filter::Nearest)
        .takes({quantized::atSameScale()});
    add(message("_upsample_nearest_exact", spatial, "d"), Filter::NearestExact)
        .takes({quantized::atSameScale()});
  }
  add("upsample_linear1d", Filter::Linear);
  add("upsample_bilinear2d", Filter::Linear).takes({quantized::atSameScale()});
  add("upsample_trilinear3d", Filter::Linear);
  add("upsample_bicubic2d", Filter::Cubic);
  add("_upsample_bilinear2d_aa", Filter::Linear, true);
  add("_upsample_bicubic2d_aa", Filter::Cubic, true);
  add("_upsample_lanczos2d_aa", Filter::Lanczos, true);
}

}  // namespace jit2onnx
