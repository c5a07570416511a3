// Python's arithmetic on numbers that are known only at run time. LibTorch computes the rest.

#include "symbolic/algorithms/bits.h"
#include "symbolic/algorithms/ordering.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Scalar first(Call& call) { return call.value(0).scalar(); }
Scalar second(Call& call) { return call.value(1).scalar(); }
Tensor real(const Scalar& number) { return number.tensor(DType::Float64); }
bool isReal(const Scalar& number) { return number.dtype() == DType::Float64; }

/// Sizes stay symbolic. With a float on either side, both are floats.
template <typename OnSizes, typename OnReals>
Symbolic arithmetic(OnSizes onSizes, OnReals onReals) {
  return [=](Call& call) -> Value {
    const Scalar a = first(call);
    const Scalar b = second(call);
    if (isReal(a) || isReal(b)) return Scalar::of(onReals(real(a), real(b)));
    return onSizes(a.size(), b.size());
  };
}

template <typename Function>
Symbolic onReals(Function function) {
  return [=](Call& call) { return Scalar::of(function(real(first(call)), real(second(call)))); };
}

template <typename Function>
Symbolic onReal(Function function) {
  return [=](Call& call) { return Scalar::of(function(real(first(call)))); };
}

Symbolic rounding(Tensor (*function)(Tensor)) {
  return [=](Call& call) {
    const Scalar number = first(call);
    return isReal(number) ? Scalar::of(function(real(number))) : number;
  };
}

/// A list of numbers of any length, as a 1-d tensor.
Tensor vectorOf(const Value& numbers, DType ifEmpty) {
  if (numbers.items() != nullptr && numbers.items()->empty()) return full({0}, 0, ifEmpty);
  return toSequence(numbers).data;
}

Scalar areEqual(const Value& a, const Value& b) {
  if (a.as<Scalar>() != nullptr) return isEqual(a.scalar(), b.scalar());
  if (a.items() != nullptr && b.items() != nullptr) {
    Scalar all = a.items()->size() == b.items()->size();
    for (size_t i = 0; !all.is(0) && i < a.items()->size(); ++i) {
      all = both(all, areEqual((*a.items())[i], (*b.items())[i]));
    }
    return all;
  }
  const Tensor x = vectorOf(a, DType::Int64);
  const Tensor y = vectorOf(b, DType::Int64);
  const Size common = min(x.size(0), y.size(0));
  if (common == 0) return isEqual(x.size(0), y.size(0));
  const Tensor same = all(equal(narrow(x, 0, 0, common), narrow(y, 0, 0, common)), {0});
  return both(isEqual(x.size(0), y.size(0)), Scalar::of(same));
}

/// Folds a list of known length number by number, which keeps sizes symbolic.
template <typename Combine, typename Reduce>
Value reduceList(const Value& numbers, Combine combine, Reduce reduce) {
  if (numbers.items() == nullptr) return Scalar::of(reduce(toSequence(numbers).data));
  Scalar result = numbers.items()->at(0).scalar();
  for (const Value& item : std::span(*numbers.items()).subspan(1))
    result = combine(result, item.scalar());
  return result;
}

Symbolic extreme(bool largest) {
  const auto pick = [=](const Scalar& a, const Scalar& b) -> Scalar {
    if (!isReal(a) && !isReal(b)) return (largest ? max : min)(a.size(), b.size());
    return choose(largest ? isLess(b, a) : isLess(a, b), a.to(DType::Float64),
                  b.to(DType::Float64));
  };
  return [=](Call& call) -> Value {
    if (call.argumentCount() == 2) return pick(first(call), second(call));
    return reduceList(call.value(0), pick,
                      [=](Tensor x) { return (largest ? amax : amin)(x, {0}, false); });
  };
}

Value sumOfList(Call& call) {
  const auto add = [](const Scalar& a, const Scalar& b) -> Scalar {
    return isReal(a) ? Scalar::of(a + b) : Scalar(a.size() + b.size());
  };
  return reduceList(call.value(0), add, [](Tensor x) {
    return sum(isFloating(x.dtype()) ? x : cast(x, DType::Int64), {0});
  });
}

Symbolic quantifier(bool every) {
  return [=](Call& call) {
    const auto combine = [=](const Scalar& a, const Scalar& b) {
      return (every ? both : either)(a.to(DType::Bool), b.to(DType::Bool));
    };
    return reduceList(call.value(0), combine, [=](Tensor x) {
      return (every ? all : any)(cast(x, DType::Bool), {0}, false);
    });
  };
}

Tensor matches(Call& call) {
  return equal(vectorOf(call.value(0), second(call).dtype()), second(call));
}

Value contains(Call& call) {
  if (call.value(0).items() == nullptr) return Scalar::of(any(matches(call), {0}));
  Scalar found = false;
  for (const Value& item : *call.value(0).items())
    found = either(found, areEqual(item, call.value(1)));
  return found;
}

Tensor sorted(const Value& numbers, bool descending) {
  const Tensor x = toSequence(numbers).data;
  needOpset(11, "sorting a list");
  return topKOfNumbers(x, 0, x.size(0), descending).values;
}

Value sortInPlace(Call& call) {
  call.replace(0, Sequence{sorted(call.value(0), call.flag("reverse"))});
  return {};
}

Value removeFirst(Call& call) {
  call.replace(
      0, erased(toSequence(call.value(0)), toSize(argExtreme(matches(call), 0, true, false))));
  return {};
}

Symbolic bitwise(Tensor (*onIntegers)(Tensor, Tensor),
                 Scalar (*onBools)(const Scalar&, const Scalar&)) {
  return [=](Call& call) {
    if (first(call).dtype() == DType::Bool) return onBools(first(call), second(call));
    return Scalar::of(onIntegers(first(call).tensor(), second(call).tensor()));
  };
}

/// TorchScript shifts as the processor does, by the lowest six bits of the count.
Symbolic shift(Size (*byFactor)(Size, Size), Tensor (*byCount)(Tensor, Tensor)) {
  return [=](Call& call) -> Value {
    const Size count = floorMod(second(call).size(), 64);
    if (count.known() && count != 63)
      return byFactor(first(call).size(), int64_t{1} << count.value());
    return Scalar::of(byCount(first(call).tensor(), toTensor(count)));
  };
}

Value rangeLength(Call& call) {
  const Size step = call.size("step");
  return max(ceilDiv(call.size("hi") - call.size("lo"), step), 0);
}

Value divmod(Call& call) {
  const Scalar a = first(call);
  const Scalar b = second(call);
  if (!isReal(a) && !isReal(b))
    return tuple({floorDiv(a.size(), b.size()), floorMod(a.size(), b.size())});
  const Tensor quotient = floor(real(a) / real(b));
  return tuple({Scalar::of(quotient), Scalar::of(real(a) - (quotient * real(b)))});
}

void addArithmetic(Registry& rules) {
  rules.addForNumbers("aten::add", arithmetic(std::plus(), std::plus()));
  rules.addForNumbers("aten::sub", arithmetic(std::minus(), std::minus()));
  rules.addForNumbers("aten::mul", arithmetic(std::multiplies(), std::multiplies()));
  rules.addForNumbers("aten::div", onReals(std::divides()));
  rules.addForNumbers("aten::floordiv",
                      arithmetic(floorDiv, [](Tensor a, Tensor b) { return floor(a / b); }));
  rules.addForNumbers("aten::remainder", arithmetic(floorMod, [](Tensor a, Tensor b) {
                        return fmod(b + fmod(a, b), b);
                      }));
  rules.addForNumbers("aten::__round_to_zero_floordiv",
                      [](Call& call) { return Scalar::of(first(call) / second(call)); });
  rules.addForNumbers("aten::divmod", divmod);
  rules.addForNumbers("aten::fmod", onReals([](Tensor a, Tensor b) { return fmod(a, b); }));
  rules.addForNumbers("aten::pow", onReals([](Tensor a, Tensor b) { return pow(a, b); }));
  rules.addForNumbers("aten::neg", [](Call& call) -> Value {
    return isReal(first(call)) ? Scalar::of(-real(first(call))) : -first(call).size();
  });
  rules.addForNumbers("prim::abs", [](Call& call) -> Value {
    const Scalar number = first(call);
    return isReal(number) ? Scalar::of(abs(real(number))) : max(number.size(), -number.size());
  });
  rules.addForNumbers("prim::max", extreme(true));
  rules.addForNumbers("prim::min", extreme(false));
  rules.addForNumbers("aten::floor", rounding(floor));
  rules.addForNumbers("aten::ceil", rounding(ceil));
  rules.addForNumbers("aten::round", rounding(round));
  rules.addForNumbers("aten::__lshift__", shift(operator*, shiftLeft));
  rules.addForNumbers("aten::__rshift__", shift(floorDiv, shiftRight));
  rules.addForNumbers("aten::__range_length", rangeLength);
  rules.addForNumbers("aten::__derive_index", [](Call& call) {
    return call.size("start") + (call.size("index") * call.size("step"));
  });
}

void addMath(Registry& rules) {
  for (const auto& [name, type] : {std::pair("sqrt", "Sqrt"),
                                   {"exp", "Exp"},
                                   {"sin", "Sin"},
                                   {"tanh", "Tanh"},
                                   {"fabs", "Abs"}}) {
    rules.addForNumbers(message("aten::", name),
                        onReal([type](Tensor x) { return op(type, {x}); }));
  }
  rules.addForNumbers("aten::cos",
                      onReal([](Tensor x) { return op("Sin", {x + (std::numbers::pi / 2)}); }));
  rules.addForNumbers("aten::log10", onReal([](Tensor x) { return log(x) / std::numbers::ln10; }));
  rules.addForNumbers("aten::log", [](Call& call) {
    const Tensor natural = log(real(first(call)));
    return Scalar::of(call.argumentCount() == 1 ? natural : natural / log(real(second(call))));
  });
  rules.addForNumbers("aten::isnan", onReal(isNaN));
  rules.addForNumbers("aten::isinf", onReal(isInf));
  rules.addForNumbers("aten::isfinite", onReal([](Tensor x) { return abs(x) < kInfinity; }));
}

void addLogic(Registry& rules) {
  rules.addForNumbers("aten::lt", [](Call& call) { return isLess(first(call), second(call)); });
  rules.addForNumbers("aten::gt", [](Call& call) { return isLess(second(call), first(call)); });
  rules.addForNumbers("aten::le", [](Call& call) { return isAtMost(first(call), second(call)); });
  rules.addForNumbers("aten::ge", [](Call& call) { return isAtMost(second(call), first(call)); });
  rules.addForNumbers("aten::eq",
                      [](Call& call) { return areEqual(call.value(0), call.value(1)); });
  rules.addForNumbers("aten::ne",
                      [](Call& call) { return negation(areEqual(call.value(0), call.value(1))); });
  rules.addForNumbers("aten::__not__", [](Call& call) { return negation(first(call)); });
  rules.addForNumbers("aten::__and__", bitwise(bitwiseAnd, both));
  rules.addForNumbers("aten::__or__", bitwise(bitwiseOr, either));
  rules.addForNumbers("aten::__xor__", bitwise(bitwiseXor, [](const Scalar& a, const Scalar& b) {
                        return negation(isEqual(a, b));
                      }));
  // The schema's result type does the conversion.
  for (const char* name : {"aten::Int", "aten::Float", "aten::Bool"})
    rules.addForNumbers(name, first);
}

void addListQueries(Registry& rules) {
  rules.addForNumbers("aten::sum", sumOfList);
  rules.addForNumbers("aten::any", quantifier(false));
  rules.addForNumbers("aten::all", quantifier(true));
  rules.addForNumbers("aten::__contains__", contains);
  rules.addForNumbers("aten::count", [](Call& call) {
    return Scalar::of(sum(cast(matches(call), DType::Int64), {0}));
  });
  rules.addForNumbers("aten::index", [](Call& call) {
    return Scalar::of(argExtreme(matches(call), 0, true, false));
  });
  rules.addForNumbers("aten::sorted",
                      [](Call& call) { return Sequence{sorted(call.value(0), false)}; });
  rules.addForNumbers("aten::sort", sortInPlace);
  rules.addForNumbers("aten::remove", removeFirst);
  rules.addForNumbers("aten::Size", [](Call& call) { return call.value(0); });
  rules.addForNumbers("prim::rangelist",
                      [](Call& call) { return Sequence{arange(max(first(call).size(), 0))}; });
  for (const char* name : {"aten::_infer_size", "aten::broadcast_shapes"}) {
    rules.addForNumbers(name,
                        [](Call& call) { return broadcast(call.sizes("a"), call.sizes("b")); });
  }
}

}  // namespace

void addNumbers(Registry& rules) {
  addArithmetic(rules);
  addMath(rules);
  addLogic(rules);
  addListQueries(rules);
}

}  // namespace jit2onnx
