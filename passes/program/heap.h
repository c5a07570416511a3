#pragma once

// Everything that a TorchScript program can change lives in a cell: a tensor's storage, a list, a
// dict, an attribute. A write replaces the cell's content, and can be undone.

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "passes/report/findings.h"
#include "symbolic/emit/value.h"

namespace jit2onnx {

struct Cell;

/// A moment of the walk. Whatever belongs to the module dates from moment 0.
using Stamp = int64_t;

/// What is known of a tensor's strides. Each says more than the one before.
enum class Layout : uint8_t {
  Unknown,
  Ordered,  // Earlier axes have larger strides, though there may be gaps.
  Contiguous,
};

/// One view operator, ready to be applied to new content.
struct View {
  std::function<Tensor(Tensor base)> replay;
  /// Null if there is no cheaper way than to scatter.
  std::function<Tensor(Tensor base, Tensor updated)> writeBack;
  Stamp born;
  /// Whether PyTorch works out all its strides anew, as for `view`.
  bool setsStrides = false;
};

/// A cell, seen through a chain of views.
struct Place {
  Cell* cell = nullptr;
  std::vector<std::shared_ptr<const View>> views = {};

  friend bool operator==(const Place&, const Place&) = default;
};

/// Says that a cell may be an older place under another name, as after `z = a if c else b`.
struct Link {
  Place target;
  /// Whether it is. Null if that cannot be told: then a write to either side spoils the other.
  std::function<Scalar()> holds = nullptr;
};

/// The `Cell::stateName` of a tensor that belongs to the graph, and not to the module.
inline constexpr auto kUnnamedState = "constant";

struct Cell {
  Value content;
  int id;
  Stamp born;
  Stamp version;
  std::vector<Link> links = {};
  Site lastWriter = {};

  // For a tensor's storage.
  Tensor firstContent = {};  // Gives the dtype and shape, which never change.
  Layout layout = Layout::Unknown;
  /// Whether one of its links always holds, so that it has no memory of its own.
  bool isOnlyAName = false;
  /// Whether it is a contiguous copy on the runs where its one link does not hold.
  bool isOtherwiseACopy = false;

  std::string stateName = {};  // For what outlives the call: its path in the module.
  std::string inputName = {};  // For what the caller passed in.
};

class Heap {
 public:
  Stamp tick() { return ++now_; }
  Cell& add(Value content, std::vector<Link> links = {});
  /// A cell that belongs to the module, and so is older than every branch and loop.
  Cell& addState(Value content, std::string name);

  /// Replaces the content of this one cell, ignoring its links.
  void set(Cell& cell, Value content, Stamp version);
  void set(Cell& cell, Value content) { set(cell, std::move(content), tick()); }
  Stamp lastWrite() const { return lastWrite_; }

  /// While it lives, writes are tentative: it undoes them, unless they are kept.
  class Trial {
   public:
    explicit Trial(Heap& heap);
    ~Trial();
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;

    Stamp start() const { return start_; }
    /// The cells from before the trial that it has written, oldest first.
    std::vector<Cell*> changed() const;
    void keep() { kept_ = true; }

   private:
    Heap& heap_;
    size_t journalSize_;
    Stamp start_;
    Stamp outerStart_;
    bool kept_ = false;
  };
  /// When the innermost trial began.
  Stamp trialStart() const { return trialStart_; }

 private:
  struct Undo {
    Cell* cell;
    Value content;
    Stamp version;
  };
  std::deque<Cell> cells_;
  std::vector<Undo> journal_;
  Stamp now_ = 0;
  Stamp lastWrite_ = 0;
  Stamp trialStart_ = 0;
};

/// Adds `more` to `cells`, keeping them distinct and oldest first.
void addCells(std::vector<Cell*>& cells, const std::vector<Cell*>& more);
void addCell(std::vector<Cell*>& cells, Cell& cell);

}  // namespace jit2onnx
