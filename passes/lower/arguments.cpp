#include "passes/lower/arguments.h"

#include <ATen/core/enum_type.h>

#include <charconv>
#include <numeric>

#include "jit2onnx/errors.h"
#include "passes/lower/input_tensors.h"
#include "passes/program/containers.h"
#include "symbolic/ir/constant_data.h"

namespace jit2onnx {
namespace {

using Kind = c10::TypeKind;
using Specs = std::vector<const InputSpec*>;

template <typename... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  throw UsageError(message(parts...));
}

c10::TypePtr withoutOptional(const c10::TypePtr& type) {
  const auto optional = type->cast<c10::OptionalType>();
  return optional ? optional->getElementType() : type;
}

bool isContainer(const c10::TypePtr& type) {
  const Kind kind = withoutOptional(type)->kind();
  return kind == Kind::ListType || kind == Kind::TupleType || kind == Kind::DictType;
}

bool fills(const InputSpec& spec, const c10::Argument& parameter) {
  const bool whole = spec.path.size() == 1 || isContainer(parameter.type());
  return whole && spec.path[0] == parameter.name();
}

std::optional<int64_t> integerIn(const std::string& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::string namesOf(std::span<const c10::Argument> parameters) {
  std::string names;
  for (const c10::Argument& parameter : parameters) {
    names += (names.empty() ? " (" : ", ") + parameter.name();
  }
  return names.empty() ? names : names + ")";
}

/// Which specs go to each parameter: by name if they all name parameters, and otherwise in order.
std::vector<Specs> assign(std::span<const c10::Argument> parameters,
                          const std::vector<InputSpec>& specs) {
  const auto named = [&](const InputSpec& spec) {
    const auto isIt = [&](const c10::Argument& parameter) { return fills(spec, parameter); };
    return static_cast<size_t>(std::ranges::find_if(parameters, isIt) - parameters.begin());
  };
  const auto isNamed = [&](const InputSpec& spec) { return named(spec) < parameters.size(); };
  const bool byName = std::ranges::all_of(specs, isNamed);
  const auto goesByName = [&](const InputSpec& spec) {
    return byName || (spec.kind != InputSpec::Kind::Tensor && isNamed(spec));
  };

  std::vector<Specs> assigned(parameters.size());
  for (const InputSpec& spec : specs) {
    if (goesByName(spec)) assigned[named(spec)].push_back(&spec);
  }
  size_t next = 0;
  const InputSpec* previous = nullptr;
  for (const InputSpec& spec : specs) {
    if (goesByName(spec)) continue;
    const bool continues = previous != nullptr && isContainer(parameters[next].type()) &&
                           spec.path.size() > 1 && spec.path[0] == previous->path[0];
    while (!continues && next < parameters.size() && !assigned[next].empty()) ++next;
    if (next == parameters.size()) {
      reject("input '", spec.name, "' is one too many: the model takes ", parameters.size(),
             parameters.size() == 1 ? " argument" : " arguments", namesOf(parameters),
             "; leave that input out");
    }
    previous = assigned[next].emplace_back(&spec);
  }
  return assigned;
}

class Binder {
 public:
  Binder(Memory& memory, IValues& ivalues, Interface& interface)
      : memory_(memory), ivalues_(ivalues), inputs_(interface) {}

  /// `level` is the position in the specs' paths that tells the items of this value apart.
  Value bind(const c10::TypePtr& declared, const Specs& specs, size_t level) {
    const InputSpec& first = *specs[0];
    const c10::TypePtr type = withoutOptional(declared);
    if (specs.size() == 1 && (first.path.size() <= level || !isContainer(type)))
      return leaf(declared, first);
    if (!isContainer(type))
      reject("'", first.name, "' and '", specs[1]->name, "' fill the same argument");

    std::vector<std::pair<std::string, Specs>> items;
    for (const InputSpec* spec : specs) {
      if (spec->path.size() <= level)
        reject("'", spec->name, "' is given both whole and item by item");
      auto item =
          std::ranges::find(items, spec->path[level], [](const auto& i) { return i.first; });
      if (item == items.end()) item = items.emplace(item, spec->path[level], Specs());
      item->second.push_back(spec);
    }
    const auto parts = type->containedTypes();
    Values values;
    if (type->kind() == Kind::DictType) {
      for (const auto& [key, inner] : items) {
        setEntry(values, keyOf(key, parts[0], *inner[0]), bind(parts[1], inner, level + 1));
      }
      return box({Value::Group::Dict, std::move(values)}, first);
    }
    if (type->kind() == Kind::TupleType && items.size() != parts.size()) {
      reject("'", first.name, "' belongs to a ", type->annotation_str(), ", which needs ",
             parts.size(), " items and has ", items.size());
    }
    for (const size_t index : order(items, type)) {
      values.push_back(bind(parts[values.size() % parts.size()], items[index].second, level + 1));
    }
    return type->kind() == Kind::TupleType ? tuple(std::move(values))
                                           : box(list(std::move(values)), first);
  }

 private:
  /// Items go by their numbers or field names if they all have one, and otherwise as given.
  static std::vector<size_t> order(const std::vector<std::pair<std::string, Specs>>& items,
                                   const c10::TypePtr& type) {
    const auto tuple = type->cast<c10::TupleType>();
    const auto fields = tuple ? tuple->names() : std::nullopt;
    std::vector<size_t> found;
    for (size_t position = 0; position < items.size(); ++position) {
      for (size_t i = 0; i < items.size(); ++i) {
        const std::string& label = items[i].first;
        if (label == std::to_string(position) || (fields && label == (*fields)[position]))
          found.push_back(i);
      }
      if (found.size() != position + 1) {
        found.resize(items.size());
        std::iota(found.begin(), found.end(), 0);
        break;
      }
    }
    return found;
  }

  static Value keyOf(const std::string& text, const c10::TypePtr& type, const InputSpec& spec) {
    if (type->kind() == Kind::StringType) return text;
    const std::optional<int64_t> number = integerIn(text);
    if (type->kind() != Kind::IntType || !number) {
      reject("'", spec.name, "' needs a key of type ", type->annotation_str(),
             ", and str and int keys are supported");
    }
    return *number;
  }

  Value box(Value content, const InputSpec& first) {
    Value value = memory_.newBox(std::move(content));
    value.as<Box>()->cell->inputName = first.path[0];
    return value;
  }

  static c10::IValue coerced(const c10::IValue& value, const c10::TypePtr& declared,
                             const InputSpec& spec) {
    const c10::TypePtr type = withoutOptional(declared);
    if (value.type()->isSubtypeOf(*declared)) return value;
    if (value.isInt() && type->kind() == Kind::FloatType) return static_cast<double>(value.toInt());
    if ((value.isList() || value.isTuple()) && isContainer(type)) {
      const auto items =
          value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
      if (type->kind() == Kind::DictType && items.empty()) {
        return c10::impl::GenericDict(type->containedType(0), type->containedType(1));
      }
      if (type->kind() == Kind::ListType) {
        c10::impl::GenericList list(type->containedType(0));
        for (const c10::IValue& item : items)
          list.push_back(coerced(item, type->containedType(0), spec));
        return list;
      }
    }
    if (const auto enumeration = type->cast<c10::EnumType>(); enumeration && value.isString()) {
      for (const auto& [name, member] : enumeration->enumNamesValues()) {
        if (name != value.toStringRef()) continue;
        return c10::IValue(c10::make_intrusive<c10::ivalue::EnumHolder>(enumeration, name, member));
      }
    }
    reject("'", spec.name, "' has the type ", value.type()->annotation_str(),
           ", and the model takes ", declared->annotation_str(), " there",
           value.isList() && type->kind() == Kind::TensorType
               ? message("; for a tensor of that shape, write '", spec.name, ":", value, "'")
               : "");
  }

  Value leaf(const c10::TypePtr& declared, const InputSpec& spec) {
    if (spec.kind == InputSpec::Kind::Fixed)
      return ivalues_.literal(coerced(*spec.value, declared, spec));
    if (spec.kind == InputSpec::Kind::Number) {
      const c10::IValue example = spec.dtype == at::kBool   ? c10::IValue(false)
                                  : spec.dtype == at::kLong ? c10::IValue(0)
                                                            : c10::IValue(0.0);
      const DType dtype = fromTorch(coerced(example, declared, spec).toScalar().type());
      return Scalar::of(inputs_.add(spec.name, TensorType::of(dtype, {})));
    }
    if (!c10::TensorType::get()->isSubtypeOf(*declared)) {
      reject("'", spec.name, "' is a tensor, and the model takes a ", declared->annotation_str(),
             " there; ",
             isContainer(declared)
                 ? message("give its items, as in '", spec.name, ".0:float32[n]'")
                 : message("write '", spec.name, ":int' or '", spec.name, "=VALUE'"));
    }
    Value tensor = memory_.newTensor(inputs_.describedBy(spec), Layout::Contiguous);
    tensor.as<TensorRef>()->place.cell->inputName = spec.name;
    return tensor;
  }

  Memory& memory_;
  IValues& ivalues_;
  InputTensors inputs_;
};

}  // namespace

Values bindArguments(std::span<const c10::Argument> parameters, const std::vector<InputSpec>& specs,
                     Memory& memory, IValues& ivalues, Interface& interface) {
  for (const InputSpec& spec : specs) {
    if (spec.name.empty() || spec.path.empty()) reject("an input has no name");
  }
  const std::vector<Specs> assigned = assign(parameters, specs);
  std::string missing;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!assigned[i].empty() || parameters[i].default_value()) continue;
    missing += message(missing.empty() ? "" : ", ", parameters[i].name(), " (",
                       parameters[i].type()->annotation_str(), ")");
  }
  if (!missing.empty()) {
    reject("these arguments need an input spec, such as 'x:float32[batch,3]': ", missing);
  }
  Binder binder(memory, ivalues, interface);
  Values arguments;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const c10::Argument& parameter = parameters[i];
    arguments.push_back(assigned[i].empty()
                            ? ivalues.literal(parameter.default_value().value_or(c10::IValue()))
                            : binder.bind(parameter.type(), assigned[i], 1));
  }
  return arguments;
}

}  // namespace jit2onnx
