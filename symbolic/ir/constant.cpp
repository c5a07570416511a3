#include "symbolic/ir/constant.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/quantize_per_tensor.h>

#include <cstring>

#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

std::string bytesOf(const at::Tensor& value) {
  const at::Tensor dense = value.resolve_conj().resolve_neg().contiguous();
  return dense.numel() == 0
             ? std::string()
             : std::string(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
}

template <typename T>
Tensor fromValues(std::span<const T> values, bool zeroDimensional, DType dtype) {
  std::string key = "literal";
  appendKey(key,
            std::array<char, 3>{std::is_integral_v<T>, zeroDimensional, static_cast<char>(dtype)});
  for (const T& value : values) appendKey(key, value);
  return draft().shared(std::move(key), [&]() -> Tensors {
    const at::Tensor exact = at::empty(zeroDimensional ? Ints() : Ints{std::ssize(values)},
                                       c10::CppTypeToScalarType<T>::value);
    std::ranges::copy(values, exact.mutable_data_ptr<T>());
    if (isQuantized(dtype)) {  // A stand-in, on a path that brings no tensor out of a branch.
      return {constant(at::quantize_per_tensor(exact.to(at::kFloat), 1, 0, toTorch(dtype)))};
    }
    return {constant(exact.to(toTorch(dtype)))};
  })[0];
}

template <typename T>
std::vector<T> elementsOf(Tensor x) {
  const at::Tensor value = knownValue(x).to(c10::CppTypeToScalarType<T>::value).contiguous();
  return {value.const_data_ptr<T>(), value.const_data_ptr<T>() + value.numel()};
}

}  // namespace

Tensor constant(const at::Tensor& value, const std::string& weightName) {
  require(value.layout() == c10::kStrided && !value.is_nested() && !value.is_meta(),
          "sparse, nested, MKLDNN and meta tensors cannot be stored in the model");
  const DType dtype = fromTorch(value.scalar_type());
  const bool wrapped = value.unsafeGetTensorImpl()->is_wrapped_number();
  const auto add = [&]() -> Tensors {
    Constant content = {.compute = [value] { return value.detach().cpu(); },
                        .weightName = weightName,
                        .wrappedNumber = wrapped};
    return {draft().addConstant(dtype, value.sizes().vec(),
                                std::make_shared<Constant>(std::move(content)))};
  };
  // Equal bytes do not make quantized tensors equal.
  if (!weightName.empty() || std::cmp_greater(value.nbytes(), kSmallConstantBytes) ||
      value.is_quantized()) {
    return add()[0];
  }

  std::string key = wrapped ? "number" : "constant";
  appendKey(key, dtype);
  appendKey(key, value.dim());
  for (const int64_t size : value.sizes()) appendKey(key, size);
  return draft().shared(key + bytesOf(value.cpu()), add)[0];
}

Tensor constant(double value, DType dtype) { return fromValues<double>({&value, 1}, true, dtype); }
Tensor constant(int64_t value, DType dtype) {
  return fromValues<int64_t>({&value, 1}, true, dtype);
}
Tensor constant(const Ints& values) { return fromValues<int64_t>(values, false, DType::Int64); }
Tensor constant(const std::vector<double>& values, DType dtype) {
  return fromValues<double>(values, false, dtype);
}

at::Tensor knownValue(Tensor x) {
  require(x.isConstant(), "it needs the content of a tensor that is known only at run time");
  require(!isQuantized(x.dtype()), "it does not take a quantized tensor; dequantize() it first");
  return x.info().constant->compute();
}

Ints knownIntegers(Tensor x) { return elementsOf<int64_t>(x); }
std::vector<double> knownReals(Tensor x) { return elementsOf<double>(x); }
std::string knownBytes(Tensor x) { return bytesOf(knownValue(x)); }

bool isFilledWith(Tensor x, double value) {
  // A weight that happens to be all zeros or ones stays in the model, under its name.
  return x.isConstant() && x.info().constant->weightName.empty() &&
         byteCount(x) <= kSmallConstantBytes &&
         std::ranges::all_of(knownReals(x), [&](double element) { return element == value; });
}

int64_t byteCount(Tensor x) { return x.numel().value() * byteSize(x.dtype()); }

Tensor sourceOf(Tensor x) { return x.info().constant->source ? x.info().constant->source : x; }

bool isWrappedNumber(Tensor x) { return x.isConstant() && x.info().constant->wrappedNumber; }

}  // namespace jit2onnx
