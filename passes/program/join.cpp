#include "passes/program/join.h"

#include <numeric>

#include "passes/program/late_state.h"
#include "passes/program/roots.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/quantized.h"
#include "symbolic/emit/sequences.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"

namespace jit2onnx {
namespace {

using Kind = Pattern::Kind;

// Flags are needed for each pair of tensors in a group.
constexpr size_t kLargestExactGroup = 8;

const Kinship* kinshipOf(const Pattern& pattern, const Kinships& kinships) {
  const auto found = kinships.find(&pattern);
  return found == kinships.end() ? nullptr : &found->second;
}

bool travelsWithStorage(const Pattern& pattern, const Kinship* kin) {
  return pattern.kind == Kind::Tensor && pattern.followable &&
         (pattern.needsPositions || (kin != nullptr && kin->exact));
}

bool hasCandidateFlags(const Pattern& pattern) {
  return !pattern.needsPositions && !pattern.tangled;
}

// Joins look through such a name, so a run of swaps never has more than its two tensors to tell.
bool isAlwaysACandidate(const Pattern& pattern) {
  constexpr size_t kMostLookedThrough = 8;
  return hasCandidateFlags(pattern) && pattern.inside.empty() && pattern.suspects.empty() &&
         pattern.candidates.size() <= kMostLookedThrough;
}

TensorType flatType(const TensorType& type) { return {type.dtype, TensorType::Dims(1)}; }
TensorType positionsType(const TensorType& type) { return {DType::Int64, type.dims}; }

Value failureOf(const Pattern& pattern) {
  if (pattern.same) return {};
  if (!pattern.failure.isNone() || !pattern.lengthVaries) return pattern.failure;
  Value failure = pattern.element[0].failure;
  for (const Pattern& column : pattern.columns) {
    if (failure.isNone()) failure = failureOf(column);
  }
  return failure;
}

bool holdsTuples(const Pattern& pattern) {
  return pattern.lengthVaries && !pattern.columns.empty();
}

bool hasParts(const Pattern& pattern) { return !pattern.same && failureOf(pattern).isNone(); }

/// Visits the patterns that shape the joined value.
void forEachLive(const Pattern& pattern, const std::function<void(const Pattern&)>& visit) {
  if (!hasParts(pattern)) return;
  visit(pattern);
  if (pattern.lengthVaries && !holdsTuples(pattern)) {
    visit(pattern.element[0]);
    return;
  }
  for (const Pattern& item : holdsTuples(pattern) ? pattern.columns : pattern.items)
    forEachLive(item, visit);
}

TensorType typeOf(const Pattern& pattern, bool mayBeAbsent) {
  if (pattern.lengthVaries) {
    const Pattern& element = pattern.element[0];
    TensorType type = element.type.value();
    if (element.kind == Kind::Number) return {type.dtype, TensorType::Dims(1)};
    type.container = TensorType::Container::Sequence;
    return type;
  }
  TensorType type = pattern.type.value();
  if (!mayBeAbsent || !type.dims) return type;
  // An expression that is a size on one path may be negative on the path that needs a dummy.
  for (std::optional<Size>& size : *type.dims) {
    if (size && !size->known()) size.reset();
  }
  return type;
}

Tensor dummy(const TensorType& type) {
  if (type.container == TensorType::Container::Sequence) return toSequence({}, type).data;
  Shape shape;
  for (const auto& size : type.dims.value_or(TensorType::Dims())) shape.push_back(size.value_or(0));
  return full(shape, 0, type.dtype);
}

/// Turns one path's values into tensors. It and Assembler visit the parts in the same order.
class Disassembler {
 public:
  Disassembler(Memory& memory, const Boundary& boundary, Kinships kinships)
      : memory_(memory), boundary_(boundary), kinships_(std::move(kinships)) {}

  /// A null value is absent on this path.
  void add(const Pattern& pattern, const Value* value, bool mayBeAbsent) {
    if (!hasParts(pattern)) return;
    if (value != nullptr && value->as<Undefined>() != nullptr) value = nullptr;
    if (pattern.mayBeNone) {
      const Maybe* maybe = value == nullptr ? nullptr : value->as<Maybe>();
      if (value != nullptr && value->isNone()) value = nullptr;
      parts.push_back((maybe != nullptr ? maybe->present : Scalar(value != nullptr)).tensor());
      if (maybe != nullptr) value = &maybe->value;
    }
    mayBeAbsent |= pattern.mayBeAbsent;
    if (pattern.kind == Kind::Constant) {
      if (pattern.options.size() > 1) parts.push_back(toTensor(optionIndex(pattern, value)));
    } else if (pattern.kind == Kind::Box) {
      const Value content = value == nullptr ? Value() : memory_.read(*value->as<Box>()->cell);
      add(pattern.items[0], value == nullptr ? nullptr : &content, mayBeAbsent);
    } else if (holdsTuples(pattern)) {
      for (size_t field = 0; field < pattern.columns.size(); ++field) {
        const Value column = value == nullptr ? Value() : fieldOf(*value, field);
        add(pattern.columns[field], value == nullptr ? nullptr : &column, mayBeAbsent);
      }
    } else if (const auto state = LateState::of(pattern, boundary_, mayBeAbsent)) {
      std::ranges::copy(state->takeApart(memory_.snapshot(*value).tensor()),
                        std::back_inserter(parts));
      addAliasing(pattern, typeOf(pattern, false), value);
    } else if (pattern.type || pattern.lengthVaries) {
      const TensorType type = typeOf(pattern, mayBeAbsent);
      parts.push_back(value == nullptr ? dummy(type) : tensorOf(*value, type));
      if (pattern.kind == Kind::Tensor) addAliasing(pattern, type, value);
    } else {
      for (size_t i = 0; i < pattern.items.size(); ++i) {
        add(pattern.items[i], value == nullptr ? nullptr : &value->items()->at(i), mayBeAbsent);
      }
    }
  }

  Tensors parts;

 private:
  Tensor tensorOf(const Value& value, const TensorType& type) {
    const Value now = memory_.snapshot(value);
    if (const auto* number = now.as<Scalar>()) return number->tensor();
    if (const auto* sequence = now.as<Sequence>()) return sequence->data;
    return now.items() != nullptr ? toSequence(*now.items(), type).data : packedOf(now.tensor());
  }

  static Size optionIndex(const Pattern& pattern, const Value* value) {
    if (value == nullptr) return 0;
    if (const auto* oneOf = value->as<OneOf>()) {
      Scalar index = 0;
      for (size_t i = 0; i < oneOf->options.size(); ++i) {
        index = choose(isEqual(oneOf->index, i), optionIndex(pattern, &oneOf->options[i]), index);
      }
      return index.size();
    }
    const auto isIt = [&](const Value& option) { return identical(option, *value); };
    return std::ranges::find_if(pattern.options, isIt) - pattern.options.begin();
  }

  void addAliasing(const Pattern& pattern, const TensorType& type, const Value* value) {
    const Kinship* kin = kinshipOf(pattern, kinships_);
    const bool withStorage = travelsWithStorage(pattern, kin);
    if (!withStorage && (pattern.candidates.empty() || !hasCandidateFlags(pattern))) return;
    std::vector<Root>& roots = roots_[&pattern];
    if (value != nullptr) roots = rootsOf(value->as<TensorRef>()->place, boundary_.start);
    if (!withStorage) {
      for (const Place& candidate : pattern.candidates) {
        Scalar isIt = false;
        for (const Root& root : roots)
          isIt = root.place == candidate ? either(isIt, root.holds) : isIt;
        parts.push_back(isIt.tensor());
      }
      return;
    }
    // Dummy positions are zeros, and must lie within the dummy storage.
    const Tensors storage =
        roots.empty() ? Tensors{full({1}, 0, type.dtype), dummy(positionsType(type))}
                      : storageAndPositions(roots, value->as<TensorRef>()->value.rank(), memory_);
    parts.insert(parts.end(), storage.begin(), storage.end());
    for (const Cell* origin : pattern.origins) parts.push_back(isRootedIn(roots, origin).tensor());
    if (kin == nullptr || !kin->exact) return;
    for (const Pattern* other : kin->earlier) {
      parts.push_back(shareNewRoot(roots, roots_.at(other), boundary_.start).tensor());
    }
  }

  Memory& memory_;
  const Boundary& boundary_;
  Kinships kinships_;
  std::map<const Pattern*, std::vector<Root>> roots_;
};

/// Builds the joined values from new tensors.
class Assembler {
 public:
  Assembler(Memory& memory, const Boundary& boundary, const Join::MakePart& makePart,
            Kinships kinships)
      : memory_(memory), boundary_(boundary), makePart_(makePart), kinships_(std::move(kinships)) {}

  Value build(const Pattern& pattern, const std::string& label, bool mayBeAbsent) {
    if (!hasParts(pattern)) return pattern.same.value_or(failureOf(pattern));
    if (!pattern.mayBeNone) return buildPresent(pattern, label, mayBeAbsent || pattern.mayBeAbsent);
    const Scalar present = Scalar::of(part(TensorType::of(DType::Bool, {}), label + ".present"));
    if (pattern.kind == Kind::Nothing) return {};
    return std::make_shared<Maybe>(present, buildPresent(pattern, label, true));
  }

  const Cell* cell = nullptr;  // The one whose content is being built.
  std::vector<Cell*> made;
  std::vector<const TensorRef*> views;

 private:
  Tensor part(const TensorType& type, const std::string& label) {
    return withQuantizedTogether(type, [&](const TensorType& own, const char* suffix) {
      return makePart_(own, cell, label + suffix);
    });
  }

  Tensor tensorPart(const Pattern& pattern, const TensorType& type, const std::string& label) {
    const Tensor x = part(type, label);
    return pattern.jagged ? fromPacked(*pattern.jagged, x) : x;
  }

  std::vector<Link> unknownLinks(const Pattern& pattern) {
    std::vector<Link> links;
    for (Cell* suspect : pattern.suspects) links.push_back({{suspect}});
    if (const Kinship* kin = kinshipOf(pattern, kinships_); kin != nullptr && !kin->exact) {
      Cell*& token = tokens_[kin->group];
      if (token == nullptr) token = made.emplace_back(&memory_.heap().add({}));
      links.push_back({{token}});
    }
    return links;
  }

  Link flagged(Place target) {
    const Tensor flag = part(TensorType::of(DType::Bool, {}), {});
    return {std::move(target), [flag] { return Scalar::of(flag); }};
  }

  Value buildWithStorage(const Pattern& pattern, const Kinship* kin, Tensor content,
                         const TensorType& type) {
    Heap& heap = memory_.heap();
    const Tensor flat = part(flatType(type), {});
    const Tensor positions = part(positionsType(type), {});
    std::vector<Link> links = unknownLinks(pattern);
    for (Cell* origin : pattern.origins)
      links.push_back(flagged({origin, {flatView(heap.tick())}}));
    if (kin != nullptr && kin->exact) {
      for (const Pattern* other : kin->earlier) links.push_back(flagged({storages_.at(other)}));
    }
    Cell* storage = storages_[&pattern] = made.emplace_back(&heap.add(flat, std::move(links)));
    storage->layout =
        pattern.rootLayout == Layout::Contiguous ? Layout::Contiguous : Layout::Unknown;
    const Place place = {
        storage,
        {viewAt(content.hasRank() ? assumeShape(positions, content.shape()) : positions,
                heap.tick())}};
    const auto tensor = std::make_shared<TensorRef>(place, content, pattern.layout, heap.tick());
    tensor->mayHaveTwin = true;
    views.push_back(tensor.get());
    return tensor;
  }

  Value buildTensor(const Pattern& pattern, const std::string& label, bool mayBeAbsent) {
    const TensorType type = typeOf(pattern, mayBeAbsent);
    const auto state = LateState::of(pattern, boundary_, mayBeAbsent);
    const auto named = [&](const TensorType& own, const char* suffix) {
      return part(own, label + suffix);
    };
    const Tensor content = state ? state->putTogether(named) : tensorPart(pattern, type, label);
    if (!content.hasRank()) memory_.ranks().record(content, pattern.ranks);
    const Kinship* kin = kinshipOf(pattern, kinships_);
    if (travelsWithStorage(pattern, kin)) return buildWithStorage(pattern, kin, content, type);
    std::vector<Link> links = unknownLinks(pattern);
    if (hasCandidateFlags(pattern)) {
      for (const Place& candidate : pattern.candidates) links.push_back(flagged(candidate));
    } else {
      for (Cell* origin : pattern.origins) links.push_back({{origin}});
    }
    const bool linked = !links.empty();
    Value tensor = memory_.newTensor(content, pattern.layout, std::move(links));
    tensor.as<TensorRef>()->mayHaveTwin = linked;
    Cell* own = made.emplace_back(tensor.as<TensorRef>()->place.cell);
    own->isOnlyAName = linked && !mayBeAbsent && isAlwaysACandidate(pattern);
    return tensor;
  }

  Value buildRunTimeList(const Pattern& pattern, const std::string& label) {
    if (holdsTuples(pattern)) {
      Values columns;
      for (const Pattern& column : pattern.columns) columns.push_back(build(column, label, false));
      return std::make_shared<TupleList>(std::move(columns));
    }
    const Pattern& element = pattern.element[0];
    std::vector<Link> links = unknownLinks(element);
    for (Cell* origin : element.origins) links.push_back({{origin}});
    Value list = memory_.newRunTimeList({part(typeOf(pattern, false), label)}, std::move(links));
    made.push_back(list.as<RunTimeList>()->pool);
    return list;
  }

  Value buildItems(const Pattern& pattern, Value::Group group, const std::string& label,
                   bool mayBeAbsent) {
    Values items;
    for (const Pattern& item : pattern.items) {
      const size_t index = items.size();
      const bool keyed = group == Value::Group::Dict && index % 2 == 1;
      const auto* key = keyed ? items.back().as<std::string>() : nullptr;
      const std::string name = key != nullptr ? *key : std::to_string(keyed ? index / 2 : index);
      items.push_back(build(item, message(label, ".", name), mayBeAbsent));
    }
    return {group, std::move(items)};
  }

  Value buildPresent(const Pattern& pattern, const std::string& label, bool mayBeAbsent) {
    switch (pattern.kind) {
      case Kind::Nothing:
        return std::make_shared<Undefined>();
      case Kind::Number:
        return Scalar::of(part(typeOf(pattern, false), label));
      case Kind::Content:
        return tensorPart(pattern, typeOf(pattern, false), label);
      case Kind::Tensor:
        return buildTensor(pattern, label, mayBeAbsent);
      case Kind::Box: {
        Value content = build(pattern.items[0], label, mayBeAbsent);
        Cell* box = &memory_.heap().add(std::move(content), unknownLinks(pattern));
        return std::make_shared<Box>(*made.emplace_back(box), pattern.classType);
      }
      case Kind::Tuple:
        return buildItems(pattern, Value::Group::Tuple, label, mayBeAbsent);
      case Kind::Dict:
        return buildItems(pattern, Value::Group::Dict, label, mayBeAbsent);
      case Kind::List:
        return pattern.lengthVaries ? buildRunTimeList(pattern, label)
                                    : buildItems(pattern, Value::Group::List, label, mayBeAbsent);
      case Kind::Constant:
        break;
    }
    if (pattern.options.size() == 1) return pattern.options[0];
    return std::make_shared<OneOf>(toSize(part(TensorType::of(DType::Int64, {}), label)),
                                   pattern.options);
  }

  Memory& memory_;
  const Boundary& boundary_;
  const Join::MakePart& makePart_;
  Kinships kinships_;
  std::map<const Pattern*, Cell*> storages_;
  std::map<int, Cell*> tokens_;
};

}  // namespace

void Join::include(const Values& values) {
  values_.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) values_[i].include(values[i], memory_, boundary_);
  for (Cell* cell : cells_) contents_[cell].include(memory_.read(*cell), memory_, boundary_);
}

void Join::forEachRoot(const std::function<void(const Pattern&)>& visit) const {
  for (const Pattern& pattern : values_) visit(pattern);
  for (const Cell* cell : cells_) visit(contents_.at(cell));
}

Kinships Join::kinships() const {
  std::vector<const Pattern*> patterns;
  forEachRoot([&](const Pattern& root) {
    forEachLive(root, [&](const Pattern& pattern) { patterns.push_back(&pattern); });
  });
  std::vector<int> leader(patterns.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };
  std::map<const Cell*, int> firstUser;
  std::set<int> sharing;
  for (int i = 0; i < std::ssize(patterns); ++i) {
    for (const Cell* cell : patterns[i]->inside) {
      const int first = firstUser.try_emplace(cell, i).first->second;
      if (first == i) continue;
      const int a = find(first);
      const int b = find(i);
      leader[std::max(a, b)] = std::min(a, b);
      sharing.insert({first, i});
    }
  }
  std::map<int, std::vector<const Pattern*>> groups;
  for (const int i : sharing) groups[find(i)].push_back(patterns[i]);
  Kinships all;
  for (const auto& [group, members] : groups) {
    const auto isClear = [](const Pattern* member) {
      return member->kind == Kind::Tensor && member->followable && member->vaguelyInside.empty();
    };
    const bool exact =
        members.size() <= kLargestExactGroup && std::ranges::all_of(members, isClear);
    for (auto member = members.begin(); member != members.end(); ++member) {
      all[*member] = {group, exact, {members.begin(), exact ? member : members.begin()}};
    }
  }
  return all;
}

Join::Outline Join::outline() const {
  const Kinships all = kinships();
  Outline outline = {cells_};
  const auto add = [&](const Pattern& p) {
    Outline::Part& part = outline.parts.emplace_back(
        Outline::Part{p.kind, p.mayBeNone, p.mayBeAbsent, p.lengthVaries, p.type, p.ranks, p.layout,
                      p.rootLayout, p.needsPositions, p.followable, p.tangled, p.options.size(),
                      p.candidates, p.origins, p.suspects});
    if (const Kinship* kin = kinshipOf(p, all)) part.kin = {kin->group, kin->exact};
    if (p.lengthVaries) return;
    for (const Pattern& item : p.items) part.itemsVary.push_back(!item.same);
  };
  forEachRoot([&](const Pattern& root) {
    outline.varies.push_back(!root.same);
    forEachLive(root, add);
  });
  return outline;
}

Tensors Join::takeApart(const Values& values) {
  Disassembler parts(memory_, boundary_, kinships());
  for (size_t i = 0; i < values.size(); ++i) parts.add(values_[i], &values[i], false);
  for (Cell* cell : cells_) {
    const Value content = memory_.read(*cell);
    parts.add(contents_.at(cell), &content, false);
  }
  return withQuantizedApart(parts.parts);
}

Values Join::putTogether(const MakePart& makePart) {
  Assembler assembler(memory_, boundary_, makePart, kinships());
  Values values;
  for (const Pattern& pattern : values_) values.push_back(assembler.build(pattern, "", false));
  // Oldest first, and the new cells last: each is then at least as fresh as what it links to.
  for (Cell* cell : cells_) {
    assembler.cell = cell;
    memory_.heap().set(*cell, assembler.build(contents_.at(cell), "", false));
  }
  for (Cell* cell : assembler.made) cell->version = memory_.heap().tick();
  for (const TensorRef* view : assembler.views) view->valueFrom = memory_.heap().tick();
  return values;
}

}  // namespace jit2onnx
