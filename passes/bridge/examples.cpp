#include "passes/bridge/examples.h"

#include <set>

#include "jit2onnx/errors.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

using Path = std::vector<std::string>;
using Items = std::vector<std::pair<std::string, c10::IValue>>;

std::string keyText(const c10::IValue& key) {
  return key.isString() ? key.toStringRef() : message(key);
}

Items itemsOf(const c10::IValue& value, const c10::TypePtr& type) {
  Items items;
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict())
      items.emplace_back(keyText(entry.key()), entry.value());
    return items;
  }
  const auto tuple = type->cast<c10::TupleType>();
  const auto fields = tuple ? tuple->names() : std::nullopt;
  for (const c10::IValue& item :
       value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
    const size_t index = items.size();
    if (type->kind() != c10::TypeKind::DictType) {
      items.emplace_back(
          fields && index < fields->size() ? (*fields)[index] : std::to_string(index), item);
    } else if (item.isTuple() && item.toTupleRef().size() == 2) {
      items.emplace_back(keyText(item.toTupleRef().elements()[0]), item.toTupleRef().elements()[1]);
    } else {
      throw UsageError("the model takes a " + type->annotation_str() +
                       ", and the example is not a dict");
    }
  }
  return items;
}

/// The jagged axis is named after PyTorch's symbol for it, which tensors with one offsets share.
InputSpec jaggedLike(const at::Tensor& tensor, const std::string& name) {
  std::vector<Axis> shape;
  for (const c10::SymInt& size : tensor.sym_sizes()) {
    const std::optional<int64_t> fixed = size.maybe_as_int();
    shape.push_back(fixed ? Axis(*fixed) : Axis(message("*", size)));
  }
  shape.at(0) = name + "_batch";
  return InputSpec::tensor(name, tensor.scalar_type(), std::move(shape));
}

InputSpec leafLike(const c10::IValue& value, const std::string& name) {
  if (value.isInt() || value.isDouble() || value.isBool())
    return InputSpec::number(name, value.toScalar().type());
  if (!value.isTensor()) return InputSpec::fixed(name, value);
  const at::Tensor& tensor = value.toTensor();
  if (tensor.layout() == at::kJagged) return jaggedLike(tensor, name);
  if (tensor.is_nested()) {
    throw UsageError("'" + name + "' is a strided nested tensor; make it with layout=torch.jagged");
  }
  if (tensor.layout() != at::kStrided) {
    throw UsageError("'" + name + "' is a sparse tensor; pass to_dense() of it instead");
  }
  return InputSpec::tensor(name, tensor.scalar_type(),
                           {tensor.sizes().begin(), tensor.sizes().end()});
}

void describe(const c10::IValue& value, c10::TypePtr type, const Path& path,
              std::vector<InputSpec>& specs) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  const auto parts = type->containedTypes();
  const bool hasItems = value.isTuple() || value.isList() || value.isGenericDict();
  const Items items = hasItems && !parts.empty() ? itemsOf(value, type) : Items();
  if (items.empty()) {
    specs.push_back(leafLike(value, c10::Join(".", path)));
    specs.back().path = path;
  }
  for (size_t i = 0; i < items.size(); ++i) {
    Path inner = path;
    inner.push_back(items[i].first);
    describe(items[i].second,
             type->kind() == c10::TypeKind::DictType ? parts[1] : parts[i % parts.size()], inner,
             specs);
  }
}

}  // namespace

std::vector<std::string> distinctNames(std::vector<std::string> names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  for (std::string& name : names) {
    if (seen.insert(name).second) continue;
    const std::string base = name;
    for (int count = 1; !taken.insert(name).second; ++count) name = message(base, "_", count);
  }
  return names;
}

torch::jit::Method methodOf(const torch::jit::Module& module, const std::string& name) {
  if (const auto method = module.find_method(name)) return *method;
  torch::jit::Module owner = module;
  std::string path;
  std::string_view rest = name;
  for (const std::string_view part : splitAt(name, '.')) {
    const std::string child(part);
    if (!owner.hasattr(child) || !owner.attr(child).isModule()) break;
    owner = owner.attr(child).toModule();
    path = childPath(path, child);
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  }
  const std::string wanted(rest.empty() && !path.empty() ? "forward" : rest);
  if (const auto method = owner.find_method(wanted)) return *method;

  std::vector<std::string> names;
  for (const torch::jit::Method& method : owner.get_methods()) names.push_back(method.name());
  std::vector<std::string> parts;
  for (const auto& child : owner.named_children()) parts.push_back(childPath(path, child.name));
  throw UsageError(message(path.empty() ? "the module" : "'" + path + "'", " has no method '",
                           wanted, "'; it has: ", names.empty() ? "none" : c10::Join(", ", names),
                           parts.empty() ? "" : "; its submodules are: " + c10::Join(", ", parts)));
}

std::vector<InputSpec> specsLike(const torch::jit::Method& method,
                                 c10::ArrayRef<c10::IValue> examples,
                                 const std::vector<std::string>& names) {
  const auto parameters = c10::ArrayRef(method.function().getSchema().arguments()).slice(1);
  if (examples.size() > parameters.size()) {
    throw UsageError(message(examples.size(), " example arguments were given, and '", method.name(),
                             "' takes ", parameters.size()));
  }
  std::vector<InputSpec> specs;
  std::vector<std::string> declared;
  for (const c10::Argument& parameter : parameters) declared.push_back(parameter.name());
  const std::vector<std::string> distinct = distinctNames(std::move(declared));
  for (size_t i = 0; i < examples.size(); ++i)
    describe(examples[i], parameters[i].type(), {distinct[i]}, specs);
  size_t used = 0;
  for (InputSpec& spec : specs) {
    if (spec.kind != InputSpec::Kind::Fixed && used < names.size()) spec.name = names[used++];
  }
  if (used < names.size()) {
    throw UsageError(message(names.size(), " input names were given, and the model has ", used,
                             used == 1 ? " input" : " inputs"));
  }
  return specs;
}

std::string spelling(const InputSpec& spec) {
  if (spec.kind == InputSpec::Kind::Fixed) return message(spec.name, "=", *spec.value);
  if (spec.kind == InputSpec::Kind::Number) {
    return spec.name +
           (spec.dtype == at::kBool ? ":bool" : (spec.dtype == at::kLong ? ":int" : ":float"));
  }
  std::vector<std::string> axes;
  for (const Axis& axis : spec.shape)
    axes.push_back(std::visit([](const auto& size) { return message(size); }, axis));
  return message(spec.name, ":", fromTorch(spec.dtype), "[", c10::Join(",", axes), "]");
}

}  // namespace jit2onnx
