#include "passes/program/storage.h"

#include "passes/program/roots.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/ir/graph.h"

namespace jit2onnx {
namespace {

bool isPlain(Tensor x) {
  return x.hasRank() && !isJagged(x) && !isComplex(x.dtype()) && !isQuantized(x.dtype());
}

bool hasKnownStorage(const Cell& cell) {
  if (!isPlain(cell.firstContent)) return false;
  if (cell.isOtherwiseACopy)
    return cell.links[0].holds && hasKnownStorage(*cell.links[0].target.cell);
  return cell.layout == Layout::Contiguous && isWholeStorage(cell);
}

Size positionOf(Tensor positions, Size element) {
  // The padding stands in for an element that an empty tensor, or an axis of size 1, lacks.
  const Tensor flat = padAxis(flatten(positions), 0, 0, 1);
  return toSize(select(flat, 0, min(element, positions.numel())));
}

}  // namespace

bool crossedControlFlow(const Cell& cell) {
  if (!cell.inputName.empty() || cell.firstContent.isConstant()) return false;
  const Node* producer = cell.firstContent.info().producer;
  return producer == nullptr || !producer->blocks.empty();
}

bool isWholeStorage(const Cell& cell) {
  return cell.links.empty() && cell.born > 0 && !crossedControlFlow(cell);
}

std::optional<InStorage> InStorage::of(const TensorRef& tensor, Memory& memory) {
  if (!isPlain(tensor.value) || !hasKnownStorage(*tensor.place.cell)) return std::nullopt;
  // With no If: at fixed sizes its condition is a constant that only the runtime works out, and
  // ONNX Runtime then folds what follows it wrongly.
  InStorage stored;
  Tensors storages;
  Size end = 0;
  for (const auto& [place, holds] : rootsOf(tensor.place, 0)) {
    const Value content = memory.read(*place.cell);
    if (isFailed(content)) throw FailedInput(content);
    const Tensor own = replay(place, positionsIn(content.tensor().shape())) + end;
    stored.positions = stored.positions ? where(holds.tensor(), own, stored.positions) : own;
    stored.start = choose(holds, end, stored.start).size();
    end = end + storages.emplace_back(flatten(content.tensor())).numel();
  }
  stored.flat = concat(storages, 0);
  return stored;
}

Size InStorage::offset() const { return max(positionOf(positions, 0), 0); }

Size strideOf(const TensorRef& tensor, const InStorage& stored, int64_t axis) {
  const Shape& shape = tensor.value.shape();
  const Size inner = product(std::span(shape).subspan(axis + 1));
  const Size step = positionOf(stored.positions, inner) - positionOf(stored.positions, 0);
  const auto isSure = [&](Size size) { return provablyPositive(size); };
  if (provablyAtMost(2, shape[axis]) && std::ranges::all_of(shape, isSure)) return step;

  // `view` lets an axis of size 1 continue the next one, and an empty tensor be contiguous.
  const Place& place = tensor.place;
  const Place& viewed =
      place.views.empty() && place.cell->isOtherwiseACopy ? place.cell->links[0].target : place;
  const bool isLast = axis + 1 == std::ssize(shape);
  require(!viewed.views.empty() && viewed.views.back()->setsStrides &&
              (!isLast || provablyAtMost(2, shape[axis])),
          "the stride of an axis of a view that may have size 0 or 1 is not known; call "
          "contiguous() on it first");
  const Size continuing =
      isLast ? Size(1) : strideOf(tensor, stored, axis + 1) * max(shape[axis + 1], 1);
  const Scalar continues = either(isEqual(shape[axis], 1), isEqual(product(shape), 0));
  return choose(continues, continuing, step).size();
}

}  // namespace jit2onnx
