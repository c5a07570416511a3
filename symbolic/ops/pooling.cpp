// Pools are one ONNX node where that means the same. Otherwise they gather the windows of one axis
// at a time, which serves every dtype, opset and run-time size.

#include "symbolic/algorithms/windows.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// One for each of the last axes.
using AllSpans = std::vector<Spans>;

struct Maxima {
  Tensor values;
  Tensor indices;
};

/// The input as [N, C, sizes...].
Tensor batchedInput(Call& call, int64_t spatial) {
  const Tensor x = call.tensor("self");
  // To one element, these are a mean over the last axes, which takes any others.
  const bool takesAnyRank = spatial > 1 && call.name().starts_with("aten::adaptive_avg");
  if (takesAnyRank && x.rank() > spatial + 2) return flatten(x, 0, x.rank() - spatial - 2);
  if (x.rank() < spatial + (takesAnyRank ? 0 : 1) || x.rank() > spatial + 2) {
    throw ModelRaises(message("a ", spatial, "-d pool does not take a tensor of rank ", x.rank()));
  }
  return withRank(x, spatial + 2);
}

Tensor unbatched(Call& call, Tensor y) {
  const Shape& shape = call.tensor("self").shape();
  const int64_t extra = std::ssize(shape) - y.rank();
  if (extra > 0) return unflatten(y, 0, {shape.begin(), shape.begin() + extra + 1});
  return extra < 0 ? squeeze(y, axisRange(0, -extra)) : y;
}

/// Ceil mode becomes more padding at the end, as ONNX's own keeps a last window that PyTorch
/// drops: the one that would start beyond the input.
Windows windowsFor(Call& call, Tensor x) {
  const size_t count = x.rank() - 2;
  Shape kernel = call.sizes("kernel_size");
  if (kernel.size() == 1) kernel.resize(count, kernel[0]);
  require(kernel.size() == count, "it needs a kernel size for each axis");
  Ints strides = call.sizes("stride").empty() ? Ints() : call.integers("stride", count);
  if (strides.empty()) strides = call.integers("kernel_size", count);
  Windows windows = windowsOf(
      kernel, strides, call.has("dilation") ? call.integers("dilation", count) : Ints(count, 1),
      call.integers("padding", count));
  if (!call.flag("ceil_mode")) return windows;
  for (size_t i = 0; i < count; ++i) {
    Window& window = windows[i];
    const Size length = x.shape()[i + 2];
    window.after = min(window.before + window.stride - 1, window.extent() - 1);
    const Size needed =
        ((window.count(length) - 1) * window.stride) + window.extent() - length - window.before;
    if (needed.known()) window.after = max(needed, window.before);
  }
  return windows;
}

/// Whether one window covers each whole plane, as in `avg_pool2d(x, x.shape[2:])`.
bool coversPlane(Call& call, Tensor x) {
  const Shape kernel = call.sizes("kernel_size");
  const auto isAll = [&](const char* name, int64_t value) {
    return !call.has(name) ||
           std::ranges::all_of(call.sizes(name), [&](Size size) { return size == value; });
  };
  if (allKnown(kernel) || !isAll("padding", 0) || !isAll("dilation", 1) ||
      call.has("divisor_override")) {
    return false;
  }
  for (size_t i = 0; i + 2 < x.shape().size(); ++i) {
    if (kernel[std::min(i, kernel.size() - 1)] != x.shape()[i + 2]) return false;
  }
  call.ignore({"stride", "ceil_mode", "count_include_pad"});
  return true;
}

Tensor windowStarts(const Window& window, Size length) {
  return (arange(window.count(length)) * window.stride) - window.before;
}

/// The part of each window that lies inside the input.
AllSpans spansOf(Tensor x, const Windows& windows) {
  AllSpans all;
  for (const Window& window : windows) {
    const Size length = x.shape()[all.size() + 2];
    const Tensor start = windowStarts(window, length);
    const Tensor skipped = (maximum(-start, 0) + (window.dilation - 1)) / window.dilation;
    all.push_back({start + (skipped * window.dilation), minimum(start + window.extent(), length),
                   window.kernel, window.dilation});
  }
  return all;
}

AllSpans adaptiveSpans(Tensor x, const Shape& counts) {
  AllSpans all;
  for (const Size& count : counts) {
    const Size length = x.shape()[all.size() + 2];
    const Size divisor = max(count, 1);
    const Tensor scaled = arange(count) * length;
    const Size slack = floorMod(length, divisor) == 0 ? 0 : 1;
    all.push_back({scaled / divisor, (scaled + (length + divisor - 1)) / divisor,
                   ceilDiv(length, divisor) + slack});
  }
  return all;
}

/// Equal windows that do what an adaptive pool does, if there are any.
std::optional<Windows> evenWindows(Tensor x, const Shape& counts) {
  Windows windows;
  for (const Size& count : counts) {
    const Size length = x.shape()[windows.size() + 2];
    const Size kernel = floorDiv(length, max(count, 1));
    if (!kernel.known() || kernel == 0 || kernel * count != length) return std::nullopt;
    windows.push_back({kernel, kernel.value()});
  }
  return windows;
}

bool fitsNode(const char* type, Tensor x, const Windows& windows) {
  if (!isFloating(x.dtype()) &&
      (hasFault(Fault::IntegerMaxPoolStart) || !supportsAsItIs(type, x.dtype())))
    return false;
  if (!supports(type, x.dtype())) return false;
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    if (!window.kernel.known() || !provablyAtMost(window.after + 1, window.kernel)) return false;
    // A dilated window can step over the whole of a short input.
    const bool mayBeEmpty =
        window.before != 0 && !provablyAtMost(window.dilation, x.shape()[i + 2]);
    if (window.dilation > 1 && (opset() < 10 || mayBeEmpty || hasFault(Fault::PoolLacksDilation)))
      return false;
  }
  return true;
}

Tensors poolNode(const char* type, Tensor x, const Windows& windows, Attributes attributes = {},
                 size_t outputs = 1) {
  Ints kernel;
  for (const Window& window : windows) kernel.push_back(window.kernel.value());
  attributes.emplace_back("kernel_shape", kernel);
  std::ranges::copy(windowAttributes(windows), std::back_inserter(attributes));
  const Shape shape = windowedShape(x.shape(), windows);
  requireAs(RefusalKind::Misfit, std::ranges::count(std::span(shape).subspan(2), 0) == 0,
            "the kernel is larger than the input");
  return multiOp(type, {apartFromPadding(x)}, attributes, outputs,
                 std::vector(outputs, TensorType::Dims(shape.begin(), shape.end())));
}

/// The last axis goes first, so that the first of equal maxima wins, in row-major order.
Maxima gatheredMaxima(Tensor x, const AllSpans& all) {
  Tensor indices;
  Size stride = 1;
  for (int64_t axis = x.rank(); axis-- > 2;) {
    const Spans& spans = all[axis - 2];
    const Size length = x.size(axis);
    const Tensor contents = spanContents(x, axis, spans, lowestValue(x.dtype()));
    const Tensor tap = argExtreme(contents, axis + 1, true, true);
    x = squeeze(gatherElements(contents, axis + 1, tap), {axis + 1});
    const Tensor position =
        alongAxis(spans.first, axis, x.rank()) + (squeeze(tap, {axis + 1}) * spans.step);
    const Tensor inner = indices ? gatherElements(indices, axis, minimum(position, length - 1))
                                 : constant(0, DType::Int64);
    indices = inner + (position * stride);
    stride = stride * length;
  }
  return {x, indices};
}

/// ONNX leaves open whether a pool skips NaN.
Tensor guardedMaximum(Tensor x, const std::function<Tensor(Tensor)>& pool) {
  if (!nanGuards() || !isFloating(x.dtype())) return pool(x);
  const Tensor kind = pool(where(isNaN(x), 2, cast(x > -kInfinity, x.dtype())));
  return where(kind > 1, kNaN, where(kind > 0, pool(x), -kInfinity));
}

Tensor maximumValues(Tensor x, const Windows& windows) {
  if (!fitsNode("MaxPool", x, windows)) return gatheredMaxima(x, spansOf(x, windows)).values;
  return guardedMaximum(x, [&](Tensor y) { return poolNode("MaxPool", y, windows)[0]; });
}

Maxima maximaWithIndices(Tensor x, const Windows& windows) {
  if (nanGuards() || !fitsNode("MaxPool", x, windows))
    return gatheredMaxima(x, spansOf(x, windows));
  if (hasFault(Fault::MaxPoolLacksIndices))
    return {maximumValues(x, windows), gatheredMaxima(x, spansOf(x, windows)).indices};
  const Tensors results = poolNode("MaxPool", x, windows, {}, 2);
  // ONNX counts positions through the whole tensor, and PyTorch within each plane.
  return {results[0], remainder(results[1], product(std::span(x.shape()).subspan(2)))};
}

/// Pools that need no indices leave them unused, and the nodes for them are dropped.
Maxima adaptiveMaxima(Tensor x, const Shape& counts) {
  Maxima result = gatheredMaxima(x, adaptiveSpans(x, counts));
  if (product(counts) == 1 && supports("GlobalMaxPool", x.dtype())) {
    result.values = guardedMaximum(x, [](Tensor y) { return op("GlobalMaxPool", {y}); });
  } else if (const std::optional<Windows> windows = evenWindows(x, counts)) {
    result.values = maximumValues(x, *windows);
  }
  return result;
}

/// The number of elements in each window, given those on each axis.
Tensor areas(const Tensors& lengths) {
  Tensor area = lengths[0];
  for (size_t i = 1; i < lengths.size(); ++i) area = unsqueeze(area, {-1}) * lengths[i];
  return area;
}

Tensor areasOf(const AllSpans& all) {
  Tensors lengths;
  for (const Spans& spans : all) lengths.push_back(spans.end - spans.first);
  return areas(lengths);
}

Tensor gatheredAverage(Tensor x, const AllSpans& all, Tensor divisor) {
  Tensor total = cast(x, mathType(x.dtype()));
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    total = sum(spanContents(total, axis, all[axis - 2], 0), {axis + 1});
  }
  return cast(total / cast(divisor, total.dtype()), x.dtype());
}

Tensor adaptiveAverage(Tensor x, const Shape& counts) {
  if (std::ranges::equal(counts, std::span(x.shape()).subspan(2))) return x;
  if (product(counts) == 1 && isFloating(x.dtype())) {
    return supports("GlobalAveragePool", x.dtype()) && x.numel() != 0
               ? op("GlobalAveragePool", {x})
               : mean(x, axisRange(2, x.rank()), true);
  }
  const std::optional<Windows> windows = evenWindows(x, counts);
  if (windows && fitsNode("AveragePool", x, *windows))
    return poolNode("AveragePool", x, *windows)[0];
  const AllSpans spans = adaptiveSpans(x, counts);
  return gatheredAverage(x, spans, areasOf(spans));
}

Tensor averagePool(Call& call, Tensor x) {
  if (coversPlane(call, x)) return adaptiveAverage(x, Shape(x.rank() - 2, 1));
  const Windows windows = windowsFor(call, x);
  const auto isPadded = [](const Window& window) { return window.before != 0; };
  const auto overhangs = [](const Window& window) { return window.after != window.before; };
  const bool countsPadding =
      call.flag("count_include_pad") && std::ranges::any_of(windows, isPadded);
  const bool overridden = call.has("divisor_override");
  const bool native = fitsNode("AveragePool", x, windows);
  if (native && !overridden && !(countsPadding && std::ranges::any_of(windows, overhangs))) {
    return poolNode("AveragePool", x, windows, {{"count_include_pad", countsPadding}})[0];
  }

  // What hangs over the padding in ceil mode is never counted.
  Tensors paddedLengths;
  Size kernelArea = 1;
  for (const Window& window : windows) {
    const Size length = x.shape()[paddedLengths.size() + 2];
    paddedLengths.push_back(
        minimum((length + window.before) - windowStarts(window, length), window.kernel));
    kernelArea = kernelArea * window.kernel;
  }
  Tensor divisor = countsPadding ? areas(paddedLengths) : areasOf(spansOf(x, windows));
  if (overridden) divisor = toTensor(call.size("divisor_override"));
  if (!native) return gatheredAverage(x, spansOf(x, windows), divisor);
  return poolNode("AveragePool", x, windows, {{"count_include_pad", 1}})[0] *
         cast(kernelArea / cast(divisor, DType::Float32), x.dtype());
}

Tensor maxPool(Call& call, Tensor x) {
  if (coversPlane(call, x)) return adaptiveMaxima(x, Shape(x.rank() - 2, 1)).values;
  return maximumValues(x, windowsFor(call, x));
}

Shape outputSizes(Call& call, int64_t spatial) {
  Shape sizes = call.sizes("output_size");
  if (sizes.size() == 1) sizes.resize(spatial, sizes[0]);
  require(std::ssize(sizes) == spatial, "it needs an output size for each of ", spatial, " axes");
  return sizes;
}

/// Each plane has windows of its own, which start where its random samples put them.
Maxima fractionalMaxima(Call& call, Tensor x) {
  const int64_t spatial = x.rank() - 2;
  const Shape counts = outputSizes(call, spatial);
  const Ints kernel = call.integers("kernel_size", spatial);
  const Tensor samples = cast(call.tensor("random_samples"), x.dtype());
  require(!isHalf(x.dtype()), "the windows depend on how ", x.dtype(), " rounds; pool in float32");
  // Positions within a plane, as [N, C, windows, taps].
  Tensor positions = full({1, 1, 1, 1}, 0, DType::Int64);
  for (int64_t i = 0; i < spatial; ++i) {
    const Size last = x.size(i + 2) - kernel.at(i);
    const Tensor step = Scalar(last).tensor(x.dtype()) / max(counts[i] - 1, 1);
    // The samples list the width first for images, and last for volumes.
    const Tensor shift = narrow(samples, 2, spatial == 2 ? 1 - i : i, 1);
    const Tensor index = arange(counts[i]);
    const Tensor start = cast((cast(index, x.dtype()) + shift) * step, DType::Int64) -
                         cast(shift * step, DType::Int64);
    const Tensor taps =
        unsqueeze(where(index < counts[i] - 1, start, last), {3}) + arange(kernel[i]);
    positions = unsqueeze(positions * x.size(i + 2), {3, 5}) + unsqueeze(taps, {2, 4});
    positions = flatten(flatten(positions, 4, 5), 2, 3);
  }
  const Tensor contents =
      reshape(gatherElements(flatten(x, 2), 2, flatten(positions, 2)), positions.shape());
  const Tensor tap = argExtreme(contents, 3, true, true);
  Shape shape = counts;
  shape.insert(shape.begin(), {x.size(0), x.size(1)});
  return {reshape(gatherElements(contents, 3, tap), shape),
          reshape(gatherElements(positions, 3, tap), shape)};
}

Tensor unpool(Call& call, int64_t spatial) {
  call.ignore({"stride", "padding"});
  const Tensor x = call.tensor("self");
  const Shape sizes = outputSizes(call, spatial);
  const int64_t axis = x.rank() - spatial;
  const Tensor values = flatten(x, axis);
  Shape shape = values.shape();
  shape.back() = product(sizes);
  const Tensor indices = reshape(call.tensor("indices"), values.shape());
  return unflatten(scatterElements(full(shape, 0, x.dtype()), axis, indices, values), axis, sizes);
}

void addPools(Registry& rules, int64_t spatial) {
  const auto add = [&](const std::string& name, const auto& pool) -> Rule& {
    const auto symbolic = [=](Call& call) -> Value {
      const auto result = pool(call, batchedInput(call, spatial));
      if constexpr (std::same_as<decltype(result), const Maxima>) {
        return tuple({unbatched(call, result.values), unbatched(call, result.indices)});
      } else {
        return unbatched(call, result);
      }
    };
    return rules.add("aten::" + name, symbolic).pointwise();
  };
  const std::string pool = message("_pool", spatial, "d");
  const FormAdapter sliding = jagged::alongLast(spatial);
  add("avg" + pool, averagePool).takes({quantized::atSameScale(), sliding});
  add("max" + pool, maxPool).takes({quantized::atSameScale(), sliding});
  add("max" + pool + "_with_indices", [](Call& call, Tensor x) {
    return maximaWithIndices(x, windowsFor(call, x));
  }).takes({sliding});
  add("adaptive_max" + pool, [=](Call& call, Tensor x) {
    return adaptiveMaxima(x, outputSizes(call, spatial));
  }).takes({sliding});
  const auto average = [=](Call& call, Tensor x) {
    return adaptiveAverage(x, outputSizes(call, spatial));
  };
  add("adaptive_avg" + pool, average).takes({quantized::atSameScale(), sliding});
  if (spatial == 1) return;
  add("_adaptive_avg" + pool, average).takes({quantized::atSameScale(), sliding});
  add("fractional_max" + pool, fractionalMaxima);
  rules
      .add(message("aten::max_unpool", spatial, "d"),
           [=](Call& call) { return unpool(call, spatial); })
      .pointwise();
}

}  // namespace

void addPooling(Registry& rules) {
  for (const int64_t spatial : {1, 2, 3}) addPools(rules, spatial);
}

}  // namespace jit2onnx
