#include "passes/trace/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>

namespace jit2onnx::tracing {
namespace {

using Kind = Formula::Kind;

// How many different values must agree with a formula, beyond one for each fitted constant.
constexpr size_t kConfirmations = 2;
constexpr double kLargestExactInteger = 0x1p53;
constexpr double kFloat32Rounding = 5e-7;
constexpr int kLargestDivisor = 1024;
// For quotients inside larger formulas, where trying them all would take too long.
constexpr std::array kCommonDivisors = {2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 32, 64, 128};

double compute(Kind kind, double a, double b) {
  switch (kind) {
    case Kind::Add:
      return a + b;
    case Kind::Subtract:
      return a - b;
    case Kind::Multiply:
      return a * b;
    case Kind::FloorDivide:
      return std::floor(a / b);
    case Kind::Min:
      return std::min(a, b);
    case Kind::Max:
      return std::max(a, b);
    case Kind::Divide:
      return a / b;
    case Kind::Sqrt:
      return std::sqrt(a);
    case Kind::Log:
      return std::log(a);
    default:
      return a;
  }
}

Term make(Kind kind, Terms operands) {
  Series values(operands[0]->values.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = compute(kind, operands.front()->values[i], operands.back()->values[i]);
  return std::make_shared<Formula>(kind, std::move(values), std::move(operands));
}

Term constant(Kind kind, double value, const Term& like) {
  return std::make_shared<Formula>(kind, Series(like->values.size(), value));
}

/// `factor * term + offset`, with constants of this kind.
Term affine(Term term, double factor, double offset, Kind kind = Kind::Integer) {
  if (factor != 1) term = make(Kind::Multiply, {term, constant(kind, factor, term)});
  return offset == 0 ? term : make(Kind::Add, {term, constant(kind, offset, term)});
}

Term quotient(const Term& term, double divisor) {
  return make(Kind::FloorDivide, {term, constant(Kind::Integer, divisor, term)});
}

void append(Terms& terms, const Terms& more) {
  terms.insert(terms.end(), more.begin(), more.end());
}

/// Each of `left` with each of `right`, leaving out repeats.
Terms combined(Kind kind, const Terms& left, const Terms& right) {
  Terms terms;
  std::set<Series> seen;
  for (const Term& a : left) {
    for (const Term& b : right) {
      Term term = make(kind, {a, b});
      const auto isFinite = [](double value) { return std::isfinite(value); };
      if (std::ranges::all_of(term->values, isFinite) && seen.insert(term->values).second)
        terms.push_back(std::move(term));
    }
  }
  return terms;
}

bool isWhole(double value) {
  return value == std::floor(value) && std::abs(value) < kLargestExactInteger;
}

/// The nearest number of six digits, which is how a constant in the source is likely written.
double shortened(double value) {
  if (value == 0) return 0;
  const double scale = std::pow(10.0, 5 - std::floor(std::log10(std::abs(value))));
  return std::round(value * scale) / scale;
}

/// Fits the forms of formula to one target.
class Fit {
 public:
  explicit Fit(const Series& target) : target_(target) {
    for (size_t i = 0; i < target.size(); ++i) {
      if (!std::isnan(target[i])) seen_.push_back(i);
    }
  }

  template <typename Form>
  Term first(const Terms& terms, Form form) const {
    for (const Term& term : terms) {
      if (Term found = (this->*form)(term)) return found;
    }
    return nullptr;
  }

  /// `a * x + b`
  Term line(const Term& x) const {
    const auto ends = extremes(x);
    if (!ends) return nullptr;
    const double a = slope(x, *ends);
    const double b = target_[ends->first] - (a * x->values[ends->first]);
    if (!isWhole(a) || !isWhole(b)) return nullptr;
    const Term formula = affine(x, a, b);
    return agrees(formula) && isConfirmed(x, b == 0 ? 1 : 2) ? formula : nullptr;
  }

  /// `(a * x + b) / q`, rounded down.
  Term steps(const Term& x) const {
    const auto ends = extremes(x);
    if (!ends) return nullptr;
    // Over a range of few steps, different fractions look alike.
    const double range = x->values[ends->second] - x->values[ends->first];
    for (int q = 2; q <= kLargestDivisor && 3 * q <= range; ++q) {
      const double a = std::round(slope(x, *ends) * q);
      double least = -HUGE_VAL;
      double most = HUGE_VAL;
      bool dividesEvenly = true;
      for (size_t n = 0; n < seen_.size() && least <= most; ++n) {
        const double b = (q * target_[seen_[n]]) - (a * x->values[seen_[n]]);
        dividesEvenly &= n == 0 || b == least;
        least = std::max(least, b);
        most = std::min(most, b + q - 1);
      }
      if (a == 0 || least > most) continue;
      // Several offsets fit. That is harmless only if the model takes nothing but multiples.
      if (least < most && !dividesEvenly) return nullptr;
      const Term formula = quotient(affine(x, a, least), q);
      return isConfirmed(formula, 2) ? formula : nullptr;
    }
    return nullptr;
  }

  /// `min(x, c)` or `max(x, c)`, if both sides of the corner were seen.
  Term clamp(const Term& x) const {
    for (const Kind kind : {Kind::Min, Kind::Max}) {
      double corner = target_[seen_[0]];
      for (const size_t i : seen_)
        corner = compute(kind == Kind::Min ? Kind::Max : Kind::Min, corner, target_[i]);
      const auto saw = [&](double value) {
        return std::ranges::any_of(seen_, [&](size_t i) { return x->values[i] == value; });
      };
      const Term formula = make(kind, {x, constant(Kind::Integer, corner, x)});
      if (agrees(formula) && saw(corner - 1) && saw(corner + 1) && isConfirmed(x, 3))
        return formula;
    }
    return nullptr;
  }

  /// `a * x + b * y + c`
  Term plane(const Term& x, const Term& y) const {
    const size_t origin = seen_[0];
    const auto change = [&](size_t i) {
      return std::array{x->values[i] - x->values[origin], y->values[i] - y->values[origin],
                        target_[i] - target_[origin]};
    };
    std::array<double, 3> u = {};
    for (const size_t i : seen_) {
      const std::array<double, 3> v = change(i);
      const double determinant = (u[0] * v[1]) - (u[1] * v[0]);
      if (u[0] == 0 && u[1] == 0) u = v;
      if (determinant == 0) continue;
      const double a = ((u[2] * v[1]) - (u[1] * v[2])) / determinant;
      const double b = ((u[0] * v[2]) - (u[2] * v[0])) / determinant;
      const auto isOnIt = [&](size_t j) {
        const std::array<double, 3> w = change(j);
        return (a * w[0]) + (b * w[1]) == w[2];
      };
      if (a == 0 || b == 0 || !isWhole(a) || !isWhole(b) || !std::ranges::all_of(seen_, isOnIt))
        return nullptr;
      // So many pairs are tried that chance needs more to rule it out.
      if (!isConfirmed(x, 3) || !isConfirmed(y, 3)) return nullptr;
      const double c = target_[origin] - (a * x->values[origin]) - (b * y->values[origin]);
      return make(Kind::Add, {affine(x, a, 0), affine(y, b, c)});
    }
    return nullptr;
  }

  /// `a * x + b` in floating point, with the constants that reproduce the target best.
  Term realLine(const Term& x) const {
    const auto ends = extremes(x);
    if (!ends || !isConfirmed(x, 2)) return nullptr;
    const auto [low, high] = *ends;
    const double ratio = target_[high] / x->values[high];
    const double a = slope(x, *ends);
    const double b = target_[low] - (a * x->values[low]);
    Term close;
    for (const auto& [factor, offset] :
         {std::pair(shortened(ratio), 0.0), {ratio, 0.0}, {shortened(a), shortened(b)}, {a, b}}) {
      const Term formula = affine(x, factor, offset, Kind::Real);
      if (agrees(formula)) return formula;
      if (!close && agrees(formula, kFloat32Rounding)) close = formula;
    }
    return close;
  }

 private:
  using Ends = std::pair<size_t, size_t>;

  /// The traces in which a term is least and greatest, if it differs between any.
  std::optional<Ends> extremes(const Term& x) const {
    std::optional<Ends> ends;
    for (const size_t i : seen_) {
      if (!std::isfinite(x->values[i])) continue;
      if (!ends) ends = {i, i};
      if (x->values[i] < x->values[ends->first]) ends->first = i;
      if (x->values[i] > x->values[ends->second]) ends->second = i;
    }
    return ends && ends->first != ends->second ? ends : std::nullopt;
  }

  double slope(const Term& x, Ends ends) const {
    return (target_[ends.second] - target_[ends.first]) /
           (x->values[ends.second] - x->values[ends.first]);
  }

  bool agrees(const Term& formula, double tolerance = 0) const {
    return std::ranges::all_of(seen_, [&](size_t i) {
      const double error = std::abs(formula->values[i] - target_[i]);
      return formula->values[i] == target_[i] ||
             (std::isfinite(error) && error <= tolerance * std::abs(target_[i]));
    });
  }

  bool isConfirmed(const Term& x, size_t constants) const {
    std::set<double> values;
    for (const size_t i : seen_) {
      if (std::isfinite(x->values[i])) values.insert(x->values[i]);
    }
    return values.size() >= constants + kConfirmations;
  }

  const Series& target_;
  std::vector<size_t> seen_;
};

/// Sizes divided by a constant, rounded down or up, where both sides of a step were seen.
Terms quotientsOf(const Terms& sizes) {
  Terms terms;
  for (const int q : kCommonDivisors) {
    for (const Term& size : sizes) {
      for (const int offset : {0, q - 1}) {
        const auto saw = [&](int remainder) {
          return std::ranges::any_of(size->values, [&](double value) {
            return std::fmod(value + offset, q) == remainder;
          });
        };
        if (saw(0) && saw(q - 1)) terms.push_back(quotient(affine(size, 1, offset), q));
      }
    }
  }
  return terms;
}

}  // namespace

Term integerFormula(const Series& target, const Terms& sizes) {
  const auto isUsable = [](double value) { return std::isnan(value) || isWhole(value); };
  if (!std::ranges::all_of(target, isUsable)) return nullptr;
  const Fit fit(target);
  if (Term found = fit.first(sizes, &Fit::line)) return found;

  const Terms pairs = combined(Kind::Multiply, sizes, sizes);
  Terms simple = sizes;
  append(simple, pairs);
  append(simple, combined(Kind::Add, sizes, sizes));
  append(simple, combined(Kind::Subtract, sizes, sizes));
  for (const auto form : {&Fit::line, &Fit::steps, &Fit::clamp}) {
    if (Term found = fit.first(simple, form)) return found;
  }
  if (Term found = fit.first(combined(Kind::Multiply, simple, sizes), &Fit::line)) return found;

  const Terms quotients = quotientsOf(sizes);
  Terms rarer = quotients;
  for (const Kind kind : {Kind::FloorDivide, Kind::Min, Kind::Max})
    append(rarer, combined(kind, sizes, sizes));
  if (Term found = fit.first(rarer, &Fit::line)) return found;
  append(simple, rarer);
  for (size_t i = 0; i < simple.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (Term found = fit.plane(simple[i], simple[j])) return found;
    }
  }

  // One factor at a time, as there are too many of these products to keep.
  Terms factors = sizes;
  append(factors, pairs);
  append(factors, quotients);
  for (const Term& factor : factors) {
    if (Term found = fit.first(combined(Kind::Multiply, {factor}, factors), &Fit::line))
      return found;
  }
  return nullptr;
}

Term realFormula(const Series& target, const Terms& sizes) {
  if (const Term whole = integerFormula(target, sizes)) return make(Kind::ToReal, {whole});
  Terms integers = sizes;
  const Terms pairs = combined(Kind::Multiply, sizes, sizes);
  append(integers, pairs);
  append(integers, combined(Kind::Add, sizes, sizes));
  append(integers, combined(Kind::Multiply, pairs, sizes));
  for (const Term& size : sizes) append(integers, {affine(size, 1, -1), affine(size, 1, 1)});
  for (const Term& pair : pairs) integers.push_back(affine(pair, 1, -1));

  const Fit fit(target);
  for (const Term& integer : integers) {
    const Term x = make(Kind::ToReal, {integer});
    const Term one = constant(Kind::Real, 1, x);
    const Term root = make(Kind::Sqrt, {x});
    Terms shapes = {x, make(Kind::Divide, {one, x}), root, make(Kind::Divide, {one, root}),
                    make(Kind::Log, {x})};
    for (const Term& size : sizes)
      shapes.push_back(make(Kind::Divide, {make(Kind::ToReal, {size}), x}));
    if (Term found = fit.first(shapes, &Fit::realLine)) return found;
  }
  return nullptr;
}

}  // namespace jit2onnx::tracing
