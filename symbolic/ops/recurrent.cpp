// LSTM, GRU and RNN: cells, layers, and layers on packed sequences.

#include "symbolic/algorithms/recurrence.h"
#include "symbolic/ops/shared/layer_sizes.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

using Cell = RecurrentCell;

/// One direction of one layer. The biases and the projection may be empty.
struct Weights {
  Tensor input;
  Tensor hidden;
  Tensor inputBias;
  Tensor hiddenBias;
  Tensor projection;

  Direction maps() const {
    return {[*this](Tensor x) { return linear(x, input, inputBias); },
            [*this](Tensor h) { return linear(h, hidden, hiddenBias); }, projection};
  }
};

Symbolic cellRule(Cell cell) {
  return [=](Call& call) {
    const Weights weights = {call.tensor("w_ih"),
                             call.tensor("w_hh"),
                             call.optionalTensor("b_ih"),
                             call.optionalTensor("b_hh"),
                             {}};
    return applyCell(call, cell, weights.maps());
  };
}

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
    const std::vector<Weights> weights =
        weightsOf(call, call.integer("num_layers") * (call.flag("bidirectional") ? 2 : 1));
    return applyLayers(call, cell, [&](const LayerInput& in, int64_t first, int64_t count) {
      const std::vector<Weights> own(weights.begin() + first, weights.begin() + first + count);
      expectSize(in.x, -1, own[0].input.size(1), "features");
      // ONNX's recurrent operators lack projections and doubles.
      const bool losesNaN = cell == Cell::Relu && nanGuards();
      const bool losesLengths = in.lengths && hasFault(Fault::RecurrenceIgnoresLengths);
      if (!own[0].projection && supports("LSTM", in.x.dtype()) && !losesNaN && !losesLengths) {
        return nativeLayer(cell, in.x, in.lengths, in.state, own);
      }
      std::vector<Direction> directions;
      for (const Weights& each : own) directions.push_back(each.maps());
      return loopedLayer(cell, in, directions);
    });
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
