#include "symbolic/core/promotion.h"

#include <ATen/native/TypeProperties.h>

#include "symbolic/build/arithmetic.h"
#include "symbolic/core/complex.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/constant_data.h"
#include "symbolic/core/op.h"
#include "symbolic/core/quantized.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

void include(c10::ScalarType& category, DType dtype) {
  category = category == c10::ScalarType::Undefined ? toTorch(dtype)
                                                    : c10::promoteTypes(category, toTorch(dtype));
}

void includeNumber(at::native::ResultTypeState& state, DType dtype) {
  if (isFloating(dtype)) dtype = DType::Float32;
  if (isComplex(dtype)) dtype = DType::Complex64;
  include(state.wrappedResult, dtype);
}

void include(at::native::ResultTypeState& state, const Value& operand, bool unknownRankIsZero) {
  if (const Values* items = operand.items()) {
    for (const Value& item : *items) include(state, item, unknownRankIsZero);
  } else if (const auto* sequence = operand.as<Sequence>()) {
    include(state.dimResult, sequence->data.dtype());
  } else if (const auto* x = operand.as<Tensor>()) {
    if (isWrappedNumber(*x)) {
      includeNumber(state, x->dtype());
    } else {
      const bool zeroDimensional = x->hasRank() ? x->rank() == 0 : unknownRankIsZero;
      include(zeroDimensional ? state.zeroResult : state.dimResult, x->dtype());
    }
  } else if (!operand.isNone()) {
    includeNumber(state, operand.scalar().dtype());
  }
}

DType resultType(const Values& operands, bool unknownRankIsZero) {
  at::native::ResultTypeState state;
  for (const Value& operand : operands) include(state, operand, unknownRankIsZero);
  const c10::ScalarType type = at::native::result_type(state);
  return type == c10::ScalarType::Undefined ? DType::Float32 : fromTorch(type);
}

Value promoted(const Value& operand, DType dtype) {
  if (operand.isNone() || operand.as<Sequence>() != nullptr) return operand;
  if (operand.items() == nullptr) return asTensor(operand, dtype);
  Values items;
  for (const Value& item : *operand.items()) items.push_back(promoted(item, dtype));
  return list(std::move(items));
}

}  // namespace

DType commonType(const Values& operands) {
  const DType dtype = resultType(operands, false);
  require(dtype == resultType(operands, true),
          "its dtype depends on a rank that is known only at run time");
  return dtype;
}

Tensor asTensor(const Value& operand, DType dtype) {
  const auto* tensor = operand.as<Tensor>();
  return tensor != nullptr ? cast(*tensor, dtype) : operand.scalar().tensor(dtype);
}

Value applyRule(const Rule& rule, Call& call) {
  needOpset(rule.lowestOpset, "it");
  if (involvesQuantized(call)) return applyToQuantized(rule, call);
  if (involvesComplex(call)) return applyToComplex(rule, call);
  std::vector<size_t> positions;
  Values operands;
  for (const std::string& argument : rule.promoted) {
    if (const std::optional<size_t> position = call.positionOf(argument)) {
      positions.push_back(*position);
      operands.push_back(call.arguments()[*position]);
    }
  }
  if (!operands.empty()) {
    DType dtype = commonType(operands);
    if (rule.promotesToFloat && !isFloating(dtype) && !isComplex(dtype)) dtype = DType::Float32;
    for (size_t i = 0; i < operands.size(); ++i) {
      call.replace(positions[i], promoted(operands[i], dtype));
    }
  }
  return rule.symbolic(call);
}

}  // namespace jit2onnx
