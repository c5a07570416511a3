#include "plugin/api/export_archive.h"

#include "jit2onnx/verify.h"
#include "passes/bridge/examples.h"
#include "passes/exported/guard_search.h"
#include "passes/exported/program.h"
#include "passes/pipeline/pipeline.h"
#include "passes/read/archive.h"
#include "passes/read/mapped_file.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

constexpr auto kGuardsKey = "jit2onnx.guards";
constexpr size_t kMostGuardsShown = 4;

/// A conversion with no free size checks every shape, and computes on no data.
bool operatorsAccept(const exported::Program& program, const exported::Point& sizes,
                     const Options& options) try {
  const Options fixed = {.inputs = program.inputs().specsAt(sizes),
                         .opset = options.opset,
                         .target = options.target,
                         .stateAsInputs = options.stateAsInputs,
                         .passThrough = options.passThrough};
  const torch::jit::Module& module = program.module();
  convertGraph(*program.unguarded(), &module, fixed,
               &module.get_method("forward").function().getSchema());
  return true;
} catch (const ConversionError& error) {
  // It has converted with free sizes, so what a rule has against it now is these sizes.
  return std::ranges::none_of(error.problems(), [](const Problem& problem) {
    return problem.kind == Problem::Kind::Misfit || problem.kind == Problem::Kind::Unsupported;
  });
} catch (const std::exception&) {
  return true;  // Nothing is known then, so the guard is stated.
}

}  // namespace

void stateGuards(const exported::Program& program, const Options& options, Lowering& lowering) {
  const exported::GuardSearch search(program.guards(), program.inputs(), options.inputs);
  const std::vector<std::string> all = search.conditions();
  if (all.empty()) return;
  lowering.metadata[kGuardsKey] = c10::Join("\n", all);
  std::vector<std::string> stated = search.beyondOperators(
      [&](const exported::Point& sizes) { return operatorsAccept(program, sizes, options); });
  if (stated.empty()) return;
  if (stated.size() > kMostGuardsShown) {
    stated[kMostGuardsShown] = message(stated.size() - kMostGuardsShown, " more conditions");
    stated.resize(kMostGuardsShown + 1);
  }
  lowering.warnings.push_back(message(
      "the program holds only where ", c10::Join(", and ", stated),
      ". Elsewhere it raises, while the file may give other results than the model would; its "
      "metadata lists the conditions under '",
      kGuardsKey, "'"));
}

void stayWithinGuards(const exported::Program& program, const Options& options,
                      VerifyOptions& verifying) {
  const exported::Inputs& inputs = program.inputs();
  const std::vector<exported::Point> points =
      exported::GuardSearch(program.guards(), inputs, options.inputs).pointsWithin();
  if (verifying.example.empty()) verifying.example = program.examplesAt(points[0], options.inputs);
  for (const exported::Point& point : std::span(points).subspan(1)) {
    auto& sizes = verifying.sizes.emplace_back();
    for (size_t i = 0; i < point.size(); ++i) {
      const Axis axis = inputs.axisIn(options.inputs, i);
      if (inputs.freeSizes()[i].axis && std::holds_alternative<std::string>(axis))
        sizes[std::get<std::string>(axis)] = point[i];
    }
  }
}

ExportOptions completedFor(const Archive& archive, ExportOptions options) {
  const torch::jit::Method method = methodOf(archive.module(), options.method);
  if (archive.program() != nullptr) {
    archive.program()->complete(options);
  } else if (options.inputs.empty()) {
    options.inputs = specsLike(method, archive.tracedInputs(options.method), {});
  }
  return options;
}

ExportResult exportArchive(const Archive& archive, const Destination& destination,
                           const ExportOptions& options) {
  return exportModule(archive.module(), destination, options,
                      [&](torch::jit::Graph& /*graph*/, Lowering& lowering) {
                        if (archive.program()) stateGuards(*archive.program(), options, lowering);
                      });
}

VerifyOptions verifyOptionsFor(const Archive& archive, const ExportOptions& exported,
                               VerifyOptions options) {
  if (archive.program() != nullptr) stayWithinGuards(*archive.program(), exported, options);
  if (options.example.empty()) options.example = archive.tracedInputs(exported.method);
  return options;
}

ExportResult exportArchiveToFile(const std::filesystem::path& archive,
                                 const std::filesystem::path& path, const ExportOptions& options) {
  checkSpared(archive, path);
  const Archive opened(archive);
  return exportArchive(opened, path, completedFor(opened, options));
}

ExportResult exportArchiveToMemory(const std::filesystem::path& archive,
                                   const ExportOptions& options) {
  const Archive opened(archive);
  return exportArchive(opened, std::nullopt, completedFor(opened, options));
}

Verification verifyArchive(const std::filesystem::path& archive, const std::filesystem::path& path,
                           const ExportOptions& exported, const VerifyOptions& options) {
  const Archive opened(archive);
  const ExportOptions completed = completedFor(opened, exported);
  Verification verification = blamingChangedFiles([&] {
    return verify(opened.module(), path, completed, verifyOptionsFor(opened, completed, options));
  });
  checkMappedFiles();
  return verification;
}

std::vector<std::string> layersToExcludeInArchive(const std::filesystem::path& archive,
                                                  const ExportOptions& exported,
                                                  const VerifyOptions& options) {
  const Archive opened(archive);
  const ExportOptions completed = completedFor(opened, exported);
  std::vector<std::string> paths = blamingChangedFiles([&] {
    return layersToExclude(opened.module(), completed,
                           verifyOptionsFor(opened, completed, options));
  });
  checkMappedFiles();
  return paths;
}

}  // namespace jit2onnx
