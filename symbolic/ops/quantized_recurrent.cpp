// Dynamically quantized LSTM, GRU and RNN. PyTorch quantizes a layer's input once for the whole
// sequence, and its state anew at each step, which ONNX's recurrent operators cannot do.

#include "symbolic/algorithms/recurrence.h"
#include "symbolic/forms/quantized/packed.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Direction mapsOf(const Value& input, const Value& hidden) {
  const auto mapOf = [](const Value& packed) {
    return [layer = PackedLayer::from(packed)](Tensor x) {
      return layer.dynamicLinear(x, /*reduceRange=*/true);
    };
  };
  return {mapOf(input), mapOf(hidden)};
}

Symbolic cellRule(RecurrentCell cell) {
  return [=](Call& call) {
    call.ignore({"b_ih", "b_hh", "bias_ih", "bias_hh"});  // PyTorch uses the packed ones.
    return applyCell(call, cell, mapsOf(call.value("w_ih"), call.value("w_hh")));
  };
}

Symbolic layersRule(RecurrentCell cell) {
  return [=](Call& call) {
    call.ignore({"has_biases", "dtype", "use_dynamic"});  // The packed weights tell all three.
    std::vector<Direction> all;
    for (const Value& packed : call.value("params").elements()) {
      require(packed.is(Value::Group::Tuple),
              "its weights are packed in a form that is not supported");
      all.push_back(mapsOf(packed.items()->at(0), packed.items()->at(1)));
    }
    return applyLayers(call, cell, [&](const LayerInput& in, int64_t first, int64_t count) {
      require(first + count <= std::ssize(all), "it has weights for too few layers");
      return loopedLayer(cell, in, {all.begin() + first, all.begin() + first + count});
    });
  };
}

}  // namespace

void addQuantizedRecurrent(Registry& rules) {
  for (const auto& [name, cell] : {std::pair("lstm", RecurrentCell::Lstm),
                                   {"gru", RecurrentCell::Gru},
                                   {"rnn_tanh", RecurrentCell::Tanh},
                                   {"rnn_relu", RecurrentCell::Relu}}) {
    addQuantized(rules, message("quantized::quantized_", name, "_cell_dynamic"), cellRule(cell));
  }
  addQuantized(rules, "aten::quantized_lstm", layersRule(RecurrentCell::Lstm));
  addQuantized(rules, "aten::quantized_gru", layersRule(RecurrentCell::Gru));
}

}  // namespace jit2onnx
