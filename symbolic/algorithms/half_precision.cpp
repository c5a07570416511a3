#include "symbolic/algorithms/half_precision.h"

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Value withDtypeReplaced(const Value& whole, DType from, DType to) {
  return mapLeaves(whole, [&](const Value& leaf) {
    const auto* x = leaf.as<Tensor>();
    return x != nullptr && x->dtype() == from ? Value(cast(*x, to)) : leaf;
  });
}

}  // namespace

Symbolic roundedOnce(Symbolic symbolic) {
  return [symbolic = std::move(symbolic)](Call& call) {
    std::vector<size_t> positions;
    Values operands;
    for (size_t i = 0; i < call.argumentCount(); ++i) {
      const Value& argument = call.arguments()[i];
      if (i == call.positionOf("out") || !findTensor(argument, [](Tensor) { return true; }))
        continue;
      positions.push_back(i);
      operands.push_back(argument);
    }
    const Tensor half = findTensor(list(operands), [](Tensor x) { return isHalf(x.dtype()); });
    if (!half || commonType(operands) != half.dtype()) return symbolic(call);
    for (size_t i = 0; i < positions.size(); ++i) {
      call.replace(positions[i], withDtypeReplaced(operands[i], half.dtype(), DType::Float32));
    }
    return withDtypeReplaced(symbolic(call), DType::Float32, half.dtype());
  };
}

}  // namespace jit2onnx
