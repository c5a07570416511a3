#include "passes/program/handles.h"

#include <algorithm>

namespace jit2onnx {
namespace {

template <typename T>
bool sameHandle(const Value& a, const Value& b) {
  return a.as<T>() != nullptr && a.as<T>() == b.as<T>();
}

}  // namespace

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
  return sameHandle<TensorRef>(a, b) || sameHandle<Opaque>(a, b) || sameHandle<RunTimeList>(a, b);
}

}  // namespace jit2onnx
