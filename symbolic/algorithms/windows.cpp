#include "symbolic/algorithms/windows.h"

#include <algorithm>

#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {

Windows windowsOf(const Shape& kernel, const Ints& strides, const Ints& dilations,
                  const Ints& padding) {
  const size_t count = kernel.size();
  require(strides.size() == count && dilations.size() == count && padding.size() == count,
          "it needs a stride, dilation and padding for each of ", count, " axes");
  Windows windows;
  for (size_t i = 0; i < count; ++i) {
    require(strides[i] > 0 && dilations[i] > 0, "strides and dilations must be positive");
    windows.push_back({kernel[i], strides[i], dilations[i], padding[i], padding[i]});
  }
  return windows;
}

Shape windowedShape(Shape shape, const Windows& windows) {
  require(shape.size() >= windows.size(), "the input has too few axes");
  auto size = shape.end() - std::ssize(windows);
  for (const Window& window : windows) {
    *size = window.count(*size);
    if (provablyAtMost(*size++, -1)) throw ModelRaises("the kernel is larger than the input");
  }
  return shape;
}

Attributes windowAttributes(const Windows& windows) {
  Ints strides;
  Ints dilations;
  Ints pads;
  for (const Window& window : windows) {
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
    pads.push_back(window.before.value());
  }
  for (const Window& window : windows) pads.push_back(window.after.value());
  Attributes attributes = {{"strides", strides}, {"pads", pads}};
  if (std::ranges::max(dilations) > 1) attributes.emplace_back("dilations", dilations);
  return attributes;
}

Tensor padForWindows(Tensor x, const Windows& windows) {
  Shape before(x.shape().size() - windows.size(), 0);
  Shape after = before;
  for (const Window& window : windows) {
    before.push_back(window.before);
    after.push_back(window.after);
  }
  return pad(x, before, after);
}

Tensor windowContents(Tensor x, const Windows& windows) {
  const Shape counts = windowedShape(x.shape(), windows);
  const int64_t spatial = std::ssize(windows);
  x = padForWindows(x, windows);
  // Last axis first: that gather copies single elements, so it should see the fewest.
  for (int64_t i = spatial; i-- > 0;) {
    const Tensor offsets = unsqueeze(arange(windows[i].kernel) * windows[i].dilation, {1});
    x = take(x, i + 2, offsets + (arange(counts[i + 2]) * windows[i].stride));
  }
  Ints order = {0, 1};
  for (const int64_t first : {2, 3}) {
    for (int64_t i = 0; i < spatial; ++i) order.push_back(first + (2 * i));
  }
  return permute(x, order);
}

Tensor Spans::positions(Size beyond) const {
  const Tensor all = unsqueeze(first, {1}) + (arange(width) * step);
  return where(all < unsqueeze(end, {1}), all, beyond);
}

Tensor spanContents(Tensor x, int64_t axis, const Spans& spans, const Operand& filler) {
  return take(padAxis(x, axis, 0, 1, filler), axis, spans.positions(x.size(axis)));
}

Tensor cubicWeight(Tensor distance, double slope) {
  const Tensor inner = (((distance * (slope + 2)) - (slope + 3)) * distance * distance) + 1;
  const Tensor outer = (distance - 1) * (distance - 2) * (distance - 2) * slope;
  return where(distance < 1, inner, where(distance < 2, outer, 0));
}

Tensor apartFromPadding(Tensor x) {
  if (!hasFault(Fault::PadMergedIntoPool)) return x;
  Tensor source = x;
  while (const Node* conversion = producerIf(source, "Cast")) source = conversion->inputs[0];
  if (producerIf(source, "Pad") == nullptr) return x;
  return shapedOp("Reshape", {x, constant(Ints(x.rank(), 0))}, {}, x.shape());
}

}  // namespace jit2onnx
