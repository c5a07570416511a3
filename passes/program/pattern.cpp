#include "passes/program/pattern.h"

#include <utility>

#include "symbolic/emit/control.h"
#include "symbolic/ir/graph.h"
#include "symbolic/ir/size_table.h"

namespace jit2onnx {
namespace {

// Past these, alternatives are no longer told apart at run time.
constexpr int kMostCandidates = 256;
constexpr size_t kMostOptions = 64;
// Objects that refer to themselves have no end.
constexpr int kDeepestNesting = 32;

using Kind = Pattern::Kind;

constexpr auto kOnlyPlainItems =
    "a list whose length depends on the input can hold only tensors or numbers, or within a call "
    "tuples of them; keep one list for each field";

class Widening {
 public:
  Widening(Memory& memory, const Boundary& boundary) : memory_(memory), boundary_(boundary) {}

  void include(Pattern& pattern, const Value& value) {
    if (value.as<Undefined>() != nullptr) {
      pattern.mayBeAbsent = true;
      return;
    }
    if (!pattern.seen && isOutside(value)) pattern.same = value;
    if (pattern.same && !identical(*pattern.same, value)) pattern.same.reset();
    pattern.seen = true;
    ++nesting_;
    try {
      require(nesting_ <= kDeepestNesting, "objects are nested more than ", kDeepestNesting,
              " deep");
      includeByKind(pattern, value);
    } catch (const Refusal& refusal) {
      if (pattern.failure.isNone()) pattern.failure = memory_.findings().unlisted(refusal);
    }
    --nesting_;
  }

 private:
  bool isOutside(const Value& value) const {
    if (const auto* number = value.as<Scalar>()) return number->depth() <= boundary_.depth;
    if (const auto* content = value.as<Tensor>()) {
      return content->info().block->depth <= boundary_.depth;
    }
    if (const auto* tensor = value.as<TensorRef>()) return tensor->born < boundary_.start;
    if (const auto* box = value.as<Box>()) return box->cell->born < boundary_.start;
    if (const auto* matrix = value.as<SparseMatrix>()) return matrix->depth <= boundary_.depth;
    return value.isNone() || value.as<std::string>() != nullptr || value.as<Opaque>() != nullptr;
  }

  /// Returns whether the pattern had no kind before.
  static bool settle(Pattern& pattern, Kind kind) {
    require(pattern.kind == kind || pattern.kind == Kind::Nothing,
            "a value has different types on different paths; give it one type");
    return std::exchange(pattern.kind, kind) == Kind::Nothing;
  }

  void includeType(Pattern& pattern, TensorType type) const {
    type.container = TensorType::Container::None;
    pattern.type = commonType(type, pattern.type.value_or(type), boundary_.depth);
  }

  void includeTypeOf(Pattern& pattern, Tensor x) const {
    const std::optional<JaggedForm> form = formIfJagged(x);
    if (!pattern.type) pattern.jagged = form;
    require(form == pattern.jagged,
            "a tensor is jagged on one path, and on another is dense, or has other lengths or "
            "sizes");
    const auto isOlder = [&](Size size) { return depthOf(size) <= boundary_.depth; };
    require(!form || (isOlder(form->count) && std::ranges::all_of(form->single, isOlder)),
            "a jagged tensor cannot leave the run-time branch, loop or call that gave it its "
            "lengths; pad it there");
    includeType(pattern, packedOf(x).type());
  }

  static bool failed(Pattern& pattern, const Value& value) {
    if (isFailed(value) && pattern.failure.isNone()) pattern.failure = value;
    return isFailed(value);
  }

  void includeByKind(Pattern& pattern, const Value& value) {
    if (failed(pattern, value)) return;
    if (value.isNone() || value.as<Maybe>() != nullptr) {
      pattern.mayBeNone = pattern.mayBeAbsent = true;
      if (const auto* maybe = value.as<Maybe>()) includeByKind(pattern, maybe->value);
    } else if (const auto* number = value.as<Scalar>()) {
      settle(pattern, Kind::Number);
      includeType(pattern, TensorType::of(number->dtype(), {}));
    } else if (const auto* content = value.as<Tensor>()) {
      settle(pattern, Kind::Content);
      includeTypeOf(pattern, *content);
    } else if (const auto* tensor = value.as<TensorRef>()) {
      includeTensor(pattern, *tensor);
    } else if (const auto* box = value.as<Box>()) {
      if (settle(pattern, Kind::Box)) pattern.classType = box->type;
      require(pattern.classType == box->type, "an object has different classes on different paths");
      pattern.items.resize(1);
      suspect(pattern, *box->cell);
      include(pattern.items[0], memory_.read(*box->cell));
    } else if (const auto* list = value.as<RunTimeList>()) {
      includeRunTimeList(pattern, *list, memory_.snapshot(value));
    } else if (value.as<TupleList>() != nullptr) {
      settle(pattern, Kind::List);
      pattern.lengthVaries = true;
      pattern.element.resize(1);
      includeColumns(pattern, value);
    } else if (value.as<SparseMatrix>() != nullptr) {
      refuse("a sparse tensor cannot leave the run-time branch, loop or call that made it");
    } else if (value.items() != nullptr) {
      includeItems(pattern, value);
    } else if (const auto* oneOf = value.as<OneOf>()) {
      for (const Value& option : oneOf->options) includeConstant(pattern, option);
    } else {
      includeConstant(pattern, value);
    }
  }

  static void includeConstant(Pattern& pattern, const Value& value) {
    settle(pattern, Kind::Constant);
    const auto isIt = [&](const Value& option) { return identical(option, value); };
    if (std::ranges::any_of(pattern.options, isIt)) return;
    require(pattern.options.size() < kMostOptions, "a string is built up at run time");
    pattern.options.push_back(value);
  }

  void includeTensor(Pattern& pattern, const TensorRef& tensor) {
    settle(pattern, Kind::Tensor);
    includeTypeOf(pattern, tensor.value);
    pattern.ranks = unite(pattern.ranks, memory_.ranks().of(tensor.value));
    pattern.layout = std::min(pattern.layout, tensor.layout);
    failed(pattern, memory_.read(tensor));
    if (!pattern.same) tensor.mayHaveTwin = true;

    pattern.followable &=
        tensor.value.hasRank() && !pattern.jagged && boundary_.kind != Boundary::Kind::Call;
    int budget = kMostCandidates;
    follow(pattern, tensor.place, budget);
  }

  /// Notes the storages that `place` may be a view of.
  void follow(Pattern& pattern, const Place& place, int& budget) {
    Cell& cell = *place.cell;
    if (--budget < 0) {
      pattern.followable = false;
      pattern.tangled = true;
      suspect(pattern, cell);
      return;
    }
    if (cell.isOnlyAName) {
      for (const Link& link : cell.links) follow(pattern, through(link, place), budget);
      return;
    }
    pattern.rootLayout = std::min(pattern.rootLayout, cell.layout);
    pattern.followable &= cell.firstContent.hasRank() && !isJagged(cell.firstContent) &&
                          cell.firstContent.dtype() == pattern.type->dtype &&
                          !isFailed(memory_.read(cell));
    if (cell.born < boundary_.start) {
      includeOrigin(pattern, place);
      return;
    }
    pattern.inside.insert(&cell);
    for (const Link& link : cell.links) {
      if (link.holds) {
        follow(pattern, through(link, place), budget);
      } else {
        suspect(pattern, *link.target.cell);
      }
    }
  }

  void includeOrigin(Pattern& pattern, const Place& origin) const {
    addCell(pattern.origins, *origin.cell);
    if (pattern.isElement) return;
    if (std::ranges::find(pattern.candidates, origin) != pattern.candidates.end()) return;
    // A view that was taken inside may depend on values that are not visible outside.
    const auto isOlder = [&](const auto& view) { return view->born < boundary_.start; };
    if (boundary_.kind != Boundary::Kind::Call && std::ranges::all_of(origin.views, isOlder)) {
      pattern.candidates.push_back(origin);
    } else {
      pattern.needsPositions = true;
    }
  }

  /// Notes all that `cell` reaches, as memory that the pattern may or may not share.
  void suspect(Pattern& pattern, Cell& cell) const {
    if (cell.born < boundary_.start) {
      addCell(pattern.suspects, cell);
      return;
    }
    if (!pattern.vaguelyInside.insert(&cell).second) return;
    pattern.inside.insert(&cell);
    for (const Link& link : cell.links) suspect(pattern, *link.target.cell);
  }

  void includeRunTimeList(Pattern& pattern, const RunTimeList& list, const Value& content) {
    settle(pattern, Kind::List);
    pattern.lengthVaries = true;
    pattern.element.resize(1);
    Pattern& element = pattern.element[0];
    const Tensor data = list.sequence.data;
    settle(element, data.isSequence() ? Kind::Tensor : Kind::Number);
    includeType(element, data.isSequence() ? data.type() : TensorType::of(data.dtype(), {}));
    failed(element, content);
    element.followable = false;
    suspect(element, *list.pool);
  }

  void includeItems(Pattern& pattern, const Value& value) {
    const Values& items = *value.items();
    const bool isList = value.is(Value::Group::List);
    const bool isDict = value.is(Value::Group::Dict);
    if (settle(pattern, isList ? Kind::List : (isDict ? Kind::Dict : Kind::Tuple))) {
      pattern.items.resize(items.size());
    }
    if (isList) {
      pattern.lengthVaries |= pattern.items.size() != items.size();
      pattern.element.resize(1);
      const auto isAlike = [&](const Value& item) {
        return item.is(Value::Group::Tuple) && fieldCount(item) == fieldCount(value);
      };
      if (fieldCount(value) > 0 && std::ranges::all_of(items, isAlike) &&
          boundary_.kind != Boundary::Kind::Call) {
        includeColumns(pattern, value);
      } else {
        for (const Value& item : items) includeElement(pattern.element[0], item);
      }
      if (pattern.lengthVaries) return;
    }
    constexpr auto kKeysDiffer =
        "a dict has different keys on different paths; set every key beforehand";
    require(pattern.items.size() == items.size(), isDict ? kKeysDiffer : "a tuple's length varies");
    for (size_t i = 0; i < items.size(); ++i) {
      include(pattern.items[i], items[i]);
      require(!isDict || i % 2 == 1 || pattern.items[i].same, kKeysDiffer);
    }
  }

  void includeColumns(Pattern& pattern, const Value& tuples) {
    const size_t count = fieldCount(tuples);
    if (pattern.columns.empty()) pattern.columns.resize(count);
    if (boundary_.kind == Boundary::Kind::Call || pattern.columns.size() != count) {
      pattern.element[0].failure = memory_.findings().unlisted(kOnlyPlainItems);
      return;
    }
    for (size_t field = 0; field < count; ++field) {
      pattern.columns[field].lengthVaries = true;
      include(pattern.columns[field], fieldOf(tuples, field));
    }
  }

  void includeElement(Pattern& element, const Value& item) {
    element.followable = false;
    element.isElement = true;
    if (item.as<Scalar>() != nullptr || item.as<TensorRef>() != nullptr || isFailed(item)) {
      include(element, item);
      if (element.jagged && element.failure.isNone()) {
        element.failure = memory_.findings().unlisted(
            "a list whose length depends on the input cannot hold jagged tensors");
      }
    } else if (element.failure.isNone()) {
      element.failure = memory_.findings().unlisted(kOnlyPlainItems);
    }
  }

  Memory& memory_;
  const Boundary& boundary_;
  int nesting_ = 0;
};

}  // namespace

void Pattern::include(const Value& value, Memory& memory, const Boundary& boundary) {
  Widening(memory, boundary).include(*this, value);
}

}  // namespace jit2onnx
