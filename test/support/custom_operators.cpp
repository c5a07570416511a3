// Operators of the kinds that users write, in the namespace "demo".

#include "test/support/custom_operators.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_eig.h>
#include <ATen/ops/ones.h>
#include <torch/library.h>

namespace jit2onnx::test {
namespace {

using at::Tensor;
using MaybeTensor = std::optional<Tensor>;

Tensor affine(const Tensor& x, const MaybeTensor& shift, double scale, bool negate,
              std::optional<at::Device> /*device*/) {
  const Tensor y = shift ? (x * scale) + *shift : x * scale;
  return negate ? -y : y;
}

Tensor weigh(at::TensorList parts, c10::ArrayRef<double> weights, c10::string_view /*note*/) {
  Tensor total = parts[0] * weights[0];
  for (size_t i = 1; i < parts.size(); ++i) total = total + (parts[i] * weights[i]);
  return total;
}

Tensor& twiceInPlace(Tensor& x) { return x.mul_(2); }
Tensor& accumulate(const Tensor& x, Tensor& total) { return total.add_(x); }

void exchange(Tensor& a, Tensor& b) {
  const Tensor old = a.clone();
  a.copy_(b);
  b.copy_(old);
}

Tensor takeAll(Tensor& x) {
  Tensor old = x.clone();
  x.zero_();
  return old;
}

std::tuple<Tensor, Tensor> firstRows(const Tensor& x, int64_t most) {
  return {x.slice(0, 0, most).clone(), x.gt(0)};
}

Tensor gate(const Tensor& x) {
  const auto halves = x.contiguous().chunk(2, -1);
  Tensor y = halves[0].sigmoid() * halves[1] / std::sqrt(x.size(-1));
  y.select(-1, 0).add_(at::ones({}, x.options()));
  return x.dim() == 2 ? y : -y;
}

Tensor readsData(const Tensor& x) { return x * *x.const_data_ptr<float>(); }

Tensor hidesQuestion(const Tensor& x) {
  try {
    return x * x.size(0);
  } catch (const std::exception&) {
    return x;
  }
}

Tensor counts(const Tensor& x) {
  static int calls = 0;
  return x + ++calls;
}

void define(torch::Library& library) {
  const auto opaque = [&](const std::string& schema, auto kernel) {
    library.def(schema.c_str());
    const std::string name = schema.substr(0, schema.find('('));
    library.impl(name.c_str(), torch::dispatch(at::kCPU, kernel));
    library.impl(name.c_str(), torch::dispatch(at::kMeta, kernel));
  };
  opaque(
      "affine(Tensor x, Tensor? shift=None, float scale=2.0, *, bool negate=False, "
      "Device? device=None) -> Tensor",
      affine);
  opaque("weigh(Tensor[] parts, float[] weights, str note='') -> Tensor", weigh);
  opaque("twice(Tensor x) -> Tensor", [](const Tensor& x) { return x * 2; });
  opaque("twice.times(Tensor x, int times) -> Tensor",
         [](const Tensor& x, int64_t times) { return x * (2 * times); });
  opaque("twice_(Tensor(a!) x) -> Tensor(a!)", twiceInPlace);
  opaque("accumulate(Tensor x, *, Tensor(a!) total) -> Tensor(a!)", accumulate);
  opaque("exchange(Tensor(a!) a, Tensor(b!) b) -> ()", exchange);
  opaque("take_all(Tensor(a!) x) -> Tensor", takeAll);
  opaque("odd_columns(Tensor(a) x) -> Tensor(a)",
         [](const Tensor& x) { return x.slice(1, 1, {}, 2); });
  opaque("first_rows(Tensor x, int most) -> (Tensor, Tensor)", firstRows);
  library.def("copy(Tensor x) -> Tensor");
  library.impl("copy", torch::dispatch(at::kCPU, [](const Tensor& x) { return x.clone(); }));

  library.def("gate", gate);
  library.def("gate_twice", [](const Tensor& x) {
    static const auto kGate = c10::Dispatcher::singleton().findSchemaOrThrow("demo::gate", "");
    return kGate.typed<Tensor(const Tensor&)>().call(at::cat({x, x}, -1));
  });
  library.def("clear_first(Tensor(a!) x) -> ()", [](const Tensor& x) { x.select(0, 0).zero_(); });
  library.def("by_length", [](const Tensor& x) { return x.size(0) > 100 ? x * 2 : x * 3; });
  library.def("by_value",
              [](const Tensor& x) { return x.sum().item<float>() > 0 ? x * 2 : x * 3; });
  library.def("by_layout", [](const Tensor& x) { return x.is_contiguous() ? x * 2 : x * 3; });
  library.def("pairs", [](const Tensor& x, c10::SymInt extra) {
    return x.reshape_symint({x.sym_size(0) * 2, -1}) + std::move(extra);
  });
  library.def("reads_data", readsData);
  library.def("hides_question", hidesQuestion);
  library.def("counts", counts);
  library.def("decomposes", [](const Tensor& x) { return std::get<0>(at::linalg_eig(x)).abs(); });
}

}  // namespace

void defineDemoOperators() {
  static const torch::Library kLibrary = [] {
    torch::Library library(torch::Library::DEF, "demo", std::nullopt, __FILE__, __LINE__);
    define(library);
    return library;
  }();
}

}  // namespace jit2onnx::test
