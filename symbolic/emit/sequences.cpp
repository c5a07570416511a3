#include "symbolic/emit/sequences.h"

#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

using Container = TensorType::Container;

/// ONNX's inference of element shapes loses symbols, and knows nothing of empty sequences.
Sequence typed(Tensor data, TensorType element) {
  element.container = Container::Sequence;
  data.info().type = std::move(element);
  return {data};
}

TensorType merged(const TensorType& a, const TensorType& b) {
  return commonType(a, b, draft().block().depth);
}

Tensor asElement(const Value& item) {
  if (const auto* tensor = item.as<Tensor>()) return *tensor;
  require(item.as<Scalar>() != nullptr,
          "a list whose length is known only at run time can hold only tensors or numbers");
  return item.scalar().tensor();
}

/// Appends `count` tensors. Their type is known once `make` has run, and then describes the result.
Sequence extended(Sequence list, Size count, const std::function<Tensor(Size)>& make,
                  bool startsEmpty) {
  if (provablyAtMost(count, 0)) return list;
  const int depth = draft().block().depth;
  TensorType type = list.data.type();
  checkCarriable(type);
  const Tensor start = op("Identity", {list.data});
  const Tensor result =
      repeat(count, {typed(start, {type.dtype}).data}, [&](Size trip, const Tensors& state) {
        const Tensor element = make(trip);
        type = commonType(element.type(), startsEmpty ? element.type() : type, depth);
        return LoopStep{{op("SequenceInsert", {state[0], element})}};
      })[0];
  return typed(result, type);
}

}  // namespace

Sequence toSequence(const Values& items, const TensorType& element) {
  Tensors tensors;
  for (const Value& item : items) tensors.push_back(asElement(item));
  if (element.container != Container::Sequence) {
    return {tensors.empty() ? full({0}, 0, element.dtype) : stack(tensors, 0)};
  }
  if (tensors.empty()) {
    needOpset(11, "a list of run-time length");
    return typed(op("SequenceEmpty", {}, {{"dtype", element.dtype}}), element);
  }
  TensorType type = tensors[0].type();
  for (const Tensor& tensor : tensors) type = merged(type, tensor.type());
  return typed(op("SequenceConstruct", tensors), type);
}

Sequence toSequence(const Value& list) {
  if (const auto* sequence = list.as<Sequence>()) return *sequence;
  const Values items = list.elements();
  if (items.empty()) throw ModelRaises("the list is empty");
  const bool ofTensors = items[0].as<Tensor>() != nullptr;
  return toSequence(items, {asElement(items[0]).dtype(), std::nullopt,
                            ofTensors ? Container::Sequence : Container::None});
}

Sequence generate(Size count, DType dtype, const std::function<Tensor(Size)>& make) {
  return extended(toSequence({}, {dtype, std::nullopt, Container::Sequence}), count, make, true);
}

Size lengthOf(Sequence list) {
  if (!list.data.isSequence()) return list.data.size(0);
  return freeValue(op("SequenceLength", {list.data}), {0, kLongestAxis});
}

Value elementAt(Sequence list, Size index) {
  if (!list.data.isSequence()) return Scalar::of(select(list.data, 0, index));
  return op("SequenceAt", {list.data, toTensor(index)});
}

Sequence inserted(Sequence list, Size index, const Value& element) {
  const Tensor item = asElement(element);
  if (list.data.isSequence()) {
    const Tensor position = index == lengthOf(list) ? Tensor() : toTensor(index);
    const TensorType type = merged(list.data.type(), item.type());
    return typed(op("SequenceInsert", {list.data, item, position}), type);
  }
  const Tensor head = narrow(list.data, 0, 0, index);
  const Tensor tail = narrow(list.data, 0, index, lengthOf(list) - index);
  return {concat({head, unsqueeze(item, {0}), tail}, 0)};
}

Sequence appended(Sequence list, const Value& element) {
  return inserted(list, lengthOf(list), element);
}

Sequence erased(Sequence list, Size index) {
  if (list.data.isSequence()) {
    return typed(op("SequenceErase", {list.data, toTensor(index)}), list.data.type());
  }
  const Size length = lengthOf(list);
  index = wrapIndex(index, length);
  return {concat(
      {narrow(list.data, 0, 0, index), narrow(list.data, 0, index + 1, length - index - 1)}, 0)};
}

Sequence joined(Sequence front, Sequence back) {
  if (!front.data.isSequence()) return {concat({front.data, back.data}, 0)};
  return extended(
      front, lengthOf(back), [&](Size i) { return elementAt(back, i).tensor(); }, false);
}

Sequence picked(Sequence list, Size start, Size count, Size step) {
  if (!list.data.isSequence()) return {op("Gather", {list.data, (arange(count) * step) + start})};
  return generate(count, list.data.dtype(),
                  [&](Size i) { return elementAt(list, start + (i * step)).tensor(); });
}

Tensor concatSequence(Sequence list, int64_t axis, bool newAxis) {
  const Attributes attributes = {{"axis", axis}, {"new_axis", newAxis}};
  std::optional<TensorType::Dims> dims = list.data.type().dims;
  if (!dims) return op("ConcatFromSequence", {list.data}, attributes);
  axis = wrapAxis(axis, std::ssize(*dims) + (newAxis ? 1 : 0));
  if (newAxis) {
    dims->insert(dims->begin() + axis, lengthOf(list));
  } else {
    dims->at(axis).reset();
  }
  return multiOp("ConcatFromSequence", {list.data}, attributes, 1, {*dims})[0];
}

Sequence splitToSequence(Tensor x, int64_t axis, Tensor lengths) {
  axis = wrapAxis(axis, x.rank());
  TensorType element = x.type();
  TensorType::Dims& dims = element.dims.value();
  if (lengths) {
    dims[axis].reset();
  } else {
    dims.erase(dims.begin() + axis);
  }
  needOpset(11, "a list of run-time length");
  const bool lacksKernel =
      x.dtype() == DType::Float16 && hasFault(Fault::SplitToSequenceLacksFloat16);
  if (supportsAsItIs("SplitToSequence", x.dtype()) && !lacksKernel) {
    const Attributes attributes = {{"axis", axis}, {"keepdims", lengths ? 1 : 0}};
    return typed(op("SplitToSequence", {x, lengths}, attributes), element);
  }
  if (!lengths)
    return generate(x.size(axis), x.dtype(), [&](Size i) { return select(x, axis, i); });
  const Tensor ends = cumulativeSum(lengths, 0);
  return generate(lengths.size(0), x.dtype(), [&](Size i) {
    const Size length = toSize(select(lengths, 0, i));
    return narrow(x, axis, toSize(select(ends, 0, i)) - length, length);
  });
}

}  // namespace jit2onnx
