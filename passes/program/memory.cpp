#include "passes/program/memory.h"

#include <map>
#include <unordered_set>

#include "passes/program/roots.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/forms/jagged/jagged.h"

namespace jit2onnx {
namespace {

// Each read and write replays the chain, so `v = v[1:]; v.add_(1)` would cost ever more.
constexpr size_t kLongestChain = 16;
// Likewise for the steps by which a list is made again.
constexpr int kMostRecipes = 64;

/// Puts the positions that a chain of views picks in the place of the chain, if that can be done.
void shorten(Place& place, Tensor content, Stamp now) {
  const Tensor whole = place.cell->firstContent;
  const auto isPlain = [&](Tensor x) {
    return x.hasRank() && !isJagged(x) && x.dtype() == whole.dtype() && !isComplex(x.dtype()) &&
           !isQuantized(x.dtype());
  };
  if (!isPlain(whole) || !isPlain(content) || opset() < 11) return;
  try {
    place.views = {flatView(now), viewAt(replay(place, positionsIn(whole.shape())), now)};
  } catch (const Refusal&) {
    return;  // Some view on the way is not one of elements.
  }
}

/// The content of the place's cell, after `updated` has been written to the place.
Tensor writeBack(const Place& place, Tensor base, Tensor updated) {
  if (!std::ranges::all_of(place.views, [](const auto& view) { return !!view->writeBack; })) {
    // The views, applied to each element's own position, tell where every element belongs.
    require(isJagged(base) || !isJagged(updated),
            "it writes to a dense tensor through a jagged view, so its sequences would overwrite "
            "each other; clone() the view first");
    const Tensor packed = packedOf(base);
    const Tensor positions = replay(place, packedLike(positionsIn(packed.shape()), base));
    return packedLike(scatterFlat(packed, packedOf(positions), packedOf(updated)), base);
  }
  Tensors bases = {base};
  for (size_t i = 0; i + 1 < place.views.size(); ++i) {
    bases.push_back(place.views[i]->replay(bases.back()));
  }
  for (size_t i = place.views.size(); i-- > 0;) {
    updated = place.views[i]->writeBack(bases[i], updated);
  }
  return updated;
}

Tensor shapedLike(Tensor x, Tensor like) {
  return like.hasRank() ? assumeShape(x, like.shape()) : x;
}

/// `onTrue()` if the condition holds, or else `otherwise`, whose shape it has.
Tensor guarded(const Scalar& condition, const std::function<Tensor()>& onTrue, Tensor otherwise) {
  if (condition.known()) return condition.truth() ? shapedLike(onTrue(), otherwise) : otherwise;
  const Tensor packed = packedOf(otherwise);
  const Tensors result = ifElse(
      condition, [&] { return Tensors{packedOf(onTrue())}; }, [&] { return Tensors{packed}; });
  return packedLike(shapedLike(result[0], packed), otherwise);
}

}  // namespace

Tensor replay(const Place& place, Tensor base) {
  for (const auto& view : place.views) base = view->replay(base);
  return base;
}

Place through(const Link& link, const Place& place) {
  Place target = link.target;
  target.views.insert(target.views.end(), place.views.begin(), place.views.end());
  return target;
}

std::vector<Link> linksTo(const Value& value) {
  if (const auto* tensor = value.as<TensorRef>()) return {{{tensor->place.cell}}};
  if (const auto* list = value.as<RunTimeList>()) return {{{list->pool}}};
  if (const auto* box = value.as<Box>()) return linksTo(box->cell->content);
  if (const auto* list = value.as<TupleList>()) return linksTo(tuple(list->columns));
  std::vector<Link> links;
  if (const Values* items = value.items()) {
    for (const Value& item : *items) std::ranges::copy(linksTo(item), std::back_inserter(links));
  }
  return links;
}

Value Memory::newTensor(Tensor content, Layout layout, std::vector<Link> links) {
  Cell& cell = heap_.add(content, std::move(links));
  cell.layout = layout;
  return std::make_shared<TensorRef>(Place{&cell}, content, layout, cell.born);
}

Value Memory::newView(const TensorRef& base, View view, Tensor content, Layout layout) {
  // Views such as x[:] and x.t().t() come out as the storage's own content, and need no replay.
  Cell& cell = *base.place.cell;
  if (!content.isConstant() && identical(content, cell.content)) {
    return std::make_shared<TensorRef>(Place{&cell}, content, cell.layout, heap_.tick());
  }
  view.born = heap_.tick();
  Place place = base.place;
  place.views.push_back(std::make_shared<const View>(std::move(view)));
  if (place.views.size() > kLongestChain) shorten(place, content, heap_.tick());
  return std::make_shared<TensorRef>(std::move(place), content, layout, heap_.tick());
}

Value Memory::newBox(Value content, const c10::ClassType* type) {
  budget_.spendOnKept(content);
  return std::make_shared<Box>(heap_.add(std::move(content)), type);
}

Value Memory::newRunTimeList(Sequence sequence, std::vector<Link> links) {
  return std::make_shared<RunTimeList>(sequence, heap_.add({}, std::move(links)));
}

Value Memory::newDerivedList(Sequence sequence, RunTimeList::Recipe recipe) {
  const auto list =
      std::make_shared<RunTimeList>(sequence, heap_.add({}, linksTo(tuple(recipe.sources))));
  recipe.count = 1;
  for (const Value& source : recipe.sources) {
    if (const auto* earlier = source.as<RunTimeList>()) recipe.count += earlier->recipe.count;
  }
  if (recipe.count <= kMostRecipes) list->recipe = std::move(recipe);
  return list;
}

Value Memory::lostTrack(Site writer) const {
  return std::make_shared<Failed>(
      Refusal("this write may or may not show in another value that is read later, and which it is "
              "cannot be worked out; write to a copy (clone() or list()), or use the out-of-place "
              "operator"),
      writer);
}

Value Memory::orFailed(const std::function<Value()>& compute) {
  try {
    return compute();
  } catch (const Refusal& refusal) {
    return findings_.unlisted(refusal);
  } catch (const ModelRaises& raised) {
    return findings_.unlisted(raised.what());
  }
}

const Cell* Memory::writtenSince(const Cell& cell, Stamp moment) const {
  if (heap_.lastWrite() <= moment) return nullptr;
  if (cell.version > moment) return &cell;
  if (cell.links.empty()) return nullptr;
  std::vector<const Cell*> pending = {&cell};
  std::unordered_set<const Cell*> seen;
  while (!pending.empty()) {
    const Cell* next = pending.back();
    pending.pop_back();
    if (next->version > moment) return next;
    for (const Link& link : next->links) {
      if (seen.insert(link.target.cell).second) pending.push_back(link.target.cell);
    }
  }
  return nullptr;
}

/// The content of a linked cell, now that the link's target has been written.
Value Memory::follow(const Link& link, const Value& content, const Cell& written) {
  if (!link.holds) return lostTrack(written.lastWriter);
  return orFailed([&]() -> Value {
    const Scalar holds = link.holds();
    if (holds.is(0)) return content;
    Value base = read(*link.target.cell);
    if (isFailed(base)) return base;
    return guarded(holds, [&] { return replay(link.target, base.tensor()); }, content.tensor());
  });
}

Value Memory::read(Cell& cell) {
  Value content = cell.content;
  bool stale = false;
  for (const Link& link : cell.links) {
    const Cell* written = writtenSince(*link.target.cell, cell.version);
    if (written == nullptr || isFailed(content)) continue;
    content = follow(link, content, *written);
    cell.lastWriter = written->lastWriter;
    stale = true;
  }
  if (stale) heap_.set(cell, content, heap_.lastWrite());
  return content;
}

Value Memory::read(const TensorRef& tensor) {
  Cell& cell = *tensor.place.cell;
  if (tensor.place.views.empty()) return read(cell);
  if (writtenSince(cell, tensor.valueFrom) == nullptr) return tensor.value;
  Value base = read(cell);
  if (isFailed(base)) return base;
  return orFailed([&] { return shapedLike(replay(tensor.place, base.tensor()), tensor.value); });
}

// A write to one of the list's own tensors spoils the sources too, so no recipe can miss it.
Value Memory::contentOf(const RunTimeList& list) {
  Value pool = read(*list.pool);
  if (!isFailed(pool)) return list.sequence;
  if (!list.recipe.make) return pool;
  const Value sources = snapshot(tuple(list.recipe.sources));
  if (isFailed(sources)) return pool;
  return orFailed([&] { return list.recipe.make(*sources.items()); });
}

Value Memory::snapshot(const Value& value) {
  if (const auto* tensor = value.as<TensorRef>()) return read(*tensor);
  if (const auto* box = value.as<Box>(); box != nullptr && box->type == nullptr) {
    return snapshot(read(*box->cell));
  }
  if (const auto* list = value.as<RunTimeList>()) return contentOf(*list);
  if (value.items() == nullptr) return value;
  budget_.spend(std::ssize(*value.items()));
  Values items;
  for (const Value& item : *value.items()) {
    if (isFailed(items.emplace_back(snapshot(item)))) return items.back();
  }
  return {value.group(), std::move(items)};
}

/// What one write does to the cells that links lead to. Each is visited once, however many ways
/// lead there.
struct Memory::Spread {
  struct Change {
    Cell* cell;
    Value content;
    /// Whether the write gets here on this run.
    Scalar arrives;
    const Cell* firstSource = nullptr;
    bool hasOtherSources = false;
  };
  /// Newest first, so that all that links to a cell comes before it.
  std::map<int, Change, std::greater<>> changes;
};

void Memory::pushThrough(const Link& link, const Cell& from, Spread& spread) {
  const Spread::Change& source = spread.changes.at(from.id);
  const Value holds = link.holds ? orFailed([&] { return both(source.arrives, link.holds()); })
                                 : lostTrack(findings_.site);
  if (!isFailed(holds) && holds.scalar().is(0)) return;
  Cell& cell = *link.target.cell;
  Spread::Change& target =
      spread.changes.try_emplace(cell.id, Spread::Change{&cell, {}, false}).first->second;
  if (target.firstSource == nullptr) {
    target.firstSource = &from;
    if (!isFailed(holds)) target.content = read(cell);
  }
  target.hasOtherSources |= target.firstSource != &from;
  target.content = orFailed([&]() -> Value {
    for (const Value& part : {holds, source.content, target.content}) {
      if (isFailed(part)) return part;
    }
    const Tensor base = target.content.tensor();
    const auto written = [&] { return writeBack(link.target, base, source.content.tensor()); };
    return guarded(holds.scalar(), written, base);
  });
  target.arrives = isFailed(holds) ? Scalar(true) : either(target.arrives, holds.scalar());
}

void Memory::write(Cell& cell, const Value& content) {
  budget_.spendOnReplacing(content);
  if (!cell.links.empty()) {
    Spread spread = {{{cell.id, {&cell, content, true}}}};
    for (const auto& [id, change] : spread.changes) {
      for (const Link& link : change.cell->links) pushThrough(link, *change.cell, spread);
    }
    spread.changes.erase(cell.id);
    budget_.spend(std::ssize(spread.changes));
    // A cell is stored after what it links to, and so counts as fresh. But where two ways meet, a
    // cell on one way may show a write that took the other. Those stay stale, for `read` to mend.
    std::vector<const Spread::Change*> order;
    for (const auto& [id, change] : spread.changes) order.push_back(&change);
    std::ranges::sort(order, {}, [](const Spread::Change* change) {
      const int place = change->cell->links.empty() ? -1 : change->cell->id;
      return std::pair(change->hasOtherSources, change->hasOtherSources ? -place : place);
    });
    for (const Spread::Change* change : order) store(*change->cell, change->content);
  }
  store(cell, content);
}

void Memory::store(Cell& cell, const Value& content) {
  if (!cell.inputName.empty() && !isFailed(content)) {
    findings_.warn(message("the model writes to its input '", cell.inputName,
                           "'. The results account for that, but the caller's data will not "
                           "change; return it if you need it"));
  }
  cell.lastWriter = findings_.site;
  heap_.set(cell, content);
}

void Memory::write(const TensorRef& tensor, const Value& content) {
  Cell& cell = *tensor.place.cell;
  const Value base = tensor.place.views.empty() ? cell.firstContent : read(cell);
  if (isFailed(content) || isFailed(base)) {
    write(cell, isFailed(content) ? content : base);
    return;
  }
  write(cell, orFailed([&] {
          require(formIfJagged(content.tensor()) == formIfJagged(tensor.value),
                  "what it writes and where it writes to are not jagged in the same way");
          const Tensor updated = shapedLike(content.tensor(), tensor.value);
          return shapedLike(writeBack(tensor.place, base.tensor(), updated), cell.firstContent);
        }));
}

}  // namespace jit2onnx
