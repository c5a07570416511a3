#include "symbolic/registry/promotion.h"

#include <ATen/native/TypeProperties.h>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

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
  return mapLeaves(operand, [&](const Value& leaf) -> Value {
    return leaf.isNone() || leaf.as<Sequence>() != nullptr ? leaf : asTensor(leaf, dtype);
  });
}

/// Whether an argument is a tensor of such a dtype or a list with one, or the `dtype` is such.
bool involves(const Call& call, bool (*isSuch)(DType)) {
  const auto holdsOne = [&](const Value& argument) {
    return static_cast<bool>(findTensor(argument, [&](Tensor x) { return isSuch(x.dtype()); }));
  };
  const std::optional<DType> asked = call.givenDType();
  return std::ranges::any_of(call.arguments(), holdsOne) || (asked && isSuch(*asked));
}

Value adapted(const Rule& rule, Call& call, TensorForm form, const char* tensorsAndAdvice) {
  const FormAdapter* adapter = rule.adapterFor(form);
  requireAs(RefusalKind::Argument, adapter != nullptr, "it is not supported on ", tensorsAndAdvice);
  return adapter->apply(rule, call);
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
  if (involves(call, isQuantized)) {
    return adapted(rule, call, TensorForm::Quantized, "quantized tensors; dequantize() them first");
  }
  if (involves(call, isComplex)) {
    return adapted(rule, call, TensorForm::Complex,
                   "complex tensors; apply it to their real and imaginary parts");
  }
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
