#include "passes/bridge/ivalues.h"

#include <ATen/core/class_type.h>

#include "passes/bridge/packed_weights.h"
#include "symbolic/emit/quantized.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

std::optional<Value> plain(const c10::IValue& value) {
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return Value();
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isString()) return Value(value.toStringRef());
  return std::nullopt;
}

/// Converts the items of a tuple, list or dict, passing each with its index or key.
template <typename Convert>
Value mapItems(const c10::IValue& value, Convert convert) {
  Values items;
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      const std::string key =
          entry.key().isString() ? entry.key().toStringRef() : message(entry.key());
      items.push_back(convert(entry.key(), key));
      items.push_back(convert(entry.value(), key));
    }
    return {Value::Group::Dict, std::move(items)};
  }
  const auto source =
      value.isTuple() ? value.toTupleRef().elements().asArrayRef() : value.toListRef();
  for (const c10::IValue& item : source)
    items.push_back(convert(item, std::to_string(items.size())));
  return {value.isTuple() ? Value::Group::Tuple : Value::Group::List, std::move(items)};
}

bool hasItems(const c10::IValue& value) {
  return value.isTuple() || value.isList() || value.isGenericDict();
}

bool sameView(const at::Tensor& a, const at::Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.storage_offset() == b.storage_offset() &&
         a.sizes() == b.sizes() && a.strides() == b.strides();
}

/// `part` imports a tensor, and is given what follows the matrix's name in its own.
Value sparseMatrix(const at::Tensor& value, const std::string& name,
                   const std::function<Value(const at::Tensor&, const char*)>& part) {
  const bool isCompressed = value.layout() == at::kSparseCsr;
  require((isCompressed || value.is_sparse()) && value.dim() == 2 && value.dense_dim() == 0,
          "the sparse tensor '", name, "' is not a matrix of numbers in COO or CSR layout");
  const at::Tensor listed = isCompressed ? value.detach().to_sparse() : value.detach();
  const auto matrix = std::make_shared<SparseMatrix>();
  matrix->indices = part(listed._indices(), ".indices");
  matrix->values = part(listed._values(), ".values");
  matrix->shape = toShape(value.sizes().vec());
  matrix->isCompressed = isCompressed;
  matrix->isCoalesced = listed.is_coalesced();
  return matrix;
}

/// The type of the item at `index`, as far as `type` tells.
c10::TypePtr itemType(const c10::TypePtr& type, size_t index) {
  const auto contained = type->containedTypes();
  return contained.empty() ? c10::AnyType::get() : contained[index % contained.size()];
}

}  // namespace

Value IValues::module(const c10::IValue& root, bool hideWeights) {
  learnNames(root.toObjectRef(), "", hideWeights);
  const std::string path;
  return imported(root, &path);
}

// A weight may first be reached under another name, as through an LSTM's list of flat weights.
void IValues::learnNames(const c10::ivalue::Object& object, const std::string& prefix,
                         bool hideWeights) {
  const c10::ClassType& type = *object.type();
  for (size_t slot = 0; slot < type.numAttributes(); ++slot) {
    const c10::IValue& value = object.getSlot(slot);
    if (!value.isTensor() && !value.isModule()) continue;
    const std::string path = childPath(prefix, type.getAttributeName(slot));
    const void* identity = value.isTensor() ? static_cast<const void*>(value.unsafeToTensorImpl())
                                            : value.internalToPointer();
    if (!names_.try_emplace(identity, path).second) continue;
    if (value.isModule()) {
      learnNames(value.toObjectRef(), path, hideWeights);
    } else if (hideWeights && (type.is_parameter(slot) || type.is_buffer(slot))) {
      hiddenByName_[path] = hidden_.size();
      hidden_.push_back({path, value.toTensor()});
    }
  }
}

Tensor IValues::contentOf(const at::Tensor& value, const std::string& name) {
  const auto found = hiddenByName_.find(name);
  if (found == hiddenByName_.end()) return constant(value, name);
  require(!value.is_complex() && !value.is_quantized(), "the weight '", name,
          "' has a dtype that ONNX cannot hold as it is, so weights must be folded");
  return hidden_[found->second].tensor =
             draft().addConstant(fromTorch(value.scalar_type()), value.sizes().vec(), nullptr);
}

Value IValues::tensor(const at::Tensor& value, const std::string* path) {
  const auto learned = names_.find(value.unsafeGetTensorImpl());
  std::string name = path == nullptr ? "" : *path;
  if (learned != names_.end()) name = learned->second;
  if (value.layout() != at::kStrided && !value.is_nested()) {
    Value& known = objects_[value.unsafeGetTensorImpl()];
    const auto part = [&](const at::Tensor& x, const char* suffix) {
      const std::string own = name.empty() ? name : name + suffix;
      return tensor(x, &own);
    };
    require(!hiddenByName_.contains(name), "the weight '", name,
            "' is not dense, so weights must be folded");
    if (known.isNone())
      known = value.is_mkldnn() ? part(value.to_dense(), "") : sparseMatrix(value, name, part);
    return known;
  }
  require(value.has_storage(), "the tensor '", name, "' is not dense");

  Storage& storage = storages_[value.storage().unsafeGetStorageImpl()];
  for (const auto& [earlier, reference] : storage.tensors) {
    if (sameView(earlier, value)) return reference;
  }
  const Tensor content = contentOf(value, name);
  if (name.empty()) name = kUnnamedState;
  if (storage.token == nullptr) storage.token = &memory_.heap().addState({}, name);
  Cell& cell = memory_.heap().addState(content, name);
  cell.links = {{{storage.token}}};
  cell.layout = value.is_contiguous() ? Layout::Contiguous : Layout::Unknown;
  const Value reference = std::make_shared<TensorRef>(Place{&cell}, content, cell.layout, 0);
  reference.as<TensorRef>()->mayHaveTwin = true;
  return storage.tensors.emplace_back(value, reference).second;
}

Value IValues::opaque(const c10::IValue& value, const std::string& path) {
  const auto make = [&]() -> Value {
    return std::make_shared<Opaque>(std::make_shared<const c10::IValue>(value), path);
  };
  if (value.isObject()) {
    Value& object = objects_[value.internalToPointer()];
    if (object.isNone() && isMobileContext(value)) {
      const c10::IValue layer = value.toObjectRef().type()->getMethod("__getstate__")({value});
      // Its lists are made anew by that call, so they are no state of the module.
      object = mapItems(layer, [&](const c10::IValue& item, const std::string& key) {
        const std::string own = childPath(path, key == "0" ? "weight" : "bias");
        return imported(item, item.isTensor() && !path.empty() ? &own : nullptr);
      });
    }
    if (object.isNone()) object = isPackedWeight(value) ? unpackedWeight(value, path) : make();
    return object;
  }
  for (const Value& earlier : constants_) {
    const c10::IValue& other = *earlier.as<Opaque>()->value;
    const bool comparable = value.isDevice() || value.isEnum() || value.isComplexDouble();
    if (comparable && other.tagKind() == value.tagKind() && other == value) return earlier;
  }
  return constants_.emplace_back(make());
}

Value IValues::importedItems(const c10::IValue& value, const std::string* path) {
  return mapItems(value, [&](const c10::IValue& item, const std::string& key) {
    if (path == nullptr) return imported(item, nullptr);
    const std::string itemPath = childPath(*path, key);
    return imported(item, &itemPath);
  });
}

Value IValues::imported(const c10::IValue& value, const std::string* path) {
  if (std::optional<Value> simple = plain(value)) return *simple;
  if (value.isTensor()) return tensor(value.toTensor(), path);
  if (!hasItems(value)) return opaque(value, path == nullptr ? "" : *path);
  if (value.isTuple()) return importedItems(value, path);
  if (path == nullptr) return memory_.newBox(importedItems(value, path));
  if (!objects_.contains(value.internalToPointer())) {
    Cell& cell = memory_.heap().addState(importedItems(value, path), *path);
    objects_[value.internalToPointer()] = std::make_shared<Box>(cell);
  }
  return objects_[value.internalToPointer()];
}

Value IValues::result(const c10::IValue& value, const std::string& weightName) {
  if (std::optional<Value> simple = plain(value)) return *simple;
  if (value.isTensor()) return constant(value.toTensor(), weightName);
  if (!hasItems(value)) return opaque(value);
  return mapItems(
      value, [&](const c10::IValue& item, const std::string&) { return result(item, weightName); });
}

Cell& IValues::attribute(const Opaque& object, const std::string& name) {
  Cell*& cell = attributes_[{&object, name}];
  if (cell != nullptr) return *cell;
  const std::string path = childPath(object.path, name);
  c10::IValue value = object.value->toObjectRef().getAttr(name);
  if (name == "training" && object.value->isModule() && value.isBool() && value.toBool()) {
    memory_.findings().warn(
        "the module is in training mode, and is exported as in eval mode; call eval() before "
        "scripting or saving it to say so");
    value = false;
  }
  cell = &memory_.heap().addState(imported(value, &path), path);
  return *cell;
}

bool IValues::isKnown(const Value& snapshot) {
  if (const auto* number = snapshot.as<Scalar>()) return number->known();
  // What LibTorch computes from a quantized weight would be stored in floats.
  if (const auto* tensor = snapshot.as<Tensor>()) {
    return tensor->isConstant() && !isQuantized(tensor->dtype());
  }
  if (const Values* items = snapshot.items()) return std::ranges::all_of(*items, isKnown);
  // An object's attributes may have changed in the walk, unseen by LibTorch.
  if (const auto* opaque = snapshot.as<Opaque>()) return !opaque->value->isObject();
  return snapshot.isNone() || snapshot.as<std::string>() != nullptr;
}

c10::IValue IValues::exported(const Value& snapshot, const c10::TypePtr& type) {
  if (snapshot.isNone()) return {};
  if (const auto optional = type->cast<c10::OptionalType>()) {
    return exported(snapshot, optional->getElementType());
  }
  if (const auto* number = snapshot.as<Scalar>()) {
    if (number->dtype() == DType::Int64) return number->integer();
    return number->dtype() == DType::Bool ? c10::IValue(number->truth()) : number->real();
  }
  if (const auto* tensor = snapshot.as<Tensor>()) return knownValue(*tensor).contiguous();
  if (const auto* text = snapshot.as<std::string>()) return *text;
  if (const auto* opaque = snapshot.as<Opaque>()) return *opaque->value;

  std::vector<c10::IValue> items;
  for (const Value& item : *snapshot.items()) {
    items.push_back(exported(item, itemType(type, items.size())));
  }
  if (snapshot.is(Value::Group::Tuple)) return c10::ivalue::Tuple::create(std::move(items));
  if (snapshot.is(Value::Group::List)) {
    c10::impl::GenericList list(itemType(type, 0));
    for (c10::IValue& item : items) list.push_back(std::move(item));
    return list;
  }
  c10::impl::GenericDict dict(itemType(type, 0), itemType(type, 1));
  for (size_t i = 0; i < items.size(); i += 2) dict.insert(items[i], items[i + 1]);
  return dict;
}

}  // namespace jit2onnx
