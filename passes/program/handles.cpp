#include "passes/program/handles.h"

#include <algorithm>

namespace jit2onnx {
namespace {

template <typename T>
bool sameHandle(const Value& a, const Value& b) {
  return a.as<T>() != nullptr && a.as<T>() == b.as<T>();
}

}  // namespace

Value fieldOf(const Value& tuples, size_t field) {
  if (isFailed(tuples)) return tuples;
  if (const auto* list = tuples.as<TupleList>()) return list->columns.at(field);
  if (tuples.is(Value::Group::Tuple)) return tuples.items()->at(field);
  Values column;
  for (const Value& item : tuples.elements()) {
    require(isFailed(item) || (item.is(Value::Group::Tuple) && field < item.items()->size()),
            "a list whose length depends on the input cannot mix tuples with other values");
    column.push_back(fieldOf(item, field));
  }
  return list(std::move(column));
}

size_t fieldCount(const Value& tuples) {
  if (const auto* list = tuples.as<TupleList>()) return list->columns.size();
  if (tuples.is(Value::Group::Tuple)) return tuples.items()->size();
  if (!tuples.is(Value::Group::List) || tuples.items()->empty()) return 0;
  const Value& first = tuples.items()->front();
  return first.is(Value::Group::Tuple) ? fieldCount(first) : 0;
}

bool identical(const Value& a, const Value& b) {
  if (a.isNone() || b.isNone()) return a.isNone() && b.isNone();
  if (a.as<Scalar>() != nullptr && b.as<Scalar>() != nullptr) return a.scalar().sameAs(b.scalar());
  if (a.as<Tensor>() != nullptr && b.as<Tensor>() != nullptr) return a.tensor().is(b.tensor());
  if (a.as<std::string>() != nullptr && b.as<std::string>() != nullptr) return a.text() == b.text();
  if (a.as<Box>() != nullptr && b.as<Box>() != nullptr)
    return a.as<Box>()->cell == b.as<Box>()->cell;
  if (a.items() != nullptr && b.is(a.group())) {
    return std::ranges::equal(*a.items(), *b.items(), identical);
  }
  return sameHandle<TensorRef>(a, b) || sameHandle<Opaque>(a, b) || sameHandle<RunTimeList>(a, b) ||
         sameHandle<TupleList>(a, b) || sameHandle<SparseMatrix>(a, b);
}

}  // namespace jit2onnx
