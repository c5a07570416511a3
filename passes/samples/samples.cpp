#include "passes/samples/samples.h"

#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>

#include "jit2onnx/errors.h"
#include "passes/bridge/anonymous_axes.h"
#include "passes/bridge/examples.h"
#include "passes/lower/arguments.h"
#include "passes/lower/input_tensors.h"
#include "symbolic/emit/builder.h"
#include "symbolic/ir/constant_data.h"

namespace jit2onnx::checking {
namespace {

void collect(const c10::IValue& value, std::vector<c10::IValue>& found) {
  if (value.isScalar() || (value.isTensor() && value.toTensor().defined())) {
    found.push_back(value);
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) collect(item, found);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect(item, found);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) collect(entry.value(), found);
  } else if (value.isObject() && !value.isCustomClass() && !value.isModule()) {
    for (const c10::IValue& field : value.toObjectRef().slots()) collect(field, found);
  }
}

/// As the file has it, where a complex number is a pair.
at::Tensor asTensor(const c10::IValue& leaf) {
  const at::Tensor x = leaf.isTensor() ? leaf.toTensor()
                                       : at::scalar_tensor(leaf.toScalar(), leaf.toScalar().type());
  return x.is_complex() ? at::view_as_real(x.resolve_conj()) : x;
}

bool isFixed(const InputSpec& spec) { return spec.kind == InputSpec::Kind::Fixed; }

/// Arranges arguments by the export's own rules, so that both agree on which spec goes where.
class Binding {
 public:
  Binding()
      : builder_({kNewestOpset, specificationTarget()}), memory_(findings_), ivalues_(memory_) {}

  /// Ports that are there already are used in place of new inputs. No shape is needed for that.
  Values bind(const std::vector<c10::Argument>& declared, std::vector<InputSpec> specs) {
    for (InputSpec& spec : specs) spec.shape.clear();
    const Draft::Within within(builder_.graph().newBlock());
    Values values = bindArguments(declared, specs, memory_, ivalues_, interface);
    for (Value& value : values) value = memory_.snapshot(value);
    return values;
  }

  Interface interface;

 private:
  Builder builder_;
  Findings findings_;
  Memory memory_;
  IValues ivalues_;
};

/// A file may hold float64 for float32, or int64 for int32, as NumPy's defaults give.
at::Tensor inDtype(const at::Tensor& given, c10::ScalarType dtype) {
  if (given.is_floating_point() != c10::isFloatingType(dtype)) return given;
  const at::Tensor cast = given.to(dtype);
  return cast.is_floating_point() || cast.to(given.scalar_type()).equal(given) ? cast : given;
}

bool areOffsets(const at::Tensor& offsets, int64_t total) {
  return offsets.scalar_type() == at::kLong && offsets.dim() == 1 && offsets.numel() > 1 &&
         offsets[0].item<int64_t>() == 0 && offsets[-1].item<int64_t>() == total &&
         offsets.diff().min().item<int64_t>() >= 0;
}

}  // namespace

Leaves leavesOf(const c10::IValue& value) {
  std::vector<c10::IValue> found;
  collect(value, found);
  Leaves leaves;
  for (const c10::IValue& leaf : found) leaves.push_back(asTensor(leaf));
  return leaves;
}

size_t jaggedAxisOf(const InputSpec& spec) {
  for (size_t axis = 1; axis < spec.shape.size(); ++axis) {
    const auto* name = std::get_if<std::string>(&spec.shape[axis]);
    if (name != nullptr && name->starts_with('*')) return axis;
  }
  return 0;
}

bool isNamedMask(const InputSpec& spec) {
  const std::string path = spec.name + c10::Join(".", spec.path);
  return !spec.shape.empty() && path.find("mask") != std::string::npos;
}

Parameters::Parameters(const torch::jit::Method& method, std::vector<InputSpec> specs)
    : allSpecs_(withAllAxesNamed(std::move(specs))) {
  for (const c10::Argument& argument :
       c10::ArrayRef(method.function().getSchema().arguments()).slice(1)) {
    declared_.push_back(argument.cloneWithType(c10::unshapedType(argument.type())));
  }
  std::ranges::remove_copy_if(allSpecs_, std::back_inserter(specs_), isFixed);
  for (InputSpec& spec : specs_) {
    spec = asPairs(spec);
    for (Axis& axis : spec.shape) {
      auto* name = std::get_if<std::string>(&axis);
      if (name != nullptr && *name == "*") *name += spec.name;
      if (name != nullptr && std::ranges::count(freeAxes_, *name) == 0) freeAxes_.push_back(*name);
    }
  }
  Binding binding;
  binding.bind(declared_, allSpecs_);
  for (const Port& port : binding.interface.inputs) {
    bound_.emplace_back(std::ranges::find(specs_, port.name, &InputSpec::name) - specs_.begin(),
                        toTorch(port.tensor.dtype()));
  }
}

size_t Parameters::ownerOfOffsets(size_t index) const {
  const Axis& axis = specs_[index].shape[jaggedAxisOf(specs_[index])];
  const auto shares = [&](size_t other) {
    return std::ranges::count(specs_[other].shape, axis) > 0;
  };
  return std::ranges::find_if(bound_, shares, [](const auto& port) { return port.first; })->first;
}

std::vector<std::string> Parameters::inputNames() const {
  std::vector<std::string> names;
  for (size_t i = 0; i < specs_.size(); ++i) {
    const bool jagged = jaggedAxisOf(specs_[i]) > 0;
    names.push_back(specs_[i].name + (jagged ? ".values" : ""));
    if (jagged && ownerOfOffsets(i) == i) names.push_back(specs_[i].name + ".offsets");
  }
  return names;
}

bool Parameters::isJagged() const { return std::ranges::any_of(specs_, jaggedAxisOf); }

std::string Parameters::describe(const Sizes& sizes) const {
  std::vector<std::string> parts;
  for (const std::string& axis : freeAxes_) parts.push_back(message(axis, "=", sizes.at(axis)));
  return parts.empty() ? "the declared sizes" : c10::Join(", ", parts);
}

std::string Parameters::measure(size_t index, const Sample::Input& input, Sizes& sizes) const {
  const InputSpec& spec = specs_[index];
  const size_t jagged = jaggedAxisOf(spec);
  std::vector<int64_t> shape = input.values.sizes().vec();
  std::string given =
      message("it is ", c10::getDtypeNames(input.values.scalar_type()).first, input.values.sizes());
  if (shape.size() + (jagged > 0 ? 1 : 0) != spec.shape.size()) return given;
  if (jagged > 0) {
    if (!input.offsets.defined() || !areOffsets(input.offsets, shape[jagged - 1]))
      return "its offsets must be int64, and rise from 0 to the number of values";
    shape[jagged - 1] = input.offsets.diff().max().item<int64_t>();
    shape.insert(shape.begin(), input.offsets.numel() - 1);
  }
  bool same = input.values.scalar_type() == spec.dtype;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto* name = std::get_if<std::string>(&spec.shape[axis]);
    same &= shape[axis] == (name == nullptr ? std::get<int64_t>(spec.shape[axis])
                                            : sizes.emplace(*name, shape[axis]).first->second);
  }
  return same ? "" : given;
}

Sample Parameters::sampleOf(const Leaves& tensors) const {
  if (tensors.size() != inputNames().size()) {
    throw UsageError(
        message("a call to verify has ", tensors.size(),
                " inputs, and the model takes these: ", c10::Join(", ", inputNames())));
  }
  Sample sample;
  auto next = tensors.begin();
  for (size_t i = 0; i < specs_.size(); ++i) {
    const auto take = [&](c10::ScalarType dtype) {
      const at::Tensor& given = *next++;
      if (!given.defined() || !given.has_storage() || given.is_nested() || given.is_quantized()) {
        throw UsageError(
            message("the input to verify for '", specs_[i].name, "' is not a dense tensor"));
      }
      return inDtype(asTensor(given.detach().cpu()), dtype).contiguous();
    };
    Sample::Input& input = sample.inputs.emplace_back(take(specs_[i].dtype));
    if (jaggedAxisOf(specs_[i]) > 0 && ownerOfOffsets(i) == i) input.offsets = take(at::kLong);
  }
  for (size_t i = 0; i < specs_.size(); ++i) {
    Sample::Input& input = sample.inputs[i];
    if (jaggedAxisOf(specs_[i]) > 0) input.offsets = sample.inputs[ownerOfOffsets(i)].offsets;
    const std::string why = measure(i, input, sample.sizes);
    if (why.empty()) continue;
    throw UsageError(message("an input to verify does not fit '", spelling(specs_[i]), "': ", why));
  }
  return sample;
}

Sample Parameters::hintsFrom(const std::vector<c10::IValue>& arguments) const {
  std::vector<c10::IValue> found;
  for (const c10::IValue& argument : arguments) collect(argument, found);
  // A number among the arguments may be one that the specs fix.
  const bool withNumbers = found.size() == specs_.size();
  if (!withNumbers) std::erase_if(found, [](const c10::IValue& leaf) { return !leaf.isTensor(); });
  Sample hints = {std::vector<Sample::Input>(specs_.size()), {}};
  auto next = found.begin();
  for (const auto& [index, dtype] : bound_) {
    if (next == found.end() || (!withNumbers && specs_[index].kind == InputSpec::Kind::Number))
      continue;
    const at::Tensor example = asTensor(*next++);
    if (example.is_nested() || !example.has_storage() || jaggedAxisOf(specs_[index]) > 0) continue;
    if (example.is_meta()) {
      measure(index, {example.to(specs_[index].dtype)}, hints.sizes);
      continue;
    }
    const Sample::Input input = {inDtype(example.detach().cpu(), specs_[index].dtype).contiguous()};
    measure(index, input, hints.sizes);
    if (input.values.scalar_type() == specs_[index].dtype) hints.inputs[index] = input;
  }
  return hints;
}

bool Parameters::fits(const Sample& hints) const {
  Sizes sizes;
  for (size_t i = 0; i < specs_.size(); ++i) {
    if (!hints.inputs[i].values.defined() || !measure(i, hints.inputs[i], sizes).empty())
      return false;
  }
  return true;
}

std::map<std::string, c10::IValue> Parameters::feeds(const Sample& sample) const {
  std::map<std::string, c10::IValue> feeds;
  for (const auto& [index, dtype] : bound_) {
    const auto& [values, offsets] = sample.inputs[index];
    const std::string& name = specs_[index].name;
    feeds[offsets.defined() ? name + ".values" : name] = values.to(dtype);
    if (offsets.defined()) feeds[name + ".offsets"] = offsets;
  }
  return feeds;
}

std::vector<Leaves> Parameters::denseCalls(const Sample& sample) const {
  const auto jagged = std::ranges::find_if(specs_, jaggedAxisOf);
  const bool splits = jagged != specs_.end();
  std::vector<Leaves> calls(splits ? sample.inputs[jagged - specs_.begin()].offsets.numel() - 1
                                   : 1);
  for (size_t i = 0; i < specs_.size(); ++i) {
    const auto& [values, offsets] = sample.inputs[i];
    const std::vector<Axis>& shape = specs_[i].shape;
    for (int64_t row = 0; row < std::ssize(calls); ++row) {
      at::Tensor part = values;
      if (offsets.defined()) {
        part = values.unsqueeze(0).slice(jaggedAxisOf(specs_[i]), offsets[row].item<int64_t>(),
                                         offsets[row + 1].item<int64_t>());
      } else if (splits) {
        // A fixed size tells that an axis is the batch only if the axis leads.
        const auto batch = std::ranges::find(shape, jagged->shape[0]);
        if (batch != shape.end() && (batch == shape.begin() || batch->index() == 1))
          part = values.narrow(batch - shape.begin(), row, 1);
      }
      calls[row].push_back(part);
    }
  }
  return calls;
}

std::vector<c10::IValue> Parameters::arguments(const Leaves& call) const {
  Binding binding;
  for (const auto& [index, dtype] : bound_) {
    // With a name, a constant is not merged with an equal one.
    const std::string& name = specs_[index].name;
    const at::Tensor copy = call[index].to(dtype).clone(at::MemoryFormat::Contiguous);
    const bool isPairs =
        c10::isComplexType(std::ranges::find(allSpecs_, name, &InputSpec::name)->dtype);
    binding.interface.inputs.push_back(
        {name, constant(isPairs ? at::view_as_complex(copy) : copy, name)});
  }
  std::vector<c10::IValue> arguments;
  for (const Value& value : binding.bind(declared_, allSpecs_))
    arguments.push_back(IValues::exported(value, declared_[arguments.size()].type()));
  return arguments;
}

}  // namespace jit2onnx::checking
