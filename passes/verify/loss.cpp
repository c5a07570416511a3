#include "passes/verify/loss.h"

#include <ATen/ops/scalar_tensor.h>

#include <iomanip>
#include <numeric>

#include "passes/bridge/examples.h"
#include "passes/compress/settings.h"
#include "passes/pipeline/pipeline.h"
#include "passes/samples/size_plan.h"
#include "passes/verify/oracle.h"
#include "passes/verify/scratch.h"
#include "passes/verify/verify.h"
#include "symbolic/support/neutral_state.h"

namespace jit2onnx::checking {
namespace {

using Layers = std::vector<Verification::Loss::Layer>;
using enum Verification::Outcome;

constexpr size_t kMostLayersShown = 5;

std::string rounded(double error) { return message(std::setprecision(3), error); }

/// For a comparison with no tolerance, whose excess is thus the error.
double relativeError(const Comparison& comparison) {
  if (!comparison.excess.defined()) return comparison.largestError.value_or(0);
  if (comparison.isExact) return comparison.excess.gt(0).to(at::kDouble).mean().item<double>();
  const auto size = comparison.wanted.nan_to_num(0, 0, 0).norm().item<double>();
  const auto error = comparison.excess.norm().item<double>();
  return size > 0 ? error / size : error;
}

double errorOf(const std::vector<Comparison>& comparisons) {
  double error = 0;
  for (const Comparison& each : comparisons) error = std::max(error, relativeError(each));
  return error;
}

/// A probe takes its choice as a file takes state: from the module's attribute of that name.
torch::jit::Module choosing(const torch::jit::Module& module, int64_t layer) {
  torch::jit::Module holder("Probe");
  const c10::ClassTypePtr type = module.type();
  for (size_t slot = 0; slot < type->numAttributes(); ++slot) {
    holder.register_attribute(type->getAttributeName(slot), type->getAttribute(slot),
                              module._ivalue()->getSlot(slot));
  }
  holder.register_attribute(kProbedLayerInput, c10::TensorType::get(),
                            at::scalar_tensor(layer, at::kLong));
  return holder;
}

/// Holds the module's results, and compares files with them.
class Meter {
 public:
  Meter(const torch::jit::Module& module, const std::string& method, const Options& exported,
        const VerifyOptions& options)
      : module_(module),
        method_(methodOf(module, method)),
        exported_(exported),
        options_(options),
        runtime_(runtimeFor(exported.target, options.runtime)),
        parameters_(method_, exported.inputs) {
    const Program program(method_);
    const VerifyOptions plain;
    const Subject subject = {method_, program, parameters_, exported, plain, *runtime_};
    const Sample example = parameters_.hintsFrom(options.example);
    Oracle oracle(subject, module, example);
    for (const Leaves& call : options.inputs) {
      const Oracle::Answer answer = oracle.ask(parameters_.sampleOf(call));
      if (answer.raised) {
        throw UsageError(message("PyTorch raises on call ", calls_.size() + 1,
                                 " of the given inputs: ", *answer.raised));
      }
      calls_.push_back(answer.expectation);
    }
    const auto take = [&](const Oracle::Answer& answer) {
      if (!answer.raised) calls_.push_back(answer.expectation);
    };
    if (calls_.empty() && parameters_.fits(example)) take(oracle.ask(example));
    hasRealInputs_ = !calls_.empty();
    for (const Sizes& sizes : startingSizes(parameters_, example.sizes)) {
      if (calls_.empty()) take(oracle.calibrateAt(sizes));
    }
  }

  bool hasRealInputs() const { return hasRealInputs_; }

  /// These throw RuntimeFailure.
  std::vector<Comparison> compare(const std::filesystem::path& path,
                                  const VerifyOptions& tolerances = {.rtol = 0, .atol = 0}) const {
    return compare(ModelUnderTest(*runtime_, path, factsOf(path), parameters_, tolerances), calls_);
  }

  std::vector<Comparison> compareExport(const Options& options) const {
    const Scratch scratch;
    write(options, scratch.model());
    return compare(scratch.model());
  }

  /// By the error that each causes when it alone is compressed, from the largest down.
  Layers rankLayers() const {
    std::vector<std::string> paths;
    const Scratch scratch;
    // A probe branches at each layer, which OpenCV cannot.
    Options probed = exported_;
    if (probed.target == Target::OpenCv) probed.target = Target::OnnxRuntime;
    const std::unique_ptr<Runtime> runtime = runtimeFor(probed.target, options_.runtime);
    write(probed, scratch.model(), {.probedLayers = &paths});
    const ModelUnderTest probe(*runtime, scratch.model(), factsOf(scratch.model()), parameters_,
                               {.rtol = 0, .atol = 0});
    Layers layers;
    for (const std::string& path : paths) {
      report("measuring layers", std::ssize(layers), std::ssize(paths));
      std::vector<Expectation> calls = calls_;
      for (Expectation& call : calls) call.before = choosing(call.before, std::ssize(layers));
      layers.push_back({path, errorOf(compare(probe, calls))});
    }
    std::ranges::stable_sort(layers, std::greater(), &Layers::value_type::error);
    return layers;
  }

  void write(Options options, const std::filesystem::path& path,
             const CompressionHooks& hooks = {}) const {
    options.dump = nullptr;
    const auto [graph, lowering] = convertMethod(module_, method_.name(), options, hooks);
    save(*graph, lowering, path);
  }

  void report(const char* stage, int64_t done, int64_t total) const {
    if (options_.progress) options_.progress(stage, done, total);
  }

 private:
  static std::vector<Comparison> compare(const ModelUnderTest& model,
                                         const std::vector<Expectation>& calls) {
    std::vector<Comparison> all;
    for (const Expectation& call : calls) {
      const std::vector<Leaves> got = model.run(call);
      if (!got.empty()) std::ranges::move(model.compare(got, call), std::back_inserter(all));
    }
    return all;
  }

  const torch::jit::Module& module_;
  torch::jit::Method method_;
  const Options& exported_;
  const VerifyOptions& options_;
  std::unique_ptr<Runtime> runtime_;
  Parameters parameters_;
  std::vector<Expectation> calls_;
  bool hasRealInputs_ = false;
};

bool comparesValues(const std::vector<Comparison>& comparisons) {
  return std::ranges::any_of(comparisons,
                             [](const Comparison& x) { return x.largestError.has_value(); });
}

/// Why the file is not acceptable, or "".
std::string faultOf(const Meter& meter, const std::filesystem::path& path, double error,
                    const Options& exported, const VerifyOptions& options) {
  // Rounding is chaotic, so another export need not give the very same error.
  if (error > (2 * errorOf(meter.compareExport(exported))) + 1e-5) {
    return "the error is more than compression explains, so the file may be of another model, "
           "other weights or other options";
  }
  if (!std::isfinite(error)) return "compression gives infinity, NaN or another shape";
  if (options.maxError && error > *options.maxError)
    return message("the error is above ", *options.maxError);
  if (!options.maxError && error >= 1) return "the error is as large as the results";
  if (!options.rtol && !options.atol) return {};
  const std::vector<Comparison> tolerant = meter.compare(path, options);
  const Comparison* different = firstDifference(tolerant);
  return different == nullptr ? "" : "beyond the given tolerance, " + different->difference;
}

/// Fills in the outputs, and gives a line for each.
std::string tellOutputs(const std::vector<Comparison>& comparisons, const ModelFacts& facts,
                        Verification& result) {
  std::string lines;
  result.outputs.clear();
  for (const ModelFacts::Output& declared : facts.outputs) {
    Verification::Output output = {declared.name};
    double error = 0;
    for (const Comparison& each : comparisons) {
      if (each.output != result.outputs.size() || !each.largestError) continue;
      output.largestError = std::max(output.largestError.value_or(0), *each.largestError);
      error = std::max(error, relativeError(each));
    }
    lines +=
        message("\n  ", output.name, ": ",
                output.largestError ? message("relative error ", rounded(error), ", largest error ",
                                              rounded(*output.largestError))
                                    : "no value was compared");
    result.outputs.push_back(output);
  }
  return lines;
}

std::string tellLayers(const Layers& layers) {
  std::string lines = layers.empty() ? "" : "\nthe layers that cause the most error, each alone:";
  for (const auto& layer : std::span(layers).first(std::min(layers.size(), kMostLayersShown)))
    lines += message("\n  ", layer.path, ": ", rounded(layer.error));
  return lines;
}

void checkLimit(const VerifyOptions& options) {
  if (options.maxError && (*options.maxError <= 0 || !std::isfinite(*options.maxError)))
    throw UsageError(
        message("the largest error must be a number above 0, not ", *options.maxError));
}

}  // namespace

Verification verifyCompressed(const torch::jit::Module& module, const std::string& method,
                              const std::filesystem::path& path, const Options& exported,
                              const VerifyOptions& options) {
  checkLimit(options);
  Verification result;
  {
    const Scratch scratch;
    Options exact = withoutLoss(exported);
    exact.dump = nullptr;
    const auto [graph, lowering] = convertMethod(module, method, exact);
    save(*graph, lowering, scratch.model());
    VerifyOptions strict = options;
    strict.rtol = strict.atol = std::nullopt;
    result = verifyMethod(module, method, scratch.model(), exact, strict);
  }
  result.report = "without compression:\n" + result.report;
  if (result.outcome != Agrees) return result;

  const NeutralState neutral;
  const Meter meter(module, method, exported, options);
  result.report += message("\nas ", describeLoss(exported), ", on ",
                           !options.inputs.empty() ? "the given inputs"
                           : meter.hasRealInputs() ? "the example"
                                                   : "generated inputs, which may mislead",
                           ":");
  try {
    const std::vector<Comparison> comparisons = meter.compare(path);
    result.report += tellOutputs(comparisons, factsOf(path), result);
    if (!comparesValues(comparisons)) throw RuntimeFailure("no value could be compared");
    result.loss = {errorOf(comparisons), meter.rankLayers()};
    const std::string fault = faultOf(meter, path, result.loss->error, exported, options);
    result.outcome = fault.empty() ? Agrees : Differs;
    for (Verification::Output& output : result.outputs) output.agrees = fault.empty();
    result.report +=
        tellLayers(result.loss->layers) + "\n" +
        (fault.empty() ? "verified, with a relative error of " + rounded(result.loss->error)
                       : "mismatch: " + fault);
  } catch (const RuntimeFailure& failure) {
    result.outcome = Inconclusive;
    for (Verification::Output& output : result.outputs) output.largestError.reset();
    result.report +=
        message("\nnot verified: the runtime cannot measure the file: ", failure.what());
  }
  return result;
}

std::vector<std::string> layersToExclude(const torch::jit::Module& module,
                                         const std::string& method, const Options& exported,
                                         const VerifyOptions& options) try {
  checkLimit(options);
  if (!options.maxError) throw UsageError("no largest error is given to keep within");
  if (!isLossy(exported))
    throw UsageError("a largest error needs a precision or a quantization to hold to it");
  const NeutralState neutral;
  // A model that does not convert should say so, before anything runs it.
  const Scratch whole;
  Options quiet = exported;
  quiet.dump = nullptr;
  const auto [graph, lowering] = convertMethod(module, method, quiet);
  const Meter meter(module, method, exported, options);
  if (!meter.hasRealInputs())
    throw UsageError("an error holds only on real data, so give inputs to measure it on");
  save(*graph, lowering, whole.model());
  const std::vector<Comparison> comparisons = meter.compare(whole.model());
  if (!comparesValues(comparisons)) throw RuntimeFailure("no value could be compared");
  double least = errorOf(comparisons);
  if (least <= *options.maxError) return {};

  const Layers layers = meter.rankLayers();
  const auto firstPaths = [&](size_t count) {
    std::vector<std::string> paths;
    for (const auto& layer : std::span(layers).first(count)) paths.push_back(layer.path);
    return paths;
  };
  // Errors do not quite add up, so each count is judged by a real export.
  size_t tooFew = 0;
  size_t enough = layers.size();
  for (int64_t step = 0; tooFew + 1 < enough; ++step) {
    meter.report("choosing layers", step, static_cast<int64_t>(std::bit_width(layers.size())));
    const size_t count = std::midpoint(tooFew, enough);
    Options trial = exported;
    std::ranges::move(firstPaths(count), std::back_inserter(trial.excluded));
    const double error = errorOf(meter.compareExport(trial));
    least = std::min(least, error);
    (error <= *options.maxError ? enough : tooFew) = count;
  }
  if (enough < layers.size()) return firstPaths(enough);
  const std::string reason =
      message(describeLoss(exported), " cannot keep the error within ", *options.maxError,
              layers.empty() ? ", as the layers have no paths to leave them alone by, like those "
                               "of a frozen module; it is "
                             : ": the least that was reached with any layer compressed is ",
              rounded(least));
  throw ConversionError(reason, {{.reason = reason, .count = 1}});
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error("cannot measure the error: " + causeOf(error));
}

}  // namespace jit2onnx::checking
