// LSTM, GRU and RNN: cells, layers, and layers on packed sequences.

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

enum class Cell : uint8_t { Lstm, Gru, Tanh, Relu };

/// How a PackedSequence's rows lie in a padded [steps, batch, ...] tensor. Longer sequences are
/// first.
struct Packing {
  Tensor lengths;
  Tensor batchSizes;
  Size steps;

  /// For each of 0, 1, ..., count - 1, how many of `values` are above it.
  static Tensor countAbove(Tensor values, Size count) {
    return sum(cast(unsqueeze(arange(count), {1}) < values, DType::Int64), {1});
  }
  static Size firstOf(Tensor values) { return max(toSize(select(values, 0, 0)), 0); }
  static Packing ofLengths(Tensor lengths) {
    return {lengths, countAbove(lengths, firstOf(lengths)), firstOf(lengths)};
  }
  static Packing ofBatchSizes(Tensor sizes, std::optional<Size> batch = std::nullopt) {
    return {countAbove(sizes, batch ? *batch : firstOf(sizes)), sizes, sizes.size(0)};
  }

  Tensor occupied() const { return unsqueeze(arange(steps), {1}) < lengths; }
  Tensor pack(Tensor padded) const { return indexGet(padded, {occupied()}); }
  Tensor unpack(Tensor rows, const Scalar& filler) const {
    Shape shape = {steps, lengths.size(0)};
    shape.insert(shape.end(), rows.shape().begin() + 1, rows.shape().end());
    return indexPut(full(shape, filler, rows.dtype()), {occupied()}, rows, false);
  }
};

/// One direction of one layer. The biases and the projection may be empty.
struct Weights {
  Tensor input;
  Tensor hidden;
  Tensor inputBias;
  Tensor hiddenBias;
  Tensor projection;
};

Tensors gatesOf(Tensor x, int64_t count) {
  return split(x, -1, Shape(count, floorDiv(x.size(-1), count)));
}
Tensor sigmoid(Tensor x) { return op("Sigmoid", {x}); }
Tensor tanh(Tensor x) { return op("Tanh", {x}); }

/// One time step. `fed` is the input, already through its linear map. The state is h, or h and c.
Tensors step(Cell cell, Tensor fed, const Tensors& state, const Weights& weights) {
  const Tensor recalled = linear(state[0], weights.hidden, weights.hiddenBias);
  if (cell == Cell::Gru) {
    const Tensors x = gatesOf(fed, 3);
    const Tensors h = gatesOf(recalled, 3);
    const Tensor candidate = tanh(x[2] + (sigmoid(x[0] + h[0]) * h[2]));
    return {candidate + (sigmoid(x[1] + h[1]) * (state[0] - candidate))};
  }
  if (cell != Cell::Lstm) return {op(cell == Cell::Tanh ? "Tanh" : "Relu", {fed + recalled})};
  const Tensors gates = gatesOf(fed + recalled, 4);
  const Tensor memory = (sigmoid(gates[1]) * state[1]) + (sigmoid(gates[0]) * tanh(gates[2]));
  const Tensor hidden = sigmoid(gates[3]) * tanh(memory);
  return {weights.projection ? linear(hidden, weights.projection, {}) : hidden, memory};
}

Tensors initialState(Call& call, Cell cell) {
  return cell == Cell::Lstm ? call.tensors("hx") : Tensors{call.tensor("hx")};
}

Symbolic cellRule(Cell cell) {
  return [=](Call& call) -> Value {
    const Weights weights = {call.tensor("w_ih"),
                             call.tensor("w_hh"),
                             call.optionalTensor("b_ih"),
                             call.optionalTensor("b_hh"),
                             {}};
    const Tensors state = step(cell, linear(call.tensor("input"), weights.input, weights.inputBias),
                               initialState(call, cell), weights);
    return cell == Cell::Lstm ? tuple({state[0], state[1]}) : state[0];
  };
}

/// What one layer gives: its output [T, N, directions * H], then each state [directions, N, H].
using LayerResult = Tensors;

/// Puts PyTorch's gates in ONNX's order.
Tensor reordered(Cell cell, Tensor gates) {
  if (cell != Cell::Lstm && cell != Cell::Gru) return gates;
  const Ints order = cell == Cell::Lstm ? Ints{0, 3, 1, 2} : Ints{1, 0, 2};
  const Tensor byGate = unflatten(gates, 0, {order.size(), floorDiv(gates.size(0), order.size())});
  return reshape(take(byGate, 0, constant(order)), gates.shape());
}

LayerResult nativeLayer(Cell cell, Tensor x, Tensor lengths, const Tensors& state,
                        const std::vector<Weights>& directions) {
  Tensors input;
  Tensors hidden;
  Tensors biases;
  for (const Weights& weights : directions) {
    input.push_back(reordered(cell, weights.input));
    hidden.push_back(reordered(cell, weights.hidden));
    if (weights.inputBias)
      biases.push_back(
          concat({reordered(cell, weights.inputBias), reordered(cell, weights.hiddenBias)}, 0));
  }
  Tensors inputs = {x, stack(input, 0), stack(hidden, 0),
                    biases.empty() ? Tensor() : stack(biases, 0),
                    lengths ? cast(lengths, DType::Int32) : Tensor()};
  inputs.insert(inputs.end(), state.begin(), state.end());
  Attributes attributes = {{"hidden_size", directions[0].hidden.size(1).value()}};
  if (directions.size() == 2) attributes.emplace_back("direction", "bidirectional");
  if (cell == Cell::Gru) attributes.emplace_back("linear_before_reset", 1);
  if (cell == Cell::Relu)
    attributes.emplace_back("activations", std::vector<std::string>(directions.size(), "Relu"));
  const char* type = cell == Cell::Lstm ? "LSTM" : (cell == Cell::Gru ? "GRU" : "RNN");
  LayerResult result = multiOp(type, inputs, attributes, 1 + state.size());
  result[0] = flatten(transpose(result[0], 1, 2), 2);
  return result;
}

/// A Loop over time, for what ONNX's recurrent operators lack: projections and doubles.
LayerResult loopedDirection(Cell cell, Tensor x, Tensor lengths, Tensors state,
                            const Weights& weights, bool backwards) {
  const Size steps = x.size(0);
  const Tensor fed = linear(x, weights.input, weights.inputBias);
  const Shape shape = {steps, x.size(1), state[0].size(1)};
  state.push_back(toSequence({}, {x.dtype(), std::nullopt, TensorType::Container::Sequence}).data);
  Tensors last = repeat(steps, state, [&](Size trip, const Tensors& old) {
    const Size time = backwards ? steps - 1 - trip : trip;
    Tensors next = step(cell, select(fed, 0, time), old, weights);
    for (size_t i = 0; lengths && i < next.size(); ++i)
      next[i] = where(unsqueeze(lengths > time, {1}), next[i], old[i]);
    next.push_back(op("SequenceInsert", {old.back(), next[0]}));
    return LoopStep{next};
  });
  const Tensor outputs = assumeShape(concatSequence({last.back()}, 0, true), shape);
  last.back() = backwards ? flip(outputs, {0}) : outputs;
  std::ranges::rotate(last, last.end() - 1);
  return last;
}

LayerResult layer(Cell cell, Tensor x, Tensor lengths, const Tensors& state,
                  const std::vector<Weights>& directions) {
  if (!directions[0].projection && supports("LSTM", x.dtype()))
    return nativeLayer(cell, x, lengths, state, directions);
  std::vector<Tensors> parts(1 + state.size());
  for (size_t d = 0; d < directions.size(); ++d) {
    Tensors own;
    for (const Tensor& both : state) own.push_back(select(both, 0, d));
    const LayerResult result = loopedDirection(cell, x, lengths, own, directions[d], d == 1);
    for (size_t i = 0; i < result.size(); ++i) parts[i].push_back(result[i]);
  }
  LayerResult result = {concat(parts[0], 2)};
  for (size_t i = 1; i < parts.size(); ++i) result.push_back(stack(parts[i], 0));
  return result;
}

std::vector<Weights> weightsOf(Call& call, size_t count) {
  const Tensors flat = call.tensors("params");
  const bool biased = call.flag("has_biases");
  const size_t each = flat.size() / count;
  std::vector<Weights> all;
  for (size_t i = 0; i < count; ++i) {
    const std::span own = std::span(flat).subspan(i * each, each);
    all.push_back({own[0], own[1], biased ? own[2] : Tensor(), biased ? own[3] : Tensor(),
                   each % 2 == 1 ? own.back() : Tensor()});
  }
  return all;
}

Symbolic layersRule(Cell cell) {
  return [=](Call& call) {
    const int64_t layers = call.integer("num_layers");
    const int64_t directions = call.flag("bidirectional") ? 2 : 1;
    const bool dropsOut = call.real("dropout") != 0;
    require(!call.flag("train") || !dropsOut || layers == 1,
            "it has active dropout, as it was traced in training mode; call eval() on the model "
            "and trace it again");
    const std::vector<Weights> weights = weightsOf(call, layers * directions);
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
          layer(cell, x, packing ? packing->lengths : Tensor(), state,
                {weights.begin() + first, weights.begin() + first + directions});
      x = result[0];
      for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(result[i + 1]);
    }
    if (batchFirst) x = transpose(x, 0, 1);
    Values results = {packing ? packing->pack(x) : x};
    for (const Tensors& parts : finals) results.emplace_back(concat(parts, 0));
    return tuple(results);
  };
}

Value packPadded(Call& call) {
  const Tensor x =
      call.flag("batch_first") ? transpose(call.tensor("input"), 0, 1) : call.tensor("input");
  const Packing packing = Packing::ofLengths(cast(call.tensor("lengths"), DType::Int64));
  return tuple({packing.pack(narrow(x, 0, 0, packing.steps)), packing.batchSizes});
}

Value padPacked(Call& call) {
  const Packing packing = Packing::ofBatchSizes(call.tensor("batch_sizes"));
  const Scalar filler = call.scalar("padding_value");
  const Tensor padded = packing.unpack(call.tensor("data"), filler);
  const Tensor x = padAxis(padded, 0, 0, max(call.size("total_length") - packing.steps, 0), filler);
  return tuple({call.flag("batch_first") ? transpose(x, 0, 1) : x, packing.lengths});
}

}  // namespace

void addRecurrent(Registry& rules) {
  for (const auto& [name, cell] : {std::pair("lstm", Cell::Lstm),
                                   {"gru", Cell::Gru},
                                   {"rnn_tanh", Cell::Tanh},
                                   {"rnn_relu", Cell::Relu}}) {
    rules.add(message("aten::", name), layersRule(cell));
    rules.add(message("aten::", name, "_cell"), cellRule(cell));
  }
  rules.add("aten::_pack_padded_sequence", packPadded);
  rules.add("aten::_pad_packed_sequence", padPacked);
}

}  // namespace jit2onnx
