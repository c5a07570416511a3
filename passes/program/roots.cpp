#include "passes/program/roots.h"

#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/shapes.h"

namespace jit2onnx {
namespace {

void addRoots(const Place& place, const Scalar& reached, Stamp start, std::vector<Root>& roots) {
  const bool isRoot = place.cell->born < start && !place.cell->isOnlyAName;
  Scalar remaining = reached;
  for (const Link& link : place.cell->links) {
    if (isRoot || !link.holds || remaining.is(0)) continue;
    const Scalar holds = link.holds();
    if (holds.is(0)) continue;
    addRoots(through(link, place), both(remaining, holds), start, roots);
    remaining = both(remaining, negation(holds));
  }
  if (remaining.is(0) || place.cell->isOnlyAName) return;
  const auto same = std::ranges::find(roots, place, &Root::place);
  if (same == roots.end()) {
    roots.push_back({place, remaining});
  } else {
    same->holds = either(same->holds, remaining);
  }
}

}  // namespace

std::vector<Root> rootsOf(const Place& place, Stamp start) {
  std::vector<Root> roots;
  addRoots(place, true, start, roots);
  return roots;
}

Scalar isRootedIn(const std::vector<Root>& roots, const Cell* cell) {
  Scalar found = false;
  for (const Root& root : roots) {
    if (root.place.cell == cell) found = either(found, root.holds);
  }
  return found;
}

Scalar shareNewRoot(const std::vector<Root>& a, const std::vector<Root>& b, Stamp start) {
  Scalar shared = false;
  for (const Root& root : a) {
    if (root.place.cell->born > start)
      shared = either(shared, both(root.holds, isRootedIn(b, root.place.cell)));
  }
  return shared;
}

Tensors storageAndPositions(const std::vector<Root>& roots, int64_t rank, Memory& memory) {
  Tensors result;
  for (const Root& root : roots) {
    const Value content = memory.read(*root.place.cell);
    if (isFailed(content)) throw FailedInput(content);
    const auto taken = [&] {
      const Tensor base = content.tensor();
      return Tensors{flatten(base), replay(root.place, positionsIn(base.shape()))};
    };
    // One If after another, as ONNX files cannot nest deeply.
    const auto earlier = [&] {
      return result.empty() ? Tensors{full({1}, 0, content.tensor().dtype()),
                                      full(Shape(rank, 0), 0, DType::Int64)}
                            : result;
    };
    result = roots.size() == 1 ? taken() : ifElse(root.holds, taken, earlier);
  }
  return result;
}

std::shared_ptr<const View> viewAt(Tensor positions, Stamp born) {
  // With no write-back, as the positions may repeat and only a later view tells which are written.
  return std::make_shared<const View>(
      View{[=](Tensor base) { return take(base, 0, positions); }, nullptr, born});
}

std::shared_ptr<const View> flatView(Stamp born) {
  return std::make_shared<const View>(
      View{[](Tensor base) { return flatten(base); },
           [](Tensor base, Tensor updated) { return reshapeLike(updated, base); }, born});
}

}  // namespace jit2onnx
