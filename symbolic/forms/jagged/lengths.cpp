#include "symbolic/forms/jagged/lengths.h"

#include "symbolic/ir/draft.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

constexpr Interval kAnySize = {0, kLongestAxis};

Size rebuilt(Atom atom, const Shape& operands) {
  switch (atom.kind) {
    case Atom::Kind::FloorDiv:
      return floorDiv(operands[0], operands[1]);
    case Atom::Kind::Min:
      return min(operands[0], operands[1]);
    case Atom::Kind::Max:
      return max(operands[0], operands[1]);
    case Atom::Kind::Broadcast: {
      Size size = 1;
      for (const Size& operand : operands) size = broadcast(size, operand);
      return size;
    }
    default:
      if (allKnown(operands)) return operands[0];
      atom.operands = operands;
      atom.block = nullptr;
      return draft().sizes().intern(std::move(atom));
  }
}

/// `size`, with each atom replaced by what `rewrite` makes of it and its rewritten operands.
Size rewritten(Size size, const std::function<Size(const Atom&, const Shape&)>& rewrite) {
  std::map<const Atom*, Size> done;
  const std::function<Size(Size)> visit = [&](Size whole) {
    if (whole.known()) return whole;
    Size total = whole.offset();
    for (const Term& term : whole.symbolic()->terms) {
      Size value = term.coefficient;
      for (const Atom* atom : term.factors) {
        if (!done.contains(atom)) {
          Shape operands = atom->operands;
          for (Size& operand : operands) operand = visit(operand);
          done[atom] = rewrite(*atom, operands);
        }
        value = value * done[atom];
      }
      total = total + value;
    }
    return total;
  };
  return visit(size);
}

/// Spells every minimum and maximum with `max(difference, 0)`, which lets the parts cancel.
Size normalForm(Size size) {
  return rewritten(size, [](const Atom& atom, const Shape& operands) {
    if (operands.empty()) return sizeOf(atom);
    const bool isMin = atom.kind == Atom::Kind::Min;
    if ((!isMin && atom.kind != Atom::Kind::Max) || (operands[0] - operands[1]).known()) {
      return rebuilt(atom, operands);
    }
    const bool inOrder = (operands[0] - operands[1]).symbolic()->terms[0].coefficient > 0;
    const Size a = operands[inOrder ? 0 : 1];
    const Size b = operands[inOrder ? 1 : 0];
    // For c >= 0, max(max(d, 0) - c, 0) is max(d - c, 0).
    Size difference = a - b;
    const Atom* inner = soleAtom(difference - difference.offset());
    if (inner != nullptr && inner->kind == Atom::Kind::Max && inner->operands[0] == 0 &&
        difference.offset() <= 0) {
      difference = inner->operands[1] + difference.offset();
    }
    return isMin ? a - max(difference, 0) : b + max(difference, 0);
  });
}

Tensor differences(Tensor offsets) {
  const Size count = offsets.size(0) - 1;
  return narrow(offsets, 0, 1, count) - narrow(offsets, 0, 0, count);
}

Tensor evaluated(Size size);

Tensor evaluated(const Atom& atom) {
  if (!isJagged(sizeOf(atom))) return toTensor(sizeOf(atom));
  if (const Node* node = lengthNodeOf(&atom)) return differences(node->inputs[0]);
  Tensor value = evaluated(atom.operands[0]);
  for (size_t i = 1; atom.kind != Atom::Kind::Opaque && i < atom.operands.size(); ++i) {
    const Tensor other = evaluated(atom.operands[i]);
    if (atom.kind == Atom::Kind::FloorDiv) value = floorDivide(value, other);
    if (atom.kind == Atom::Kind::Min) value = minimum(value, other);
    if (atom.kind == Atom::Kind::Max) value = maximum(value, other);
    if (atom.kind == Atom::Kind::Broadcast) value = where(equal(value, 1), other, value);
  }
  return value;
}

/// The value of `size` in every sequence at once.
Tensor evaluated(Size size) {
  if (size.known()) return toTensor(size);
  std::string key = "lengths";
  appendKey(key, size);
  return draft().shared(std::move(key), [&] {
    Tensor total;
    for (const Term& term : size.symbolic()->terms) {
      Tensor value;
      for (const Atom* atom : term.factors) {
        value = value ? value * evaluated(*atom) : evaluated(*atom);
      }
      if (term.coefficient != 1) value = value * term.coefficient;
      total = total ? total + value : value;
    }
    return Tensors{size.offset() == 0 ? total : total + size.offset()};
  })[0];
}

std::string lengthKey(Tensor offsets) {
  std::string key = kJaggedLengthNode;
  appendKey(key, offsets.info().id);
  return key;
}

Tensor offsetsFrom(Tensor lengths) { return cumulativeSum(padAxis(lengths, 0, 1, 0), 0); }

Size lastOffset(Tensor offsets) {
  const Tensor last = select(offsets, 0, offsets.size(0) - 1);
  return heldSize(last) ? toSize(last) : freeValue(last, kAnySize);
}

}  // namespace

Size jaggedLength(Tensor offsets, Size total, const std::string& origin) {
  require(offsets.size(0) != 1,
          "a jagged tensor cannot have a batch that is fixed at no sequences");
  const Tensors length = draft().shared(lengthKey(offsets), [&] {
    return Tensors{draft().addPlaceholder(
        {kJaggedLengthNode, {offsets, toTensor(total)}, {{"origin", origin}}},
        TensorType::of(DType::Int64, {}))};
  });
  return freeValue(length[0], kAnySize);
}

Size jaggedLengthFrom(Tensor lengths, const std::string& origin) {
  const Tensor offsets = offsetsFrom(lengths);
  return jaggedLength(offsets, lastOffset(offsets), origin);
}

Size jaggedLengthBetween(Tensor offsets, const std::string& origin) {
  const Tensors length = draft().shared(lengthKey(offsets), [&] {
    return Tensors{soleAtom(jaggedLengthFrom(differences(offsets), origin))->tensor};
  });
  return freeValue(length[0], kAnySize);
}

Size substituted(Size size, const std::function<std::optional<Size>(Size)>& replacement) {
  return rewritten(size, [&](const Atom& atom, const Shape& operands) {
    return operands == atom.operands ? replacement(sizeOf(atom)).value_or(sizeOf(atom))
                                     : rebuilt(atom, operands);
  });
}

bool isSameLength(Size a, Size b) { return a == b || normalForm(a) == normalForm(b); }

Size sizeAt(Size size, Size sequence) {
  return substituted(size, [&](Size atom) -> std::optional<Size> {
    const Node* node = lengthNodeOf(soleAtom(atom));
    if (node == nullptr) return std::nullopt;
    const Tensor offsets = node->inputs[0];
    const Tensor length =
        op("Sub", {select(offsets, 0, sequence + 1), select(offsets, 0, sequence)});
    return length.isConstant() ? toSize(length) : freeValue(length, kAnySize);
  });
}

Size sequenceCount(Size length) {
  return lengthNodeOf(soleAtom(sourcesOf(length).at(0)))->inputs[0].size(0) - 1;
}

Size totalOf(Size length) {
  const Size source = sourcesOf(length).at(0);
  const Size factor = floorDiv(length, source);
  if (isJagged(factor)) return lastOffset(offsetsOf(length));
  return factor * toSize(lengthNodeOf(soleAtom(source))->inputs[1]);
}

Tensor lengthsOf(Size length) { return assumeShape(evaluated(length), {sequenceCount(length)}); }

Tensor offsetsOf(Size length) {
  const Node* node = lengthNodeOf(soleAtom(length));
  return node != nullptr ? node->inputs[0] : offsetsFrom(lengthsOf(length));
}

Tensor filledSequences(Size length) { return squeeze(nonzeroCoordinates(lengthsOf(length)), {0}); }

Tensor sequenceIndices(Size length) {
  // Empty sequences start where the next one does, so only the others mark their starts.
  const Tensor filled = filledSequences(length);
  const Tensor starts =
      scatterElements(full({totalOf(length)}, 0, DType::Int64), 0,
                      take(offsetsOf(length), 0, filled), fullLike(filled, 1, DType::Int64));
  return take(filled, 0, cumulativeSum(starts, 0) - 1);
}

Tensor positionsInSequences(Size length) {
  return arange(totalOf(length)) - take(offsetsOf(length), 0, sequenceIndices(length));
}

}  // namespace jit2onnx
