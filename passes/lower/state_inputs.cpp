#include "passes/lower/state_inputs.h"

#include <torch/csrc/jit/api/module.h>

#include <nlohmann/json.hpp>
#include <set>

#include "passes/bridge/ivalues.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

using Json = nlohmann::ordered_json;

// Each takes about 20 bytes of text, which a runtime keeps in memory.
constexpr int64_t kMostListed = 1 << 18;

/// Whether the path leads through submodules to an attribute that is none.
bool namesAttribute(c10::IValue value, const std::vector<std::string>& path) {
  for (const std::string& name : path) {
    if (!value.isModule()) break;
    if (!value.toObjectRef().type()->hasAttribute(name)) return false;
    value = value.toObjectRef().getAttr(name);
  }
  return !value.isModule();
}

Json numberOf(const at::Scalar& number) {
  if (number.isBoolean()) return number.toBool();
  if (number.isIntegral(/*includeBool=*/false)) return number.toLong();
  const double real = number.toDouble();
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real > 0 ? "Infinity" : "-Infinity";
  return real;
}

/// The tensor, if it is a constant, a weight, or filled with a constant.
at::Tensor valueOf(Tensor x, const IValues& ivalues) {
  for (const IValues::HiddenWeight& weight : ivalues.hiddenWeights()) {
    if (weight.tensor.is(x)) return weight.value.detach().cpu();
  }
  if (x.isConstant()) return knownValue(x);
  const Node* fill = producerIf(x, "Expand");
  if (fill != nullptr && fill->inputs[0].isConstant() && allKnown(x.shape()))
    return knownValue(fill->inputs[0]).expand(valuesOf(x.shape()));
  return {};
}

/// Clears `isWhole` if it leaves some values out.
Json describe(Tensor x, const IValues& ivalues, bool& isWhole) {
  if (x.isSequence()) {
    Json items = Json::array();
    for (const Tensor& item : x.info().producer->inputs)
      items.push_back(describe(item, ivalues, isWhole));
    return items;
  }
  const at::Tensor value = valueOf(x, ivalues);
  isWhole &= value.defined();
  if (!value.defined()) return nullptr;
  Json entry = {{"dtype", message(x.dtype())}, {"shape", value.sizes().vec()}};
  const at::Tensor flat = value.reshape(-1);
  if (flat.numel() == 0 || flat.equal(flat[0].expand_as(flat))) {
    entry["fill"] = flat.numel() == 0 ? Json(0) : numberOf(flat[0].item());
    return entry;
  }
  if (flat.numel() > kMostListed) {
    isWhole = false;
    return entry;
  }
  Json& values = entry["values"];
  for (int64_t i = 0; i < flat.numel(); ++i) values.push_back(numberOf(flat[i].item()));
  return entry;
}

}  // namespace

SortedSpecs sortSpecs(const Options& options, std::span<const c10::Argument> parameters,
                      const torch::jit::Module* module) {
  if (!options.stateAsInputs || module == nullptr) return {options.inputs, {}};
  SortedSpecs sorted;
  std::set<std::string> filled;
  for (const InputSpec& spec : options.inputs) {
    const bool isOfState =
        spec.kind == InputSpec::Kind::Tensor && !spec.path.empty() &&
        std::ranges::count(parameters, spec.path[0], &c10::Argument::name) == 0 &&
        namesAttribute(module->_ivalue(), spec.path);
    (isOfState ? sorted.ofState : sorted.ofArguments).push_back(spec);
    if (!isOfState && !spec.path.empty()) filled.insert(spec.path[0]);
  }
  const auto isNeeded = [](const c10::Argument& parameter) { return !parameter.default_value(); };
  if (std::ssize(filled) < std::ranges::count_if(parameters, isNeeded)) return {options.inputs, {}};
  return sorted;
}

std::vector<InputSpec> argumentSpecs(const Options& options, const torch::jit::Method& method) {
  const torch::jit::Module module = method.owner();
  return sortSpecs(options, std::span(method.function().getSchema().arguments()).subspan(1),
                   &module)
      .ofArguments;
}

std::string startingValuesAsJson(const std::vector<Port>& start, const IValues& ivalues,
                                 Findings& findings) {
  Json all;
  for (const auto& [name, value] : start) {
    bool isWhole = true;
    all[name] = describe(value, ivalues, isWhole);
    if (isWhole) continue;
    findings.warn(message("the file's metadata does not list the starting values of '", name,
                          "'; take them from the module"));
  }
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace jit2onnx
