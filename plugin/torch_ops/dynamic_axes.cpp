#include "plugin/torch_ops/dynamic_axes.h"

#include <set>

#include "passes/bridge/anonymous_axes.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

bool isJagged(const Axis& axis) {
  const auto* name = std::get_if<std::string>(&axis);
  return name != nullptr && name->starts_with('*');
}

/// A jagged axis stays one, and still shares its offsets with those that had its name.
void renameJaggedAxis(std::vector<InputSpec>& inputs, Axis& axis, const std::string& name) {
  const Axis old = std::exchange(axis, name.starts_with('*') ? name : "*" + name);
  if (old == Axis("*")) return;
  for (InputSpec& input : inputs) std::ranges::replace(input.shape, old, Axis(axis));
}

/// The output as a value that is no input, constant or other output, so that its type is its own.
jit::Value& ownOutput(jit::Graph& graph, size_t index) {
  jit::Value* value = graph.outputs()[index];
  const c10::Symbol maker = value->node()->kind();
  if (maker != c10::prim::Param && maker != c10::onnx::Constant &&
      std::ranges::count(graph.outputs(), value) == 1) {
    return *value;
  }
  jit::Node* copy = graph.appendNode(graph.create(c10::Symbol::onnx("Identity"), {value}));
  graph.block()->replaceOutput(index, copy->output()->setType(value->type()));
  return *copy->output();
}

/// False if the output has no such axis.
bool nameOutputAxis(jit::Graph& graph, Lowering& lowering, size_t index, int64_t axis,
                    const std::string& name) {
  const auto type = graph.outputs()[index]->type()->cast<c10::TensorType>();
  auto sizes = type ? type->symbolic_sizes().sizes() : std::nullopt;
  if (!sizes) return true;  // A sequence, or a tensor whose rank varies, declares no axes.
  const int64_t rank = std::ssize(*sizes);
  if (axis < -rank || axis >= rank) return false;
  c10::ShapeSymbol& size = sizes->at(axis < 0 ? axis + rank : axis);
  size = c10::ShapeSymbol::newSymbol();
  lowering.axisNames[size] = name;
  ownOutput(graph, index).setType(type->withSymbolicShapes(*sizes));
  return true;
}

}  // namespace

void DynamicAxes::add(std::string owner, int64_t axis, std::string name) {
  entries_.push_back({std::move(owner), axis, std::move(name)});
}

std::string DynamicAxes::unusedName(const std::string& label) {
  const auto isAskedFor = [&](const std::string& name) {
    return name != label && std::ranges::count(entries_, name, &Entry::name) > 0;
  };
  std::string name = label;
  for (int count = 2; isAskedFor(name) || !labels_.emplace(name, label).second; ++count)
    name = message(label, "#", count);
  return name;
}

void DynamicAxes::checkOneSize(const std::string& name, int64_t size) {
  const int64_t first = exampleSizes_.emplace(name, size).first->second;
  if (first == size) return;
  throw UsageError(message("the axes named '", name, "' have the sizes ", first, " and ", size,
                           " in the examples; beside a jagged input, axes of one name have one "
                           "size, so rename one"));
}

void DynamicAxes::free(std::vector<InputSpec>& inputs) {
  // Only a name can say that a dense input has a row for each sequence of a jagged one.
  const bool namesBind = std::ranges::any_of(
      inputs, [](const InputSpec& input) { return std::ranges::any_of(input.shape, isJagged); });
  for (Entry& entry : entries_) {
    const auto input = std::ranges::find(inputs, entry.owner, &InputSpec::name);
    entry.isInput = input != inputs.end() && input->kind != InputSpec::Kind::Fixed;
    if (!entry.isInput) continue;
    const int64_t rank = std::ssize(input->shape);
    if (entry.axis < -rank || entry.axis >= rank)
      throw UsageError(message("input '", entry.owner, "' has no axis ", entry.axis));
    Axis& axis = input->shape[entry.axis < 0 ? entry.axis + rank : entry.axis];
    if (isJagged(axis)) {
      renameJaggedAxis(inputs, axis, entry.name);
    } else if (namesBind && !isAnonymous(entry.name)) {
      if (const auto* size = std::get_if<int64_t>(&axis)) checkOneSize(entry.name, *size);
      axis = entry.name;
    } else {
      axis = unusedName(entry.name);
    }
  }
}

void DynamicAxes::declare(jit::Graph& graph, Lowering& lowering) const {
  for (auto& [size, name] : lowering.axisNames) {
    if (const auto label = labels_.find(name); label != labels_.end()) name = label->second;
  }
  const std::vector<std::string>& outputs = lowering.outputNames;
  std::set<std::string> warnings;
  for (const auto& [owner, axis, name, isInput] : entries_) {
    if (isInput || std::ranges::count(outputs, owner + ".offsets") > 0) continue;
    const auto output = std::ranges::find(outputs, owner);
    if (output == outputs.end()) {
      warnings.insert(
          message("dynamic_axes has '", owner, "', but no input or output is named so"));
    } else if (!nameOutputAxis(graph, lowering, output - outputs.begin(), axis, name)) {
      warnings.insert(message("dynamic_axes has axis ", axis, " of '", owner, "', which it lacks"));
    }
  }
  lowering.warnings.insert(lowering.warnings.end(), warnings.begin(), warnings.end());
}

}  // namespace jit2onnx
