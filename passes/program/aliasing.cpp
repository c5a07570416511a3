#include "passes/program/aliasing.h"

#include "passes/program/strides.h"
#include "symbolic/build/shapes.h"
#include "symbolic/core/promotion.h"

namespace jit2onnx {
namespace {

bool allOrdered(const Value& value) {
  if (const auto* tensor = value.as<TensorRef>()) return tensor->layout >= Layout::Ordered;
  if (const auto* box = value.as<Box>()) return allOrdered(box->cell->content);
  if (const Values* items = value.items()) return std::ranges::all_of(*items, allOrdered);
  const auto* list = value.as<RunTimeList>();
  return list == nullptr || !list->sequence.data.isSequence();
}

class Placer {
 public:
  Placer(Aliasing aliasing, const Rule* rule, const Call& call, const Values& arguments,
         Memory& memory)
      : aliasing_(aliasing), rule_(rule), call_(call), arguments_(arguments), memory_(memory) {}

  /// `item` is the position in the list that the rule gave, for operators such as `split`.
  Value place(const Value& result, std::optional<size_t> item = std::nullopt) {
    if (const auto* tensor = result.as<Tensor>()) return placeTensor(*tensor, item);
    if (const auto* sequence = result.as<Sequence>()) {
      const bool aliases = aliasing_ != Aliasing::Fresh;
      return memory_.newBox(memory_.newRunTimeList(
          *sequence, aliases ? linksTo(tuple(arguments_)) : std::vector<Link>()));
    }
    if (result.items() == nullptr) return result;
    Values items;
    for (const Value& part : *result.items()) items.push_back(place(part, items.size()));
    Value group(result.group(), std::move(items));
    return result.is(Value::Group::Tuple) ? group : memory_.newBox(std::move(group));
  }

 private:
  Value placeTensor(Tensor content, std::optional<size_t> item) {
    if (aliasing_ == Aliasing::Fresh) return memory_.newTensor(content, freshLayout());
    const TensorRef* base = arguments_.empty() ? nullptr : arguments_[0].as<TensorRef>();
    if (aliasing_ == Aliasing::Unknown || base == nullptr) {
      if (base != nullptr) base->mayHaveTwin = true;
      return twin(memory_.newTensor(content, Layout::Unknown, linksTo(tuple(arguments_))));
    }
    const bool contiguous = base->layout == Layout::Contiguous;
    switch (aliasing_) {
      case Aliasing::View:
        return memory_.newView(*base, replayed(item), content,
                               std::min(base->layout, Layout::Ordered));
      case Aliasing::ReorderedView:
        return memory_.newView(*base, replayed(item), content, Layout::Unknown);
      case Aliasing::ReshapedOrCopy:
        if (!contiguous) return reshapedOrCopy(*base, content);
        [[fallthrough]];
      case Aliasing::Reshaped:
        return memory_.newView(*base, reshaped(content), content, base->layout);
      case Aliasing::ContiguousOrCopy:
        return contiguous ? arguments_[0] : contiguousOrCopy(*base, content);
      default:
        return arguments_[0];
    }
  }

  Layout freshLayout() const {
    const ResultLayout tag = rule_ == nullptr ? ResultLayout::Unknown : rule_->layout;
    const bool contiguous =
        tag == ResultLayout::Contiguous ||
        (tag == ResultLayout::LikeInputs && std::ranges::all_of(arguments_, allOrdered));
    // `memory_format` may ask for channels last.
    const std::optional<size_t> format = call_.positionOf("memory_format");
    const Scalar* code = format ? call_.arguments()[*format].as<Scalar>() : nullptr;
    constexpr int kContiguousFormat = 0;
    constexpr int kPreserveFormat = 1;
    if (code != nullptr && code->is(kContiguousFormat)) return Layout::Contiguous;
    const bool reordered = code != nullptr && !code->is(kPreserveFormat);
    return contiguous && !reordered ? Layout::Contiguous : Layout::Unknown;
  }

  static Value twin(Value tensor) {
    tensor.as<TensorRef>()->mayHaveTwin = true;
    return tensor;
  }

  View replayed(std::optional<size_t> item) const {
    const auto on = [call = call_](Tensor base) {
      Call again = call;
      again.replace(0, base);
      return again;
    };
    View view = {[on, rule = rule_, item](Tensor base) {
                   Call call = on(base);
                   const Value result = applyRule(*rule, call);
                   return item ? result.items()->at(*item).tensor() : result.tensor();
                 },
                 nullptr, 0};
    if (rule_->writeBack) {
      view.writeBack = [on, rule = rule_](Tensor base, Tensor updated) {
        Call call = on(base);
        return rule->writeBack(call, updated);
      };
    }
    return view;
  }

  static View reshaped(Tensor like) {
    return {[like](Tensor base) { return reshapeLike(base, like); },
            [](Tensor base, Tensor updated) { return reshapeLike(updated, base); }, 0};
  }

  static bool hasKnownStrides(const TensorRef& base) {
    const Cell& cell = *base.place.cell;
    return cell.layout == Layout::Contiguous && cell.firstContent.hasRank() && base.value.hasRank();
  }

  Value reshapedOrCopy(const TensorRef& base, Tensor content) {
    const Value view = memory_.newView(base, reshaped(content), content, base.layout);
    Link link = {view.as<TensorRef>()->place};
    if (hasKnownStrides(base) && content.hasRank()) {
      link.holds = [place = base.place, content] { return canView(place, content.shape()); };
    }
    return memory_.newTensor(content, base.layout, {link});
  }

  Value contiguousOrCopy(const TensorRef& base, Tensor content) {
    Link link = {base.place};
    if (hasKnownStrides(base)) link.holds = [place = base.place] { return isContiguous(place); };
    base.mayHaveTwin = true;
    return twin(memory_.newTensor(content, Layout::Contiguous, {link}));
  }

  Aliasing aliasing_;
  const Rule* rule_;
  const Call& call_;
  const Values& arguments_;
  Memory& memory_;
};

}  // namespace

Value placeResult(const Value& result, Aliasing aliasing, const Rule* rule, const Call& call,
                  const Values& arguments, Memory& memory) {
  return Placer(aliasing, rule, call, arguments, memory).place(result);
}

}  // namespace jit2onnx
