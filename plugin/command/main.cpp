#include <CLI/CLI.hpp>
#include <iostream>

#include "plugin/command/request.h"

namespace {

constexpr int kRefused = 1;
constexpr int kBadUsage = 2;

int run(int argc, char** argv) {
  using jit2onnx::Target;
  jit2onnx::Request request;
  jit2onnx::ExportOptions& options = request.options;
  std::vector<std::string> inputs;
  std::string target = "onnxruntime";

  CLI::App app("Converts a TorchScript archive to ONNX, or says why it cannot.", "jit2onnx");
  app.add_option("model", request.model, "The archive that torch.jit.save wrote")
      ->required()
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
  app.add_flag_callback(
         "--list-ops",
         [] {
           jit2onnx::listOperators();
           throw CLI::Success();
         },
         "List the operators that convert, and exit")
      ->trigger_on_parse();
  app.set_version_flag("--version", "jit2onnx " JIT2ONNX_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  options.inputs.assign(inputs.begin(), inputs.end());
  options.target = target == "onnx" ? Target::Onnx : Target::OnnxRuntime;
  if (request.output.empty())
    request.output = std::filesystem::path(request.model).replace_extension(".onnx");
  jit2onnx::convert(std::move(request));
  return 0;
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
