#pragma once

#include <optional>
#include <set>
#include <vector>

#include "passes/program/memory.h"
#include "symbolic/forms/jagged/jagged.h"

namespace jit2onnx {

/// The line between what exists before a branch or loop, and what is made inside it.
struct Boundary {
  enum class Kind : uint8_t { Branch, Loop, Call };
  Kind kind;
  Stamp start;
  int depth;  // Of the block that holds the branch or loop.
};

/// What all the values that reach one place of a Join have in common. It only ever widens.
struct Pattern {
  enum class Kind : uint8_t { Nothing, Number, Content, Tensor, Box, Tuple, List, Dict, Constant };

  Kind kind = Kind::Nothing;
  bool seen = false;
  /// The one value that arrives on every path, if it comes from outside.
  std::optional<Value> same;
  Value failure;
  bool mayBeNone = false;
  /// Whether some path brings nothing, so that a dummy must stand in.
  bool mayBeAbsent = false;

  std::optional<TensorType> type;  // For a jagged tensor, that of its packed content.
  std::optional<JaggedForm> jagged;
  RankSet ranks = RankSet(std::in_place);
  Layout layout = Layout::Contiguous;
  const c10::ClassType* classType = nullptr;
  std::vector<Pattern> items;
  Values options;  // For constants that differ.

  /// For a list, what all its elements have in common. It is used once the length varies.
  std::vector<Pattern> element;
  /// In its place if they are tuples: for each field, a list whose length varies.
  std::vector<Pattern> columns;
  bool lengthVaries = false;
  /// Whether this is such an element. It has no flags, and so needs no candidates.
  bool isElement = false;

  /// Outside places that it is on some paths. A flag for each passes through the join.
  std::vector<Place> candidates;
  /// The cells of all such places, and whether some place cannot be named outside.
  std::vector<Cell*> origins;
  bool needsPositions = false;
  /// Whether it can travel with its storage and positions, as roots.h describes.
  bool followable = true;
  /// Whether it has too many links to follow them all.
  bool tangled = false;
  Layout rootLayout = Layout::Contiguous;
  /// Outside cells that it may share memory with, on paths that cannot be told.
  std::vector<Cell*> suspects;
  /// Inside cells that it reaches. Two patterns that reach the same one may alias each other.
  std::set<const Cell*> inside;
  /// Those of them that it reaches through an unknown link.
  std::set<const Cell*> vaguelyInside;

  /// Reads `value` in the memory's present state.
  void include(const Value& value, Memory& memory, const Boundary& boundary);
};

}  // namespace jit2onnx
