#include "symbolic/emit/sizes.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/jagged_guards.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

/// Sizes are computed as 0-d tensors for arithmetic, and as 1-d tensors for shapes.
enum class Form : uint8_t { Number, Vector };

Tensor emit(Size size, Form form);

Tensor literal(int64_t value, Form form) {
  return form == Form::Vector ? constant(Ints{value}) : constant(value, DType::Int64);
}

Tensor emitFloorDiv(Size a, Size b, Form form) {
  const Tensor numerator = emit(a, form);
  const Tensor divisor = emit(b, form);
  const Tensor truncated = op("Div", {numerator, divisor});
  if (boundsOf(a).low >= 0 && boundsOf(b).low >= 0) return truncated;
  const Tensor rest = op("Sub", {numerator, op("Mul", {truncated, divisor})});
  const Tensor signedRest = boundsOf(b).low >= 0 ? rest : op("Mul", {rest, signOf(divisor)});
  return op("Sub", {truncated, cast(op("Less", {signedRest, literal(0, form)}), DType::Int64)});
}

Tensor emit(const Atom& atom, Form form) {
  const auto operand = [&](size_t i) { return emit(atom.operands[i], form); };
  switch (atom.kind) {
    case Atom::Kind::Axis:
      return op("Gather", {op("Shape", {atom.tensor}), literal(atom.axis, form)});
    case Atom::Kind::Value:
      requireOneNumber(atom);
      return form == Form::Number ? atom.tensor
                                  : op("Unsqueeze", {atom.tensor}, {{"axes", Ints{0}}});
    case Atom::Kind::Opaque:
      return operand(0);
    case Atom::Kind::FloorDiv:
      return emitFloorDiv(atom.operands[0], atom.operands[1], form);
    case Atom::Kind::Min:
      return minimum(operand(0), operand(1));
    case Atom::Kind::Max:
      return maximum(operand(0), operand(1));
    case Atom::Kind::Broadcast:
      break;
  }
  Tensor size = operand(0);
  for (size_t i = 1; i < atom.operands.size(); ++i) {
    size = op("Where", {op("Equal", {size, literal(1, form)}), operand(i), size});
  }
  return size;
}

Tensor emitPolynomial(Size size, Form form) {
  Tensor sum;
  for (const Term& term : size.symbolic()->terms) {
    Tensor value;
    for (const Atom* atom : term.factors) {
      value = value ? op("Mul", {value, emit(*atom, form)}) : emit(*atom, form);
    }
    if (sum && term.coefficient == -1) {
      sum = op("Sub", {sum, value});
      continue;
    }
    if (term.coefficient != 1) value = op("Mul", {value, literal(term.coefficient, form)});
    sum = sum ? op("Add", {sum, value}) : value;
  }
  return size.offset() == 0 ? sum : op("Add", {sum, literal(size.offset(), form)});
}

Tensor emit(Size size, Form form) {
  if (size.known()) return literal(size.value(), form);
  std::string key = form == Form::Number ? "number size" : "vector size";
  appendKey(key, size);
  return draft().shared(std::move(key), [&] { return Tensors{emitPolynomial(size, form)}; })[0];
}

/// The tensor whose whole shape `sizes` is, if they were read from one.
Tensor ownerOf(const Shape& sizes) {
  for (const Size& size : sizes) {
    const Atom* atom = soleAtom(size);
    if (atom != nullptr && atom->kind == Atom::Kind::Axis && atom->tensor.shape() == sizes) {
      return atom->tensor;
    }
  }
  return {};
}

}  // namespace

Tensor toTensor(Size size) {
  const Tensor tensor = emit(size, Form::Number);
  if (!size.known() && !tensor.info().integer) tensor.info().integer = size;
  return tensor;
}

Tensor toTensor(const Shape& sizes) {
  if (allKnown(sizes)) return constant(valuesOf(sizes));
  if (const Tensor owner = ownerOf(sizes)) return op("Shape", {owner});
  Tensors pieces;
  for (auto next = sizes.begin(); next != sizes.end();) {
    const auto end = std::find_if_not(next, sizes.end(), [](Size size) { return size.known(); });
    if (next == end) {
      pieces.push_back(emit(*next++, Form::Vector));
    } else {
      pieces.push_back(constant(valuesOf({next, end})));
      next = end;
    }
  }
  return pieces.size() == 1 ? pieces[0] : op("Concat", pieces, {{"axis", 0}});
}

std::optional<Size> heldSize(Tensor x) {
  if (x.dtype() != DType::Int64 || !x.hasRank() || x.rank() != 0) return std::nullopt;
  return x.isConstant() ? knownIntegers(x)[0] : x.info().integer;
}

Size toSize(Tensor x) {
  const DType original = x.dtype();
  x = cast(x, DType::Int64);
  if (const std::optional<Size> held = heldSize(x)) return *held;
  requireDense(x);
  Interval bounds;
  if (isUnsigned(original) && original != DType::UInt64) bounds.low = 0;
  if (original == DType::Bool) bounds.high = 1;
  return x.info().integer.emplace(freeValue(x, bounds));
}

Tensor shapeOf(Tensor x) { return x.hasRank() ? toTensor(x.shape()) : op("Shape", {x}); }

Size elementCount(Tensor x) {
  return x.hasRank() ? x.numel() : freeValue(op("Size", {x}), {0, kLongestAxis});
}

}  // namespace jit2onnx
