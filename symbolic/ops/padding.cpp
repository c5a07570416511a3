#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// One amount for each axis. A negative one crops.
struct Margins {
  Shape before;
  Shape after;
};

/// PyTorch lists the amounts in pairs, from the last axis back.
Margins marginsOf(Call& call, Tensor x) {
  const Shape amounts = call.sizes(call.has("pad") ? "pad" : "padding");
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.rank()) {
    throw ModelRaises(
        message("the padding ", amounts, " does not fit a tensor of rank ", x.rank()));
  }
  Margins margins = {Shape(x.rank(), 0), Shape(x.rank(), 0)};
  for (size_t i = 0; i < amounts.size() / 2; ++i) {
    margins.before[x.rank() - 1 - i] = amounts[2 * i];
    margins.after[x.rank() - 1 - i] = amounts[(2 * i) + 1];
  }
  return margins;
}

/// `mode` is ONNX's "reflect" or "edge".
Tensor padFromEdges(Tensor x, const Margins& margins, const std::string& mode) {
  Shape amounts = margins.before;
  amounts.insert(amounts.end(), margins.after.begin(), margins.after.end());
  Shape shape = x.shape();
  for (size_t i = 0; i < shape.size(); ++i)
    shape[i] = shape[i] + margins.before[i] + margins.after[i];
  if (std::ranges::all_of(amounts, provablyNonNegative) && supports("Pad", x.dtype())) {
    if (opset() >= 11) return shapedOp("Pad", {x, toTensor(amounts)}, {{"mode", mode}}, shape);
    if (allKnown(amounts)) {
      return shapedOp("Pad", {x}, {{"mode", mode}, {"pads", valuesOf(amounts)}}, shape);
    }
  }
  // Where one side is cropped, PyTorch still reads the other side's padding from the whole axis.
  for (int64_t axis = x.rank(); axis-- > 0;) {
    if (margins.before[axis] == 0 && margins.after[axis] == 0) continue;
    const Size last = x.size(axis) - 1;
    const Tensor position = arange(shape[axis]) - margins.before[axis];
    x = take(
        x, axis,
        mode == "edge" ? minimum(maximum(position, 0), last) : last - abs(last - abs(position)));
  }
  return x;
}

Tensor padCircular(Tensor x, const Margins& margins) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Size front = max(margins.before[axis], 0);
    const Size back = max(margins.after[axis], 0);
    const Size start = front - margins.before[axis];
    const Size length = x.size(axis) - start - (back - margins.after[axis]);
    x = narrow(x, axis, start, length);
    if (front == 0 && back == 0) continue;
    x = concat({narrow(x, axis, length - front, front), x, narrow(x, axis, 0, back)}, axis);
  }
  return x;
}

Tensor padWith(Call& call, const std::string& mode) {
  const Tensor x = call.tensor("self");
  const Margins margins = marginsOf(call, x);
  const Scalar value = call.has("value") ? call.scalar("value") : 0;
  if (mode == "constant") return pad(x, margins.before, margins.after, value);
  if (mode == "circular") return padCircular(x, margins);
  if (mode != "reflect" && mode != "replicate") throw ModelRaises("unknown padding mode " + mode);
  return padFromEdges(x, margins, mode == "reflect" ? "reflect" : "edge");
}

Tensor padByModeNumber(Call& call) {
  static const std::vector<std::string> kModes = {"reflect", "replicate", "circular", "constant"};
  const int64_t mode = call.integer("mode");
  require(mode >= 0 && mode < std::ssize(kModes), "unknown padding mode ", mode);
  return padWith(call, kModes[mode]);
}

Tensor paddedTo(Size length, Tensor x, Call& call) {
  const bool left = call.text("padding_side") == "left";
  const Size missing = max(length - x.size(0), 0);
  Shape shape = x.shape();
  shape[0] = length;
  return assumeShape(
      padAxis(x, 0, left ? missing : 0, left ? 0 : missing, call.scalar("padding_value")), shape);
}

/// Stacks tensors of different lengths, each padded to the longest.
Tensor padSequence(Call& call) {
  const int64_t axis = call.flag("batch_first") ? 0 : 1;
  if (const auto* list = call.value("sequences").as<Sequence>()) {
    const auto item = [&](Size i) { return elementAt(*list, i).tensor(); };
    const Tensor most =
        repeat(lengthOf(*list), {toTensor(Size(0))}, [&](Size i, const Tensors& state) {
          return LoopStep{{toTensor(max(toSize(state[0]), item(i).size(0)))}};
        })[0];
    const Size longest = max(toSize(most), 0);
    const auto padded = [&](Size i) { return paddedTo(longest, item(i), call); };
    return concatSequence(generate(lengthOf(*list), list->data.dtype(), padded), axis, true);
  }
  Tensors sequences = call.tensors("sequences");
  Size longest = 0;
  for (const Tensor& x : sequences) longest = max(longest, x.size(0));
  for (Tensor& x : sequences) x = paddedTo(longest, cast(x, sequences[0].dtype()), call);
  return stack(sequences, axis);
}

}  // namespace

void addPadding(Registry& rules) {
  rules.add("aten::pad_sequence", padSequence).contiguous();
  const auto add = [&](const std::string& name, const char* mode) -> Rule& {
    return rules.add(name, [=](Call& call) { return padWith(call, mode); }).pointwise();
  };
  add("aten::constant_pad_nd", "constant")
      .takes({complex::linear("value"), quantized::atSameScale(), jagged::padding()});
  add("aten::_pad_circular", "circular");
  for (const int spatial : {1, 2, 3}) {
    Rule& reflection =
        add(message("aten::reflection_pad", spatial, "d"), "reflect").takes({jagged::padding()});
    if (spatial < 3) reflection.takes({quantized::atSameScale()});
    add(message("aten::replication_pad", spatial, "d"), "replicate").takes({jagged::padding()});
  }
  rules.add("aten::pad", [](Call& call) { return padWith(call, call.text("mode")); })
      .pointwise()
      .takes({complex::linear("value"), quantized::atSameScale(), jagged::padding()});
  rules.add("aten::_pad_enum", padByModeNumber).pointwise();
}

}  // namespace jit2onnx
