#include "symbolic/ir/draft.h"

#include <utility>

#include "symbolic/support/internal_fault.h"
#include "symbolic/support/limits.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

// Per thread, so exports that run at once share nothing.
thread_local Draft* active = nullptr;

}  // namespace

Draft& draft() {
  ensure(active != nullptr, "no export is running on this thread");
  return *active;
}

bool isVisible(Tensor tensor) {
  if (!tensor) return true;
  const TensorInfo& info = tensor.info();
  return info.block->open && (info.producer == nullptr || info.producer->placed);
}

Draft::Draft(int opset)
    : opset_(opset),
      outer_(std::exchange(active, this)),
      current_(&blocks_.emplace_back(Block{.open = true})) {}

Draft::~Draft() { active = outer_; }

Block& Draft::newBlock() {
  return blocks_.emplace_back(Block{.parent = current_, .depth = current_->depth + 1});
}

Draft::Within::Within(Block& block) : assumptions_(active->assumptions_.size()) {
  block.open = true;
  active->current_ = &block;
}

Draft::Within::~Within() {
  for (auto& made = active->assumptions_; made.size() > assumptions_; made.pop_back()) {
    made.back().first->axisOffset = made.back().second;
  }
  active->current_->open = false;
  active->current_ = active->current_->parent;
}

void Draft::assumeIsAxis(Size size) {
  if (size.known()) return;
  std::optional<int64_t>& offset = size.symbolic()->axisOffset;
  if (offset && *offset <= size.offset()) return;
  assumptions_.emplace_back(size.symbolic(), std::exchange(offset, size.offset()));
}

Tensor Draft::addTensor(const TensorType& type, Block* block) {
  if (tensorCount() >= kMostTensors) throw OverLimit(kMostTensors, "tensors");
  TensorInfo& info = tensors_.emplace_back(TensorInfo{tensorCount(), type, {}, block});
  const Tensor tensor(&info);
  if (!info.type.dims || tensor.isSequence()) return tensor;
  for (std::optional<Size>& size : *info.type.dims) {
    if (!size) size = freeAxis(tensor, static_cast<int64_t>(info.shape.size()));
    requireAs(RefusalKind::Misfit, !size->known() || size->value() >= 0,
              "a tensor would have the size ", *size);
    assumeIsAxis(*size);
    info.shape.push_back(*size);
  }
  return tensor;
}

Tensor Draft::addInput(const TensorType& type) {
  const Tensor input = addTensor(type, current_);
  input.info().position = current_->inputs.size();
  return current_->inputs.emplace_back(input);
}

Node& Draft::append(Node node) {
  require(std::ranges::all_of(node.inputs, isVisible),
          "it needs a view whose position was computed inside an earlier branch or loop; "
          "clone() the view there, or take it afterwards");
  node.modulePath = modulePath_;
  Node& stored = nodes_.emplace_back(std::move(node));
  for (Block* block : stored.blocks) block->owner = &stored;
  current_->nodes.push_back(&stored);
  return stored;
}

Tensor Draft::addOutput(Node& node, const TensorType& type) {
  const Tensor output = addTensor(type, current_);
  output.info().producer = &node;
  output.info().position = node.outputs.size();
  return node.outputs.emplace_back(output);
}

Tensor Draft::addPlaceholder(Node parts, const TensorType& type) {
  parts.isPlaceholder = true;
  return addOutput(append(std::move(parts)), type);
}

Tensor Draft::addConstant(DType dtype, const Ints& shape,
                          std::shared_ptr<const Constant> constant) {
  const Tensor tensor = addTensor(TensorType::of(dtype, toShape(shape)), &blocks_.front());
  tensor.info().constant = std::move(constant);
  return tensor;
}

Tensors Draft::shared(std::string key, const std::function<Tensors()>& make) {
  const auto found = shared_.find(key);
  if (found != shared_.end() && std::ranges::all_of(found->second, isVisible)) return found->second;
  return shared_.insert_or_assign(std::move(key), make()).first->second;
}

}  // namespace jit2onnx
