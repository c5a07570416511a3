#include "symbolic/algorithms/windows.h"
#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/layer_sizes.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

struct Convolution {
  Tensor x;
  Tensor weight;
  Tensor bias;
  Windows windows;
  int64_t groups = 1;
};

/// Doubles, integers and tensors with no channels are left to MatMul.
bool runsNatively(const Convolution& conv) {
  return supports("Conv", conv.x.dtype()) && conv.weight.numel() != 0;
}

Tensor byMatrixProduct(const Convolution& conv, const Shape& shape) {
  const Size depth = product(std::span(conv.weight.shape()).subspan(1));
  Shape channelsFirst = shape;
  std::swap(channelsFirst[0], channelsFirst[1]);
  const Tensor columns =
      reshape(moveAxis(windowContents(conv.x, conv.windows), 0, conv.x.rank() - 1),
              {conv.groups, depth, product(std::span(channelsFirst).subspan(1))});
  const Tensor rows = reshape(conv.weight, {conv.groups, floorDiv(shape[1], conv.groups), depth});
  const Tensor y = transpose(reshape(matmul(rows, columns), channelsFirst), 0, 1);
  return conv.bias ? y + alongAxis(conv.bias, 1, y.rank()) : y;
}

Tensor forward(Convolution conv) {
  Shape shape = windowedShape(conv.x.shape(), conv.windows);
  shape[1] = conv.x.size(1) == 0 ? 0 : conv.weight.size(0);
  if (product(shape) == 0) return full(shape, 0, conv.x.dtype());
  if (!runsNatively(conv)) return byMatrixProduct(conv, shape);
  const auto fitsAttribute = [](const Window& window) {
    return window.before.known() && window.after.known();
  };
  if (!std::ranges::all_of(conv.windows, fitsAttribute)) {
    conv.x = padForWindows(conv.x, conv.windows);
    for (Window& window : conv.windows) window.before = window.after = 0;
  }
  Attributes attributes = windowAttributes(conv.windows);
  attributes.emplace_back("group", conv.groups);
  const auto kernel = std::span(conv.weight.shape()).subspan(2);
  if (allKnown(kernel)) attributes.emplace_back("kernel_shape", valuesOf(kernel));
  return shapedOp("Conv", {conv.x, conv.weight, conv.bias}, attributes, shape);
}

/// Puts `stride - 1` zeros after each element along `axis`.
Tensor spreadOut(Tensor x, int64_t axis, int64_t stride) {
  if (stride == 1) return x;
  return flatten(padAxis(unsqueeze(x, {axis + 1}), axis + 1, 0, stride - 1), axis, axis + 1);
}

/// A transposed convolution is an ordinary one over the spread-out input, with a mirrored kernel.
Tensor transposedByForward(Convolution conv, const Ints& extra) {
  for (int64_t i = 0; i < std::ssize(conv.windows); ++i) {
    const Window window = conv.windows[i];
    const Size margin = window.extent() - 1 - window.before;
    conv.x = padAxis(spreadOut(conv.x, i + 2, window.stride), i + 2, margin,
                     margin + extra[i] - (window.stride - 1));
    conv.windows[i] = {.kernel = window.kernel, .dilation = window.dilation};
  }
  const Tensor grouped = unflatten(flip(conv.weight, axisRange(2, conv.weight.rank())), 0,
                                   {conv.groups, floorDiv(conv.weight.size(0), conv.groups)});
  conv.weight = flatten(transpose(grouped, 1, 2), 0, 1);
  return forward(conv);
}

Tensor transposed(const Convolution& conv, const Ints& extra) {
  require(extra.size() == conv.windows.size(), "it needs an output padding for each axis");
  Shape shape = {conv.x.size(0), conv.weight.size(1) * conv.groups};
  bool native = runsNatively(conv);
  for (int64_t i = 0; i < std::ssize(extra); ++i) {
    const Window& window = conv.windows[i];
    shape.push_back(((conv.x.size(i + 2) - 1) * window.stride) + window.extent() - window.before -
                    window.after + extra[i]);
    // PyTorch also allows an output padding that is only below the dilation.
    native &= extra[i] < window.stride;
  }
  if (product(shape) == 0) return full(shape, 0, conv.x.dtype());
  if (!native) return transposedByForward(conv, extra);
  Attributes attributes = windowAttributes(conv.windows);
  attributes.emplace_back("group", conv.groups);
  attributes.emplace_back("output_padding", extra);
  return shapedOp("ConvTranspose", {conv.x, conv.weight, conv.bias}, attributes, shape);
}

Windows windowsFor(Call& call, Tensor weight) {
  const Shape kernel(weight.shape().begin() + 2, weight.shape().end());
  const size_t count = kernel.size();
  const bool named = call.value("padding").as<std::string>() != nullptr;
  Windows windows =
      windowsOf(kernel, call.integers("stride", count), call.integers("dilation", count),
                named ? Ints(count, 0) : call.integers("padding", count));
  if (named && call.text("padding") == "same") {
    for (Window& window : windows) {
      window.before = floorDiv(window.extent() - 1, 2);
      window.after = window.extent() - 1 - window.before;
    }
  }
  return windows;
}

void expectRoomForKernel(const Convolution& conv) {
  const Shape shape = windowedShape(conv.x.shape(), conv.windows);
  if (std::ranges::count(std::span(shape).subspan(2), 0) > 0)
    throw ModelRaises("the kernel is larger than the input");
}

Tensor convolution(Call& call) {
  call.ignore({"output_padding"});
  const Tensor input = call.tensor("input");
  const Tensor weight = call.tensor("weight");
  requireAs(RefusalKind::Misfit, call.integer("groups") > 0, "'groups' must be positive");
  require(weight.rank() > 2, "the weight has too few axes");
  if (input.rank() != weight.rank() && input.rank() != weight.rank() - 1) {
    refuseAs(RefusalKind::BadAxis, "it takes a tensor of rank ", weight.rank(), ", or ",
             weight.rank() - 1, " with no batch, and is given one of rank ", input.rank());
  }
  require(!isComplex(input.dtype()), "complex convolution is not supported");
  const Tensor bias = call.optionalTensor("bias");
  const Convolution conv = {withRank(input, weight.rank()), weight,
                            bias ? cast(bias, input.dtype()) : bias, windowsFor(call, weight),
                            call.integer("groups")};
  const bool isTransposed =
      call.has("transposed") ? call.flag("transposed") : call.has("output_padding");
  expectSize(conv.x, 1, isTransposed ? weight.size(0) : weight.size(1) * conv.groups, "channels");
  if (!isTransposed) expectRoomForKernel(conv);
  const Tensor y = isTransposed
                       ? transposed(conv, call.integers("output_padding", conv.windows.size()))
                       : forward(conv);
  return input.rank() < y.rank() ? squeeze(y, {0}) : y;
}

/// The input is [time, batch, channels], and the weight [kernel, inputs, outputs].
Tensor timeFirstConvolution(Call& call) {
  const Tensor weight = call.tensor("weight");
  return permute(
      forward({permute(call.tensor("self"), {1, 2, 0}), permute(weight, {2, 1, 0}),
               call.tensor("bias"), windowsOf({weight.size(0)}, {1}, {1}, {call.integer("pad")})}),
      {2, 0, 1});
}

}  // namespace

void addConvolution(Registry& rules) {
  for (const char* name : {"aten::conv1d", "aten::conv2d", "aten::conv3d", "aten::conv_transpose1d",
                           "aten::conv_transpose2d", "aten::conv_transpose3d", "aten::convolution",
                           "aten::_convolution", "aten::_convolution_mode"}) {
    rules.add(name, convolution).pointwise().takes({jagged::convolving()});
  }
  rules.add("aten::conv_tbc", timeFirstConvolution).contiguous();
}

}  // namespace jit2onnx
