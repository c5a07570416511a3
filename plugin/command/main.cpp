#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "jit2onnx/library.h"
#include "plugin/command/request.h"

namespace {

constexpr int kRefused = 1;
constexpr int kBadUsage = 2;

std::map<std::string, int> parseCustomOpsets(const std::vector<std::string>& entries) {
  std::map<std::string, int> versions;
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    int version = 0;
    if (equals == 0 || equals == std::string::npos ||
        !CLI::detail::lexical_cast(entry.substr(equals + 1), version) || version < 1) {
      throw jit2onnx::UsageError(
          "--custom-opset takes DOMAIN=VERSION, with a version of 1 or more, not '" + entry + "'");
    }
    versions[entry.substr(0, equals)] = version;
  }
  return versions;
}

int run(int argc, char** argv) {
  using jit2onnx::Target;
  using jit2onnx::Weights;
  jit2onnx::Request request;
  jit2onnx::ExportOptions& options = request.options;
  std::vector<std::string> inputs;
  std::vector<std::string> customOpsets;
  std::vector<std::filesystem::path> libraries;
  std::string target = "onnxruntime";
  const std::map<std::string, Weights> weightModes = {{"folded", Weights::Folded},
                                                      {"unfolded", Weights::Unfolded},
                                                      {"overridable", Weights::Overridable},
                                                      {"inputs", Weights::Inputs}};
  std::string weights = "folded";
  bool listOps = false;

  CLI::App app("Converts a TorchScript archive to ONNX, or says why it cannot.", "jit2onnx");
  app.add_option("model", request.model, "The archive that torch.jit.save wrote")
      ->type_name("MODEL.pt");
  app.add_option("-o,--out", request.output, "Where to write the model (default: MODEL.onnx)")
      ->type_name("OUT.onnx");
  app.add_option("-i,--input", inputs,
                 "One for each argument, in order: 'ids:int64[batch,128]', 'n:int', 'k=5'. "
                 "Default for a traced archive: its example inputs")
      ->type_name("SPEC")
      ->allow_extra_args(false);
  app.add_option("--output", options.outputNames, "One for each output to name, in order")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option("--opset", options.opset, "The ONNX opset, from 9 to 25")->capture_default_str();
  app.add_option("--method", options.method, "The method to export")->capture_default_str();
  app.add_option("--target", target,
                 "Keep to the dtypes of ONNX Runtime's CPU kernels, or only to the specification")
      ->check(CLI::IsMember({"onnxruntime", "onnx"}))
      ->capture_default_str();
  app.add_flag("--nan-guards", options.nanGuards,
               "Make NaN pass through pooling and ReLU-like operators");
  app.add_flag("--state-as-inputs", options.stateAsInputs,
               "Turn state that one call leaves for the next into extra inputs and outputs");
  app.add_flag("--external-data", options.externalData,
               "Put the weights in OUT.onnx.data, as is done anyway above 2 GiB");
  app.add_option("--weights", weights,
                 "Store the weights with what depends on them computed, store them as they are, "
                 "let a caller replace them too, or leave them out as inputs")
      ->check(CLI::IsMember(weightModes))
      ->capture_default_str();
  app.add_option("--load", libraries, "A shared library with custom operators or their symbolics")
      ->type_name("LIB")
      ->allow_extra_args(false);
  app.add_flag("--pass-through", options.passThrough,
               "Write a custom operator that has no symbolic as a node in its own domain");
  app.add_option("--custom-opset", customOpsets, "The version of a custom domain (default: 1)")
      ->type_name("DOMAIN=VERSION")
      ->allow_extra_args(false);
  app.add_option("--dump", request.dumpFolder, "Write the graph after each stage to this folder")
      ->type_name("DIR");
  app.add_flag("--list-ops", listOps, "List the operators that convert, and exit");
  app.set_version_flag("--version", "jit2onnx " JIT2ONNX_VERSION);
  try {
    app.parse(argc, argv);
    if (request.model.empty() && !listOps) throw CLI::RequiredError("model");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  for (const std::filesystem::path& library : libraries) jit2onnx::loadLibrary(library);
  if (listOps) {
    jit2onnx::listOperators();
    return 0;
  }

  options.customOpsets = parseCustomOpsets(customOpsets);
  options.weights = weightModes.at(weights);
  options.inputs.assign(inputs.begin(), inputs.end());
  options.target = target == "onnx" ? Target::Onnx : Target::OnnxRuntime;
  if (request.output.empty())
    request.output = std::filesystem::path(request.model).replace_extension(".onnx");
  jit2onnx::convert(std::move(request));
  // The output is closed. Unregistering LibTorch's operators would take longer than most exports.
  std::cout.flush();
  std::quick_exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "jit2onnx: " << error.what() << '\n';
    return dynamic_cast<const jit2onnx::UsageError*>(&error) != nullptr ? kBadUsage : kRefused;
  }
}
