#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "jit2onnx/library.h"
#include "passes/bridge/input_spec.h"
#include "plugin/api/option_table.h"
#include "plugin/command/request.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

constexpr int kRefused = 1;
constexpr int kBadUsage = 2;
constexpr int kNotVerified = 3;
constexpr int kInternalError = 4;

/// The command line as it was given.
struct Arguments {
  Request request;
  /// The values for each row of the option table.
  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::filesystem::path> libraries;
  std::vector<std::string> decompositions;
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
  app.add_option("model", request.model,
                 "The archive that torch.export.save or torch.jit.save wrote")
      ->type_name("MODEL.pt2|MODEL.pt");
  app.add_option("-o,--out", request.output, "Where to write the model (default: MODEL.onnx)")
      ->type_name("OUT.onnx");
  for (const OptionRow& row : optionTable()) {
    const std::string flag =
        (row.letter != 0 ? std::string{'-', row.letter, ','} : "") + "--" + row.name;
    std::vector<std::string>& values = arguments.options[row.name];
    CLI::Option* option = nullptr;
    if (row.kind == OptionRow::Kind::Switch) {
      const auto set = [&values](int64_t count) { values = {count > 0 ? "true" : "false"}; };
      option = app.add_flag_function(flag, set, row.help);
    } else if (row.kind == OptionRow::Kind::Repeated) {
      option = addRepeatable(app, flag, values, row.valueName, row.help);
    } else {
      const auto set = [&values](const std::string& value) { values = {value}; };
      option = app.add_option_function<std::string>(flag, set, row.help)
                   ->type_name(row.valueName)
                   ->default_str(row.byDefault);
    }
    if (!row.group.empty()) option->group(row.group);
  }
  app.add_flag("--extra-files", request.keepsExtraFiles,
               "Copy the archive's extra files, such as labels, into the file's metadata");
}

void addCustomOperatorOptions(CLI::App& app, Arguments& arguments) {
  app.option_defaults()->group("Custom operators");
  addRepeatable(app, "--load", arguments.libraries, "LIB",
                "A shared library with custom operators or their symbolics");
  addRepeatable(
      app, "--decomposition", arguments.decompositions, "NAME=FILE",
      "Export an operator as the last function in FILE.py, or as a saved script function");
}

void addCheckingOptions(CLI::App& app, Arguments& arguments) {
  Request& request = arguments.request;
  app.option_defaults()->group("Checking");
  CLI::Option* verify =
      app.add_flag("--verify", request.verify,
                   "Compare the written file, in the target's runtime, with the module, "
                   "and exit with 3 unless they agree");
  addRepeatable(app, "--verify-input", request.verifyInputs, "[NAME=]FILE",
                "Inputs of your own, from numpy.save or torch.save");
  app.add_option("--max-error", request.maxError,
                 "Leave the most sensitive layers uncompressed, until the relative error on those "
                 "inputs is at most this");
  for (const auto& [name, tolerance, kind] :
       {std::tuple("--rtol", &request.rtol, "relative"), {"--atol", &request.atol, "absolute"}}) {
    app.add_option(name, *tolerance, std::string("The ") + kind + " tolerance (default: by dtype)")
        ->check(CLI::NonNegativeNumber)
        ->needs(verify);
  }
  app.add_option("--runtime-library,--onnxruntime", request.runtime,
                 "That runtime's shared library (default: $JIT2ONNX_ONNXRUNTIME or "
                 "$JIT2ONNX_OPENVINO, or the system's)")
      ->type_name("LIB");
  CLI::Option* inspect =
      app.add_flag("--inspect", arguments.inspect,
                   "Describe the archive and how it would convert, and write no model")
          ->excludes(verify, "--max-error");
  app.add_flag("--json", request.json, "Print that as JSON")->needs(inspect);
  app.add_option("--dump", request.dumpFolder, "Write the graph after each stage to this folder")
      ->type_name("DIR");
  app.add_flag("--list-ops", arguments.listOps, "List the operators that convert, and exit");
}

Request requestOf(const Arguments& arguments) {
  Request request = arguments.request;
  for (const auto& [name, values] : arguments.options) {
    for (const std::string& value : values) setOption(request.options, name, value);
  }
  for (const std::string& spec : arguments.options.at("input"))
    request.lacksDType.push_back(lacksDType(spec));
  if (request.output.empty())
    request.output = std::filesystem::path(request.model).replace_extension(".onnx");
  return request;
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Converts a torch.export or TorchScript archive to ONNX, or says why it cannot.",
               "jit2onnx");
  app.set_version_flag("--version", "jit2onnx " JIT2ONNX_VERSION);
  addExportOptions(app, arguments);
  addCustomOperatorOptions(app, arguments);
  addCheckingOptions(app, arguments);
  try {
    app.parse(argc, argv);
    if (arguments.request.model.empty() && !arguments.listOps) throw CLI::RequiredError("model");
    for (const char* flag : {"--verify-input", "--runtime-library"}) {
      if (app.count(flag) > 0 && !arguments.request.verify && !arguments.request.maxError)
        throw CLI::RequiresError(flag, "--verify or --max-error");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  arguments.request.commandLine = "jit2onnx";
  for (int i = 1; i < argc; ++i) arguments.request.commandLine += " " + quotedForShell(argv[i]);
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
    std::cerr << "jit2onnx: " << jit2onnx::messageOf(error) << '\n';
    if (dynamic_cast<const jit2onnx::InternalError*>(&error) != nullptr)
      return jit2onnx::kInternalError;
    const bool isUsage = dynamic_cast<const jit2onnx::UsageError*>(&error) != nullptr;
    return isUsage ? jit2onnx::kBadUsage : jit2onnx::kRefused;
  }
}
