#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>

#include "symbolic/ir/graph.h"
#include "symbolic/ir/interface.h"
#include "symbolic/ir/size_table.h"

namespace jit2onnx {

inline constexpr int kOldestOpset = 9;
inline constexpr int kNewestOpset = 25;

/// The ONNX graph of one export. It becomes `onnx::` nodes only once every stage has succeeded,
/// which is why a failed export leaves the caller's graph as it was.
///
/// The graph is what its outputs depend on. Other nodes stay valid, and may be used again, but are
/// never written. While a draft lives it is its thread's `draft()`, so that rules can be written as
/// plain expressions.
class Draft {
 public:
  explicit Draft(int opset);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// Whoever builds the graph sets these. `main` is a child of the root block.
  Block* main = nullptr;
  Interface interface;

  int opset() const { return opset_; }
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
  /// Appends a node as it is, unchecked. Rules and passes emit theirs through op.h.
  Node& append(Node node);
  Tensor addOutput(Node& node, const TensorType& type);
  /// The output of a node that only holds the parts of a tensor that ONNX lacks.
  Tensor addPlaceholder(Node parts, const TensorType& type);
  Tensor addConstant(DType dtype, const Ints& shape, std::shared_ptr<const Constant> constant);
  int tensorCount() const { return static_cast<int>(tensors_.size()); }

  /// What `make` gave for the same key earlier, if that is still visible. This is how common
  /// subexpressions are shared.
  Tensors shared(std::string key, const std::function<Tensors()>& make);

  /// Names the nodes that follow. The string must outlive the draft's use.
  void setModulePath(const std::string* path) { modulePath_ = path; }

 private:
  Tensor addTensor(const TensorType& type, Block* block);
  void assumeIsAxis(Size size);

  int opset_;
  Draft* outer_;
  SizeTable sizes_;
  std::deque<TensorInfo> tensors_;
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;
  Block* current_;
  const std::string* modulePath_ = nullptr;
  std::unordered_map<std::string, Tensors> shared_;
  /// Earlier values of `Polynomial::axisOffset`, restored on leaving the block that changed them.
  std::vector<std::pair<const Polynomial*, std::optional<int64_t>>> assumptions_;
};

Draft& draft();

/// Whether a node that is added now may read it. An absent input is visible.
bool isVisible(Tensor tensor);

/// Appends the bytes of `value` to a key for Draft::shared.
template <typename T>
void appendKey(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace jit2onnx
