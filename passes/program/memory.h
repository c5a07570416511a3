#pragma once

#include "passes/program/budget.h"
#include "passes/program/handles.h"
#include "passes/program/heap.h"
#include "passes/program/ranks.h"
#include "passes/report/findings.h"

namespace jit2onnx {

/// Reads and writes through views and links, so that every alias sees every write.
/// Where an alias cannot be followed, reading gives a Failed value.
class Memory {
 public:
  explicit Memory(Findings& findings) : findings_(findings) {}

  Budget& budget() { return budget_; }
  Heap& heap() { return heap_; }
  Ranks& ranks() { return ranks_; }
  Findings& findings() { return findings_; }

  Value newTensor(Tensor content, Layout layout, std::vector<Link> links = {});
  Value newView(const TensorRef& base, View view, Tensor content, Layout layout);
  Value newBox(Value content, const c10::ClassType* type = nullptr);
  Value newRunTimeList(Sequence sequence, std::vector<Link> links);
  /// A run-time list whose tensors are those of the recipe's sources, or views of them.
  Value newDerivedList(Sequence sequence, RunTimeList::Recipe recipe);

  Value read(Cell& cell);
  Value read(const TensorRef& tensor);
  /// What a rule sees of `value`: tensors and lists as they are now. Failed if any part is.
  Value snapshot(const Value& value);

  void write(Cell& cell, const Value& content);
  /// `content` is a Tensor of the same dtype and shape, or Failed.
  void write(const TensorRef& tensor, const Value& content);

 private:
  const Cell* writtenSince(const Cell& cell, Stamp moment) const;
  Value follow(const Link& link, const Value& content, const Cell& written);
  Value contentOf(const RunTimeList& list);
  struct Spread;
  void pushThrough(const Link& link, const Cell& from, Spread& spread);
  void store(Cell& cell, const Value& content);
  Value lostTrack(Site writer) const;
  /// Gives a Failed value in place of a refusal.
  Value orFailed(const std::function<Value()>& compute);

  Findings& findings_;
  Budget budget_;
  Heap heap_;
  Ranks ranks_;
};

/// Applies the place's views to the content of its cell.
Tensor replay(const Place& place, Tensor base);
/// Where `place` is if its cell's `link` holds.
Place through(const Link& link, const Place& place);
/// Unknown links to the memory of every tensor in `value`.
std::vector<Link> linksTo(const Value& value);

}  // namespace jit2onnx
