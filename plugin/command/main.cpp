#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "jit2onnx/library.h"
#include "plugin/command/request.h"
#include "plugin/option_names.h"

namespace jit2onnx {
namespace {

constexpr int kRefused = 1;
constexpr int kBadUsage = 2;
constexpr int kNotVerified = 3;

/// The command line as it was given.
struct Arguments {
  Request request;
  std::vector<std::string> inputs;
  std::string target = "onnxruntime";
  std::string weights = "folded";
  std::vector<std::filesystem::path> libraries;
  std::vector<std::string> decompositions;
  std::vector<std::string> customOpsets;
  bool inspect = false;
  bool listOps = false;
};

/// An option that may be given several times, with one value each time.
template <typename Item>
CLI::Option* addRepeatable(CLI::App& app, const std::string& name, std::vector<Item>& items,
                           const std::string& type, const std::string& description) {
  return app.add_option(name, items, description)->type_name(type)->allow_extra_args(false);
}

void addExportOptions(CLI::App& app, Arguments& arguments) {
  Request& request = arguments.request;
  ExportOptions& options = request.options;
  app.add_option("model", request.model, "The archive that torch.jit.save wrote")
      ->type_name("MODEL.pt");
  app.add_option("-o,--out", request.output, "Where to write the model (default: MODEL.onnx)")
      ->type_name("OUT.onnx");
  addRepeatable(app, "-i,--input", arguments.inputs, "SPEC",
                "One for each argument, in order: 'ids:int64[batch,128]', 'n:int', 'k=5'. "
                "Default for a traced archive: its example inputs");
  addRepeatable(app, "--output", options.outputNames, "NAME",
                "One for each output to name, in order");
  app.add_option("--opset", options.opset, "The ONNX opset, from 9 to 25")->capture_default_str();
  app.add_option("--method", options.method, "The method to export")->capture_default_str();
  app.add_option("--target", arguments.target,
                 "Keep to the dtypes of ONNX Runtime's CPU kernels, or only to the specification")
      ->type_name("onnxruntime|onnx")
      ->capture_default_str();
  app.add_flag("--nan-guards", options.nanGuards,
               "Make NaN pass through pooling and ReLU-like operators");
  app.add_flag("--state-as-inputs", options.stateAsInputs,
               "Turn state that one call leaves for the next into extra inputs and outputs");
  app.add_flag("--external-data", options.externalData,
               "Put the weights in OUT.onnx.data, as is done anyway above 2 GiB");
  app.add_option("--weights", arguments.weights,
                 "Store the weights with what depends on them computed, store them as they are, "
                 "let a caller replace them too, or leave them out as inputs")
      ->type_name("folded|unfolded|overridable|inputs")
      ->capture_default_str();
}

void addCustomOperatorOptions(CLI::App& app, Arguments& arguments) {
  app.option_defaults()->group("Custom operators");
  addRepeatable(app, "--load", arguments.libraries, "LIB",
                "A shared library with custom operators or their symbolics");
  addRepeatable(
      app, "--decomposition", arguments.decompositions, "NAME=FILE",
      "Export an operator as the last function in FILE.py, or as a saved script function");
  app.add_flag("--pass-through", arguments.request.options.passThrough,
               "Write a custom operator that has no symbolic as a node in its own domain");
  addRepeatable(app, "--custom-opset", arguments.customOpsets, "DOMAIN=VERSION",
                "The version of a custom domain (default: 1)");
}

void addCheckingOptions(CLI::App& app, Arguments& arguments) {
  Request& request = arguments.request;
  app.option_defaults()->group("Checking");
  CLI::Option* verify = app.add_flag("--verify", request.verify,
                                     "Compare the written file in ONNX Runtime with the module, "
                                     "and exit with 3 unless they agree");
  addRepeatable(app, "--verify-input", request.verifyInputs, "[NAME=]FILE",
                "Inputs of your own, from numpy.save or torch.save")
      ->needs(verify);
  for (const auto& [name, tolerance, kind] :
       {std::tuple("--rtol", &request.rtol, "relative"), {"--atol", &request.atol, "absolute"}}) {
    app.add_option(name, *tolerance, std::string("The ") + kind + " tolerance (default: by dtype)")
        ->check(CLI::NonNegativeNumber)
        ->needs(verify);
  }
  app.add_option("--onnxruntime", request.runtime,
                 "ONNX Runtime's shared library (default: $JIT2ONNX_ONNXRUNTIME, or the system's)")
      ->type_name("LIB")
      ->needs(verify);
  CLI::Option* inspect =
      app.add_flag("--inspect", arguments.inspect,
                   "Describe the archive and how it would convert, and write no model")
          ->excludes(verify);
  app.add_flag("--json", request.json, "Print that as JSON")->needs(inspect);
  app.add_option("--dump", request.dumpFolder, "Write the graph after each stage to this folder")
      ->type_name("DIR");
  app.add_flag("--list-ops", arguments.listOps, "List the operators that convert, and exit");
}

Request requestOf(const Arguments& arguments) {
  Request request = arguments.request;
  ExportOptions& options = request.options;
  options.inputs.assign(arguments.inputs.begin(), arguments.inputs.end());
  options.target = targetNamed(arguments.target);
  options.weights = weightsNamed(arguments.weights);
  for (const std::string& entry : arguments.customOpsets) addCustomOpset(entry, options);
  if (request.output.empty())
    request.output = std::filesystem::path(request.model).replace_extension(".onnx");
  return request;
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Converts a TorchScript archive to ONNX, or says why it cannot.", "jit2onnx");
  app.set_version_flag("--version", "jit2onnx " JIT2ONNX_VERSION);
  addExportOptions(app, arguments);
  addCustomOperatorOptions(app, arguments);
  addCheckingOptions(app, arguments);
  try {
    app.parse(argc, argv);
    if (arguments.request.model.empty() && !arguments.listOps) throw CLI::RequiredError("model");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  for (const std::filesystem::path& library : arguments.libraries) loadLibrary(library);
  for (const std::string& decomposition : arguments.decompositions) addDecomposition(decomposition);
  int status = 0;
  if (arguments.listOps) {
    listOperators();
  } else if (arguments.inspect) {
    inspect(requestOf(arguments));
  } else if (!convert(requestOf(arguments))) {
    status = kNotVerified;
  }
  if (!std::cout.flush()) throw FileError("cannot write to standard output");
  // The output is closed. Unregistering LibTorch's operators would take longer than most exports.
  std::quick_exit(status);
}

}  // namespace
}  // namespace jit2onnx

int main(int argc, char** argv) {
  try {
    return jit2onnx::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "jit2onnx: " << error.what() << '\n';
    const bool isUsage = dynamic_cast<const jit2onnx::UsageError*>(&error) != nullptr;
    return isUsage ? jit2onnx::kBadUsage : jit2onnx::kRefused;
  }
}
