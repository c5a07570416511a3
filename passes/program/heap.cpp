#include "passes/program/heap.h"

#include <algorithm>
#include <utility>

namespace jit2onnx {

Cell& Heap::add(Value content, std::vector<Link> links) {
  const Stamp now = tick();
  const auto id = static_cast<int>(cells_.size());
  Cell& cell = cells_.emplace_back(Cell{std::move(content), id, now, now, std::move(links)});
  if (const auto* tensor = cell.content.as<Tensor>()) cell.firstContent = *tensor;
  return cell;
}

Cell& Heap::addState(Value content, std::string name) {
  Cell& cell = add(std::move(content));
  cell.born = cell.version = 0;
  cell.stateName = std::move(name);
  return cell;
}

void Heap::set(Cell& cell, Value content, Stamp version) {
  Undo undo = {&cell, std::exchange(cell.content, std::move(content)),
               std::exchange(cell.version, version)};
  // Only the first write of a trial needs undoing. Keeping all would keep each length of a list.
  if (cell.born < trialStart_ && undo.version < trialStart_) journal_.push_back(std::move(undo));
  lastWrite_ = std::max(lastWrite_, version);
}

Heap::Trial::Trial(Heap& heap)
    : heap_(heap),
      journalSize_(heap.journal_.size()),
      start_(heap.tick()),
      outerStart_(std::exchange(heap.trialStart_, start_)) {}

Heap::Trial::~Trial() {
  heap_.trialStart_ = outerStart_;
  for (auto& journal = heap_.journal_; !kept_ && journal.size() > journalSize_;
       journal.pop_back()) {
    Undo& undo = journal.back();
    // Cells made during the trial keep their last content, for the join that follows to read.
    if (undo.cell->born > start_) continue;
    undo.cell->content = std::move(undo.content);
    undo.cell->version = undo.version;
  }
}

std::vector<Cell*> Heap::Trial::changed() const {
  std::vector<Cell*> written;
  for (size_t i = journalSize_; i < heap_.journal_.size(); ++i) {
    if (heap_.journal_[i].cell->born < start_) written.push_back(heap_.journal_[i].cell);
  }
  std::vector<Cell*> cells;
  addCells(cells, written);
  return cells;
}

void addCells(std::vector<Cell*>& cells, const std::vector<Cell*>& more) {
  cells.insert(cells.end(), more.begin(), more.end());
  std::ranges::sort(cells, {}, &Cell::id);
  cells.erase(std::ranges::unique(cells).begin(), cells.end());
}

void addCell(std::vector<Cell*>& cells, Cell& cell) {
  const auto place = std::ranges::lower_bound(cells, cell.id, {}, &Cell::id);
  if (place == cells.end() || *place != &cell) cells.insert(place, &cell);
}

}  // namespace jit2onnx
