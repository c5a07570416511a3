// torchvision's pooling over regions of interest. Where ONNX or the target has no operator for it,
// a loop takes one point from every bin of every region on each trip.

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// One axis of the regions. Its tensors broadcast to [regions, rows, columns].
struct Side {
  /// In pixels of the input.
  Tensor start;
  Tensor end;
  /// Each bin's number, how many there are, and the input's size.
  Tensor bin;
  int64_t bins;
  Size length;
};

class Regions {
 public:
  /// With `byPosition`, each bin reads channels of its own.
  Regions(Call& call, bool byPosition) : dtype_(call.tensor("input").dtype()) {
    const Tensor x = inMathType(call.tensor("input"));
    const Tensor rois = cast(call.tensor("rois"), x.dtype());
    const auto column = [&](int64_t i) { return unsqueeze(narrow(rois, 1, i, 1), {2}); };
    const auto side = [&](int64_t axis, int64_t bins) {
      const Scalar scale = call.scalar("spatial_scale");
      return Side{column(2 - axis) * scale, column(4 - axis) * scale,
                  alongAxis(cast(arange(bins), x.dtype()), axis + 1, 3), bins, x.size(axis + 2)};
    };
    rows = side(0, call.integer("pooled_height"));
    columns = side(1, call.integer("pooled_width"));
    const int64_t planes = byPosition ? rows.bins * columns.bins : 1;
    const Size channels = floorDiv(x.size(1), planes);
    shape_ = {rois.size(0), rows.bins, columns.bins, channels};
    pixels_ = flatten(moveAxis(unflatten(x, 1, {channels, planes}), 1, 4), 0, 3);
    plane_ = cast(column(0), DType::Int64) * planes;
    if (byPosition) plane_ = plane_ + positionsIn({rows.bins, columns.bins});
  }

  /// [regions, rows, columns, channels], as are all values until `result`.
  Tensor filled(const Scalar& value, DType dtype) const { return full(shape_, value, dtype); }
  Tensor filled(const Scalar& value) const { return filled(value, pixels_.dtype()); }

  /// Both are whole floats, and within the input.
  Tensor at(Tensor row, Tensor column) const {
    const Tensor index = (plane_ * (rows.length * columns.length)) + place(row, column);
    return take(pixels_, 0, expand(index, {shape_.begin(), shape_.end() - 1}));
  }
  Tensor place(Tensor row, Tensor column) const {
    return (cast(row, DType::Int64) * columns.length) + cast(column, DType::Int64);
  }

  /// Runs `step` for each pair of whole numbers below the largest of each count.
  Tensors forEachPoint(Tensor down, Tensor across, const Tensors& start,
                       const std::function<Tensors(Tensor, Tensor, const Tensors&)>& step) const {
    const auto most = [](Tensor counts) {
      return max(toSize(amax(padAxis(flatten(counts), 0, 0, 1), {0})), 0);
    };
    const Size width = most(across);
    return repeat(most(down) * width, start, [&](Size trip, const Tensors& state) {
      const auto number = [&](Size size) { return Scalar(size).tensor(pixels_.dtype()); };
      Tensors next = step(number(floorDiv(trip, width)), number(floorMod(trip, width)), state);
      for (Tensor& x : next) x = assumeShape(x, shape_);
      return LoopStep{next};
    });
  }

  Tensor result(Tensor values) const {
    return moveAxis(isFloating(values.dtype()) ? cast(values, dtype_) : values, 3, 1);
  }

  /// Which of the input's channels each element of the result comes from.
  Tensor channelNumbers() const {
    const Shape bins = {shape_[3], shape_[1], shape_[2]};
    return expand(cast(positionsIn(bins), DType::Int32), {shape_[0], bins[0], bins[1], bins[2]});
  }

  Side rows;
  Side columns;

 private:
  DType dtype_;
  Shape shape_;
  Tensor pixels_;
  Tensor plane_;
};

Tensor forChannels(Tensor x) { return unsqueeze(x, {3}); }
Tensor within(Tensor position, Size highest) { return minimum(maximum(position, 0), highest); }

/// Evenly spaced points in each bin along one axis, each between two pixels.
struct Samples {
  Samples(const Side& side, double shift, bool atLeastOne, int64_t ratio) : length(side.length) {
    const Tensor start = side.start - shift;
    const Tensor extent = (side.end - shift) - start;
    size = (atLeastOne ? maximum(extent, 1) : extent) / side.bins;
    first = start + (side.bin * size);
    count = ratio > 0 ? constant(ratio, size.dtype()) : ceil(size);
  }

  /// The two pixels around point `i`, each with its share.
  std::array<std::pair<Tensor, Tensor>, 2> around(Tensor i) const {
    const Tensor position = first + ((i + 0.5) * size / maximum(count, 1));
    const Tensor counts = cast((i < count) & (position >= -1) & (position <= length), size.dtype());
    const Tensor inside = within(position, length - 1);
    const Tensor low = floor(inside);
    return {std::pair(low, (1 - (inside - low)) * counts),
            std::pair(minimum(low + 1, length - 1), (inside - low) * counts)};
  }

  Tensor first;
  Tensor size;
  Tensor count;
  Size length;
};

Tensor meanOfSamples(const Regions& regions, Call& call, bool aligned, bool byPosition) {
  const int64_t ratio = call.integer("sampling_ratio");
  const Samples down(regions.rows, aligned ? 0.5 : 0, !aligned, ratio);
  const Samples across(regions.columns, aligned ? 0.5 : 0, !aligned, ratio);
  const auto add = [&](Tensor i, Tensor j, const Tensors& state) {
    Tensor total = state[0];
    for (const auto& [row, rowShare] : down.around(i)) {
      for (const auto& [column, columnShare] : across.around(j))
        total = total + (regions.at(row, column) * forChannels(rowShare * columnShare));
    }
    return Tensors{total};
  };
  const Tensor total = regions.forEachPoint(down.count, across.count, {regions.filled(0)}, add)[0];
  const Tensor count =
      ratio > 0 ? down.count * across.count : forChannels(down.count * across.count);
  return regions.result(total / (byPosition ? count : maximum(count, 1)));
}

Tensor nativeRoiAlign(Call& call) {
  const Tensor x = call.tensor("input");
  const Tensor rois = call.tensor("rois");
  const Scalar scale = call.scalar("spatial_scale");
  const Tensor corners = scale.known() ? narrow(rois, 1, 1, 4) : narrow(rois, 1, 1, 4) * scale;
  const int64_t height = call.integer("pooled_height");
  const int64_t width = call.integer("pooled_width");
  Attributes attributes = {
      {"output_height", height},
      {"output_width", width},
      {"spatial_scale", scale.known() ? scale.real() : 1.0},
      {"sampling_ratio", std::max<int64_t>(call.integer("sampling_ratio"), 0)}};
  const bool aligned = call.flag("aligned");
  if (aligned || opset() >= 16) {
    attributes.emplace_back("coordinate_transformation_mode",
                            aligned ? "half_pixel" : "output_half_pixel");
  }
  return shapedOp("RoiAlign", {x, corners, cast(select(rois, 1, 0), DType::Int64)}, attributes,
                  {rois.size(0), x.size(1), height, width});
}

Tensor roiAlign(Call& call) try { return nativeRoiAlign(call); } catch (const Refusal& refusal) {
  if (refusal.kind() != RefusalKind::Target) throw;
  return meanOfSamples(Regions(call, false), call, call.flag("aligned"), false);
}

Value psRoiAlign(Call& call) {
  const Regions regions(call, true);
  return tuple({meanOfSamples(regions, call, true, true), regions.channelNumbers()});
}

/// The whole pixels of each bin along one axis.
struct Pixels {
  /// roi_pool counts the pixel at a region's end. ps_roi_pool does not, nor the input's last.
  Pixels(const Side& side, bool inclusive) : last(side.length - 1) {
    const auto rounded = [](Tensor x) {
      const Tensor whole = trunc(x);
      return whole + trunc((x - whole) * 2);  // Halves go away from zero.
    };
    const Tensor start = rounded(side.start);
    const Tensor size = maximum(rounded(side.end) - start + (inclusive ? 1 : 0), 1) / side.bins;
    const Size bound = inclusive ? side.length : last;
    first = within(floor(side.bin * size) + start, bound);
    count = within(ceil((side.bin + 1) * size) + start, bound) - first;
  }

  Tensor at(Tensor i) const { return minimum(first + i, last); }

  Tensor first;
  Tensor count;
  Size last;
};

Value roiPool(Call& call) {
  const Regions regions(call, false);
  const Pixels down(regions.rows, true);
  const Pixels across(regions.columns, true);
  const Tensors start = {regions.filled(-std::numeric_limits<float>::max()),
                         regions.filled(-1, DType::Int32)};
  const auto compare = [&](Tensor i, Tensor j, const Tensors& best) {
    const Tensor value = regions.at(down.at(i), across.at(j));
    const Tensor wins = forChannels((i < down.count) & (j < across.count)) & (value > best[0]);
    const Tensor place = cast(regions.place(down.at(i), across.at(j)), DType::Int32);
    return Tensors{where(wins, value, best[0]), where(wins, forChannels(place), best[1])};
  };
  const Tensors best = regions.forEachPoint(down.count, across.count, start, compare);
  const Tensor isFilled = forChannels((down.count > 0) & (across.count > 0));
  return tuple({regions.result(where(isFilled, best[0], 0)), regions.result(best[1])});
}

Value psRoiPool(Call& call) {
  const Regions regions(call, true);
  const Pixels down(regions.rows, false);
  const Pixels across(regions.columns, false);
  const auto add = [&](Tensor i, Tensor j, const Tensors& total) {
    const Tensor counts = forChannels((i < down.count) & (j < across.count));
    return Tensors{total[0] + where(counts, regions.at(down.at(i), across.at(j)), 0)};
  };
  const Tensor total = regions.forEachPoint(down.count, across.count, {regions.filled(0)}, add)[0];
  const Tensor area = forChannels(maximum(down.count * across.count, 1));
  return tuple({regions.result(total / area), regions.channelNumbers()});
}

}  // namespace

void addRegions(Registry& rules) {
  rules.add("torchvision::roi_align", roiAlign).contiguous().since(10);
  rules.add("torchvision::ps_roi_align", psRoiAlign).contiguous().since(11);
  rules.add("torchvision::roi_pool", roiPool).contiguous().since(11);
  rules.add("torchvision::ps_roi_pool", psRoiPool).contiguous().since(11);
}

}  // namespace jit2onnx
