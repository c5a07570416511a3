#pragma once

// Windows that slide along the last axes of a tensor, for convolution, pooling and resizing.

#include <vector>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/ir/attribute.h"

namespace jit2onnx {

/// Equal windows at equal steps along one padded axis.
struct Window {
  Size kernel;
  int64_t stride = 1;
  int64_t dilation = 1;
  Size before = 0;
  Size after = 0;

  Size extent() const { return ((kernel - 1) * dilation) + 1; }
  /// How many fit on an axis of that length.
  Size count(Size length) const { return floorDiv(length + before + after - extent(), stride) + 1; }
};

/// One for each of the last axes of a tensor.
using Windows = std::vector<Window>;

/// Windows with the same padding on both sides.
Windows windowsOf(const Shape& kernel, const Ints& strides, const Ints& dilations,
                  const Ints& padding);
/// `shape`, with the number of windows on each of the last axes.
Shape windowedShape(Shape shape, const Windows& windows);
/// ONNX's `strides` and `pads`, and `dilations` where there are any.
Attributes windowAttributes(const Windows& windows);
/// Adds the windows' padding to `x`, as zeros.
Tensor padForWindows(Tensor x, const Windows& windows);
/// The content of all windows: [N, C, sizes...] becomes [N, C, kernel..., counts...].
Tensor windowContents(Tensor x, const Windows& windows);

/// Windows that may differ in length. Window `i` reads `first[i]`, `first[i] + step` and so on
/// below `end[i]`, which makes at most `width` elements.
struct Spans {
  Tensor first;
  Tensor end;
  Size width;
  int64_t step = 1;

  /// The [count, width] positions read, with `beyond` after the end of each window.
  Tensor positions(Size beyond) const;
};

/// Replaces `axis` by two, [count, width]. Short windows are filled up with `filler`.
Tensor spanContents(Tensor x, int64_t axis, const Spans& spans, const Operand& filler);

/// The weight of a pixel at `distance` in cubic convolution, whose kernel has that slope at 1.
Tensor cubicWeight(Tensor distance, double slope);

/// `x`, in a form that a pooling node can safely read.
Tensor apartFromPadding(Tensor x);

}  // namespace jit2onnx
