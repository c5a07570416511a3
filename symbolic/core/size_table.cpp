#include "symbolic/core/size_table.h"

#include <algorithm>

#include "symbolic/core/builder.h"

namespace jit2onnx {
namespace {

// No tensor that fits in memory is longer, and sums of such sizes stay far from overflow.
constexpr long double kLongestAxis = 0x1p48L;

Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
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
  atom.bounds = {std::max<long double>(atom.bounds.low, kMinInt),
                 std::min<long double>(atom.bounds.high, kMaxInt)};
  const Atom& stored = atoms_.try_emplace(std::move(key), std::move(atom)).first->second;
  return intern({{{&stored}, 1}}, 0);
}

Size SizeTable::intern(std::vector<Term> terms, int64_t offset) {
  terms = merged(std::move(terms));
  if (terms.empty()) return offset;
  Ints key;
  Interval bounds = {0, 0};
  const Block* block = nullptr;
  for (const Term& term : terms) {
    const auto coefficient = static_cast<long double>(term.coefficient);
    Interval range = {coefficient, coefficient};
    key.push_back(term.coefficient);
    for (const Atom* atom : term.factors) {
      key.push_back(atom->id);
      range = range * atom->bounds;
      block = inner(block, atom->block);
    }
    key.push_back(-1);
    bounds = {bounds.low + range.low, bounds.high + range.high};
  }
  Polynomial fresh = {std::move(terms), bounds, bounds.low, static_cast<int>(polynomials_.size()),
                      block};
  return {&polynomials_.try_emplace(std::move(key), std::move(fresh)).first->second, offset};
}

Size freeAxis(Tensor tensor, int64_t axis) {
  return builder().sizes().intern(
      {.kind = Atom::Kind::Axis, .tensor = tensor, .axis = axis, .bounds = {0, kLongestAxis}});
}

Size freeValue(Tensor tensor, Interval bounds) {
  return builder().sizes().intern({.kind = Atom::Kind::Value, .tensor = tensor, .bounds = bounds});
}

Interval boundsOf(Size size) {
  const auto offset = static_cast<long double>(size.offset());
  if (size.known()) return {offset, offset};
  return {size.symbolic()->bounds.low + offset, size.symbolic()->bounds.high + offset};
}

const Atom* soleAtom(Size size) {
  if (size.known() || size.offset() != 0 || size.symbolic()->terms.size() != 1) return nullptr;
  const Term& term = size.symbolic()->terms[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0] : nullptr;
}

int depthOf(Size size) { return size.known() ? 0 : size.symbolic()->block->depth; }

}  // namespace jit2onnx
