#include "passes/read/mobile_operators.h"

#include <ATen/ops/clamp.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/linear.h>
#include <torch/custom_class.h>
#include <torch/library.h>

namespace jit2onnx {
namespace {

using Bound = std::optional<at::Scalar>;
using Sizes = std::vector<int64_t>;

/// Holds a weight, a bias, the layer's `Settings`, and the bounds of its result.
template <typename... Settings>
struct Context : torch::CustomClassHolder {
  using State = std::tuple<at::Tensor, std::optional<at::Tensor>, Settings..., Bound, Bound>;
  using Pointer = c10::intrusive_ptr<Context>;

  explicit Context(State state) : state(std::move(state)) {}

  template <typename Layer>
  static void define(torch::Library& library, const char* type, const std::string& name,
                     Layer layer) {
    torch::class_<Context>("xnnpack", type)
        .def_pickle([](const Pointer& self) { return self->state; },
                    [](State state) { return c10::make_intrusive<Context>(std::move(state)); });
    library.def((name + "_clamp_run").c_str(), [=](const at::Tensor& x, const Pointer& self) {
      const auto run = [&](const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                           const Settings&... settings, const Bound& low, const Bound& high) {
        const at::Tensor y = layer(x, weight, bias, settings...);
        return low || high ? at::clamp(y, low, high) : y;
      };
      return std::apply(run, self->state);
    });
    library.def((name + "_clamp_prepack").c_str(),
                [](at::Tensor weight, std::optional<at::Tensor> bias, Settings... settings,
                   const Bound& low, const Bound& high) {
                  return c10::make_intrusive<Context>(
                      State(std::move(weight), std::move(bias), std::move(settings)..., low, high));
                });
  }

  State state;
};

bool define() {
  if (torch::getCustomClass("__torch__.torch.classes.xnnpack.LinearOpContext")) return false;
  // It is never destroyed, as modules that use it may live to the end of the process.
  static auto* const kLibrary =
      new torch::Library(torch::Library::FRAGMENT, "prepacked", std::nullopt, __FILE__, __LINE__);
  torch::Library& library = *kLibrary;
  Context<>::define(library, "LinearOpContext", "linear",
                    [](const auto&... arguments) { return at::linear(arguments...); });
  Context<Sizes, Sizes, Sizes, int64_t>::define(
      library, "Conv2dOpContext", "conv2d",
      [](const auto&... arguments) { return at::conv2d(arguments...); });
  Context<Sizes, Sizes, Sizes, Sizes, int64_t>::define(
      library, "TransposeConv2dOpContext", "conv2d_transpose",
      [](const at::Tensor& x, const at::Tensor& weight, const std::optional<at::Tensor>& bias,
         const Sizes& stride, const Sizes& padding, const Sizes& extra, const Sizes& dilation,
         int64_t groups) {
        return at::conv_transpose2d(x, weight, bias, stride, padding, extra, groups, dilation);
      });
  return true;
}

}  // namespace

void defineMobileOperators() { [[maybe_unused]] static const bool kDefined = define(); }

}  // namespace jit2onnx
