#include "symbolic/core/builder.h"

#include <stdexcept>
#include <utility>

#include "symbolic/core/over_limit.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

// Per thread, so exports that run at once share nothing.
thread_local Builder* active = nullptr;

bool isVisible(Tensor tensor) { return !tensor || tensor.info().block->open; }

}  // namespace

Builder& builder() {
  if (active == nullptr) throw std::logic_error("jit2onnx: no export is running on this thread");
  return *active;
}

Builder::Builder(BuilderSettings settings)
    : settings_(settings),
      outer_(std::exchange(active, this)),
      current_(&blocks_.emplace_back(Block{.open = true})) {}

Builder::~Builder() { active = outer_; }

Block& Builder::newBlock() {
  return blocks_.emplace_back(Block{.parent = current_, .depth = current_->depth + 1});
}

Builder::Within::Within(Block& block) : assumptions_(active->assumptions_.size()) {
  block.open = true;
  active->current_ = &block;
}

Builder::Within::~Within() {
  for (auto& made = active->assumptions_; made.size() > assumptions_; made.pop_back()) {
    made.back().first->assumedLow = made.back().second;
  }
  active->current_->open = false;
  active->current_ = active->current_->parent;
}

void Builder::assumeNonNegative(Size size) {
  const auto low = -static_cast<long double>(size.offset());
  if (size.known() || size.symbolic()->assumedLow >= low) return;
  assumptions_.emplace_back(size.symbolic(), std::exchange(size.symbolic()->assumedLow, low));
}

Tensor Builder::addTensor(const TensorType& type, Block* block) {
  if (tensorCount() >= kMostTensors) throw OverLimit(kMostTensors, "tensors");
  TensorInfo& info = tensors_.emplace_back(TensorInfo{tensorCount(), type, {}, block});
  const Tensor tensor(&info);
  if (!info.type.dims || tensor.isSequence()) return tensor;
  for (std::optional<Size>& size : *info.type.dims) {
    if (!size) size = freeAxis(tensor, static_cast<int64_t>(info.shape.size()));
    require(!size->known() || size->value() >= 0, "a tensor would have the size ", *size);
    assumeNonNegative(*size);
    info.shape.push_back(*size);
  }
  return tensor;
}

Tensor Builder::addInput(const TensorType& type) {
  const Tensor input = addTensor(type, current_);
  input.info().position = current_->inputs.size();
  return current_->inputs.emplace_back(input);
}

Node& Builder::append(Node node) {
  require(std::ranges::all_of(node.inputs, isVisible),
          "it needs a view whose position was computed inside an earlier branch or loop; "
          "clone() the view there, or take it afterwards");
  node.modulePath = modulePath_;
  Node& stored = nodes_.emplace_back(std::move(node));
  for (Block* block : stored.blocks) block->owner = &stored;
  current_->nodes.push_back(&stored);
  return stored;
}

Tensor Builder::addOutput(Node& node, const TensorType& type) {
  const Tensor output = addTensor(type, current_);
  output.info().producer = &node;
  output.info().position = node.outputs.size();
  return node.outputs.emplace_back(output);
}

Tensor Builder::addConstant(DType dtype, const Ints& shape,
                            std::shared_ptr<const Constant> constant) {
  const Tensor tensor = addTensor(TensorType::of(dtype, toShape(shape)), &blocks_.front());
  tensor.info().constant = std::move(constant);
  return tensor;
}

Tensors Builder::shared(std::string key, const std::function<Tensors()>& make) {
  const auto found = shared_.find(key);
  if (found != shared_.end() && std::ranges::all_of(found->second, isVisible)) return found->second;
  return shared_.insert_or_assign(std::move(key), make()).first->second;
}

}  // namespace jit2onnx
