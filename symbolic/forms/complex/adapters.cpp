// Serves a call on complex tensors, mostly by running the operator's real rule on their parts.

#include "symbolic/forms/complex/adapters.h"

#include <algorithm>

#include "symbolic/algorithms/complex_math.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::complex {
namespace {

using Names = std::vector<std::string_view>;

bool holdsComplex(const Value& value) {
  return static_cast<bool>(findTensor(value, [](Tensor x) { return isComplex(x.dtype()); }));
}

std::optional<DType> dtypeArgument(const Call& call) {
  const std::optional<DType> dtype = call.givenDType();
  return dtype && isComplex(*dtype) ? dtype : std::nullopt;
}

/// One part of a tensor, a number or a list, after a cast to `dtype` if there is one.
Value partOf(const Value& value, Tensor Complex::* part, std::optional<DType> dtype = {}) {
  return mapLeaves(value, [&](const Value& leaf) -> Value {
    if (const auto* tensor = leaf.as<Tensor>()) {
      return partsOf(dtype ? cast(*tensor, *dtype) : *tensor).*part;
    }
    if (leaf.isNone()) return leaf;
    return part == &Complex::re ? Value(leaf.scalar()) : Value(0);
  });
}

/// Runs the real rule with some arguments replaced. Any other complex tensor is there for its
/// shape.
Value runReal(const Rule& rule, Call& call, const std::map<size_t, Value>& replacements) {
  Call real = call;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (replacements.contains(i)) {
      real.replace(i, replacements.at(i));
    } else if (holdsComplex(call.arguments()[i])) {
      real.replace(i, partOf(call.arguments()[i], &Complex::re));
    }
  }
  if (const std::optional<DType> dtype = dtypeArgument(call)) {
    real.replace(*call.positionOf("dtype"), static_cast<int>(partType(*dtype)));
  }
  const Value result = applyRule(rule, real);
  call.followCopy(real);
  return result;
}

Value paired(const Value& re, const Value& im) {
  require(re.as<Sequence>() == nullptr,
          "a list of complex tensors must have a length that is known at export time");
  if (re.items() == nullptr) return complexTensor({re.tensor(), im.tensor()});
  Values items;
  for (const Value& item : *re.items()) items.push_back(paired(item, im.items()->at(items.size())));
  return {re.group(), std::move(items)};
}

Value byParts(const Rule& rule, Call& call, const Names& alsoIn, bool joins) {
  std::vector<size_t> positions;
  if (!call.positionOf("condition")) positions.push_back(0);
  for (const std::string_view argument : alsoIn) {
    if (call.has(argument)) positions.push_back(*call.positionOf(argument));
  }
  require(!positions.empty(), "its condition cannot be complex");
  Values data;
  for (const size_t position : positions) data.push_back(call.arguments()[position]);
  std::optional<DType> dtype;
  if (joins) dtype = commonType(data);
  // Without a complex result there is a real one to keep, as in `expand_as` and `copy_`.
  const bool staysReal = dtype ? !isComplex(*dtype) : !holdsComplex(data[0]);
  require(dtypeArgument(call) ? call.overload() != "dtype" : !call.has("dtype"),
          "it cannot change between a real and a complex dtype");
  if (staysReal && !dtypeArgument(call)) return runReal(rule, call, {});

  const auto run = [&](Tensor Complex::* part) {
    std::map<size_t, Value> parts;
    for (size_t i = 0; i < data.size(); ++i) parts[positions[i]] = partOf(data[i], part, dtype);
    return runReal(rule, call, parts);
  };
  const Value re = run(&Complex::re);
  return paired(re, run(&Complex::im));
}

Value byFourProducts(const Rule& rule, Call& call) {
  const std::optional<size_t> listed = call.positionOf("tensors");
  const Values factors = listed ? call.arguments()[*listed].elements()
                                : Values{call.arguments()[0], call.arguments()[1]};
  require(factors.size() == 2, "it takes complex tensors only as two operands");
  const Complex a = partsOf(cast(factors[0].tensor(), commonType(factors)));
  const Complex b = partsOf(cast(factors[1].tensor(), commonType(factors)));
  const auto times = [&](Tensor x, Tensor y) {
    if (listed) return runReal(rule, call, {{*listed, Tensors{x, y}}}).tensor();
    return runReal(rule, call, {{0, x}, {1, y}}).tensor();
  };
  const Tensor reRe = times(a.re, b.re);
  const Tensor reIm = times(a.re, b.im);
  const Tensor imRe = times(a.im, b.re);
  return complexTensor({reRe - times(a.im, b.im), reIm + imRe});
}

Value filled(const Rule& rule, Call& call) {
  require(std::none_of(call.arguments().begin() + 1, call.arguments().end(), holdsComplex),
          "it does not take a complex value");
  const bool isReal = call.has("dtype") && !dtypeArgument(call);
  const Tensor real = runReal(rule, call, {}).tensor();
  return isReal ? real : complexTensor(partsOf(real));
}

Tensor asResult(Tensor real) { return real; }
Tensor asResult(const Complex& z) { return complexTensor(z); }

template <typename Result>
FormAdapter ofSelf(Result (*function)(const Complex&)) {
  return {TensorForm::Complex, [=](const Rule&, Call& call) {
            return asResult(function(partsOf(call.tensor("self"))));
          }};
}

template <typename Result>
FormAdapter ofSelfAndOther(Result (*function)(const Complex&, const Complex&)) {
  return {TensorForm::Complex, [=](const Rule&, Call& call) {
            const DType dtype = commonType({call.value("self"), call.value("other")});
            const Complex a = partsOf(asTensor(call.value("self"), dtype));
            return asResult(function(a, partsOf(asTensor(call.value("other"), dtype))));
          }};
}

Value raised(const Rule& /*rule*/, Call& call) {
  const DType dtype = commonType({call.value("self"), call.value("exponent")});
  const Complex base = partsOf(asTensor(call.value("self"), dtype));
  const auto* number = call.value("exponent").as<Scalar>();
  require(number != nullptr && number->known(),
          "a complex power needs a real exponent that is known at export time");
  return complexTensor(complexPower(base, number->real()));
}

}  // namespace

FormAdapter asItIs() {
  return {TensorForm::Complex, [](const Rule& rule, Call& call) { return rule.symbolic(call); }};
}

FormAdapter linear(const char* alsoIn) {
  return {TensorForm::Complex, [=](const Rule& rule, Call& call) {
            return byParts(rule, call, alsoIn == nullptr ? Names() : Names{alsoIn}, false);
          }};
}

FormAdapter joining(const Names& alsoIn) {
  return {TensorForm::Complex,
          [=](const Rule& rule, Call& call) { return byParts(rule, call, alsoIn, true); }};
}

FormAdapter bilinear() { return {TensorForm::Complex, byFourProducts}; }

FormAdapter adjoint() {
  return {TensorForm::Complex, [](const Rule& rule, Call& call) {
            const Tensor transposed = byParts(rule, call, {}, false).tensor();
            call.aliases(Aliasing::Unknown);
            return complexTensor(conjugate(partsOf(transposed)));
          }};
}

FormAdapter ofMagnitudes() {
  return {TensorForm::Complex, [](const Rule& rule, Call& call) {
            return runReal(rule, call, {{0, magnitude(partsOf(call.tensor("self")))}});
          }};
}

FormAdapter filling() { return {TensorForm::Complex, filled}; }

FormAdapter unary(Complex (*function)(const Complex&)) { return ofSelf(function); }
FormAdapter unary(Tensor (*function)(const Complex&)) { return ofSelf(function); }
FormAdapter binary(Complex (*function)(const Complex&, const Complex&)) {
  return ofSelfAndOther(function);
}
FormAdapter binary(Tensor (*function)(const Complex&, const Complex&)) {
  return ofSelfAndOther(function);
}
FormAdapter power() { return {TensorForm::Complex, raised}; }

}  // namespace jit2onnx::complex
