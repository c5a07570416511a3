#include <unordered_map>

#include "passes/program/containers.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/sequences.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"

namespace jit2onnx {
namespace {

// `[x] * n` is spelled out item by item.
constexpr int64_t kLongestRepeatedList = 1 << 16;

/// An item that is taken from a run-time list is another TensorRef for the same tensor.
void markAsTwinned(const Value& value) {
  if (const auto* tensor = value.as<TensorRef>()) tensor->mayHaveTwin = true;
  if (const Values* items = value.items()) std::ranges::for_each(*items, markAsTwinned);
}

/// Computes the content of new lists from that of old ones, known or not.
class Lists {
 public:
  explicit Lists(Memory& memory) : memory_(memory) {}

  static Size length(const Value& content) {
    if (const auto* list = content.as<RunTimeList>()) return lengthOf(list->sequence);
    if (const auto* list = content.as<TupleList>()) return length(list->columns[0]);
    return content.elements().size();
  }

  Value insert(const Value& content, Size index, const Value& item) {
    if (content.items() != nullptr && index.known()) {
      Values items = *content.items();
      items.insert(items.begin() + index.value(), item);
      return list(std::move(items));
    }
    if (length(content) == 0) return list({item});
    return derived({content, item}, [index](const Values& now) {
      return inserted(toSequence(now[0]), index, now[1]);
    });
  }

  Value erase(const Value& content, Size index) {
    if (content.items() != nullptr && index.known()) {
      Values items = *content.items();
      if (index.value() < 0 || index.value() >= std::ssize(items)) {
        throw ModelRaises("list index out of range");
      }
      items.erase(items.begin() + index.value());
      return list(std::move(items));
    }
    return derived({content},
                   [index](const Values& now) { return erased(toSequence(now[0]), index); });
  }

  Value join(const Value& front, const Value& back) {
    if (length(front) == 0) return back;
    if (back.items() == nullptr) {
      return derived({front, back}, [](const Values& now) {
        return joined(toSequence(now[0]), toSequence(now[1]));
      });
    }
    if (front.items() != nullptr) {
      Values items = *front.items();
      items.insert(items.end(), back.items()->begin(), back.items()->end());
      return list(std::move(items));
    }
    Value whole = front;
    for (const Value& item : *back.items()) whole = insert(whole, length(whole), item);
    return whole;
  }

  /// Python's `content[start:end:step]`.
  Value slice(const Value& content, const Value& start, const Value& end, int64_t step) {
    if (step == 0) throw ModelRaises("slice step cannot be zero");
    const Size size = length(content);
    const auto bound = [&](const Value& given, Size otherwise) {
      if (given.isNone()) return otherwise;
      const Size index = given.scalar().size();
      if (step > 0) return clampBound(index, size);
      return max(min(wrapIndex(index, size), size - 1), -1);
    };
    const Size first = bound(start, step > 0 ? 0 : size - 1);
    const Size last = bound(end, step > 0 ? size : -1);
    const Size count = ceilDiv(max(step > 0 ? last - first : first - last, 0), std::abs(step));
    if (count == 0) return list({});
    if (content.items() == nullptr || !first.known() || !count.known()) {
      return derived({content}, [=](const Values& now) {
        return picked(toSequence(now[0]), first, count, step);
      });
    }
    Values items;
    for (int64_t i = 0; i < count.value(); ++i) {
      items.push_back(content.items()->at(first.value() + (i * step)));
    }
    return list(std::move(items));
  }

  Value repeat(const Value& content, Size count) {
    if (length(content) == 0) return content;
    if (!count.known() || content.items() == nullptr) {
      return derived({content}, [count, size = length(content)](const Values& now) {
        const Sequence once = toSequence(now[0]);
        if (!once.data.isSequence()) return Sequence{tile(once.data, {max(count, 0)})};
        const auto item = [&](Size i) { return elementAt(once, floorMod(i, size)).tensor(); };
        return generate(size * max(count, 0), once.data.dtype(), item);
      });
    }
    const int64_t times = count.value();
    const Values items = content.elements();
    require(times <= kLongestRepeatedList / std::max<int64_t>(std::ssize(items), 1),
            "the list would be longer than ", kLongestRepeatedList);
    Values repeated;
    for (int64_t i = 0; i < times; ++i) repeated.insert(repeated.end(), items.begin(), items.end());
    return list(std::move(repeated));
  }

 private:
  Value derived(const Values& sources, const std::function<Sequence(const Values&)>& make) {
    if (const size_t count = fieldCount(sources[0]); count > 0) {
      Values columns;
      while (columns.size() < count) {
        Values fields;
        for (const Value& source : sources) {
          require(isFailed(source) || fieldCount(source) == count,
                  "a list whose length depends on the input cannot mix tuples with other values");
          fields.push_back(fieldOf(source, columns.size()));
        }
        columns.push_back(derived(fields, make));
      }
      return std::make_shared<TupleList>(std::move(columns));
    }
    const Value now = memory_.snapshot(tuple(sources));
    if (isFailed(now)) throw FailedInput(now);
    markAsTwinned(tuple(sources));
    return memory_.newDerivedList(make(*now.items()), {sources, make});
  }

  Memory& memory_;
};

/// One call on a list.
struct ListCall {
  const Values& arguments;
  const Value& content;
  Memory& memory;
  Flow& flow;
  Lists lists;

  Size length() const { return Lists::length(content); }
  Size index() const { return wrapIndex(arguments[1].scalar().size(), length()); }
  Value other() { return contentOfContainer(arguments[1], memory); }
  /// Gives the list itself, as most operators that change it do.
  Value become(const Value& changed) {
    memory.write(*arguments[0].as<Box>()->cell, changed);
    return arguments[0];
  }
};

Value setItem(ListCall& call) {
  const Value& item = call.arguments[2];
  const Size index = call.index();
  if (call.content.items() == nullptr) {
    return call.become(call.lists.insert(call.lists.erase(call.content, index), index, item));
  }
  call.flow.pick(index, call.length().value(), [&](int64_t i) {
    Values items = *call.content.items();
    items[i] = item;
    call.become(list(std::move(items)));
    return Values();
  });
  return call.arguments[0];
}

Value pop(ListCall& call) {
  const Size index = call.arguments[1].scalar().size();
  Value item = itemAt(call.content, index, call.memory, call.flow);
  call.become(call.lists.erase(call.content, call.index()));
  return item;
}

Value insert(ListCall& call) {
  const Size index = clampBound(call.arguments[1].scalar().size(), call.length());
  return call.become(call.lists.insert(call.content, index, call.arguments[2]));
}

Value slice(ListCall& call) {
  const Values& given = call.arguments;
  return call.memory.newBox(
      call.lists.slice(call.content, given[1], given[2], given[3].scalar().integer()));
}

Value getItem(ListCall& call) {
  return itemAt(call.content, call.arguments[1].scalar().size(), call.memory, call.flow);
}
Value copy(ListCall& call) { return call.memory.newBox(call.content); }
Value extend(ListCall& call) { return call.become(call.lists.join(call.content, call.other())); }
Value repeated(ListCall& call) {
  return call.lists.repeat(call.content, call.arguments[1].scalar().size());
}

}  // namespace

Value contentOfContainer(const Value& container, Memory& memory) {
  Value content = isFailed(container) ? container : memory.read(*container.as<Box>()->cell);
  if (isFailed(content)) throw FailedInput(content);
  return content;
}

Value itemAt(const Value& content, Size index, Memory& memory, Flow& flow) {
  if (const auto* list = content.as<RunTimeList>()) {
    const Value now = memory.snapshot(content);
    if (isFailed(now)) throw FailedInput(now);
    Value item = elementAt(*now.as<Sequence>(), index);
    if (item.as<Tensor>() == nullptr) return item;
    item = memory.newTensor(item.tensor(), Layout::Unknown, {{{list->pool}}});
    item.as<TensorRef>()->mayHaveTwin = true;
    return item;
  }
  if (const auto* list = content.as<TupleList>()) {
    Values fields;
    for (const Value& column : list->columns) fields.push_back(itemAt(column, index, memory, flow));
    return tuple(std::move(fields));
  }
  const Values& items = *content.items();
  const auto isNumber = [](const Value& item) { return item.as<Scalar>() != nullptr; };
  if (!index.known() && content.is(Value::Group::List) && std::ranges::all_of(items, isNumber)) {
    return elementAt(toSequence(content), index);
  }
  return flow.pick(wrapIndex(index, items.size()), std::ssize(items),
                   [&](int64_t i) { return Values{items[i]}; })[0];
}

std::optional<Value> listOperator(const std::string& name, const Values& arguments,
                                  const Value& content, Memory& memory, Flow& flow) {
  using C = ListCall&;
  static const std::unordered_map<std::string_view, Value (*)(ListCall&)> kOperators = {
      {"aten::len", [](C call) -> Value { return call.length(); }},
      {"aten::__getitem__", getItem},
      {"aten::select", getItem},
      {"aten::_set_item", setItem},
      {"aten::slice", slice},
      {"aten::list", copy},
      {"aten::copy", copy},
      {"aten::pop", pop},
      {"aten::insert", insert},
      {"aten::extend", extend},
      {"aten::add_", extend},
      {"aten::add",
       [](C call) { return call.memory.newBox(call.lists.join(call.content, call.other())); }},
      {"aten::mul", [](C call) { return call.memory.newBox(repeated(call)); }},
      {"aten::mul_", [](C call) { return call.become(repeated(call)); }},
      {"aten::append",
       [](C call) {
         return call.become(call.lists.insert(call.content, call.length(), call.arguments[1]));
       }},
      {"aten::Delete",
       [](C call) { return call.become(call.lists.erase(call.content, call.index())); }},
      {"aten::clear", [](C call) { return call.become(list({})); }},
      {"aten::reverse",
       [](C call) { return call.become(call.lists.slice(call.content, {}, {}, -1)); }},
  };
  const auto found = kOperators.find(name);
  if (found == kOperators.end()) return std::nullopt;
  ListCall call = {arguments, content, memory, flow, Lists(memory)};
  return found->second(call);
}

}  // namespace jit2onnx
