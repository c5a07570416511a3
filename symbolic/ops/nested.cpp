// Operators that make nested tensors, or take them apart. Both of PyTorch's nested layouts become
// jagged tensors, so only one axis may vary.

#include "symbolic/forms/forms.h"
#include "symbolic/forms/jagged/padded.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

constexpr auto kOrigin = "a nested tensor that the model builds";

Tensor self(Call& call) { return call.value(0).tensor(); }

Tensor dense(Call& call, std::string_view argument) {
  requireDense(call.tensor(argument));
  return call.tensor(argument);
}

Tensor offsetsIn(const Value& offsets) {
  requireDense(offsets.tensor());
  require(offsets.tensor().rank() == 1, "its offsets must be 1-d");
  return cast(offsets.tensor(), DType::Int64);
}

Tensor jaggedFrom(Tensor values, Tensor offsets, int64_t axis) {
  require(axis > 0 && axis <= values.rank(), "axis ", axis, " cannot be the jagged one");
  const Size length = jaggedLengthBetween(offsets, kOrigin);
  const Size start = max(toSize(select(offsets, 0, 0)), 0);
  return fromValues(narrow(values, axis - 1, start, totalOf(length)), axis, length);
}

Tensor viewFromJagged(Call& call) {
  call.ignore({"dummy", "min_seqlen", "max_seqlen"});
  require(!call.has("lengths"), "a jagged tensor with gaps between its sequences is not supported");
  return jaggedFrom(dense(call, "self"), offsetsIn(call.value("offsets")),
                    call.integer("ragged_idx"));
}

Tensor fromPaddedAndOffsets(Call& call) {
  call.ignore({"dummy", "min_seqlen", "max_seqlen", "sum_S"});
  return fromPadded(dense(call, "padded"), call.integer("ragged_idx"),
                    jaggedLengthBetween(offsetsIn(call.value("offsets")), kOrigin));
}

Tensor tokenCounts(Tensor mask) { return sum(cast(mask, DType::Int64), {1}); }

/// PyTorch counts the marked tokens, and takes that many from the start of the row.
Tensor fromMask(Call& call) {
  call.ignore({"mask_check"});
  return fromPadded(dense(call, "t"), 1,
                    jaggedLengthFrom(tokenCounts(dense(call, "mask")), kOrigin));
}

Scalar isLeftAligned(Call& call) {
  dense(call, "t");
  const Tensor mask = dense(call, "mask");
  const Tensor aligned = arange(mask.size(1)) < unsqueeze(tokenCounts(mask), {1});
  return Scalar::of(all(~(aligned ^ mask), {0, 1}));
}

Tensor fromList(Call& call) {
  call.ignore({"layout"});
  constexpr auto kOneAxisVaries =
      "its tensors must have one rank, and the same sizes on every axis but the first";
  const Value& given = call.value("list");
  Tensor values;
  Tensor lengths;
  if (const auto* sequence = given.as<Sequence>()) {
    const std::optional<TensorType::Dims>& dims = sequence->data.type().dims;
    require(dims && !dims->empty() && std::count(dims->begin() + 1, dims->end(), std::nullopt) == 0,
            kOneAxisVaries);
    const auto lengthAt = [&](Size i) {
      return toTensor(Shape{elementAt(*sequence, i).tensor().size(0)});
    };
    lengths = concatSequence(generate(lengthOf(*sequence), DType::Int64, lengthAt), 0, false);
    lengths = assumeShape(lengths, {lengthOf(*sequence)});
    values = concatSequence(*sequence, 0, false);
  } else {
    const Tensors parts = call.tensors("list");
    require(!parts.empty(), "it needs at least one tensor");
    Shape sizes;
    for (const Tensor& part : parts) {
      requireDense(part);
      require(part.rank() > 0 && std::ranges::equal(std::span(part.shape()).subspan(1),
                                                    std::span(parts[0].shape()).subspan(1)),
              kOneAxisVaries);
      sizes.push_back(part.size(0));
    }
    lengths = toTensor(sizes);
    values = concat(inCommonType(parts), 0);
  }
  return fromValues(cast(values, call.dtypeOr(values.dtype())), 1,
                    jaggedLengthFrom(lengths, kOrigin));
}

Tensor toPaddedTensor(Call& call) {
  const Tensor x = self(call);
  const Scalar padding = call.scalar("padding");
  if (!call.has("output_size")) return toPadded(x, longestOf(formOf(x).length()), padding);
  const Shape shape = call.sizes("output_size");
  require(std::ssize(shape) == x.rank(), "'output_size' needs a size for each axis");
  const Tensor padded = toPadded(x, shape[formOf(x).jaggedAxis()], padding);
  Shape after;
  for (const int64_t axis : allAxes(x)) after.push_back(shape[axis] - padded.size(axis));
  return pad(padded, Shape(x.rank(), 0), after, padding);
}

Tensor soleOffsets(Call& call) {
  const Values offsets = call.value("offsets").elements();
  require(offsets.size() == 1, "only one jagged axis is supported");
  return offsetsIn(offsets[0]);
}

Tensor valuesToPadded(Call& call) {
  return toPadded(jaggedFrom(call.tensor("values"), soleOffsets(call), 1),
                  call.sizes("max_lengths").at(0), call.scalar("padding_value"));
}

Tensor paddedToValues(Call& call) {
  call.ignore({"total_L"});
  return valuesOf(
      fromPadded(call.tensor("dense"), 1, jaggedLengthBetween(soleOffsets(call), kOrigin)));
}

/// One row for each sequence, with its shape.
Tensor nestedSizes(Call& call) {
  const JaggedForm& form = formOf(self(call));
  require(form.hasPlainBatch() && form.batchAxis == 0, "it needs the batch on axis 0");
  Tensors columns;
  for (const Size& size : std::span(form.single).subspan(1)) {
    columns.push_back(isJagged(size) ? lengthsOf(size) : full({form.count}, size, DType::Int64));
  }
  return stack(columns, 1);
}

}  // namespace

void addNested(Registry& rules) {
  const auto add = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).takes({jagged::asItIs()});
  };
  add("aten::_nested_view_from_jagged", viewFromJagged).aliases(Aliasing::Unknown).makesJagged();
  add("aten::_nested_view_from_jagged_copy", viewFromJagged).makesJagged();
  add("aten::_nested_from_padded_tensor", fromPaddedAndOffsets).makesJagged();
  add("aten::_nested_tensor_from_mask", fromMask).makesJagged();
  rules.add("aten::_nested_tensor_from_mask_left_aligned", isLeftAligned).readsTypeOf({"t"});
  add("aten::_nested_tensor_from_tensor_list", fromList).makesJagged();
  rules.add("aten::_padded_dense_to_jagged_forward", paddedToValues);
  rules.add("aten::_jagged_to_padded_dense_forward", valuesToPadded);
  for (const char* name : {"aten::to_padded_tensor", "aten::nested_to_padded_tensor"}) {
    add(name, toPaddedTensor).contiguous();
  }

  const auto values = [](Call& call) { return valuesOf(self(call)); };
  for (const char* name : {"aten::values", "aten::_nested_get_values"}) {
    addViewAndCopy(rules, name, values, {jagged::asItIs()}).aliases(Aliasing::ReorderedView);
  }
  add("aten::_nested_get_offsets", [](Call& call) {
    return offsetsOf(formOf(self(call)).length());
  }).aliases(Aliasing::Unknown);
  add("aten::_nested_get_ragged_idx", [](Call& call) { return formOf(self(call)).jaggedAxis(); });
  add("aten::_nested_tensor_size", nestedSizes);
  // It only steers PyTorch's dispatcher, and the operators that take it ignore it.
  add("aten::_nested_get_jagged_dummy",
      [](Call& call) { return full({0}, 0, self(call).dtype()); });
}

}  // namespace jit2onnx
