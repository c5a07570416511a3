#include "plugin/torch_ops/inputs.h"

#include "jit2onnx/errors.h"
#include "passes/bridge/examples.h"

namespace jit2onnx {

std::vector<InputSpec> specsOf(const Model& model, const std::string& method,
                               const c10::IValue& inputs, const Defaults& defaults,
                               std::vector<std::string>& names) {
  std::vector<InputSpec> specs;
  const torch::jit::Method found = methodOf(model.module, method);
  if (model.program) {
    // Its free axes are left open, so that derived ones follow the names that others are given.
    specs = model.program->inputs().specs();
    for (InputSpec& spec : specs)
      std::ranges::replace_if(spec.shape, [](const Axis& axis) { return axis.index() == 1; }, "?");
  } else if (inputs.isTuple()) {
    specs = specsLike(found, inputs.toTupleRef().elements(), {});
  } else if (inputs.isList() && std::ranges::all_of(inputs.toListRef(), &c10::IValue::isString)) {
    for (const c10::IValue& spec : inputs.toListRef()) specs.emplace_back(spec.toStringRef());
  } else {
    throw UsageError("the inputs must be a list of specs, or a tuple of example arguments");
  }
  for (InputSpec& spec : specs) {
    if (spec.kind == InputSpec::Kind::Fixed || names.empty()) continue;
    spec.name = names.front();
    names.erase(names.begin());
  }
  if (!defaults) return specs;
  for (const auto& entry : *defaults) {
    const std::string& name = entry.key();
    const auto spec = std::ranges::find(specs, std::vector{name}, &InputSpec::path);
    if (spec != specs.end()) *spec = InputSpec::fixed(name, entry.value());
  }
  return specs;
}

}  // namespace jit2onnx
