#include "symbolic/algorithms/windows.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

// Numbered as PyTorch passes them.
enum class Mode : uint8_t { Linear, Nearest, Cubic };
enum class Outside : uint8_t { Zeros, Border, Reflection };

struct Sampling {
  Mode mode;
  Outside outside;
  bool alignCorners;
};

/// Brings a pixel coordinate back inside an axis of that length, unless zeros lie outside.
Tensor broughtInside(Tensor position, Size length, const Sampling& how) {
  if (how.outside == Outside::Zeros) return position;
  if (how.outside == Outside::Reflection) {
    const double edge = how.alignCorners ? 0 : -0.5;
    const Size span = how.alignCorners ? max(length - 1, 1) : length;
    const Tensor distance = abs(position - edge);
    const Tensor inPeriod = distance - (floor(distance / (span * 2)) * (span * 2));
    position = span - abs(inPeriod - span) + edge;
  }
  return minimum(where(position > 0, position, 0), length - 1);
}

/// The pixels that each sample reads, along a last axis, and their weights.
struct Taps {
  Tensor pixels;
  Tensor weights;
  Tensor inside;
};

Taps tapsOnAxis(Tensor coordinate, Size length, const Sampling& how) {
  const DType dtype = coordinate.dtype();
  Tensor position = how.alignCorners ? (coordinate + 1) * 0.5 * (length - 1)
                                     : (((coordinate + 1) * length) - 1) * 0.5;
  Tensor pixels;
  Tensor weights;
  if (how.mode == Mode::Cubic) {
    pixels = floor(position) + constant({-1, 0, 1, 2}, dtype);
    weights = cubicWeight(abs(pixels - position), -0.75);
    pixels = broughtInside(pixels, length, how);
  } else if (how.mode == Mode::Linear) {
    position = broughtInside(position, length, how);
    pixels = floor(position) + constant(std::vector<double>{0, 1}, dtype);
    weights = 1 - abs(pixels - position);
  } else {
    pixels = round(broughtInside(position, length, how));
    weights = fullLike(pixels, 1, dtype);
  }
  const Tensor inside = (pixels > -1) & (pixels < length);
  return {cast(where(inside, pixels, 0), DType::Int64), weights, inside};
}

Tensor gatheredSamples(Tensor x, Tensor grid, const Sampling& how, const Shape& shape) {
  const int64_t spatial = x.rank() - 2;
  const Tensor points = flatten(grid, 1, -2);
  Taps taps = {unsqueeze(arange(x.size(0)), {1, 2}), {}, {}};
  for (int64_t i = 0; i < spatial; ++i) {
    // The grid lists the last axis first.
    const Size length = x.size(i + 2);
    const Taps next = tapsOnAxis(narrow(points, 2, spatial - 1 - i, 1), length, how);
    const auto crossed = [](Tensor before, Tensor now, auto combine) {
      return before ? flatten(combine(unsqueeze(before, {3}), unsqueeze(now, {2})), 2) : now;
    };
    taps = {crossed(taps.pixels * length, next.pixels, std::plus()),
            crossed(taps.weights, next.weights, std::multiplies()),
            crossed(taps.inside, next.inside, std::bit_and())};
  }
  const Tensor rows = flatten(moveAxis(x, 1, -1), 0, -2);
  const Tensor values =
      take(padAxis(rows, 0, 0, 1), 0, where(taps.inside, taps.pixels, rows.size(0)));
  return reshape(transpose(sum(values * unsqueeze(taps.weights, {3}), {2}), 1, 2), shape);
}

bool fitsNode(Tensor x, const Sampling& how) {
  if (!supports("GridSample", x.dtype()) ||
      (x.rank() != 4 && (opset() < 20 || hasFault(Fault::GridSampleOfImagesOnly))))
    return false;
  // ONNX moves a cubic sample inside as a whole, and PyTorch each of its taps.
  if (how.mode == Mode::Cubic && how.outside != Outside::Zeros) return false;
  const auto isLong = [](Size size) { return provablyAtMost(2, size); };
  return how.outside != Outside::Reflection || !how.alignCorners ||
         !hasFault(Fault::GridSampleReflectsOnePixel) ||
         std::ranges::all_of(std::span(x.shape()).subspan(2), isLong);
}

Tensor gridSample(Call& call) {
  const Tensor x = call.tensor("input");
  Tensor grid = call.tensor("grid");
  const int64_t mode = call.integer("interpolation_mode");
  const int64_t outside = call.integer("padding_mode");
  require(mode >= 0 && mode < 3 && outside >= 0 && outside < 3, "this mode is not supported");
  require(x.rank() > 3 && grid.rank() == x.rank(), "the grid does not fit the input");
  const Sampling how = {static_cast<Mode>(mode), static_cast<Outside>(outside),
                        call.flag("align_corners")};
  Shape shape = {x.size(0), x.size(1)};
  shape.insert(shape.end(), grid.shape().begin() + 1, grid.shape().end() - 1);
  if (!fitsNode(x, how))
    return cast(gatheredSamples(inMathType(x), inMathType(grid), how, shape), x.dtype());
  if (how.outside == Outside::Border && how.mode == Mode::Linear &&
      hasFault(Fault::GridSampleClampsLate))
    grid = minimum(maximum(grid, -1), 1);
  const std::string prefix = opset() < 20 && how.mode != Mode::Nearest ? "bi" : "";
  return shapedOp("GridSample", {x, grid},
                  {{"mode", prefix + std::array{"linear", "nearest", "cubic"}.at(mode)},
                   {"padding_mode", std::array{"zeros", "border", "reflection"}.at(outside)},
                   {"align_corners", how.alignCorners}},
                  shape);
}

/// Each axis adds its pixels' coordinates, from -1 to 1, times its column of `theta`.
Tensor affineGrid(Call& call) {
  const Tensor theta = call.tensor("theta");
  const Shape sizes = call.sizes("size");
  const bool alignCorners = call.flag("align_corners");
  const int64_t spatial = std::ssize(sizes) - 2;
  require(theta.rank() == 3 && spatial > 1, "it needs a batch of 2-d or 3-d transforms");
  const DType wide = mathType(theta.dtype());
  const auto column = [&](int64_t i) {
    return unsqueeze(select(cast(theta, wide), 2, i), axisRange(1, spatial + 1));
  };
  Tensor grid = column(spatial);
  for (int64_t i = 0; i < spatial; ++i) {
    const Size length = sizes[i + 2];
    const Tensor coordinates = cast((arange(length) * 2) - (length - 1), wide) /
                               (alignCorners ? max(length - 1, 1) : length);
    grid = grid + (alongAxis(coordinates, i + 1, spatial + 2) * column(spatial - 1 - i));
  }
  return cast(grid, theta.dtype());
}

}  // namespace

void addGridSampling(Registry& rules) {
  for (const char* name : {"aten::grid_sampler", "aten::grid_sampler_2d"}) {
    rules.add(name, gridSample).contiguous().takes({quantized::atSameScale()});
  }
  for (const char* name : {"aten::grid_sampler_3d", "aten::_grid_sampler_2d_cpu_fallback"}) {
    rules.add(name, gridSample).contiguous();
  }
  rules.add("aten::affine_grid_generator", affineGrid);
}

}  // namespace jit2onnx
