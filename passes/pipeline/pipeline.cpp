// The one place that orders the stages between reading and writing:
// lower, optimize, legalize, commit.

#include "passes/pipeline/pipeline.h"

#include <torch/csrc/jit/passes/inliner.h>

#include <cstdlib>

#include "passes/bridge/examples.h"
#include "passes/bridge/hooks.h"
#include "passes/bridge/metadata.h"
#include "passes/compress/compression.h"
#include "passes/compress/settings.h"
#include "passes/legalize/activation_fences.h"
#include "passes/legalize/blocks.h"
#include "passes/legalize/collected_lists.h"
#include "passes/legalize/expansions/expansions.h"
#include "passes/legalize/float64.h"
#include "passes/legalize/max_pools.h"
#include "passes/legalize/norm_fences.h"
#include "passes/legalize/pattern_fences.h"
#include "passes/legalize/quantization_fences.h"
#include "passes/lower/lower.h"
#include "passes/optimize/attention.h"
#include "passes/optimize/batch_norm.h"
#include "passes/optimize/gelu.h"
#include "passes/optimize/heads.h"
#include "passes/optimize/masks.h"
#include "passes/optimize/norms.h"
#include "passes/optimize/repeated_weights.h"
#include "passes/optimize/rotary.h"
#include "passes/pipeline/targets.h"
#include "passes/report/problems.h"
#include "passes/write/commit.h"
#include "symbolic/emit/builder.h"
#include "symbolic/ir/checker.h"
#include "symbolic/support/neutral_state.h"

namespace jit2onnx {
namespace {

struct Pass {
  const char* name;
  std::function<void(Draft&)> run;
};

/// In the order in which they run. Each runs once.
std::vector<Pass> passes(Compression& compression) {
  return {
      // Optimize: the same results, at less cost.
      {"folding batch norms", foldBatchNorms},
      {"fusing norms", fuseNorms},
      {"fusing GELUs", fuseGelus},
      {"fusing rotary embeddings", fuseRotaryEmbeddings},
      {"simplifying masks", simplifyMaskedAttention},
      {"fusing attention", fuseAttention},
      {"fusing caches", fuseAttentionCaches},
      {"fusing the splitting of heads", fuseHeadSplits},
      {"unfolding repeated weights", unfoldRepeatedWeights},
      // Legalize: what ONNX and the target need. No optimization may follow, and undo it.
      {"guarding max pools", keepMinusInfinityInMaxPools},
      {"fencing integer fusions", fenceUnsafeIntegerFusions},
      // The fusions that those fences prevent are what a user who quantizes asks for.
      {"compressing", [&](Draft& graph) { compression.run(graph); }},
      {"fencing norm fusions", fenceLooseNormFusions},
      {"fencing GELU fusions", fenceLooseGeluFusions},
      {"replacing ReLUs", replaceRelusThatCannotMerge},
      {"fencing mistaken patterns", fenceMistakenPatterns},
      {"counting collected lists", keepOnlyCollectedLists},
      {"narrowing float64", narrowFloat64},
      {"checking blocks", refuseIllegalBlocks},
  };
}

/// The tests set this variable. Others need not pay for a second check of every node.
bool checksEachStage() {
  static const bool kChecks = std::getenv("JIT2ONNX_CHECK_STAGES") != nullptr;
  return kChecks;
}

void checkOptions(const Options& options) {
  if (options.opset < kOldestOpset || options.opset > kNewestOpset) {
    throw UsageError(message("opset ", options.opset, " is out of range; choose one from ",
                             kOldestOpset, " to ", kNewestOpset));
  }
  const TargetProfile& target = profileOf(options.target);
  if (options.opset > target.newestOpset) {
    throw UsageError(message(target.title, " reads no opset above ", target.newestOpset,
                             "; choose a lower one than ", options.opset));
  }
  if (options.nanGuards && options.assumeNoNan)
    throw UsageError(
        "guarding NaN and assuming that there is none contradict each other; choose one");
  for (const auto& [domain, version] : options.customOpsets) {
    if (domain.empty() || domain == "ai.onnx" || version < 1) {
      throw UsageError(message(
          "a custom opset needs a domain other than ONNX's own and a version of at least 1, not '",
          domain, "' at ", version));
    }
  }
}

/// A model taken through every stage before `commit`.
class Conversion {
 public:
  Conversion(const Source& source, const Options& options, const CompressionHooks& hooks = {})
      : options_(options),
        compression_(options, hooks),
        builder_({options.opset, profileOf(options.target), options.nanGuards, options.assumeNoNan,
                  expanderFor(profileOf(options.target))}),
        walk_(builtInRules(), options.passThrough) {
    runStage({"lowering", [&](Draft&) { lowerIntoDraft(source, options, walk_); }});
    dump("lowered");
    for (const Pass& pass : passes(compression_)) runStage(pass);
    dump("cleaned");
  }

  bool succeeded() { return !walk_.findings().isCondemned(); }
  std::vector<Problem> problems() { return problemsOf(walk_.findings().failures()); }

  /// The lowest opset that lifts all the failures that any opset does, or 0.
  int neededOpset() {
    int needed = 0;
    for (const Value& failure : walk_.findings().failures()) {
      needed = std::max(needed, failure.as<Failed>()->refusal.neededOpset());
    }
    return needed;
  }

  Lowering commitTo(torch::jit::Graph& graph) {
    std::vector<HiddenWeight> hidden;
    for (const auto& [name, value, tensor] : walk_.ivalues().hiddenWeights()) {
      if (tensor)
        hidden.push_back({tensor, {name, [value] { return value.cpu(); }, options_.weights}});
    }
    Lowering lowering = commit(builder_.graph(), hidden, compression_.storedInFourBits(), graph);
    for (Weight& weight : lowering.weights) {
      weight.value = [compute = std::move(weight.value)] {
        const NeutralState neutral;
        return compute();
      };
    }
    lowering.warnings = walk_.findings().warnings();
    std::ranges::copy(compression_.warnings(), std::back_inserter(lowering.warnings));
    recordLoss(options_, lowering.metadata);
    if (hasOtherDefaultDType()) {
      lowering.warnings.emplace_back(
          "PyTorch's default dtype is not float32, and the file takes it to be; if the model makes "
          "floats without naming their dtype, name it");
    }
    lowering.customOpsets = options_.customOpsets;
    lowering.metadata.insert(walk_.metadata().begin(), walk_.metadata().end());
    lowering.metadata.insert(options_.metadata.begin(), options_.metadata.end());
    return lowering;
  }

 private:
  void runStage(const Pass& stage) {
    if (!succeeded()) return;
    Findings& findings = walk_.findings();
    try {
      stage.run(builder_.graph());
      if (succeeded() && checksEachStage()) checkGraph(builder_.graph());
    } catch (const OverLimit& over) {
      findings.condemn(findings.unlisted(over.asRefusal()));
    } catch (const Refusal& refusal) {
      findings.condemn(findings.unlisted(refusal));
    } catch (const std::exception& error) {
      if (!isInternalFault(error)) throw;
      throw internalError(InternalFault(message(stage.name, ": ", error.what())));
    }
  }

  void dump(const char* stage) {
    if (!options_.dump || !succeeded()) return;
    const auto copy = std::make_shared<torch::jit::Graph>();
    commitTo(*copy);
    options_.dump(stage, copy->toString(false));
  }

  const Options& options_;
  Compression compression_;
  Builder builder_;
  Walk walk_;
};

/// A node behind a failed one is not checked, so only a whole conversion shows that an opset works.
std::string opsetAdvice(const Source& source, Options options, int opset) {
  options.dump = nullptr;
  while (opset > options.opset) {
    options.opset = opset;
    Conversion conversion(source, options);
    if (conversion.succeeded())
      return message("The lowest opset that converts this model is ", opset, ".");
    opset = conversion.neededOpset();
  }
  return {};
}

/// The targets that can hold a compressed model, each at the lowest opset from the given one up.
std::string targetAdvice(const Source& source, const Options& given) {
  std::vector<std::string> able;
  for (const NamedTarget& named : allTargets()) {
    Options options = given;
    options.dump = nullptr;
    options.target = named.target;
    for (int tried = 0; options.opset > tried && options.opset <= named.profile().newestOpset;) {
      tried = options.opset;
      Conversion conversion(source, options);
      if (conversion.succeeded()) able.push_back(message("'", named.name, "' at opset ", tried));
      options.opset = conversion.succeeded() ? 0 : conversion.neededOpset();
    }
  }
  if (able.empty()) return {};
  return message("As ", describeLoss(given), ", it converts for the target ",
                 c10::Join(", or ", able), ".");
}

/// The methods that the graph may be a copy of, going by its arguments.
std::vector<std::string> methodsLike(const torch::jit::Graph& graph,
                                     const torch::jit::Module& module) {
  const auto isSame = [](const torch::jit::Value* a, const torch::jit::Value* b) {
    return *c10::unshapedType(a->type()) == *c10::unshapedType(b->type());
  };
  std::vector<std::string> names;
  for (const torch::jit::Method& method : module.get_methods()) {
    if (method.function().isGraphFunction() &&
        std::ranges::equal(graph.inputs(), method.graph()->inputs(), isSame))
      names.push_back(method.name());
  }
  return names;
}

Lowering convertInto(torch::jit::Graph& result, torch::jit::Graph& graph,
                     const torch::jit::Module* module, const Options& options,
                     const c10::FunctionSchema* schema, const CompressionHooks& hooks = {}) {
  checkOptions(options);
  checkMetadata(options.metadata);
  const NeutralState neutral;
  if (options.dump) {
    const std::shared_ptr<torch::jit::Graph> inlined = graph.copy();
    torch::jit::Inline(*inlined);
    options.dump("torchscript", inlined->toString());
  }
  const Source source(graph, module, schema);
  Conversion conversion(source, options, hooks);
  if (conversion.succeeded()) return conversion.commitTo(result);
  const std::vector<Problem> problems = conversion.problems();
  const bool blamesTarget = std::ranges::count(problems, Problem::Kind::Target, &Problem::kind) > 0;
  throw conversionError(problems, blamesTarget && isLossy(options)
                                      ? targetAdvice(source, options)
                                      : opsetAdvice(source, options, conversion.neededOpset()));
}

}  // namespace

Lowering convertGraph(torch::jit::Graph& graph, const torch::jit::Module* module,
                      const Options& options, const c10::FunctionSchema* schema) {
  return convertInto(graph, graph, module, options, schema);
}

ConvertedMethod convertMethod(const torch::jit::Module& module, const std::string& method,
                              const Options& options, const CompressionHooks& hooks) {
  const torch::jit::Method found = methodOf(module, method);
  const std::shared_ptr<torch::jit::Graph> graph = graphOfCall(found);
  const torch::jit::Module owner = found.owner();
  return {graph,
          convertInto(*graph, *graph, &owner, options, &found.function().getSchema(), hooks)};
}

Lowering lower(torch::jit::Graph& graph, const torch::jit::Module* module, const Options& options) {
  const std::vector<std::string> methods = module != nullptr && hasForwardHooks(*module)
                                               ? methodsLike(graph, *module)
                                               : std::vector<std::string>();
  if (methods == std::vector<std::string>{"forward"})
    return convertInto(graph, *withForwardHooks(graph, *module), module, options, nullptr);
  Lowering lowering = convertGraph(graph, module, options, nullptr);
  if (std::ranges::count(methods, "forward") > 0) {
    lowering.warnings.emplace_back(
        "the module's forward hooks were left out, as this graph may be of another method with the "
        "same arguments; exportToFile includes them");
  }
  return lowering;
}

}  // namespace jit2onnx
