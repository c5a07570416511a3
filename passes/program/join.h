#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "passes/program/pattern.h"

namespace jit2onnx {

/// How a pattern stands to the others that it may alias.
struct Kinship {
  int group = 0;
  /// Whether flags can tell at run time which members share a storage.
  bool exact = false;
  std::vector<const Pattern*> earlier = {};
};
using Kinships = std::map<const Pattern*, Kinship>;

/// Where paths meet: after a branch, at the head of a loop, or between two calls of the model.
/// ONNX passes only tensors through such a place. A join works out which tensors stand for the
/// program's values and changed cells, takes each path's apart, and puts them together again.
class Join {
 public:
  /// Makes the tensor for one part. `cell` is the changed cell that it belongs to, if any, and
  /// `label` tells it from that cell's other parts.
  using MakePart =
      std::function<Tensor(const TensorType&, const Cell* cell, const std::string& label)>;

  Join(Memory& memory, Boundary boundary) : memory_(memory), boundary_(boundary) {}

  /// Also passes these cells' contents. Every path must be included again afterwards.
  void carry(const std::vector<Cell*>& cells) { addCells(cells_, cells); }
  const std::vector<Cell*>& cells() const { return cells_; }
  /// Widens to admit the present path, with these values and the memory as it is now.
  void include(const Values& values);
  /// All that decides which parts the join has, and what is known of them. Each field only ever
  /// moves one way, so a loop has settled once a walk of its body leaves the outline as it was.
  struct Outline {
    struct Part {
      Pattern::Kind kind;
      bool mayBeNone;
      bool mayBeAbsent;
      bool lengthVaries;
      std::optional<TensorType> type;
      RankSet ranks;
      Layout layout;
      Layout rootLayout;
      bool needsPositions;
      bool followable;
      bool tangled;
      size_t optionCount;
      std::vector<Place> candidates;
      std::vector<Cell*> origins;
      std::vector<Cell*> suspects;
      /// Its group, and whether that is exact, if it may alias another part.
      std::optional<std::pair<int, bool>> kin;
      std::vector<bool> itemsVary;

      friend bool operator==(const Part&, const Part&) = default;
    };
    std::vector<Cell*> cells;
    /// For each value, and then each cell.
    std::vector<bool> varies;
    std::vector<Part> parts;

    friend bool operator==(const Outline&, const Outline&) = default;
  };
  Outline outline() const;

  Tensors takeApart(const Values& values);
  /// Gives the joined values, and sets the carried cells.
  Values putTogether(const MakePart& makePart);

 private:
  void forEachRoot(const std::function<void(const Pattern&)>& visit) const;
  Kinships kinships() const;

  Memory& memory_;
  Boundary boundary_;
  std::vector<Cell*> cells_;
  std::vector<Pattern> values_;
  std::map<const Cell*, Pattern> contents_;
};

}  // namespace jit2onnx
