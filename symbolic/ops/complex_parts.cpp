// Operators that make complex tensors, or take them apart.

#include "symbolic/algorithms/complex_math.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

/// On a real tensor, these operators return that very tensor.
Symbolic unlessReal(Aliasing aliasing, Tensor (*function)(const Complex&)) {
  return [=](Call& call) {
    if (!isComplex(self(call).dtype())) {
      call.aliases(Aliasing::Self);
      return self(call);
    }
    call.aliases(aliasing);
    return function(partsOf(self(call)));
  };
}

Complex complexSelf(Call& call) {
  if (!isComplex(self(call).dtype())) throw ModelRaises(call.name() + " needs a complex tensor");
  return partsOf(self(call));
}

Tensor conjugated(const Complex& z) { return complexTensor(conjugate(z)); }

Tensor isReal(Call& call) {
  const Tensor x = self(call);
  return isComplex(x.dtype()) ? equal(partsOf(x).im, 0) : fullLike(x, true, DType::Bool);
}

Tensor viewAsReal(Call& call) { return interleaved(complexSelf(call)); }
Tensor viewAsComplex(Call& call) { return complexTensor(deinterleaved(self(call))); }

}  // namespace

void addComplexParts(Registry& rules) {
  const auto add = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).takes({complex::asItIs()});
  };
  add("aten::complex", [](Call& call) {
    return complexTensor({call.tensor("real"), call.tensor("imag")});
  }).pointwise();
  add("aten::polar", [](Call& call) {
    return complexTensor(polar(call.tensor("abs"), call.tensor("angle")));
  }).pointwise();
  add("aten::isreal", isReal).pointwise().takes({jagged::elementwise()});
  add("aten::conj_physical", unlessReal(Aliasing::Fresh, conjugated))
      .pointwise()
      .takes({jagged::elementwise()});
  add("aten::view_as_real_copy", viewAsReal);
  add("aten::view_as_complex_copy", viewAsComplex);

  // These views change the dtype or the values, so they cannot be replayed on positions.
  add("aten::real", unlessReal(Aliasing::Unknown, [](const Complex& z) { return z.re; }))
      .takes({jagged::elementwise()});
  add("aten::conj", unlessReal(Aliasing::Unknown, conjugated)).takes({jagged::elementwise()});
  add("aten::_conj", [](Call& call) {
    return conjugated(complexSelf(call));
  }).aliases(Aliasing::Unknown);
  add("aten::imag", [](Call& call) { return complexSelf(call).im; }).aliases(Aliasing::Unknown);
  add("aten::view_as_real", viewAsReal).aliases(Aliasing::Unknown);
  add("aten::view_as_complex", viewAsComplex).aliases(Aliasing::Unknown);
}

}  // namespace jit2onnx
