#pragma once

// Exports models written in C++, by tracing them at many sizes. See docs/cpp.md for the limits.

#include <ATen/core/Tensor.h>

#include <concepts>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "jit2onnx/export.h"

namespace torch::nn {
class Module;
}

namespace jit2onnx {
namespace detail {

using Tensors = std::vector<at::Tensor>;
constexpr size_t kMostArguments = 12;

template <typename T>
concept IsModule = std::convertible_to<T*, torch::nn::Module*>;
/// A module, or a holder of one or a pointer to one.
template <typename T>
concept HasModule = IsModule<std::remove_reference_t<T>> ||
                    IsModule<std::remove_reference_t<decltype(*std::declval<T&>())>>;

template <typename T>
auto& moduleOf(T& model) {
  if constexpr (IsModule<T>) {
    return model;
  } else {
    return *model;
  }
}

template <typename M>
auto forwardOf(M& module) {
  return [&module](auto&... inputs) -> decltype(module.forward(inputs...)) {
    return module.forward(inputs...);
  };
}

template <typename T>
void flatten(const T& result, Tensors& outputs) {
  if constexpr (std::derived_from<T, at::Tensor>) {
    if (result.defined()) outputs.push_back(result);
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : result) flatten(item, outputs);
  } else if constexpr (requires { result.has_value(); }) {
    if (result.has_value()) flatten(*result, outputs);
  } else {
    static_assert(
        requires { std::tuple_size<T>::value; },
        "the model must return tensors, or tuples, vectors or optionals of them");
    std::apply([&](const auto&... items) { (flatten(items, outputs), ...); }, result);
  }
}

template <size_t>
using TensorAt = at::Tensor&;

template <typename F, size_t... I>
constexpr bool takes(std::index_sequence<I...> /*indices*/) {
  return std::invocable<F&, TensorAt<I>...>;
}

template <typename F, size_t... N>
constexpr bool takesSeparateTensors(std::index_sequence<N...> /*counts*/) {
  return (takes<F>(std::make_index_sequence<N + 1>()) || ...);
}

/// The number of inputs is known only at run time, so each possible call is compiled.
template <typename F, size_t... I>
void callWith(F& function, Tensors& inputs, Tensors& outputs, std::index_sequence<I...> indices) {
  if constexpr (sizeof...(I) > 0) {
    if constexpr (takes<F>(indices)) {
      if (inputs.size() == sizeof...(I)) return flatten(function(inputs[I]...), outputs);
    }
  }
  if constexpr (sizeof...(I) < kMostArguments) {
    callWith(function, inputs, outputs, std::make_index_sequence<sizeof...(I) + 1>());
  } else {
    throw UsageError("the model cannot be called with " + std::to_string(inputs.size()) +
                     " tensor(s); give one input spec for each of its arguments");
  }
}

template <typename F>
std::function<Tensors(Tensors)> overTensors(F function) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): some functions change their inputs.
  return [function = std::move(function)](Tensors inputs) mutable {
    Tensors outputs;
    if constexpr (takesSeparateTensors<F>(std::make_index_sequence<kMostArguments>())) {
      callWith(function, inputs, outputs, std::index_sequence<>());
    } else {
      static_assert(std::invocable<F&, Tensors&>,
                    "the model must take tensors, or one std::vector of them; wrap it in a lambda");
      flatten(function(inputs), outputs);
    }
    return outputs;
  };
}

}  // namespace detail

/// What to trace. It refers to the module, which must outlive it.
///
/// A function takes a tensor for each input, or one `std::vector` of them all. It returns a tensor,
/// or tuples, vectors and optionals of tensors, which flatten in order.
struct Traceable {
  /// A module's `forward`.
  template <detail::HasModule M>
  Traceable(M&& model) : Traceable(model, detail::forwardOf(detail::moduleOf(model))) {}

  /// A function that uses a module, which is put in eval mode and gives the weights their names.
  template <detail::HasModule M, typename F>
  Traceable(M&& model, F function)
      : module(&detail::moduleOf(model)), function(detail::overTensors(std::move(function))) {}

  /// A function alone. The tensors that it captures become constants.
  template <typename F>
    requires(!detail::HasModule<F> && !std::same_as<F, Traceable>)
  Traceable(F function) : function(detail::overTensors(std::move(function))) {}

  torch::nn::Module* module = nullptr;
  std::function<std::vector<at::Tensor>(std::vector<at::Tensor>)> function;
};

/// All inputs must be dense tensors.
struct TraceOptions : Options, SaveOptions {
  /// Sizes at which to trace a free axis, besides those that are chosen. Probing starts from the
  /// first, so give one if the model runs at few sizes. The model must run at each.
  std::map<std::string, std::vector<int64_t>> sizes = {};
};

/// Both run the model many times, on random data, and leave its mode and tensors as they were.
/// They throw an Error on failure, and an existing file is then left as it was.
ExportResult traceToFile(const Traceable& model, const std::filesystem::path& path,
                         const TraceOptions& options);
ExportResult traceToMemory(const Traceable& model, const TraceOptions& options);

}  // namespace jit2onnx
