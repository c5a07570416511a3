#include "passes/cleanup/liveness.h"

#include <unordered_map>
#include <utility>

#include "symbolic/core/builder.h"
#include "symbolic/core/constant.h"

namespace jit2onnx {
namespace {

// A Loop's first two inputs are its limits. Its body takes them too, and gives the second back.
constexpr size_t kLoopLimits = 2;

}  // namespace

Liveness::Liveness() : live_(builder().tensorCount()) {}

void Liveness::need(Tensor tensor) {
  if (!tensor || isLive(tensor)) return;
  live_[tensor.info().id] = true;
  pending_.push_back(tensor);
}

void Liveness::visit(Tensor tensor) {
  const TensorInfo& info = tensor.info();
  const Node* node = info.producer;
  if (tensor.isConstant() && (node == nullptr || !unfolded_.contains(&sourceOf(tensor).info()))) {
    constants_.push_back(tensor);
    return;
  }
  if (node == nullptr) {
    const Node* loop = info.block->owner;
    if (loop != nullptr && info.position >= kLoopLimits)
      need(loop->outputs[info.position - kLoopLimits]);
    return;
  }
  nodes_.insert(node);
  if (node->type == "If") {
    need(node->inputs[0]);
    for (const Block* side : node->blocks) need(side->outputs[info.position]);
  } else if (node->type == "Loop") {
    for (const size_t i : {size_t{0}, size_t{1}, kLoopLimits + info.position})
      need(node->inputs[i]);
    for (const size_t i : {size_t{0}, 1 + info.position}) need(node->blocks[0]->outputs[i]);
  } else {
    for (const Tensor& input : node->inputs) need(input);
  }
}

void Liveness::mark(Tensor root) {
  need(roots_.emplace_back(root));
  while (!pending_.empty()) {
    const Tensor next = pending_.back();
    pending_.pop_back();
    visit(next);
  }
}

void Liveness::unfoldRepeatedWeights() {
  std::unordered_map<const TensorInfo*, int64_t> stored;
  for (const Tensor& tensor : constants_) {
    if (byteCount(tensor) <= kSmallConstantBytes) continue;
    const Tensor source = sourceOf(tensor);
    stored[&source.info()] += byteCount(tensor);
    if (stored[&source.info()] > byteCount(source) * 3 / 2) {
      unfolded_.insert(&source.info());
    }
  }
  if (unfolded_.empty()) return;
  live_.assign(live_.size(), false);
  nodes_.clear();
  constants_.clear();
  for (const Tensor& root : std::exchange(roots_, {})) mark(root);
}

}  // namespace jit2onnx
