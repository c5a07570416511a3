#pragma once

// The steps of an export, for pipelines that run passes of their own before or between them.

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/ir.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"
#include "jit2onnx/save_options.h"

namespace jit2onnx {

struct Weight {
  std::string name;
  /// A derived weight, such as a transposed one, is computed by each call. Do not write to it.
  std::function<at::Tensor()> value;
  /// Whether the model stores it, takes it as an input, or both.
  Weights role = Weights::Folded;
};

/// What the serializer needs besides the graph.
struct Lowering {
  int opset = 0;
  /// The graph's inputs are one for each of these names, and then one for each weight.
  std::vector<std::string> inputNames;
  std::vector<Weight> weights;
  std::vector<std::string> outputNames;
  /// The names of the free sizes in the graph's tensor types.
  std::map<c10::ShapeSymbol, std::string> axisNames;
  std::vector<std::string> warnings;
  /// The versions at which to import custom domains, in place of those that their nodes ask for.
  std::map<std::string, int> customOpsets;
  /// The model's `metadata_props`.
  std::map<std::string, std::string> metadata;
};

/// Rewrites `graph` in place to `onnx::` nodes. `module` is what its `self` refers to, or null, and
/// is never changed. Throws ConversionError or UsageError, and then leaves the graph as it was.
///
/// A node whose optional inputs are left out lists their positions in its `absent_inputs`
/// attribute. A node of a custom domain names it in `onnx_domain`.
Lowering lower(torch::jit::Graph& graph, const torch::jit::Module* module, const Options& options);

/// These two touch only `onnx::` nodes, on which LibTorch's passes of the same names assert.
void eliminateDeadCode(torch::jit::Graph& graph);
void eliminateCommonSubexpressions(torch::jit::Graph& graph);

/// The bytes of the ONNX model. Throws UsageError above 2 GiB, where only `save` will do.
std::string serialize(const torch::jit::Graph& graph, const Lowering& lowering);
/// Writes the model. If that fails, it throws FileError and leaves an existing file as it was.
void save(const torch::jit::Graph& graph, const Lowering& lowering,
          const std::filesystem::path& path, const SaveOptions& options = {});

}  // namespace jit2onnx
