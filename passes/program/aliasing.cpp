#include "passes/program/aliasing.h"

#include "passes/program/storage.h"
#include "passes/program/strides.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/sequences.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/forms/jagged/dispatch.h"
#include "symbolic/ir/graph.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

// Values of c10::MemoryFormat.
constexpr int kContiguousFormat = 0;
constexpr int kPreserveFormat = 1;

constexpr auto kMayBeEmpty =
    "the offset of a view that may be empty is not known; clone() the view first";

bool allOrdered(const Value& value) {
  if (const auto* tensor = value.as<TensorRef>()) return tensor->layout >= Layout::Ordered;
  if (const auto* box = value.as<Box>()) return allOrdered(box->cell->content);
  if (const Values* items = value.items()) return std::ranges::all_of(*items, allOrdered);
  const auto* list = value.as<RunTimeList>();
  return list == nullptr || !list->sequence.data.isSequence();
}

bool hasKnownStrides(const TensorRef& tensor) {
  const Cell& cell = *tensor.place.cell;
  const auto isPlain = [](Tensor x) { return x.hasRank() && !isJagged(x); };
  return cell.layout == Layout::Contiguous && isPlain(cell.firstContent) && isPlain(tensor.value);
}

/// How an operator such as `chunk` has cut a tensor into pieces that follow each other.
struct Partition {
  int64_t axis;
  Shape lengths;

  static std::shared_ptr<const Partition> of(Tensor whole, const Values& pieces) {
    const auto isPlain = [](Tensor x) {
      return x.hasRank() && !isJagged(x) && !isComplex(x.dtype()) && !isQuantized(x.dtype());
    };
    const auto isAlike = [&](const Value& piece) {
      const auto* x = piece.as<Tensor>();
      return x != nullptr && isPlain(*x) && x->rank() == whole.rank();
    };
    if (pieces.size() < 2 || !isPlain(whole) || !std::ranges::all_of(pieces, isAlike))
      return nullptr;
    const Shape& first = pieces[0].tensor().shape();
    Partition found = {std::ranges::mismatch(first, whole.shape()).in1 - first.begin(), {}};
    if (found.axis == whole.rank()) return nullptr;
    Size total = 0;
    for (const Value& piece : pieces)
      total = total + found.lengths.emplace_back(piece.tensor().size(found.axis));
    return total == whole.size(found.axis) ? std::make_shared<Partition>(found) : nullptr;
  }

  Tensor withPiece(Tensor whole, size_t position, Tensor piece) const {
    Tensors pieces = split(whole, axis, lengths);
    pieces[position] = piece;
    return assumeShape(concat(pieces, axis), whole.shape());
  }
};

class Placer {
 public:
  Placer(Aliasing aliasing, const Rule* rule, const Call& call, const Values& arguments,
         Memory& memory)
      : aliasing_(aliasing), rule_(rule), call_(call), arguments_(arguments), memory_(memory) {}

  /// `item` is the position in the list that the rule gave, for operators such as `split`.
  Value place(const Value& result, std::optional<size_t> item = std::nullopt) {
    if (const auto* tensor = result.as<Tensor>()) return placeTensor(*tensor, item);
    if (const auto* sequence = result.as<Sequence>()) return memory_.newBox(placeList(*sequence));
    if (result.items() == nullptr) return result;
    if (aliasing_ == Aliasing::View && call_.arguments()[0].as<Tensor>() != nullptr)
      partition_ = Partition::of(call_.arguments()[0].tensor(), *result.items());
    Values items;
    for (const Value& part : *result.items()) items.push_back(place(part, items.size()));
    Value group(result.group(), std::move(items));
    return result.is(Value::Group::Tuple) ? group : memory_.newBox(std::move(group));
  }

 private:
  Value placeList(Sequence sequence) {
    if (aliasing_ == Aliasing::Fresh) return memory_.newRunTimeList(sequence, {});
    if (aliasing_ != Aliasing::View || rule_ == nullptr || arguments_[0].as<TensorRef>() == nullptr)
      return memory_.newRunTimeList(sequence, linksTo(tuple(arguments_)));
    // A copy, as the views do not follow an operator such as `t_` on their base.
    const Value base = std::make_shared<TensorRef>(*arguments_[0].as<TensorRef>());
    const auto again = [call = call_, rule = rule_](const Values& now) {
      Call later = call;
      later.replace(0, now[0]);
      return toSequence(applyRuleOrLift(*rule, later));
    };
    return memory_.newDerivedList(sequence, {{base}, again});
  }

  Value placeTensor(Tensor content, std::optional<size_t> item) {
    if (aliasing_ == Aliasing::Fresh) return memory_.newTensor(content, freshLayout());
    const TensorRef* base = baseOf(item);
    if (aliasing_ == Aliasing::Unknown || base == nullptr) {
      if (base != nullptr) base->mayHaveTwin = true;
      return twin(memory_.newTensor(content, Layout::Unknown, linksTo(tuple(arguments_))));
    }
    if (arguments_[0].as<TensorRef>() != nullptr) return placeView(*base, content, item);
    // `broadcast_tensors` and its kin return the very tensor wherever it needs no change.
    base->mayHaveTwin = true;
    if (aliasing_ == Aliasing::Self) aliasing_ = Aliasing::Reshaped;
    return twin(placeView(*base, content, item));
  }

  /// Where the first argument is a list, each result views the tensor at its own position.
  const TensorRef* baseOf(std::optional<size_t> item) const {
    if (arguments_.empty()) return nullptr;
    const auto* box = arguments_[0].as<Box>();
    if (box == nullptr) return arguments_[0].as<TensorRef>();
    const Values* items = box->cell->content.items();
    const size_t position = item.value_or(0);
    return items != nullptr && position < items->size() ? (*items)[position].as<TensorRef>()
                                                        : nullptr;
  }

  Value placeView(const TensorRef& base, Tensor content, std::optional<size_t> item) {
    const bool contiguous = base.layout == Layout::Contiguous;
    switch (aliasing_) {
      case Aliasing::View:
        return memory_.newView(base, replayed(item), content,
                               std::min(base.layout, Layout::Ordered));
      case Aliasing::ReorderedView:
        return memory_.newView(base, replayed(item), content, Layout::Unknown);
      case Aliasing::ReshapedOrCopy:
        if (!contiguous) return reshapedOrCopy(base, content);
        [[fallthrough]];
      case Aliasing::Reshaped:
        return memory_.newView(base, reshaped(content), content, base.layout);
      case Aliasing::ContiguousOrCopy: {
        Value dense =
            contiguous ? arguments_[0] : contiguousOrCopy(base, call_.arguments()[0].tensor());
        // `ravel` goes on to view that tensor in another shape.
        if (call_.name() != "aten::ravel") return dense;
        return memory_.newView(*dense.as<TensorRef>(), reshaped(content), content,
                               Layout::Contiguous);
      }
      default:
        return arguments_[0];
    }
  }

  /// Constant padding fills a new tensor, which keeps only the layout of channels last.
  bool padsIntoContiguous() const {
    const Values& given = call_.arguments();
    const bool isConstant = call_.name() == "aten::constant_pad_nd" ||
                            (call_.name() == "aten::pad" && given[2].text() == "constant");
    if (!isConstant || given[1].items() == nullptr) return false;
    const Tensor x = given[0].tensor();
    const auto adds = [](const Value& amount) { return provablyPositive(amount.scalar().size()); };
    return x.hasRank() && x.rank() != 4 && x.rank() != 5 &&
           std::ranges::any_of(*given[1].items(), adds);
  }

  Layout freshLayout() const {
    const ResultLayout tag = rule_ == nullptr ? ResultLayout::Unknown : rule_->layout;
    const bool contiguous =
        tag == ResultLayout::Contiguous || padsIntoContiguous() ||
        (tag == ResultLayout::LikeInputs && std::ranges::all_of(arguments_, allOrdered));
    // `memory_format` may ask for channels last.
    const std::optional<size_t> format = call_.positionOf("memory_format");
    const Scalar* code = format ? call_.arguments()[*format].as<Scalar>() : nullptr;
    if (code != nullptr && code->is(kContiguousFormat)) return Layout::Contiguous;
    const bool reordered = code != nullptr && !code->is(kPreserveFormat);
    return contiguous && !reordered ? Layout::Contiguous : Layout::Unknown;
  }

  static Value twin(Value tensor) {
    tensor.as<TensorRef>()->mayHaveTwin = true;
    return tensor;
  }

  View replayed(std::optional<size_t> item) const {
    const auto on = [call = call_, item](Tensor base) {
      Call again = call;
      if (call.arguments()[0].as<Tensor>() != nullptr) {
        again.replace(0, base);
      } else {
        Values bases = call.arguments()[0].elements();
        bases.at(item.value_or(0)) = base;
        again.replace(0, list(std::move(bases)));
      }
      return again;
    };
    View view = {[on, rule = rule_, item](Tensor base) {
                   Call call = on(base);
                   const Value result = applyRuleOrLift(*rule, call);
                   return item ? result.items()->at(*item).tensor() : result.tensor();
                 },
                 nullptr, 0};
    const bool jagged = involvesJagged(call_);
    if (partition_ && item) {
      view.writeBack = [partition = partition_, position = *item](Tensor base, Tensor updated) {
        return partition->withPiece(base, position, updated);
      };
    } else if (rule_->writeBack && jagged && aliasing_ == Aliasing::ReorderedView) {
      view.writeBack = [call = call_, rule = rule_](Tensor, Tensor updated) {
        return permuteBack(*rule, call, updated);
      };
    } else if (rule_->writeBack && !jagged) {
      view.writeBack = [on, rule = rule_](Tensor base, Tensor updated) {
        Call call = on(base);
        return rule->writeBack(call, updated);
      };
    }
    return view;
  }

  View reshaped(Tensor like) const {
    static const NameSet kViewing(
        "aten::view aten::_unsafe_view aten::view_as aten::reshape aten::reshape_as");
    return {[like](Tensor base) { return reshapeToFormOf(base, like); },
            [](Tensor base, Tensor updated) { return reshapeToFormOf(updated, base); }, 0,
            kViewing.contains(call_.name())};
  }

  Value reshapedOrCopy(const TensorRef& base, Tensor content) {
    const Value view = memory_.newView(base, reshaped(content), content, base.layout);
    Link link = {view.as<TensorRef>()->place};
    if (hasKnownStrides(base) && content.hasRank()) {
      link.holds = [place = base.place, content] { return canView(place, content.shape()); };
    }
    return maybeCopy(content, base.layout, link);
  }

  Value contiguousOrCopy(const TensorRef& base, Tensor content) {
    Link link = {base.place};
    if (hasKnownStrides(base)) link.holds = [place = base.place] { return isContiguous(place); };
    base.mayHaveTwin = true;
    return twin(maybeCopy(content, Layout::Contiguous, link));
  }

  Value maybeCopy(Tensor content, Layout layout, const Link& link) {
    Value tensor = memory_.newTensor(content, layout, {link});
    tensor.as<TensorRef>()->place.cell->isOtherwiseACopy = true;
    return tensor;
  }

  Aliasing aliasing_;
  const Rule* rule_;
  const Call& call_;
  const Values& arguments_;
  Memory& memory_;
  std::shared_ptr<const Partition> partition_;
};

Tensor positionsOf(const TensorRef& tensor) {
  return replay(tensor.place, positionsIn(tensor.place.cell->firstContent.shape()));
}

/// An empty view has no first element to look for. That is harmless if the cell is empty too.
void requireFirstElement(const TensorRef& tensor) {
  if (std::ranges::all_of(tensor.place.views, &View::setsStrides)) return;
  const Shape& whole = tensor.place.cell->firstContent.shape();
  for (const Size& size : tensor.value.shape()) {
    require(provablyPositive(size) || std::ranges::count(whole, size) > 0, kMayBeEmpty);
  }
}

/// Where in its cell the tensor's first element lies.
Size offsetOf(const TensorRef& tensor) {
  const Cell& cell = *tensor.place.cell;
  if (tensor.place.views.empty()) return 0;
  if (tensor.layout == Layout::Contiguous && !crossedControlFlow(cell)) return 0;
  requireFirstElement(tensor);
  return max(toSize(select(padAxis(flatten(positionsOf(tensor)), 0, 0, 1), 0, 0)), 0);
}

/// Whether some axis repeats one element, as after `expand`.
Scalar isExpanded(const TensorRef& tensor) {
  if (tensor.layout == Layout::Contiguous || tensor.value.numel() == 0) return false;
  const Tensor positions = positionsOf(tensor);
  const auto at = [&](Size element) { return toSize(select(flatten(positions), 0, element)); };
  Scalar expanded = false;
  Size inner = 1;
  for (int64_t axis = positions.rank(); axis-- > 0;) {
    if (positions.size(axis) != 1) expanded = either(expanded, isEqual(at(inner), at(0)));
    inner = inner * positions.size(axis);
  }
  return expanded;
}

bool staysWithin(const Cell& cell, Call& call) {
  const Shape sizes = call.sizes("size");
  const Shape strides = call.sizes("stride");
  Size last = call.size("storage_offset");
  for (size_t axis = 0; axis < std::min(sizes.size(), strides.size()); ++axis) {
    last = last + ((sizes[axis] - 1) * strides[axis]);
  }
  return provablyAtMost(last + 1, cell.firstContent.numel());
}

/// `as_strided`, `as_strided_copy` and `as_strided_scatter`.
Value addressStorage(const Rule& rule, Call& call, Values arguments, Memory& memory) {
  const Value original = arguments[0];
  const TensorRef& tensor = *original.as<TensorRef>();
  Cell& cell = *tensor.place.cell;
  const bool isAbsolute = call.has("storage_offset");
  if (!isAbsolute) call.replace(call.positionOf("storage_offset").value(), offsetOf(tensor));
  require(isWholeStorage(cell) || (!isAbsolute && staysWithin(cell, call)),
          "it may address storage outside its tensor; clone() the tensor first");
  const Value content = memory.read(cell);
  if (isFailed(content)) throw FailedInput(content);
  arguments[0] = std::make_shared<TensorRef>(Place{&cell}, content.tensor(), Layout::Contiguous,
                                             memory.heap().tick());
  call.replace(0, content);
  Value result = applyRule(rule, call);
  if (call.name() == "aten::as_strided_scatter") {
    // PyTorch copies the whole storage and views the copy alike, but compacts an expanded tensor.
    require(isExpanded(tensor).is(0), "its input may be an expanded view; clone() it first");
    result = replay(tensor.place, result.tensor());
  }
  const Aliasing aliasing = call.aliasing().value_or(rule.aliasing.value_or(Aliasing::Fresh));
  return placeResult(result, aliasing, &rule, call, arguments, memory);
}

/// `as_strided` and `stride`, on a tensor whose own cell does not tell how it lies in memory.
std::optional<Value> onOtherStorage(const Rule& rule, Call& call, const Values& arguments,
                                    Memory& memory) {
  const TensorRef& tensor = *arguments[0].as<TensorRef>();
  const bool asksStride = call.name().ends_with("stride");
  const bool addresses =
      call.name() == "aten::as_strided" || call.name() == "aten::as_strided_copy";
  const bool isOther = !hasKnownStrides(tensor);
  if (asksStride ? !isOther && tensor.layout == Layout::Contiguous : !addresses || !isOther)
    return std::nullopt;
  const std::optional<InStorage> stored = InStorage::of(tensor, memory);
  if (!stored) return std::nullopt;
  if (asksStride) {
    if (call.has("dim")) return strideOf(tensor, *stored, call.axis("dim", tensor.value.rank()));
    Shape strides;
    for (int64_t axis = 0; axis < tensor.value.rank(); ++axis)
      strides.push_back(strideOf(tensor, *stored, axis));
    return memory.newBox(strides);
  }
  if (!call.has("storage_offset")) {
    requireFirstElement(tensor);
    for (const Cell* cell = tensor.place.cell; cell->isOtherwiseACopy;) {
      const Size count = cell->firstContent.numel();
      cell = cell->links[0].target.cell;
      require(provablyPositive(count) || count == cell->firstContent.numel(), kMayBeEmpty);
    }
  }
  call.replace(
      call.positionOf("storage_offset").value(),
      call.has("storage_offset") ? stored->start + call.size("storage_offset") : stored->offset());
  call.replace(0, stored->flat);
  const Value result = applyRule(rule, call);
  if (call.name().ends_with("copy")) return memory.newTensor(result.tensor(), Layout::Contiguous);
  return memory.newTensor(result.tensor(), Layout::Unknown, linksTo(arguments[0]));
}

}  // namespace

Value evaluateOnStorage(const Rule& rule, Call& call, Values arguments, Memory& memory) {
  const auto* tensor = arguments.at(0).as<TensorRef>();
  if (involvesJagged(call)) {
    require(call.name() == "aten::is_contiguous" && !call.has("memory_format") &&
                tensor != nullptr && tensor->layout == Layout::Contiguous,
            "how a jagged tensor lies in memory is not known");
    return true;
  }
  if (tensor != nullptr) {
    if (auto result = onOtherStorage(rule, call, arguments, memory)) return *result;
  }
  require(tensor != nullptr && hasKnownStrides(*tensor),
          "how this tensor lies in memory is not known; call contiguous() on it first");
  const bool contiguous = tensor->layout == Layout::Contiguous;
  if (call.name().starts_with("aten::as_strided")) {
    return addressStorage(rule, call, std::move(arguments), memory);
  }
  if (call.name() == "aten::is_contiguous") {
    require(!call.has("memory_format") || call.scalar("memory_format").is(kContiguousFormat),
            "this value of 'memory_format' is not supported");
    if (!contiguous) return either(isEqual(tensor->value.numel(), 0), isContiguous(tensor->place));
  } else if (call.name() == "aten::storage_offset") {
    require(isWholeStorage(*tensor->place.cell) && provablyPositive(tensor->value.numel()),
            "where this tensor starts in its storage is not known");
    if (!contiguous) return offsetOf(*tensor);
  } else {
    require(contiguous, "the strides of a view are not known; call contiguous() on it first");
  }
  return placeResult(applyRule(rule, call), Aliasing::Fresh, &rule, call, arguments, memory);
}

Value placeResult(const Value& result, Aliasing aliasing, const Rule* rule, const Call& call,
                  const Values& arguments, Memory& memory) {
  return Placer(aliasing, rule, call, arguments, memory).place(result);
}

}  // namespace jit2onnx
