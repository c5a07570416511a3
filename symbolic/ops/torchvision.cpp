#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor nms(Call& call) {
  const Tensor boxes = unsqueeze(call.tensor("dets"), {0});
  const Tensor scores = unsqueeze(call.tensor("scores"), {0, 1});
  const Tensor threshold = reshape(call.scalar("iou_threshold").tensor(DType::Float32), {1});
  // ONNX puts y before x, which makes no difference to an overlap.
  const Tensor kept = op("NonMaxSuppression", {boxes, scores, constant(Ints{kMaxInt}), threshold});
  return select(kept, 1, 2);
}

/// `x` is [batch, groups, channels, height, width], and is zero outside. `rows` and `columns` are
/// [batch, groups, 1, points].
Tensor sampleBilinear(Tensor x, Tensor rows, Tensor columns) {
  const Tensor framed = flatten(pad(x, {0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}), 3, 4);
  const Shape shape = {x.size(0), x.size(1), x.size(2), rows.size(3)};
  const auto neighbours = [](Tensor position, Size length) {
    const Tensor below = floor(position);
    const auto inFrame = [&](Tensor at) {
      return cast(where((at >= 0) & (at < length), at + 1, 0), DType::Int64);
    };
    return std::array{std::pair(inFrame(below), 1 - (position - below)),
                      std::pair(inFrame(below + 1), position - below)};
  };
  Tensor total;
  for (const auto& [row, rowShare] : neighbours(rows, x.size(3))) {
    for (const auto& [column, columnShare] : neighbours(columns, x.size(4))) {
      const Tensor index = expand((row * (x.size(4) + 2)) + column, shape);
      const Tensor term = gatherElements(framed, 3, index) * (rowShare * columnShare);
      total = total ? total + term : term;
    }
  }
  return total;
}

/// ONNX's DeformConv came only with opset 19, and few runtimes have it.
Tensor deformConv(Call& call) {
  const Tensor x = call.tensor("input");
  const Tensor weight = call.tensor("weight");
  const Tensor offset = call.tensor("offset");
  const Size batch = x.size(0);
  const Size groups = call.size("groups");
  const Size offsetGroups = call.size("offset_groups");
  const Size places = offset.size(2) * offset.size(3);
  const Size points = weight.size(2) * weight.size(3) * places;

  const Tensor moves = reshape(offset, {batch, offsetGroups, weight.size(2), weight.size(3), 2,
                                        offset.size(2), offset.size(3)});
  const auto positions = [&](int64_t axis, const std::string& suffix) {
    const Tensor taps = arange(weight.size(2 + axis)) * call.size("dilation" + suffix);
    const Tensor starts =
        (arange(offset.size(2 + axis)) * call.size("stride" + suffix)) - call.size("pad" + suffix);
    const Tensor regular = alongAxis(taps, axis, 4) + alongAxis(starts, 2 + axis, 4);
    return reshape(select(moves, 4, axis) + cast(regular, x.dtype()),
                   {batch, offsetGroups, 1, points});
  };
  const Tensor grouped = unflatten(x, 1, {offsetGroups, floorDiv(x.size(1), offsetGroups)});
  Tensor samples = sampleBilinear(grouped, positions(0, "_h"), positions(1, "_w"));
  const Tensor mask = call.tensor("mask");
  if (call.flag("use_mask")) samples = samples * reshape(mask, {batch, offsetGroups, 1, points});

  const Size inner = weight.size(1) * weight.size(2) * weight.size(3);
  const Tensor y = matmul(reshape(weight, {groups, floorDiv(weight.size(0), groups), inner}),
                          reshape(samples, {batch, groups, inner, places}));
  return reshape(y, {batch, weight.size(0), offset.size(2), offset.size(3)}) +
         alongAxis(call.tensor("bias"), 1, 4);
}

}  // namespace

void addTorchvision(Registry& rules) {
  rules.add("torchvision::nms", nms).contiguous().since(10);
  rules.add("torchvision::deform_conv2d", deformConv);
}

}  // namespace jit2onnx
