#include "plugin/api/option_table.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "passes/bridge/input_spec.h"
#include "passes/compress/settings.h"
#include "passes/pipeline/targets.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

using Kind = OptionRow::Kind;
using Text = const std::string&;
using Strings = std::vector<std::string>;

constexpr auto kCustomOperators = "Custom operators";

std::optional<int> integerIn(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Strings unlessDefault(Text value, Text byDefault) {
  return value == byDefault ? Strings() : Strings{value};
}

Strings shownInTheFile(const ExportOptions& /*options*/) { return {}; }

OptionRow switchRow(Text name, bool ExportOptions::* member, Text help, Text group = {}) {
  const auto set = [=](ExportOptions& options, Text value) {
    if (value != "true" && value != "false")
      throw UsageError(message("the option '", name, "' takes true or false, not '", value, "'"));
    options.*member = value == "true";
  };
  return {
      .name = name,
      .kind = Kind::Switch,
      .set = set,
      .help = help,
      .group = group,
      .recorded = [=](const ExportOptions& options) { return Strings(options.*member ? 1 : 0); }};
}

OptionRow integerRow(Text name, int ExportOptions::* member, Text help) {
  const auto set = [=](ExportOptions& options, Text value) {
    const std::optional<int> number = integerIn(value);
    if (!number)
      throw UsageError(message("the option '", name, "' takes a whole number, not '", value, "'"));
    options.*member = *number;
  };
  OptionRow row = {name, Kind::Integer, set, help, "INT", std::to_string(ExportOptions().*member)};
  row.recorded = [=, usual = row.byDefault](const ExportOptions& options) {
    return unlessDefault(std::to_string(options.*member), usual);
  };
  return row;
}

template <typename Choice>
using Choices = std::vector<std::pair<std::string, Choice>>;

template <typename Choice>
OptionRow choiceRow(Text name, Choice Options::* member, const Choices<Choice>& choices,
                    Text help) {
  OptionRow row = {.name = name, .kind = Kind::Text, .help = help};
  std::string listed;
  for (const auto& [spelling, choice] : choices) {
    const bool isFirst = listed.empty();
    row.valueName += (isFirst ? "" : "|") + spelling;
    listed += message(isFirst ? "" : (spelling == choices.back().first ? " or " : ", "), "'",
                      spelling, "'");
    if (choice == Options().*member) row.byDefault = spelling;
  }
  row.set = [=](ExportOptions& options, Text value) {
    const auto found = std::ranges::find(choices, value, &Choices<Choice>::value_type::first);
    if (found == choices.end())
      throw UsageError(message("the ", name, " must be ", listed, ", not '", value, "'"));
    options.*member = found->second;
  };
  row.recorded = [=, usual = row.byDefault](const ExportOptions& options) {
    const auto found =
        std::ranges::find(choices, options.*member, &Choices<Choice>::value_type::second);
    return found == choices.end() ? Strings() : unlessDefault(found->first, usual);
  };
  return row;
}

Choices<Target> targetChoices() {
  Choices<Target> choices;
  for (const NamedTarget& named : allTargets()) choices.emplace_back(named.name, named.target);
  return choices;
}

void addCustomOpset(ExportOptions& options, Text entry) {
  const size_t equals = entry.rfind('=');
  const bool hasDomain = equals != 0 && equals != std::string::npos;
  const int version = hasDomain ? integerIn(entry.substr(equals + 1)).value_or(0) : 0;
  if (version < 1) {
    throw UsageError("--custom-opset takes DOMAIN=VERSION, with a version of 1 or more, not '" +
                     entry + "'");
  }
  options.customOpsets[entry.substr(0, equals)] = version;
}

Strings customOpsetsOf(const ExportOptions& options) {
  Strings entries;
  for (const auto& [domain, version] : options.customOpsets)
    entries.push_back(message(domain, "=", version));
  return entries;
}

void addMetadata(ExportOptions& options, Text entry) {
  const size_t equals = entry.find('=');
  if (equals == 0 || equals == std::string::npos)
    throw UsageError("--metadata takes KEY=VALUE, not '" + entry + "'");
  options.metadata[entry.substr(0, equals)] = entry.substr(equals + 1);
}

}  // namespace

const std::vector<OptionRow>& optionTable() {
  static const std::vector<OptionRow> kRows = {
      {.name = "input",
       .kind = Kind::Repeated,
       .set = [](ExportOptions& options, Text spec) { options.inputs.emplace_back(spec); },
       .help = "One for each argument, in order: 'ids:int64[batch,128]', 'n:int', 'k=5'. "
               "Default for a traced archive: its example inputs",
       .valueName = "SPEC",
       .letter = 'i',
       .recorded = [](const ExportOptions& options) { return fixedArguments(options.inputs); }},
      {.name = "output",
       .kind = Kind::Repeated,
       .set = [](ExportOptions& options, Text name) { options.outputNames.push_back(name); },
       .help = "One for each output to name, in order",
       .valueName = "NAME",
       .recorded = shownInTheFile},
      integerRow("opset", &ExportOptions::opset, "The ONNX opset, from 9 to 25"),
      {.name = "method",
       .kind = Kind::Text,
       .set = [](ExportOptions& options, Text name) { options.method = name; },
       .help = "The method to export, which may be a submodule's: encoder.forward",
       .valueName = "TEXT",
       .byDefault = ExportOptions().method,
       .recorded =
           [](const ExportOptions& options) {
             return unlessDefault(options.method, ExportOptions().method);
           }},
      {.name = "metadata",
       .kind = Kind::Repeated,
       .set = addMetadata,
       .help = "An entry for the file's metadata",
       .valueName = "KEY=VALUE",
       .recorded = shownInTheFile},
      choiceRow("target", &Options::target, targetChoices(),
                "The runtime whose kernels and faults to heed, or only the specification"),
      switchRow("nan-guards", &ExportOptions::nanGuards,
                "Make NaN pass through pooling and ReLU-like operators"),
      switchRow("assume-no-nan", &ExportOptions::assumeNoNan,
                "Write argmax, max, sort, topk and their kin as if no NaN could reach them"),
      switchRow("state-as-inputs", &ExportOptions::stateAsInputs,
                "Turn state that one call leaves for the next into extra inputs and outputs"),
      switchRow("external-data", &ExportOptions::externalData,
                "Put the weights in OUT.onnx.data, as is done anyway above 2 GiB"),
      choiceRow("weights", &Options::weights,
                {{"folded", Weights::Folded},
                 {"unfolded", Weights::Unfolded},
                 {"overridable", Weights::Overridable},
                 {"inputs", Weights::Inputs}},
                "Store the weights with what depends on them computed, store them as they are, "
                "let a caller replace them too, or leave them out as inputs"),
      choiceRow("precision", &Options::precision, precisionNames(),
                "Store float32 weights and compute in a half type, where that is safe. Lossy"),
      choiceRow("quantize", &Options::quantize, quantizeNames(),
                "Store the weights as integers, and for int8-dynamic multiply in them too. Lossy"),
      {.name = "exclude",
       .kind = Kind::Repeated,
       .set = [](ExportOptions& options, Text path) { options.excluded.push_back(path); },
       .help = "A module that --precision and --quantize leave alone, with all that is in it",
       .valueName = "PATH",
       .recorded = [](const ExportOptions& options) { return options.excluded; }},
      switchRow("pass-through", &ExportOptions::passThrough,
                "Write a custom operator that has no symbolic as a node in its own domain",
                kCustomOperators),
      {.name = "custom-opset",
       .kind = Kind::Repeated,
       .set = addCustomOpset,
       .help = "The version of a custom domain (default: 1)",
       .valueName = "DOMAIN=VERSION",
       .group = kCustomOperators,
       .recorded = customOpsetsOf},
  };
  return kRows;
}

std::string recordOf(const ExportOptions& options) {
  std::string record;
  for (const OptionRow& row : optionTable()) {
    for (const std::string& value : row.recorded ? row.recorded(options) : Strings()) {
      record += message(record.empty() ? "--" : " --", row.name);
      if (row.kind != Kind::Switch) record += " " + quotedForShell(value);
    }
  }
  return record;
}

std::string quotedForShell(const std::string& word) {
  const auto isPlain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,:/@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

void setOption(ExportOptions& options, const std::string& name, const std::string& value) {
  const auto row = std::ranges::find(optionTable(), name, &OptionRow::name);
  if (row == optionTable().end()) throw UsageError("there is no option '" + name + "'");
  row->set(options, value);
}

}  // namespace jit2onnx
