#include "symbolic/ir/size_table.h"

#include <algorithm>
#include <cmath>

#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

constexpr double kLikelyCount = 0x1p31;
// What one more count adds to a product of counts, if it is another one or the same again.
constexpr double kFurtherCount = 0x1p4;
constexpr double kRepeatedCount = 0x1p15;
// A little below 2^63, as magnitudes are rounded.
constexpr double kOverflowing = 0x1.fffp62;

double magnitudeOf(Interval bounds) {
  return std::max(std::abs(static_cast<double>(bounds.low)),
                  std::abs(static_cast<double>(bounds.high)));
}

double magnitudeOf(Size size) {
  const double offset = std::abs(static_cast<double>(size.offset()));
  return size.known() ? offset : offset + size.symbolic()->magnitude;
}

double magnitudeOf(const Atom& atom) {
  double likely = 0;
  if (atom.tensor) {
    likely = atom.bounds == Interval{0, kLongestAxis} ? kLikelyCount : kOverflowing;
  } else if (atom.kind == Atom::Kind::Min && atom.bounds.low >= 0) {
    likely = std::min(magnitudeOf(atom.operands[0]), magnitudeOf(atom.operands[1]));
  } else if (atom.kind == Atom::Kind::FloorDiv && atom.operands[1].known()) {
    likely = (magnitudeOf(atom.operands[0]) / magnitudeOf(atom.operands[1])) + 1;
  } else if (atom.kind == Atom::Kind::FloorDiv) {
    likely = magnitudeOf(atom.operands[0]);
  } else if (atom.kind == Atom::Kind::Opaque) {
    likely = magnitudeOf(atom.operands.back());  // For a remainder, that is the divisor.
  } else {
    for (const Size& operand : atom.operands) likely = std::max(likely, magnitudeOf(operand));
  }
  return std::min(likely, magnitudeOf(atom.bounds));
}

double magnitudeOf(const Term& term) {
  double magnitude = std::abs(static_cast<double>(term.coefficient));
  const Atom* lastCount = nullptr;
  for (const Atom* atom : term.factors) {
    const bool isCount = atom->magnitude < std::min(magnitudeOf(atom->bounds), kOverflowing);
    if (isCount && lastCount != nullptr) {
      magnitude *= std::max(atom->magnitude / kLikelyCount, 1.0) *
                   (atom == lastCount ? kRepeatedCount : kFurtherCount);
    } else {
      magnitude *= atom->magnitude;
    }
    if (isCount) lastCount = atom;
  }
  return magnitude;
}

Interval unwrappedBounds(Size size) {
  const Interval offset = {size.offset(), size.offset()};
  return size.known() ? offset : size.symbolic()->bounds + offset;
}

const Block* inner(const Block* a, const Block* b) {
  return a == nullptr || (b != nullptr && b->depth > a->depth) ? b : a;
}

bool comesFirst(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.factors, b.factors, {}, &Atom::id, &Atom::id);
}

std::vector<Term> merged(std::vector<Term> terms) {
  for (Term& term : terms) std::ranges::sort(term.factors, {}, &Atom::id);
  std::ranges::sort(terms, comesFirst);
  std::vector<Term> sum;
  for (Term& term : terms) {
    if (!sum.empty() && sum.back().factors == term.factors) {
      sum.back().coefficient = (Size(sum.back().coefficient) + term.coefficient).value();
    } else {
      sum.push_back(std::move(term));
    }
  }
  std::erase_if(sum, [](const Term& term) { return term.coefficient == 0; });
  return sum;
}

}  // namespace

Size SizeTable::intern(Atom atom) {
  Ints key = {static_cast<int64_t>(atom.kind), atom.tensor ? atom.tensor.info().id : -1, atom.axis};
  if (atom.tensor) atom.block = atom.tensor.info().block;
  for (const Size& operand : atom.operands) {
    key.push_back(operand.known() ? -1 : operand.symbolic()->id);
    key.push_back(operand.offset());
    if (!operand.known()) atom.block = inner(atom.block, operand.symbolic()->block);
  }
  atom.id = static_cast<int>(atoms_.size());
  atom.magnitude = magnitudeOf(atom);
  const Atom& stored = atoms_.try_emplace(std::move(key), std::move(atom)).first->second;
  return intern({{{&stored}, 1}}, 0);
}

Size SizeTable::intern(std::vector<Term> terms, int64_t offset) {
  terms = merged(std::move(terms));
  if (terms.empty()) return offset;
  Ints key;
  Interval bounds = {0, 0};
  double magnitude = 0;
  const Block* block = nullptr;
  for (const Term& term : terms) {
    Interval range = {term.coefficient, term.coefficient};
    key.push_back(term.coefficient);
    for (const Atom* atom : term.factors) {
      key.push_back(atom->id);
      range = range * atom->bounds;
      block = inner(block, atom->block);
    }
    key.push_back(-1);
    bounds = bounds + range;
    magnitude += magnitudeOf(term);
  }
  Polynomial fresh = {std::move(terms),
                      bounds,
                      magnitude,
                      std::nullopt,
                      static_cast<int>(polynomials_.size()),
                      block};
  return {&polynomials_.try_emplace(std::move(key), std::move(fresh)).first->second, offset};
}

Size freeAxis(Tensor tensor, int64_t axis) {
  return draft().sizes().intern(
      {.kind = Atom::Kind::Axis, .tensor = tensor, .axis = axis, .bounds = {0, kLongestAxis}});
}

Size freeValue(Tensor tensor, Interval bounds) {
  return draft().sizes().intern({.kind = Atom::Kind::Value, .tensor = tensor, .bounds = bounds});
}

bool mayWrap(Size size) {
  return !size.known() && soleAtom(size) == nullptr && !unwrappedBounds(size).isBounded() &&
         magnitudeOf(size) >= kOverflowing;
}

bool sumMayWrap(Size a, Size b) {
  return a != 0 && b != 0 && !(boundsOf(a) + boundsOf(b)).isBounded() &&
         magnitudeOf(a) + magnitudeOf(b) >= kOverflowing;
}

Interval boundsOf(Size size) { return mayWrap(size) ? Interval() : unwrappedBounds(size); }

Size sizeOf(const Atom& atom) { return draft().sizes().intern({{{&atom}, 1}}, 0); }

const Atom* soleAtom(Size size) {
  if (size.known() || size.offset() != 0 || size.symbolic()->terms.size() != 1) return nullptr;
  const Term& term = size.symbolic()->terms[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0] : nullptr;
}

int depthOf(Size size) { return size.known() ? 0 : size.symbolic()->block->depth; }

}  // namespace jit2onnx
