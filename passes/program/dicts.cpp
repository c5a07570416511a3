#include <unordered_map>

#include "passes/program/containers.h"
#include "symbolic/emit/conditions.h"

namespace jit2onnx {
namespace {

/// The position of the key among a dict's keys and values, or their count if it is absent.
size_t positionOf(const Values& entries, const Value& key) {
  const auto* number = key.as<Scalar>();
  require(key.as<std::string>() != nullptr || (number != nullptr && number->known()),
          "a dict's keys must be strings or numbers that are known at export time");
  size_t position = 0;
  while (position < entries.size() && !identical(entries[position], key)) position += 2;
  return position;
}

/// One call on a dict.
struct DictCall {
  const Values& arguments;
  Values entries;
  Memory& memory;
  Flow& flow;

  size_t position() const { return positionOf(entries, arguments[1]); }
  bool hasKey() const { return position() < entries.size(); }
  Value commit() {
    memory.write(*arguments[0].as<Box>()->cell, {Value::Group::Dict, entries});
    return {};
  }
  Value remove(size_t at) {
    Value removed = entries[at + 1];
    const auto first = entries.begin() + static_cast<std::ptrdiff_t>(at);
    entries.erase(first, first + 2);
    commit();
    return removed;
  }
  Value collect(const std::function<Value(const Value& key, const Value& value)>& pick) {
    Values items;
    for (size_t i = 0; i < entries.size(); i += 2)
      items.push_back(pick(entries[i], entries[i + 1]));
    return memory.newBox(list(std::move(items)));
  }
};

/// Like positionOf, also for a number that is known only at run time. It counts entries.
Size entryOf(const DictCall& call) {
  const auto* key = call.arguments[1].as<Scalar>();
  if (key == nullptr || key->known()) return call.position() / 2;
  Scalar entry = call.entries.size() / 2;
  for (size_t i = 0; i < call.entries.size(); i += 2) {
    entry = choose(isEqual(*key, call.entries[i].scalar()), i / 2, entry);
  }
  return entry.size();
}

/// `d[key]`, or with a fallback `d.get(key)`.
Value lookUp(DictCall& call, const std::optional<Value>& fallback) {
  const int64_t count = std::ssize(call.entries) / 2;
  return call.flow.pick(entryOf(call), count + 1, [&](int64_t entry) {
    if (entry < count) return Values{call.entries[(2 * entry) + 1]};
    if (!fallback) throw ModelRaises("a key is not in its dict");
    return Values{*fallback};
  })[0];
}

Value pop(DictCall& call) {
  if (call.hasKey()) return call.remove(call.position());
  if (call.arguments.size() < 3) throw ModelRaises("a key is not in its dict");
  return call.arguments[2];
}

Value popItem(DictCall& call) {
  if (call.entries.empty()) throw ModelRaises("the dict is empty");
  const Value key = call.entries[0];  // Unlike Python, TorchScript takes the oldest entry.
  return tuple({key, call.remove(0)});
}

Value setItem(DictCall& call) {
  setEntry(call.entries, call.arguments[1], call.arguments[2]);
  return call.commit();
}

Value setDefault(DictCall& call) {
  if (!call.hasKey()) setItem(call);
  return call.entries[call.position() + 1];
}

Value update(DictCall& call) {
  const Value other = contentOfContainer(call.arguments[1], call.memory);
  const Values& added = *other.items();
  for (size_t i = 0; i < added.size(); i += 2) setEntry(call.entries, added[i], added[i + 1]);
  return call.commit();
}

Value copy(DictCall& call) { return call.memory.newBox({Value::Group::Dict, call.entries}); }

}  // namespace

void setEntry(Values& entries, const Value& key, const Value& value) {
  const size_t position = positionOf(entries, key);
  entries.resize(std::max(entries.size(), position + 2));
  entries[position] = key;
  entries[position + 1] = value;
}

std::optional<Value> dictOperator(const std::string& name, const Values& arguments,
                                  const Value& content, Memory& memory, Flow& flow) {
  using C = DictCall&;
  using V = const Value&;
  static const std::unordered_map<std::string_view, Value (*)(DictCall&)> kOperators = {
      {"aten::len", [](C call) -> Value { return call.entries.size() / 2; }},
      {"aten::__contains__",
       [](C call) -> Value { return isLess(entryOf(call), call.entries.size() / 2); }},
      {"aten::__getitem__", [](C call) { return lookUp(call, std::nullopt); }},
      {"aten::get",
       [](C call) {
         return lookUp(call, call.arguments.size() > 2 ? call.arguments[2] : Value());
       }},
      {"aten::keys", [](C call) { return call.collect([](V key, V) { return key; }); }},
      {"aten::values", [](C call) { return call.collect([](V, V value) { return value; }); }},
      {"aten::items",
       [](C call) { return call.collect([](V key, V value) { return tuple({key, value}); }); }},
      {"aten::_set_item", setItem},
      {"aten::setdefault", setDefault},
      {"aten::update", update},
      {"aten::pop", pop},
      {"aten::Delete", pop},
      {"aten::popitem", popItem},
      {"aten::copy", copy},
      {"aten::dict", copy},
      {"aten::clear",
       [](C call) {
         call.entries.clear();
         return call.commit();
       }},
  };
  const auto found = kOperators.find(name);
  if (found == kOperators.end()) return std::nullopt;
  DictCall call = {arguments, *content.items(), memory, flow};
  return found->second(call);
}

}  // namespace jit2onnx
