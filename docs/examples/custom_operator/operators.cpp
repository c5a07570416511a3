// A team's own operators. Nothing here knows of jit2onnx.

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace {

std::span<float> elementsOf(const at::Tensor& x) {
  TORCH_CHECK(x.is_contiguous(), "the tensor must be contiguous");
  return {x.mutable_data_ptr<float>(), static_cast<size_t>(x.numel())};
}

template <typename Function>
at::Tensor mapped(const at::Tensor& x, Function function) {
  const at::Tensor dense = x.contiguous();
  at::Tensor y = at::empty(x.sizes(), x.options());
  std::ranges::transform(elementsOf(dense), elementsOf(y).begin(), function);
  return y;
}

at::Tensor softCap(const at::Tensor& x, double limit) {
  return mapped(x,
                [=](double value) { return static_cast<float>(limit * std::tanh(value / limit)); });
}

at::Tensor quickGelu(const at::Tensor& x, double alpha) {
  return mapped(
      x, [=](double value) { return static_cast<float>(value / (1 + std::exp(-alpha * value))); });
}

void decay(const at::Tensor& x, double rate) {
  for (float& value : elementsOf(x)) value *= static_cast<float>(1 - rate);
}

}  // namespace

TORCH_LIBRARY(acme, library) {
  library.def("soft_cap(Tensor x, *, float limit=30.0) -> Tensor");
  library.def("quick_gelu(Tensor x, float alpha=1.702) -> Tensor");
  library.def("decay(Tensor(a!) x, float rate) -> ()");
}

TORCH_LIBRARY_IMPL(acme, CPU, library) {
  library.impl("soft_cap", softCap);
  library.impl("quick_gelu", quickGelu);
  library.impl("decay", decay);
}
