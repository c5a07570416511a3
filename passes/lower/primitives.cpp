#include "passes/lower/primitives.h"

#include <torch/csrc/jit/ir/ir.h>

#include "passes/program/aliasing.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/forms/forms.h"
#include "symbolic/forms/jagged/dispatch.h"

namespace jit2onnx {
namespace {

using Kind = c10::TypeKind;

// `tolist` spells out lists up to this length. A longer one of numbers stays a tensor.
constexpr int64_t kLongestSpelledList = 4096;

Tensor contentOf(const Value& tensor, Memory& memory) {
  const Value now = memory.snapshot(tensor);
  if (isFailed(now)) throw FailedInput(now);
  return now.tensor();
}

bool matches(const Value& value, const c10::TypePtr& type, Memory& memory);

bool itemsMatch(const Value& content, const c10::TypePtr& type, Memory& memory) {
  const auto parts = type->containedTypes();
  if (const auto* list = content.as<RunTimeList>()) {
    const Tensor data = list->sequence.data;
    if (data.isSequence()) return parts[0]->kind() == Kind::TensorType;
    return matches(Scalar(0).to(data.dtype()), parts[0], memory);
  }
  require(content.items() != nullptr, "the type of a list behind Any or Union cannot be told");
  const Values& items = *content.items();
  if (content.is(Value::Group::Tuple) && items.size() != parts.size()) return false;
  require(!items.empty() || content.is(Value::Group::Tuple),
          "the element type of an empty list or dict behind Any or Union cannot be told");
  for (size_t i = 0; i < items.size(); ++i) {
    if (!matches(items[i], parts[i % parts.size()], memory)) return false;
  }
  return true;
}

bool matches(const Value& value, const c10::TypePtr& type, Memory& memory) {
  if (isFailed(value)) throw FailedInput(value);
  if (type->kind() == Kind::AnyType) return true;
  if (type->kind() == Kind::OptionalType || type->kind() == Kind::UnionType) {
    if (value.isNone()) return c10::NoneType::get()->isSubtypeOf(*type);
    return std::ranges::any_of(type->containedTypes(), [&](const c10::TypePtr& part) {
      return matches(value, part, memory);
    });
  }
  if (const auto* opaque = value.as<Opaque>()) return opaque->value->type()->isSubtypeOf(*type);
  if (const auto* box = value.as<Box>()) {
    if (box->type != nullptr) return box->type->isSubtypeOf(*type);
    const Value content = memory.read(*box->cell);
    if (isFailed(content)) throw FailedInput(content);
    const bool isDict = content.is(Value::Group::Dict);
    if (type->kind() == Kind::AnyListType) return !isDict;
    return type->kind() == (isDict ? Kind::DictType : Kind::ListType) &&
           itemsMatch(content, type, memory);
  }
  if (value.items() != nullptr) {
    return type->kind() == Kind::AnyTupleType ||
           (type->kind() == Kind::TupleType && itemsMatch(value, type, memory));
  }
  if (const auto* number = value.as<Scalar>()) {
    const DType dtype = number->dtype();
    if (dtype == DType::Bool) return type->kind() == Kind::BoolType;
    return type->kind() == Kind::NumberType ||
           type->kind() == (dtype == DType::Int64 ? Kind::IntType : Kind::FloatType);
  }
  if (value.as<TensorRef>() != nullptr || value.as<SparseMatrix>() != nullptr)
    return type->kind() == Kind::TensorType;
  if (value.as<std::string>() != nullptr) return type->kind() == Kind::StringType;
  require(value.isNone(), "the type of this value depends on the input");
  return type->kind() == Kind::NoneType;
}

Value nestedList(Tensor x, Memory& memory) {
  requireDense(x);
  if (x.rank() == 0) return Scalar::of(x);
  const Size length = x.size(0);
  if (x.rank() == 1 && !provablyAtMost(length, kLongestSpelledList)) {
    const DType dtype = isFloating(x.dtype()) ? DType::Float64 : DType::Int64;
    return memory.newBox(
        memory.newRunTimeList({x.dtype() == DType::Bool ? x : cast(x, dtype)}, {}));
  }
  require(length.known() && provablyAtMost(length, kLongestSpelledList),
          "a list of lists must have a fixed length of at most ", kLongestSpelledList);
  Values items;
  for (int64_t i = 0; i < length.value(); ++i) items.push_back(nestedList(select(x, 0, i), memory));
  return memory.newBox(list(std::move(items)));
}

bool isOpen(const c10::TypePtr& type) {
  return type->kind() == Kind::AnyType || type->kind() == Kind::UnionType ||
         type->kind() == Kind::OptionalType || type->kind() == Kind::NumberType ||
         type->kind() == Kind::InterfaceType ||
         (type->kind() == Kind::TupleType && std::ranges::any_of(type->containedTypes(), isOpen));
}

}  // namespace

Value narrowed(const Value& value, const c10::TypePtr& type) {
  if (c10::NoneType::get()->isSubtypeOf(*type)) return value;
  if (value.isNone()) return std::make_shared<Undefined>();
  const auto* maybe = value.as<Maybe>();
  return maybe != nullptr ? maybe->value : value;
}

std::optional<Scalar> isSameObject(const Value& a, const Value& b) {
  if (isFailed(a) || isFailed(b)) return std::nullopt;
  if (a.isNone() || b.isNone()) {
    const Value& other = a.isNone() ? b : a;
    const auto* maybe = other.as<Maybe>();
    return maybe != nullptr ? negation(maybe->present) : Scalar(other.isNone());
  }
  if (identical(a, b)) return true;
  if (a.as<Scalar>() != nullptr && b.as<Scalar>() != nullptr) {
    return a.scalar().dtype() == b.scalar().dtype() ? isEqual(a.scalar(), b.scalar()) : false;
  }
  const auto* left = a.as<TensorRef>();
  const auto* right = b.as<TensorRef>();
  if (left != nullptr && right != nullptr) {
    // A twin is always linked to the tensor that it may be.
    const auto mayBe = [](const TensorRef& x, const TensorRef& y) {
      return x.mayHaveTwin && y.mayHaveTwin && x.born > y.born && !x.place.cell->links.empty();
    };
    if (!mayBe(*left, *right) && !mayBe(*right, *left)) return false;
  }
  if (a.as<Opaque>() != nullptr && b.as<Opaque>() != nullptr) return false;
  return std::nullopt;
}

bool isInstance(const Value& value, const c10::TypePtr& declared,
                const std::vector<c10::TypePtr>& types, Memory& memory) {
  return std::ranges::any_of(types, [&](const c10::TypePtr& type) {
    return declared->isSubtypeOf(*type) || (isOpen(declared) && matches(value, type, memory));
  });
}

Values constantChunk(torch::jit::Node& node, const Value& tensor, Memory& memory) {
  static const Signature kSignature = {"prim::ConstantChunk", "", {"self", "chunks", "dim"}};
  static const Rule kRule =
      Rule{[](Call& call) -> Value {
        const Tensor x = call.tensor("self");
        const int64_t axis = call.integer("dim");
        const Size length = ceilDiv(x.size(axis), call.size("chunks"));
        Tensors chunks;
        for (int64_t i = 0; i < call.integer("chunks"); ++i) {
          chunks.push_back(slice(x, axis, length * i, length * (i + 1)));
        }
        return tuple({chunks.begin(), chunks.end()});
      }}.takes({complex::linear(), quantized::onIntegers(), jagged::alongAxes()});
  Call call(kSignature,
            {contentOf(tensor, memory), node.i(c10::attr::chunks), node.i(c10::attr::dim)});
  return placeResult(applyRuleOrLift(kRule, call), Aliasing::View, &kRule, call, {tensor}, memory)
      .elements();
}

Value toList(const Value& tensor, Memory& memory) {
  return nestedList(contentOf(tensor, memory), memory);
}

bool isProfiling(const torch::jit::Node& node) {
  return std::string_view(node.kind().toQualString()).starts_with("profiler::");
}

}  // namespace jit2onnx
