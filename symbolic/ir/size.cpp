#include "symbolic/ir/size.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ostream>

#include "symbolic/ir/draft.h"
#include "symbolic/ir/size_table.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

// Past these a polynomial is no longer expanded, so repeated arithmetic costs linear time.
constexpr size_t kMostTerms = 16;
constexpr size_t kHighestDegree = 8;

// TorchScript's integers wrap around.
int64_t wrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
int64_t wrappingProduct(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
int64_t floorQuotient(int64_t a, int64_t b) {
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

SizeTable& table() { return draft().sizes(); }

std::vector<Term> termsOf(Size size) {
  return size.known() ? std::vector<Term>() : size.symbolic()->terms;
}

Size atomOf(Atom::Kind kind, std::vector<Size> operands, Interval bounds) {
  return table().intern({.kind = kind, .operands = std::move(operands), .bounds = bounds});
}

Size keptSmall(Size size) {
  if (size.known()) return size;
  const std::vector<Term>& terms = size.symbolic()->terms;
  const auto isHigh = [](const Term& term) { return term.factors.size() > kHighestDegree; };
  if (terms.size() <= kMostTerms && std::ranges::none_of(terms, isHigh)) return size;
  return atomOf(Atom::Kind::Opaque, {size}, boundsOf(size));
}

std::vector<Size> inCanonicalOrder(std::vector<Size> sizes) {
  std::ranges::sort(sizes, {}, [](const Size& size) {
    return std::pair(size.known() ? -1 : size.symbolic()->id, size.offset());
  });
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  return sizes;
}

/// Also by the sizes of the tensors that exist on the current path.
Interval boundsOnThisPath(Size size) {
  const Interval always = boundsOf(size);
  if (size.known() || !size.symbolic()->axisOffset) return always;
  const int64_t beyond = (Size(size.offset()) - *size.symbolic()->axisOffset).value();
  const Interval here = Interval{0, kLongestAxis} + Interval{beyond, beyond};
  if (!here.isBounded()) return always;
  return {std::max(always.low, here.low), std::min(always.high, here.high)};
}

/// `a // b`, left as it is.
Size plainQuotient(Size a, Size b) {
  const Interval range = boundsOf(a);
  if (b.known() && b.value() > 0) {
    const auto divided = [&](int64_t bound) { return floorQuotient(bound, b.value()); };
    return atomOf(Atom::Kind::FloorDiv, {a, b}, {divided(range.low), divided(range.high)});
  }
  const Interval flipped = range * Interval{-1, -1};
  const bool nonNegative = range.low >= 0 && boundsOf(b).low >= 0;
  return atomOf(
      Atom::Kind::FloorDiv, {a, b},
      {nonNegative ? 0 : std::min(range.low, flipped.low), std::max(range.high, flipped.high)});
}

/// `a / b`, where `b` is one term that divides each term of `a`.
std::optional<Size> exactQuotient(Size a, Size b) {
  if (a.offset() != 0 || b.offset() != 0 || b.symbolic()->terms.size() != 1) return std::nullopt;
  const Term& divisor = b.symbolic()->terms[0];
  if (divisor.coefficient < 0 || mayWrap(b)) return std::nullopt;
  Size quotient = 0;
  for (Term term : termsOf(a)) {
    if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
    term.coefficient /= divisor.coefficient;
    for (const Atom* factor : divisor.factors) {
      const auto found = std::ranges::find(term.factors, factor);
      if (found == term.factors.end()) return std::nullopt;
      term.factors.erase(found);
    }
    quotient = quotient + (term.factors.empty() ? term.coefficient : table().intern({term}, 0));
  }
  return quotient;
}

Size floorDivByPositive(Size a, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  int64_t common = divisor;
  for (const Term& term : termsOf(a)) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.factors, term.coefficient / divisor});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient % divisor);
    }
  }
  const Size quotient = table().intern(whole, floorQuotient(a.offset(), divisor));
  if (rest.empty()) return quotient;

  for (Term& term : rest) term.coefficient /= common;
  const int64_t remainder = floorMod(a.offset(), divisor).value() / common;
  const Size numerator = table().intern(rest, remainder);
  if (mayWrap(numerator)) return plainQuotient(a, divisor);
  divisor /= common;

  // (x // p + r) // q is (x + r * p) // (p * q), which keeps a CNN's sizes one division deep.
  const Atom* nested = soleAtom(numerator - remainder);
  if (nested != nullptr && nested->kind == Atom::Kind::FloorDiv) {
    const Size first = nested->operands[1];
    if (first.known() && first.value() > 0 && first.value() < (kMaxInt >> 16) / divisor) {
      const Size shifted = nested->operands[0] + (first * remainder);
      if (!mayWrap(nested->operands[0]) && !mayWrap(shifted)) {
        return quotient + floorDiv(shifted, first * divisor);
      }
    }
  }
  return quotient + plainQuotient(numerator, divisor);
}

/// Whether `size` is a `kind` atom with an operand for which `test` holds.
template <typename Test>
bool anyOperand(Size size, Atom::Kind kind, Test test) {
  const Atom* atom = soleAtom(size);
  return atom != nullptr && atom->kind == kind && std::ranges::any_of(atom->operands, test);
}

bool boundsShowAtMost(Size a, Size b) {
  if (a == b || boundsOf(a).high <= boundsOnThisPath(b).low) return true;
  if (a.known() || b.known()) return false;
  const Size excess = b - a;
  const Interval range = boundsOnThisPath(excess);
  return range.low >= 0 && (!sumMayWrap(a, excess) || (boundsOnThisPath(a) + range).high < kMaxInt);
}

}  // namespace

int64_t Size::value() const {
  require(known(), "it needs a size or number that is known only at run time; fix that axis");
  return offset_;
}

Size operator+(Size a, Size b) {
  const int64_t offset = wrappingSum(a.offset(), b.offset());
  if (a.known() || b.known()) return {a.known() ? b.symbolic() : a.symbolic(), offset};
  std::vector<Term> terms = termsOf(a);
  std::ranges::copy(b.symbolic()->terms, std::back_inserter(terms));
  return keptSmall(table().intern(std::move(terms), offset));
}

Size operator-(Size a) { return a * -1; }
Size operator-(Size a, Size b) { return a + -b; }

Size operator*(Size a, Size b) {
  const int64_t offset = wrappingProduct(a.offset(), b.offset());
  if (a.known() && b.known()) return offset;
  if (a == 1 || b == 1) return a == 1 ? b : a;
  std::vector<Term> terms;
  for (const Term& left : termsOf(a)) {
    terms.push_back({left.factors, wrappingProduct(left.coefficient, b.offset())});
    for (Term right : termsOf(b)) {
      std::ranges::copy(left.factors, std::back_inserter(right.factors));
      terms.push_back({right.factors, wrappingProduct(left.coefficient, right.coefficient)});
    }
  }
  for (const Term& right : termsOf(b)) {
    terms.push_back({right.factors, wrappingProduct(right.coefficient, a.offset())});
  }
  return keptSmall(table().intern(std::move(terms), offset));
}

Size floorDiv(Size a, Size b) {
  if (b == 0) throw ModelRaises("division by zero");
  if (b == 1 || b == -1) return a * b;
  if (a.known() && b.known()) return floorQuotient(a.value(), b.value());
  if (a == b) return 1;
  // Sums and products hold modulo 2^64, but division does not distribute over one that wraps.
  if (mayWrap(a) || b == kMinInt) return plainQuotient(a, b);
  if (!b.known()) {
    const std::optional<Size> exact = exactQuotient(a, b);
    return exact ? *exact : plainQuotient(a, b);
  }
  if (b.value() > 0) return floorDivByPositive(a, b.value());
  return mayWrap(-a) ? plainQuotient(a, b) : floorDiv(-a, -b);
}

Size floorMod(Size a, Size b) {
  const Size remainder = a - (b * floorDiv(a, b));
  if (remainder.known() || boundsOf(b).low < 0) return remainder;
  // The difference alone does not show that it lies between 0 and the divisor.
  return atomOf(Atom::Kind::Opaque, {remainder, b},
                {0, std::max<int64_t>(boundsOf(b).high - 1, 0)});
}

Size ceilDiv(Size a, Size b) {
  const bool canRoundUp = boundsOf(b).low >= 0 && b != kMaxInt && !sumMayWrap(a, b - 1);
  return canRoundUp ? floorDiv(a + b - 1, b) : -floorDiv(-a, b);
}

Size min(Size a, Size b) {
  if (provablyAtMost(a, b)) return a;
  if (provablyAtMost(b, a)) return b;
  const Interval x = boundsOf(a);
  const Interval y = boundsOf(b);
  return atomOf(Atom::Kind::Min, inCanonicalOrder({a, b}),
                {std::min(x.low, y.low), std::min(x.high, y.high)});
}

Size max(Size a, Size b) {
  if (provablyAtMost(b, a)) return a;
  if (provablyAtMost(a, b)) return b;
  const Interval x = boundsOf(a);
  const Interval y = boundsOf(b);
  return atomOf(Atom::Kind::Max, inCanonicalOrder({a, b}),
                {std::max(x.low, y.low), std::max(x.high, y.high)});
}

Size broadcast(Size a, Size b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  requireAs(RefusalKind::Misfit, !a.known() || !b.known(), "sizes ", a, " and ", b,
            " do not broadcast");
  if (a.known() || b.known()) return a.known() ? a : b;
  std::vector<Size> operands;
  for (const Size& side : {a, b}) {
    const Atom* atom = soleAtom(side);
    const bool nested = atom != nullptr && atom->kind == Atom::Kind::Broadcast;
    std::ranges::copy(nested ? atom->operands : std::vector{side}, std::back_inserter(operands));
  }
  const Interval x = boundsOf(a);
  const Interval y = boundsOf(b);
  return atomOf(Atom::Kind::Broadcast, inCanonicalOrder(operands),
                {std::max<int64_t>(std::min(x.low, y.low), 0), std::max(x.high, y.high)});
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  const size_t lead = a.size() - b.size();
  for (size_t i = 0; i < b.size(); ++i) shape[lead + i] = broadcast(a[lead + i], b[i]);
  return shape;
}

Size product(std::span<const Size> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies());
}

bool provablyAtMost(Size a, Size b) {
  return b == kMaxInt || a == kMinInt || boundsShowAtMost(a, b) ||
         anyOperand(a, Atom::Kind::Min, [&](Size part) { return boundsShowAtMost(part, b); }) ||
         anyOperand(b, Atom::Kind::Max, [&](Size part) { return boundsShowAtMost(a, part); });
}

bool provablyDiffer(Size a, Size b) {
  if (a.symbolic() == b.symbolic()) return a.offset() != b.offset();
  const Size difference = a - b;
  return provablyPositive(difference) || provablyPositive(-difference);
}

bool allKnown(std::span<const Size> sizes) { return std::ranges::all_of(sizes, &Size::known); }

Ints valuesOf(std::span<const Size> sizes) {
  Ints values(sizes.size());
  std::ranges::transform(sizes, values.begin(), &Size::value);
  return values;
}

Shape toShape(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

std::ostream& operator<<(std::ostream& out, const Size& size) {
  return size.known() ? out << size.offset() : out << '?';
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  out << '[';
  for (size_t i = 0; i < shape.size(); ++i) out << (i > 0 ? "," : "") << shape[i];
  return out << ']';
}

}  // namespace jit2onnx
