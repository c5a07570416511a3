#include "symbolic/algorithms/recurrence.h"

#include "symbolic/algorithms/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using Cell = RecurrentCell;

/// For each of 0, 1, ..., count - 1, how many of `values` are above it.
Tensor countAbove(Tensor values, Size count) {
  return sum(cast(unsqueeze(arange(count), {1}) < values, DType::Int64), {1});
}

Size firstOf(Tensor values) { return max(toSize(select(values, 0, 0)), 0); }

Tensor occupied(const Packing& packing) {
  return unsqueeze(arange(packing.steps), {1}) < packing.lengths;
}

Tensors gatesOf(Tensor x, int64_t count) {
  return split(x, -1, Shape(count, floorDiv(x.size(-1), count)));
}
Tensor sigmoid(Tensor x) { return op("Sigmoid", {x}); }
Tensor tanh(Tensor x) { return op("Tanh", {x}); }

/// One time step. `fed` and `recalled` are the input and h, through their linear maps. The state is
/// h, or h and c.
Tensors step(Cell cell, Tensor fed, Tensor recalled, const Tensors& state, Tensor projection) {
  if (cell == Cell::Gru) {
    const Tensors x = gatesOf(fed, 3);
    const Tensors h = gatesOf(recalled, 3);
    const Tensor candidate = tanh(x[2] + (sigmoid(x[0] + h[0]) * h[2]));
    return {candidate + (sigmoid(x[1] + h[1]) * (state[0] - candidate))};
  }
  const Tensor total = fed + recalled;
  if (cell == Cell::Tanh) return {tanh(total)};
  if (cell == Cell::Relu) return {keepingNaN(total, op("Relu", {total}))};
  const Tensors gates = gatesOf(total, 4);
  const Tensor memory = (sigmoid(gates[1]) * state[1]) + (sigmoid(gates[0]) * tanh(gates[2]));
  const Tensor hidden = sigmoid(gates[3]) * tanh(memory);
  return {projection ? linear(hidden, projection, {}) : hidden, memory};
}

Tensors initialState(Call& call, Cell cell) {
  return cell == Cell::Lstm ? call.tensors("hx") : Tensors{call.tensor("hx")};
}

LayerResult loopedDirection(Cell cell, const LayerInput& in, Tensors state, const Direction& maps,
                            bool backwards) {
  const Size steps = in.x.size(0);
  const Tensor fed = maps.input(in.x);
  const Shape shape = {steps, in.x.size(1), state[0].size(1)};
  // Before opset 14 a Loop cannot carry a sequence, so each trip copies the outputs so far.
  const bool inSequence = opset() >= 14 && supports("SequenceInsert", fed.dtype());
  state.push_back(
      inSequence ? toSequence({}, {fed.dtype(), std::nullopt, TensorType::Container::Sequence}).data
                 : full(shape, 0, fed.dtype()));
  Tensors last = repeat(steps, state, [&](Size trip, const Tensors& old) {
    const Size time = backwards ? steps - 1 - trip : trip;
    const auto ifRunning = [&](Tensor value, const Operand& otherwise) {
      return in.lengths ? where(unsqueeze(in.lengths > time, {1}), value, otherwise) : value;
    };
    Tensors next =
        step(cell, select(fed, 0, time), maps.hidden(ifRunning(old[0], 0)), old, maps.projection);
    const Tensor output = ifRunning(next[0], 0);
    for (size_t i = 0; i < next.size(); ++i) next[i] = ifRunning(next[i], old[i]);
    next.push_back(inSequence ? op("SequenceInsert", {old.back(), output})
                              : replaceSlice(old.back(), 0, trip, unsqueeze(output, {0})));
    return LoopStep{next};
  });
  const Tensor outputs =
      inSequence ? assumeShape(concatSequence({last.back()}, 0, true), shape) : last.back();
  last.back() = backwards ? flip(outputs, {0}) : outputs;
  std::ranges::rotate(last, last.end() - 1);
  return last;
}

}  // namespace

Packing Packing::ofLengths(Tensor lengths) {
  return {lengths, countAbove(lengths, firstOf(lengths)), firstOf(lengths)};
}

Packing Packing::ofBatchSizes(Tensor sizes, std::optional<Size> batch) {
  return {countAbove(sizes, batch ? *batch : firstOf(sizes)), sizes, sizes.size(0)};
}

Tensor Packing::pack(Tensor padded) const { return indexGet(padded, {occupied(*this)}); }

Tensor Packing::unpack(Tensor rows, const Scalar& filler) const {
  Shape shape = {steps, lengths.size(0)};
  shape.insert(shape.end(), rows.shape().begin() + 1, rows.shape().end());
  return indexPut(full(shape, filler, rows.dtype()), {occupied(*this)}, rows, false);
}

LayerResult loopedLayer(Cell cell, const LayerInput& in, const std::vector<Direction>& directions) {
  std::vector<Tensors> parts(1 + in.state.size());
  for (size_t d = 0; d < directions.size(); ++d) {
    Tensors own;
    for (const Tensor& both : in.state) own.push_back(select(both, 0, d));
    const LayerResult result = loopedDirection(cell, in, own, directions[d], d == 1);
    for (size_t i = 0; i < result.size(); ++i) parts[i].push_back(result[i]);
  }
  LayerResult result = {concat(parts[0], 2)};
  for (size_t i = 1; i < parts.size(); ++i) result.push_back(stack(parts[i], 0));
  return result;
}

Value applyCell(Call& call, Cell cell, const Direction& maps) {
  const Tensors old = initialState(call, cell);
  const Tensor fed = maps.input(call.tensor("input"));
  const Tensors state = step(cell, fed, maps.hidden(old.at(0)), old, maps.projection);
  return cell == Cell::Lstm ? tuple({state[0], state[1]}) : state[0];
}

Value applyLayers(Call& call, Cell cell,
                  const std::function<LayerResult(const LayerInput&, int64_t, int64_t)>& layer) {
  const int64_t layers = call.integer("num_layers");
  const int64_t directions = call.flag("bidirectional") ? 2 : 1;
  const bool dropsOut = call.real("dropout") != 0;
  require(!call.flag("train") || !dropsOut || layers == 1,
          "it has active dropout, as it was traced in training mode; call eval() on the model "
          "and trace it again");
  const Tensors initial = initialState(call, cell);

  std::optional<Packing> packing;
  if (call.has("batch_sizes"))
    packing = Packing::ofBatchSizes(call.tensor("batch_sizes"), initial[0].size(1));
  const bool batchFirst = !packing && call.flag("batch_first");
  Tensor x = packing ? packing->unpack(call.tensor("data"), 0) : call.tensor("input");
  if (batchFirst) x = transpose(x, 0, 1);

  std::vector<Tensors> finals(initial.size());
  for (int64_t first = 0; first < layers * directions; first += directions) {
    Tensors state;
    for (const Tensor& all : initial) state.push_back(narrow(all, 0, first, directions));
    const LayerResult result =
        layer({x, packing ? packing->lengths : Tensor(), state}, first, directions);
    x = result[0];
    for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(result[i + 1]);
  }
  if (batchFirst) x = transpose(x, 0, 1);
  Values results = {packing ? packing->pack(x) : x};
  for (const Tensors& parts : finals) results.emplace_back(concat(parts, 0));
  return tuple(results);
}

}  // namespace jit2onnx
