// Operators that move pixels between an image's planes and its channels.

#include "symbolic/algorithms/windows.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Splits the last three axes into `parts`, reorders those, and merges them into `merged`.
Tensor regrouped(Tensor x, const Shape& parts, const Ints& order, const Shape& merged) {
  Shape shape(x.shape().begin(), x.shape().end() - 3);
  Shape split = parts;
  split.insert(split.begin(), product(shape));
  shape.insert(shape.end(), merged.begin(), merged.end());
  return reshape(permute(reshape(x, split), order), shape);
}

Tensor pixelShuffle(Call& call) {
  const Tensor x = call.tensor("self");
  const Size factor = call.size("upscale_factor");
  const Size channels = floorDiv(x.size(-3), factor * factor);
  const Shape image = {channels, x.size(-2) * factor, x.size(-1) * factor};
  if (opset() >= 11 && x.rank() == 4 && factor.known() && isFloating(x.dtype()) && x.numel() != 0) {
    return shapedOp("DepthToSpace", {x}, {{"blocksize", factor.value()}, {"mode", "CRD"}},
                    {x.size(0), image[0], image[1], image[2]});
  }
  return regrouped(x, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 1, 4, 2, 5, 3},
                   image);
}

/// ONNX's SpaceToDepth orders the channels another way.
Tensor pixelUnshuffle(Call& call) {
  const Tensor x = call.tensor("self");
  const Size factor = call.size("downscale_factor");
  if (x.numel() == 0) return x;  // PyTorch leaves even the shape as it is.
  const Size height = floorDiv(x.size(-2), factor);
  const Size width = floorDiv(x.size(-1), factor);
  return regrouped(x, {x.size(-3), height, factor, width, factor}, {0, 1, 3, 5, 2, 4},
                   {x.size(-3) * factor * factor, height, width});
}

Tensor channelShuffle(Call& call) {
  const Tensor x = call.tensor("self");
  const Size groups = call.size("groups");

  return reshape(transpose(unflatten(x, 1, {groups, floorDiv(x.size(1), groups)}), 1, 2),
                 x.shape());
}

Windows windowsFor(Call& call) {
  return windowsOf(toShape(call.integers("kernel_size", 2)), call.integers("stride", 2),
                   call.integers("dilation", 2), call.integers("padding", 2));
}

Tensor imageToColumns(Call& call) {
  const Tensor x = call.tensor("self");
  const Tensor contents = windowContents(withRank(x, 4), windowsFor(call));
  const Tensor columns = flatten(flatten(contents, 4, 5), 1, 3);
  return x.rank() == 3 ? squeeze(columns, {0}) : columns;
}

/// Adds each element onto the pixel that `im2col` would have read it from.
Tensor scatteredColumns(Tensor x, const Windows& windows, const Shape& shape) {
  const Tensor pixels =
      flatten(windowContents(positionsIn({1, 1, shape[2], shape[3]}) + 1, windows));
  const Tensor values = reshape(x, {shape[0], shape[1], pixels.size(0)});
  // Position 0 collects what falls on the padding.
  const Size area = shape[2] * shape[3];
  const Tensor sums = scatterAdd(full({shape[0], shape[1], area + 1}, 0, x.dtype()), 2,
                                 expand(pixels, values.shape()), values);
  return reshape(narrow(sums, 2, 1, area), shape);
}

Tensor columnsToImage(Call& call) {
  const Tensor input = call.tensor("self");
  const Tensor x = withRank(input, 3);
  const Windows windows = windowsFor(call);
  const Shape kernel = {windows[0].kernel, windows[1].kernel};
  Shape sizes = call.sizes("output_size");
  sizes.resize(2, sizes.at(0));
  const Shape shape = {x.size(0), floorDiv(x.size(1), product(kernel)), sizes[0], sizes[1]};
  Tensor image;
  if (isFloating(x.dtype()) && supports("Col2Im", x.dtype())) {
    image = shapedOp("Col2Im", {x, toTensor(sizes), toTensor(kernel)}, windowAttributes(windows),
                     shape);
  } else {
    const DType wide = x.dtype() == DType::Bool ? DType::Int32 : x.dtype();
    image = cast(scatteredColumns(cast(x, wide), windows, shape), x.dtype());
  }
  return input.rank() == 2 ? squeeze(image, {0}) : image;
}

}  // namespace

void addPatches(Registry& rules) {
  rules.add("aten::pixel_shuffle", pixelShuffle).pointwise().takes({quantized::onIntegers()});
  rules.add("aten::pixel_unshuffle", pixelUnshuffle).pointwise().takes({quantized::onIntegers()});
  rules.add("aten::channel_shuffle", channelShuffle).pointwise().takes({quantized::onIntegers()});
  rules.add("aten::native_channel_shuffle", channelShuffle).pointwise();
  rules.add("aten::im2col", imageToColumns).contiguous();
  rules.add("aten::col2im", columnsToImage).contiguous();
}

}  // namespace jit2onnx
