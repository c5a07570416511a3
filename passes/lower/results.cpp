#include "passes/lower/results.h"

#include <set>

#include "jit2onnx/errors.h"
#include "symbolic/algorithms/complex_math.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/sequences.h"
#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/forms/quantized/quantize.h"

namespace jit2onnx {
namespace {

/// One result of the model. A jagged one becomes two outputs.
struct Result : Port {
  Tensor offsets = {};
};

Result jaggedResult(const std::string& name, Tensor x) {
  const JaggedForm& form = formOf(x);
  // As after `x.flatten(0, 1)`, the sequences simply follow each other.
  if (form.batchAxis == form.jaggedAxis() && form.outer == 1) return {{name, packedOf(x)}};
  return {{name, valuesOf(x)}, offsetsOf(form.length())};
}

Tensor asOptional(Tensor x, const Scalar& present) {
  needOpset(16, "a result that may be None");
  require(
      x.type().container == TensorType::Container::None,
      "a result that may be None cannot hold a list of run-time length, or another such result");
  return ifElse(
      present, [&] { return Tensors{op("Optional", {x})}; },
      [&] {
        return Tensors{op("Optional", {}, {{"type", TensorType{x.dtype(), x.type().dims}}})};
      })[0];
}

void flatten(const Value& value, const std::string& name, Memory& memory,
             std::vector<Result>& ports) {
  if (isFailed(value)) throw FailedInput(value);
  if (value.isNone()) return;
  if (const auto* box = value.as<Box>()) {
    flatten(memory.read(*box->cell), name, memory, ports);
  } else if (const auto* maybe = value.as<Maybe>()) {
    const size_t first = ports.size();
    flatten(maybe->value, name, memory, ports);
    for (Result& port : std::span(ports).subspan(first)) {
      port.tensor = asOptional(port.tensor, maybe->present);
      if (port.offsets) port.offsets = asOptional(port.offsets, maybe->present);
    }
  } else if (const Values* items = value.items()) {
    const size_t step = value.is(Value::Group::Dict) ? 2 : 1;
    for (size_t i = 0; i < items->size(); i += step) {
      const auto* key = step == 2 ? (*items)[i].as<std::string>() : nullptr;
      const std::string label = key != nullptr ? *key : std::to_string(i / step);
      flatten((*items)[i + step - 1], message(name, ".", label), memory, ports);
    }
  } else if (value.as<TensorRef>() != nullptr || value.as<RunTimeList>() != nullptr) {
    flatten(memory.snapshot(value), name, memory, ports);
  } else if (const auto* sequence = value.as<Sequence>()) {
    const Tensor data = sequence->data;
    ports.push_back({{name, data.isSequence() ? data : splitToSequence(data, 0).data}});
  } else {
    require(value.as<TupleList>() == nullptr,
            "the model returns a list of tuples whose length depends on the input; return one list "
            "for each field");
    require(value.as<SparseMatrix>() == nullptr,
            "the model returns a sparse tensor; return to_dense() of it");
    require(
        value.as<Tensor>() != nullptr || value.as<Scalar>() != nullptr,
        "the model returns a string, an enum or a module; ONNX outputs are tensors and numbers");
    Tensor x = value.as<Tensor>() != nullptr ? value.tensor() : value.scalar().tensor();
    if (isComplex(x.dtype())) x = interleaved(partsOf(x));
    if (isQuantized(x.dtype())) {
      memory.findings().warn(
          "the model returns a quantized tensor, which is exported as its dequantize()");
    }
    ports.push_back(isJagged(x) ? jaggedResult(name, x)
                                : Result{{name, isQuantized(x.dtype()) ? dequantize(x) : x}});
  }
}

void applyNames(const Options& options, std::vector<Result>& outputs, Interface& interface,
                Findings& findings) {
  if (options.outputNames.size() > outputs.size()) {
    throw UsageError(message(options.outputNames.size(),
                             " output names were given, and the model has ", outputs.size(),
                             outputs.size() == 1 ? " output" : " outputs"));
  }
  for (size_t i = 0; i < options.outputNames.size(); ++i) outputs[i].name = options.outputNames[i];
  for (const auto& [name, axes] : options.outputAxes) {
    const auto output = std::ranges::find(outputs, name, &Port::name);
    if (output == outputs.end())
      throw UsageError(message("no input or output is named '", name, "'"));
    if (!output->tensor.hasRank() || output->offsets) continue;
    const int64_t rank = output->tensor.rank();
    for (const auto& [axis, axisName] : axes) {
      if (axis < -rank || axis >= rank)
        throw UsageError(message("output '", name, "' has no axis ", axis));
      // Each size has one name and each name one size, as equal names promise equal sizes.
      const Size size = output->tensor.size(axis);
      const auto isIt = [&](const auto& named) { return named.second == size; };
      if (!size.known() && std::ranges::none_of(interface.axes, isIt))
        interface.axes.emplace(axisName, size);
    }
  }
  for (const Port& output : outputs) {
    if (output.tensor.type().dims || output.tensor.isSequence()) continue;
    findings.warn(message("the rank of output '", output.name,
                          "' depends on the input, so it is declared with no axes"));
  }
}

}  // namespace

void addOutputs(const Values& results, const Options& options, Memory& memory,
                Interface& interface) {
  Findings& findings = memory.findings();
  try {
    std::vector<Result> flat;
    flatten(results.size() == 1 ? results[0] : tuple(results), "output", memory, flat);
    require(!flat.empty(), "the model returns no tensor or number");
    applyNames(options, flat, interface, findings);
    for (const Result& result : flat) {
      interface.outputs.push_back({result.name + (result.offsets ? ".values" : ""), result.tensor});
      if (result.offsets) interface.outputs.push_back({result.name + ".offsets", result.offsets});
    }
  } catch (const Refusal& refusal) {
    findings.condemn(findings.unlisted(refusal));
  } catch (const FailedInput& input) {
    findings.condemn(input.failed);
  }
}

void checkNames(const Interface& interface) {
  std::set<std::string_view> names;
  for (const auto* ports : {&interface.inputs, &interface.outputs}) {
    for (const Port& port : *ports) {
      if (port.name.empty()) throw UsageError("an input or output has an empty name");
      if (!names.insert(port.name).second) {
        throw UsageError(message("two inputs or outputs are named '", port.name, "'"));
      }
    }
  }
}

}  // namespace jit2onnx
