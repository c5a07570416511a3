#pragma once

#include <torch/csrc/jit/api/module.h>

#include "passes/trace/samples.h"

namespace torch::nn {
class Module;
}

namespace jit2onnx::tracing {

struct Model {
  /// It gives the weights their names, and may be null.
  torch::nn::Module* module;
  const std::function<std::vector<at::Tensor>(std::vector<at::Tensor>)>& function;
};

struct Traced {
  /// Its `forward` takes `input0`, `input1` and so on, and holds at every size of the free axes.
  torch::jit::Module module;
  std::vector<std::string> warnings;
};

/// Runs the model at many sizes, and generalizes the traces into one graph.
Traced trace(const Model& model, const Options& options, const RequestedSizes& requested);

}  // namespace jit2onnx::tracing
