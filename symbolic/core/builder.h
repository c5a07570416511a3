#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>

#include "symbolic/core/graph.h"
#include "symbolic/core/size_table.h"

namespace jit2onnx {

inline constexpr int kOldestOpset = 9;
inline constexpr int kNewestOpset = 25;

struct BuilderSettings {
  int opset;
  bool onnxRuntimeKernelsOnly;
  bool nanGuards;
};

/// Owns the draft graph of one export. While it lives it is its thread's `builder()`, so that
/// rules can be written as plain expressions. Rules emit nodes through op.h.
class Builder {
 public:
  explicit Builder(BuilderSettings settings);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const BuilderSettings& settings() const { return settings_; }
  SizeTable& sizes() { return sizes_; }

  /// Where new nodes go. The root block holds only constants.
  Block& block() { return *current_; }
  Block& newBlock();
  /// Sends new nodes to a child of the current block while it lives.
  class Within {
   public:
    explicit Within(Block& block);
    ~Within();
    Within(const Within&) = delete;
    Within& operator=(const Within&) = delete;

   private:
    size_t assumptions_;
  };

  Tensor addInput(const TensorType& type);
  /// Appends a node as it is, unchecked.
  Node& append(Node node);
  Tensor addOutput(Node& node, const TensorType& type);
  Tensor addConstant(DType dtype, const Ints& shape, std::shared_ptr<const Constant> constant);
  int tensorCount() const { return static_cast<int>(tensors_.size()); }

  /// What `make` gave for the same key earlier, if that is still visible. This is how common
  /// subexpressions are shared.
  Tensors shared(std::string key, const std::function<Tensors()>& make);

  /// Names the nodes that follow. The string must outlive the builder's use.
  void setModulePath(const std::string* path) { modulePath_ = path; }

 private:
  Tensor addTensor(const TensorType& type, Block* block);
  void assumeNonNegative(Size size);

  BuilderSettings settings_;
  Builder* outer_;
  SizeTable sizes_;
  std::deque<TensorInfo> tensors_;
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;
  Block* current_;
  const std::string* modulePath_ = nullptr;
  std::unordered_map<std::string, Tensors> shared_;
  /// Earlier lower bounds, restored on leaving the block that tightened them.
  std::vector<std::pair<const Polynomial*, long double>> assumptions_;
};

Builder& builder();

/// Appends the bytes of `value` to a key for Builder::shared.
template <typename T>
void appendKey(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace jit2onnx
