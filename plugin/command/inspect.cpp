#include <torch/csrc/jit/ir/ir.h>

#include <iostream>

#include "passes/bridge/examples.h"
#include "passes/bridge/operation.h"
#include "passes/custom/custom_operators.h"
#include "passes/lower/equivalents.h"
#include "passes/lower/sparse.h"
#include "passes/pipeline/pipeline.h"
#include "passes/pipeline/targets.h"
#include "passes/read/archive.h"
#include "passes/read/mapped_file.h"
#include "passes/report/marks.h"
#include "passes/runtime/model_facts.h"
#include "passes/verify/inlined.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/progress.h"
#include "plugin/command/inspection.h"
#include "plugin/command/request.h"
#include "plugin/command/suggestion.h"
#include "symbolic/emit/builder.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

Inspection::Method describe(const jit::Method& method) {
  const c10::FunctionSchema& schema = method.function().getSchema();
  Inspection::Method described = {
      method.name(), {}, schema.returns().at(0).type()->annotation_str()};
  for (const c10::Argument& argument : c10::ArrayRef(schema.arguments()).slice(1)) {
    auto& added =
        described.arguments.emplace_back(argument.name(), argument.type()->annotation_str());
    if (argument.default_value()) added.defaultValue = message(*argument.default_value());
  }
  return described;
}

class WeightFinder {
 public:
  explicit WeightFinder(std::vector<Inspection::Weight>& weights) : weights_(weights) {}

  /// Tied weights, and those that a layer also keeps in a list, are listed once.
  void add(const std::string& name, const c10::IValue& value) {
    if (value.isModule()) return;
    if (value.isCustomClass()) {
      // Packed quantized weights give their tensors when they are saved.
      jit::Function* save = value.toObjectRef().type()->findMethod("__getstate__");
      if (save != nullptr) add(name, (*save)({value}));
    } else if (value.isTensor()) {
      addTensor(name, value.toTensor());
    } else if (value.isList() || value.isTuple()) {
      int index = 0;
      for (const c10::IValue& item :
           value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
        add(message(name, ".", index++), item);
      }
    } else if (value.isGenericDict()) {
      for (const auto& entry : value.toGenericDict())
        add(message(name, ".", entry.key()), entry.value());
    }
  }

 private:
  void addTensor(const std::string& name, const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.is_nested()) return;
    if (!seen_.emplace(tensor.unsafeGetTensorImpl(), tensor).second) return;
    weights_.push_back({name, std::string(c10::getDtypeNames(tensor.scalar_type()).first),
                        tensor.sizes().vec(), tensor.numel() * tensor.element_size()});
  }

  std::vector<Inspection::Weight>& weights_;
  /// It holds the tensors, so that no address comes twice.
  std::map<const void*, at::Tensor> seen_;
};

void addWeights(const jit::Module& module, const checking::InlinedGraph& graph,
                Inspection& inspection) {
  WeightFinder finder(inspection.weights);
  for (const auto& attribute : module.named_attributes())
    finder.add(attribute.name, attribute.value);
  // A frozen module has its weights in its code. A trace also keeps plain numbers as tensors.
  for (const jit::Node* node : graph.nodes()) {
    if (node->kind() != prim::Constant) continue;
    const std::optional<c10::IValue> value = jit::toIValue(node->output());
    if (value && (!value->isTensor() || value->toTensor().dim() > 0))
      finder.add("constant", *value);
  }
}

bool isOperator(const jit::Node& node) { return !node.kind().is_prim() || !node.blocks().empty(); }

/// With no types and shapes to go by, all that can be told is that there is no rule at all.
bool lacksRule(const jit::Node& node, CustomOperators& custom) {
  const c10::FunctionSchema* schema = node.maybeSchema();
  if (schema == nullptr || node.kind().is_prim()) return false;
  if (mayHaveEquivalent(node) || convertsOnSparse(node)) return false;
  const Treatment& treatment = custom.treatmentOf(*schema);
  if (treatment.decomposition != nullptr || treatment.composite) return false;
  const Operation operation(*schema, custom.rules(), kNewestOpset);
  return operation.rule == nullptr && !operation.onNumbers;
}

void addMissingRules(const checking::InlinedGraph& graph, bool passThrough,
                     std::vector<Problem>& problems) {
  const Builder newest({kNewestOpset, specificationTarget()});
  CustomOperators custom(builtInRules(), passThrough);
  for (const jit::Node* node : graph.nodes()) {
    if (!lacksRule(*node, custom)) continue;
    const auto known = std::ranges::find(problems, node->kind().toQualString(), &Problem::op);
    if (known != problems.end()) {
      ++known->count;
    } else {
      problems.push_back(graph.describe(
          *node, "it has no rule, so it converts only on constants or where it is never reached"));
      problems.back().kind = Problem::Kind::NoRule;
    }
  }
}

std::map<std::string, Inspection::Counts> portabilityOf(const checking::ModelFacts& facts) {
  std::map<std::string, Inspection::Counts> kinds;
  for (const auto& [type, count] : facts.nodes) {
    if (facts.customNodes.contains(type)) {
      kinds["custom domains"][type] = count;
    } else if (type.find("Sequence") != std::string::npos && type != "ReverseSequence") {
      kinds["sequences"][type] = count;
    } else if (type.starts_with("Optional")) {
      kinds["optionals"][type] = count;
    } else if (type == "Loop" || type == "Scan") {
      kinds["loops"][type] = count;
    } else if (type == "If") {
      kinds["branches"][type] = count;
    }
  }
  if (!facts.dataDependentShapes.empty())
    kinds["data-dependent shapes"] = facts.dataDependentShapes;
  return kinds;
}

/// Gives the problems if it does not convert, and otherwise describes the result if `isShown`.
std::vector<Problem> tryLowering(const Archive& archive, const ExportOptions& options, bool isShown,
                                 Inspection& inspection) try {
  auto [graph, lowering] = convertMethod(archive.module(), options.method, options);
  if (!isShown) return {};
  if (archive.program() != nullptr) stateGuards(*archive.program(), options, lowering);
  const checking::ModelFacts facts = checking::factsOf(*graph, lowering);
  inspection.onnxOperators = facts.nodes;
  inspection.portability = portabilityOf(facts);
  inspection.warnings = lowering.warnings;
  return {};
} catch (const ConversionError& error) {
  std::vector<Problem> problems = error.problems();
  if (problems.empty()) problems.emplace_back("", error.what(), 1);
  return problems;
}

void addConversion(const Archive& archive, ExportOptions options, Inspection& inspection) {
  inspection.unsupported = tryLowering(archive, options, true, inspection);
  const bool converts = inspection.converts.emplace(inspection.unsupported.empty());
  options.dump = nullptr;
  const auto convertsAt = [&](int opset, bool isShown) {
    options.opset = opset;
    return opset == inspection.opset ? converts
                                     : tryLowering(archive, options, isShown, inspection).empty();
  };
  if (!converts && !convertsAt(profileOf(options.target).newestOpset, false)) return;
  int lowest = kOldestOpset;
  while (!convertsAt(lowest, !converts)) ++lowest;
  inspection.lowestOpset = lowest;
}

void addTargets(const Archive& archive, const ExportOptions& chosen, Inspection& inspection) {
  ExportOptions options = chosen;
  options.dump = nullptr;
  for (const NamedTarget& named : allTargets()) {
    options.target = named.target;
    options.opset = std::min(chosen.opset, named.profile().newestOpset);
    inspection.targets.emplace_back(named.name,
                                    named.target == chosen.target
                                        ? inspection.unsupported
                                        : tryLowering(archive, options, false, inspection));
  }
}

Inspection inspectionOf(Request& request) {
  ExportOptions& options = request.options;
  Progress progress;
  progress.report("inspecting");
  const Archive& archive = openArchive(request.model);
  const jit::Module& module = archive.module();
  Inspection inspection;
  for (const jit::Method& method : module.get_methods())
    inspection.methods.push_back(describe(method));
  // An archive with no `forward` is the very one whose methods the user needs to see.
  if (options.method == "forward" && !module.find_method("forward") && !inspection.methods.empty())
    options.method = inspection.methods[0].name;
  inspection.method = options.method;
  inspection.opset = options.opset;

  const jit::Method method = methodOf(module, options.method);
  const checking::InlinedGraph graph(method);
  addWeights(module, graph, inspection);
  for (const jit::Node* node : graph.nodes()) {
    if (isOperator(*node)) ++inspection.operators[operatorNameOf(*node)];
  }
  completeDTypes(archive, request);
  options = completedFor(archive, options);
  for (const InputSpec& spec : options.inputs) inspection.inputs.push_back(spelling(spec));
  for (const Inspection::Argument& argument : describe(method).arguments) {
    if (options.inputs.empty() && !argument.defaultValue)
      inspection.needsSpecs.push_back(argument.name);
  }
  if (!inspection.needsSpecs.empty()) {
    addMissingRules(graph, options.passThrough, inspection.unsupported);
    return inspection;
  }
  if (!request.dumpFolder.empty()) options.dump = dumpInto(request.dumpFolder);
  addConversion(archive, options, inspection);
  addTargets(archive, options, inspection);
  return inspection;
}

}  // namespace

void inspect(Request request) {
  const Inspection inspection = blamingChangedFiles([&] { return inspectionOf(request); });
  checkMappedFiles();
  (request.json ? printJson : printText)(inspection, std::cout);
}

}  // namespace jit2onnx
