#pragma once

#include <ATen/core/stack.h>
#include <torch/library.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "jit2onnx/export.h"
#include "plugin/torch_ops/python_errors.h"

namespace jit2onnx {

inline int clampedToInt(int64_t number) {
  return static_cast<int>(std::clamp<int64_t>(number, INT_MIN, INT_MAX));
}

/// A keyword argument with a default for each option of the table that is given once.
std::string optionArguments();
/// Takes those arguments off the end of the stack.
ExportOptions popOptions(torch::jit::Stack& stack);

template <typename... Results, typename... Arguments>
void callWithOptions(std::tuple<Results...> (*function)(ExportOptions, Arguments...),
                     torch::jit::Stack& stack) try {
  const ExportOptions options = popOptions(stack);
  std::tuple<std::decay_t<Arguments>...> arguments;
  std::apply([&](auto&... each) { torch::jit::pop(stack, each...); }, arguments);
  std::apply([&](auto&&... results) { torch::jit::push(stack, std::move(results)...); },
             std::apply([&](auto&... each) { return function(options, each...); }, arguments));
} catch (const Error& error) {
  rethrowForPython(error);
}

template <auto kFunction>
void boxedWithOptions(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  callWithOptions(kFunction, *stack);
}

/// Defines an operator that takes those keyword arguments after its own `arguments`. The function
/// is given them first, as options.
template <auto kFunction>
void defineWithOptions(torch::Library& library, const std::string& name,
                       const std::string& arguments, const std::string& results) {
  const std::string schema = name + "(" + arguments + optionArguments() + ") -> " + results;
  library.def(schema.c_str(),
              torch::CppFunction::makeFromBoxedFunction<boxedWithOptions<kFunction>>());
  // A trace that the caller is making has no use for it, and rejects its module.
  library.impl(name.c_str(),
               torch::dispatch(c10::DispatchKey::Tracer, torch::CppFunction::makeFallthrough()));
}

}  // namespace jit2onnx
