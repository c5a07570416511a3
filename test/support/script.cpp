#include "test/support/script.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <cstdlib>

#include "jit2onnx/export.h"
#include "passes/custom/source_resolver.h"
#include "symbolic/support/refusal.h"
#include "test/support/runtime.h"

namespace jit2onnx::test {
namespace {

using Arguments = std::vector<c10::IValue>;

// Every export of the tests has its graph checked after each stage.
[[maybe_unused]] const int kChecksStages = setenv("JIT2ONNX_CHECK_STAGES", "1", /*overwrite=*/1);

at::Tensor randomTensor(c10::ScalarType dtype, const std::vector<int64_t>& shape,
                        at::Generator& random) {
  if (c10::isFloatingType(dtype)) return at::randn(shape, random).to(dtype);
  if (dtype == at::kBool) return at::randint(2, shape, random).to(dtype);
  return at::randint(dtype == at::kByte ? 0 : -5, 6, shape, random).to(dtype);
}

/// The free axes take `sizes` in turn, in the order in which their names first appear.
Arguments randomArguments(const Strings& inputs, const std::vector<int64_t>& sizes,
                          at::Generator& random) {
  std::map<std::string, int64_t> free;
  Arguments arguments;
  for (const InputSpec spec : inputs) {
    std::vector<int64_t> shape;
    for (const Axis& axis : spec.shape) {
      const auto* name = std::get_if<std::string>(&axis);
      shape.push_back(name == nullptr
                          ? std::get<int64_t>(axis)
                          : free.emplace(*name, sizes[free.size() % sizes.size()]).first->second);
    }
    if (spec.kind == InputSpec::Kind::Fixed) {
      arguments.push_back(*spec.value);
    } else {
      const at::Tensor x = randomTensor(spec.dtype, shape, random);
      arguments.push_back(spec.kind == InputSpec::Kind::Number ? c10::IValue(x.item()) : x);
    }
  }
  return arguments;
}

std::vector<Arguments> samples(const Strings& inputs, const Settings& settings) {
  std::vector<Arguments> all;
  for (const std::string& example : settings.examples) {
    all.push_back(scripted("(" + example + ",)").forward({}).toTupleRef().elements().vec());
  }
  if (!all.empty()) return all;
  at::Generator random = at::detail::createCPUGenerator(1);
  std::vector<std::vector<int64_t>> sizes = {{3, 4, 5}, {7, 2, 6}, {1, 5, 2}, {4, 1, 1}, {6, 6, 6}};
  if (settings.empty) sizes.insert(sizes.end(), {{0, 3, 2}, {2, 0, 0}});
  for (const auto& choice : sizes) all.push_back(randomArguments(inputs, choice, random));
  return all;
}

/// The arguments that are inputs of the ONNX model.
std::vector<at::Tensor> feeds(const Strings& inputs, const Arguments& arguments) {
  std::vector<at::Tensor> tensors;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments.size() == inputs.size() && InputSpec(inputs[i]).kind == InputSpec::Kind::Fixed)
      continue;
    std::ranges::copy(flattened(arguments[i]), std::back_inserter(tensors));
  }
  return tensors;
}

ExportResult exported(const torch::jit::Module& module, const Strings& inputs,
                      const Settings& settings) {
  ExportOptions options;
  options.inputs.assign(inputs.begin(), inputs.end());
  options.opset = settings.opset;
  options.nanGuards = settings.nanGuards;
  options.target = settings.target;
  return exportToMemory(module, options);
}

ExportResult exported(const std::string& source, const Strings& inputs, const Settings& settings) {
  return exported(scripted(source, inputs, settings.weights), inputs, settings);
}

/// With some nested loops, LibTorch's interpreter loses a tensor and returns None in its place.
bool lacksTensor(const c10::IValue& value, const c10::TypePtr& type) {
  if (type->kind() == c10::TypeKind::TensorType) return value.isNone();
  if (!value.isTuple() && !value.isList()) return false;
  const auto items =
      value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
  const auto types = type->containedTypes();
  for (size_t i = 0; i < items.size() && !types.empty(); ++i) {
    if (lacksTensor(items[i], types[i % types.size()])) return true;
  }
  return false;
}

std::optional<std::vector<at::Tensor>> oracle(const torch::jit::Module& module,
                                              const Arguments& arguments) {
  const torch::jit::GraphOptimizerEnabledGuard unoptimized(false);
  const c10::NoGradGuard noGrad;
  Arguments copies;
  for (const c10::IValue& argument : arguments) copies.push_back(argument.deepcopy());
  try {
    const c10::IValue result = module.deepcopy().forward(copies);
    const auto& returned = module.get_method("forward").function().getSchema().returns();
    if (lacksTensor(result, returned[0].type())) return std::nullopt;
    return flattened(result);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string definitionOf(const std::string& source, const Strings& inputs) {
  if (source.find("def ") == std::string::npos) {
    std::string parameters;
    for (const InputSpec spec : inputs) {
      parameters += ", " + spec.name;
      if (spec.kind == InputSpec::Kind::Fixed)
        parameters += ": " + spec.value->type()->annotation_str();
      if (spec.kind != InputSpec::Kind::Number) continue;
      parameters +=
          spec.dtype == at::kBool ? ": bool" : (spec.dtype == at::kLong ? ": int" : ": float");
    }
    return "def forward(self" + parameters + "):\n  return " + source + "\n";
  }
  return source + "\n";
}

}  // namespace

torch::jit::Module scripted(const std::string& source, const Strings& inputs,
                            const Strings& weights) {
  torch::jit::Module module("Model");
  module.register_attribute("training", c10::BoolType::get(), false);
  at::Generator random = at::detail::createCPUGenerator(2);
  for (const std::string& weight : weights) {
    module.register_buffer(InputSpec(weight).name,
                           randomArguments({weight}, {}, random)[0].toTensor());
  }
  module.define(definitionOf(source, inputs), sourceResolver());
  return module;
}

Verdict compare(const std::string& source, const Strings& inputs, const Settings& settings) {
  const torch::jit::Module module = scripted(source, inputs, settings.weights);
  std::vector<std::pair<Arguments, std::vector<at::Tensor>>> cases;
  for (const Arguments& arguments : samples(inputs, settings)) {
    if (const auto wanted = oracle(module, arguments)) cases.emplace_back(arguments, *wanted);
  }
  if (cases.empty()) return {Verdict::Kind::NeverRan, "PyTorch raises on every input"};
  try {
    Session session(exported(module, inputs, settings).bytes);
    for (const auto& [arguments, wanted] : cases) {
      const std::string differs = difference(session.run(feeds(inputs, arguments)), wanted);
      if (!differs.empty())
        return {Verdict::Kind::Wrong, message(differs, "\nfor\n", c10::Join("\n", arguments))};
    }
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    return {Verdict::Kind::Refused, error.what()};
  } catch (const std::exception& error) {
    return {Verdict::Kind::Wrong, error.what()};
  }
  return {Verdict::Kind::Agrees, {}};
}

testing::AssertionResult agrees(const std::string& source, const Strings& inputs,
                                const Settings& settings) {
  const Verdict verdict = compare(source, inputs, settings);
  if (verdict.kind == Verdict::Kind::Agrees) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << source << "\non " << c10::Join(" ", inputs) << " at opset " << settings.opset << ":\n"
         << verdict.detail;
}

std::string refusal(const std::string& source, const Strings& inputs, const Settings& settings) {
  try {
    exported(source, inputs, settings);
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::vector<Problem> problems(const std::string& source, const Strings& inputs,
                              const Settings& settings) {
  try {
    exported(source, inputs, settings);
  } catch (const ConversionError& error) {
    return error.problems();
  }
  return {};
}

Strings warnings(const std::string& source, const Strings& inputs, const Settings& settings) {
  return exported(source, inputs, settings).warnings;
}

Strings operators(const std::string& source, const Strings& inputs, const Settings& settings) {
  return operatorsOf(exported(source, inputs, settings).bytes);
}

std::vector<std::vector<double>> outputs(const std::string& source, const Strings& inputs,
                                         const Settings& settings) {
  Session session(exported(source, inputs, settings).bytes);
  std::vector<std::vector<double>> all;
  for (const at::Tensor& output : session.run(feeds(inputs, samples(inputs, settings)[0]))) {
    const at::Tensor values = output.to(at::kDouble);
    all.emplace_back(values.const_data_ptr<double>(),
                     values.const_data_ptr<double>() + values.numel());
  }
  return all;
}

}  // namespace jit2onnx::test
