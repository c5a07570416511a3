#include "symbolic/emit/complex.h"

#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

constexpr auto kPairNode = "ComplexPair";

Complex partsOfConstant(Tensor z) {
  std::string key = "parts";
  appendKey(key, z.info().id);
  const Tensors parts = draft().shared(std::move(key), [&]() -> Tensors {
    const at::Tensor value = knownValue(z).resolve_conj().resolve_neg();
    const std::string& name = z.info().constant->weightName;
    return {constant(at::real(value).contiguous(), name.empty() ? name : name + ".real"),
            constant(at::imag(value).contiguous(), name.empty() ? name : name + ".imag")};
  });
  return {parts[0], parts[1]};
}

}  // namespace

Complex partsOf(Tensor z) {
  if (!isComplex(z.dtype())) return {z, fullLike(z, 0, z.dtype())};
  if (z.isConstant()) return partsOfConstant(z);
  const Node* pair = producerIf(z, kPairNode);
  require(pair != nullptr,
          "a complex tensor cannot be carried through a run-time loop or kept as changing state; "
          "keep torch.view_as_real of it instead");
  return {pair->inputs[0], pair->inputs[1]};
}

Tensor complexTensor(const Complex& parts) {
  const DType dtype = parts.re.dtype();
  require((dtype == DType::Float32 || dtype == DType::Float64) && parts.im.dtype() == dtype,
          "complex numbers made of ", dtype, " are not supported");
  const Shape shape = broadcast(parts.re.shape(), parts.im.shape());
  return draft().addPlaceholder(
      {kPairNode, {expand(parts.re, shape), expand(parts.im, shape)}},
      TensorType::of(dtype == DType::Float32 ? DType::Complex64 : DType::Complex128, shape));
}

bool isProvablyReal(const Complex& z) {
  const Node* expansion = producerIf(z.im, "Expand");
  return isFilledWith(expansion != nullptr ? expansion->inputs[0] : z.im, 0);
}

bool movesComplex(std::string_view type, const Tensors& inputs) {
  return std::ranges::any_of(inputs, [](Tensor x) { return x && isComplex(x.dtype()); }) &&
         onlyMovesElements(type);
}

Tensors onEachPart(const Tensors& inputs, const std::function<Tensors(Tensors)>& emit) {
  const auto emitFor = [&](Tensor Complex::* part) {
    Tensors real = inputs;
    for (Tensor& x : real) {
      if (x && isComplex(x.dtype())) x = partsOf(x).*part;
    }
    return emit(std::move(real));
  };
  Tensors outputs = emitFor(&Complex::re);
  const Tensors imaginary = emitFor(&Complex::im);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = complexTensor({outputs[i], assumeShape(imaginary[i], outputs[i].shape())});
  }
  return outputs;
}

DType partType(DType dtype) {
  if (!isComplex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

Tensor castComplex(Tensor x, DType dtype) {
  if (!isComplex(x.dtype())) return complexTensor(partsOf(cast(x, partType(dtype))));
  const auto [re, im] = partsOf(x);
  if (dtype == DType::Bool) return cast(re, dtype) | cast(im, dtype);
  if (!isComplex(dtype)) return cast(re, dtype);
  return complexTensor({cast(re, partType(dtype)), cast(im, partType(dtype))});
}

}  // namespace jit2onnx
