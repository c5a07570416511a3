#include "passes/compress/compression.h"

#include <set>

#include "jit2onnx/errors.h"
#include "passes/compress/half.h"
#include "passes/compress/probe.h"
#include "passes/compress/quantize.h"
#include "passes/compress/settings.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

bool isWithin(std::string_view name, std::string_view path) {
  return name.starts_with(path) && (name.size() == path.size() || name[path.size()] == '.');
}

/// Dead nodes count too: a module that was folded away is still one of the model's.
void addNames(const Block& block, std::set<std::string_view>& names) {
  for (const Node* node : block.nodes) {
    if (node->modulePath != nullptr && !node->modulePath->empty()) names.insert(*node->modulePath);
    for (const Tensor& input : node->inputs) {
      if (input && !weightNameOf(input).empty()) names.insert(weightNameOf(input));
    }
    for (const Block* inner : node->blocks) addNames(*inner, names);
  }
}

void refuseQuantizedModel(const Draft& graph, const Liveness& liveness) {
  forEachLiveNode(*graph.main, liveness, [](const Node& node) {
    require(!node.type.ends_with("uantizeLinear"),
            "the model is quantized already, and a second rounding would undo its integer kernels; "
            "export it as it is, or compress the float model");
  });
}

}  // namespace

Compression::Compression(const Options& options, CompressionHooks hooks)
    : options_(options), hooks_(std::move(hooks)) {
  if (!isLossy(options)) {
    if (options.excluded.empty()) return;
    throw UsageError("excluding a module needs a precision or a quantization to exclude it from");
  }
  const std::string loss = describeLoss(options);
  if (options.weights != Weights::Folded)
    throw UsageError(loss + " changes the weights, so they must be stored and folded");
}

void Compression::run(Draft& graph) {
  if (!isLossy(options_)) return;
  checkExclusions(graph);
  const Liveness liveness(graph.interface);
  refuseQuantizedModel(graph, liveness);
  for (const Tensor& x : liveness.constants()) bytesInAll_ += byteCount(x);
  if (hooks_.probedLayers != nullptr) {
    *hooks_.probedLayers = makeProbe(graph, *this);
    return;
  }
  if (options_.quantize != Quantize::None) quantizeWeights(graph, *this);
  if (options_.precision != Precision::Unchanged) computeInHalf(graph, *this);
}

void Compression::checkExclusions(const Draft& graph) const {
  if (options_.excluded.empty()) return;
  std::set<std::string_view> names;
  addNames(*graph.main, names);
  for (const std::string& path : options_.excluded) {
    const auto isInside = [&](std::string_view name) { return isWithin(name, path); };
    if (std::ranges::any_of(names, isInside)) continue;
    const auto isLike = [&](std::string_view name) { return name.find(path) != name.npos; };
    const auto like = std::ranges::find_if(names, isLike);
    throw UsageError(message(
        "cannot exclude '", path, "': the export uses no module or weight of that path",
        names.empty()
            ? ""
            : message("; paths look like '", like == names.end() ? *names.begin() : *like, "'")));
  }
}

bool Compression::excludes(const Node& node) const {
  return std::ranges::any_of(options_.excluded, [&](const std::string& path) {
    const auto isOwn = [&](Tensor x) { return x && isWithin(weightNameOf(x), path); };
    return (node.modulePath != nullptr && isWithin(*node.modulePath, path)) ||
           std::ranges::any_of(node.inputs, isOwn);
  });
}

const Magnitude& Compression::magnitudeOf(Tensor x) {
  const auto [entry, isNew] = magnitudes_.try_emplace(&x.info());
  if (!isNew) return entry->second;
  entry->second = measure(x);
  bytesRead_ = std::min(bytesRead_ + byteCount(x), bytesInAll_);
  if (hooks_.progress) hooks_.progress(bytesRead_, bytesInAll_);
  return entry->second;
}

void Compression::warn(const std::string& warning) {
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

Tensors emitLike(const Node& node, Tensors inputs) {
  std::vector<TensorType::Dims> dims;
  for (const Tensor& output : node.outputs) {
    if (!output.hasRank()) break;
    dims.emplace_back(output.shape().begin(), output.shape().end());
  }
  return multiOp(node.type, std::move(inputs), node.attributes, node.outputs.size(), dims);
}

Tensor derivedInFile(Tensor x) {
  if (x.isConstant() && x.info().producer != nullptr) x.info().unfolded = true;
  return x;
}

Tensor derivedOnce(Tensor origin, std::string purpose, const std::function<Tensor()>& make) {
  appendKey(purpose, origin.info().id);
  return draft().shared(std::move(purpose), [&]() -> Tensors {
    const Tensor x = make();
    if (!x.isConstant()) return {x};  // Its recipe has grown too long to fold.
    return {draft().addConstant(x.dtype(), valuesOf(x.shape()), x.info().constant)};
  })[0];
}

}  // namespace jit2onnx
