#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "plugin/command/inspection.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

using Json = nlohmann::ordered_json;

template <typename Items, typename Spell>
std::string listed(const Items& items, Spell spell) {
  std::string text;
  for (const auto& item : items) text += message(text.empty() ? "" : ", ", spell(item));
  return text;
}

std::string spelled(const Inspection::Argument& argument) {
  return argument.name + ": " + argument.type +
         (argument.defaultValue ? " = " + *argument.defaultValue : "");
}

int64_t bytesOf(const std::vector<Inspection::Weight>& weights) {
  int64_t total = 0;
  for (const Inspection::Weight& weight : weights) total += weight.bytes;
  return total;
}

void printCounts(const Inspection::Counts& counts, std::ostream& out) {
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  for (const auto& [name, count] : sorted) out << std::setw(7) << count << "  " << name << '\n';
}

void printProblems(const std::vector<Problem>& problems, std::ostream& out) {
  for (const Problem& problem : problems) {
    out << "  " << problem.op;
    if (problem.count > 1) out << " (" << problem.count << " places)";
    out << (problem.op.empty() ? "" : ": ") << problem.reason << '\n';
    if (!problem.modulePath.empty()) out << "    in " << problem.modulePath << '\n';
    if (!problem.source.empty()) out << "    at " << problem.source << '\n';
  }
}

void printTargets(const Inspection& inspection, std::ostream& out) {
  out << '\n';
  const auto isSame = [](const Problem& a, const Problem& b) {
    return a.op == b.op && a.reason == b.reason;
  };
  for (const auto& [target, problems] : inspection.targets) {
    out << "target " << target << ": ";
    if (problems.empty()) {
      out << "converts\n";
    } else if (std::ranges::equal(problems, inspection.unsupported, isSame)) {
      out << "refused, as above\n";
    } else {
      out << "refused\n";
      printProblems(problems, out);
    }
  }
}

void printConversion(const Inspection& inspection, std::ostream& out) {
  out << "\ninputs:\n";
  for (const std::string& spec : inspection.inputs) out << "  --input '" << spec << "'\n";
  out << "\nunsupported at opset " << inspection.opset
      << (inspection.unsupported.empty() ? ": nothing\n" : ":\n");
  printProblems(inspection.unsupported, out);
  printTargets(inspection, out);
  out << "\nlowest opset: "
      << (inspection.lowestOpset ? std::to_string(*inspection.lowestOpset) : "none converts it")
      << '\n';
  if (!inspection.lowestOpset) return;
  out << "\nONNX nodes at opset "
      << (inspection.converts == true ? inspection.opset : *inspection.lowestOpset) << ":\n";
  printCounts(inspection.onnxOperators, out);
  out << "\nconstructs that other runtimes often lack:"
      << (inspection.portability.empty() ? " none\n" : "\n");
  for (const auto& [kind, counts] : inspection.portability) {
    const auto spell = [](const auto& entry) { return message(entry.second, " ", entry.first); };
    out << "  " << kind << ": " << listed(counts, spell) << '\n';
  }
  for (const std::string& warning : inspection.warnings) out << "\nwarning: " << warning << '\n';
}

template <typename T>
Json orNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Item, typename Convert>
Json arrayOf(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json argumentJson(const Inspection::Argument& argument) {
  return {
      {"name", argument.name}, {"type", argument.type}, {"default", orNull(argument.defaultValue)}};
}

Json methodJson(const Inspection::Method& method) {
  return {{"name", method.name},
          {"arguments", arrayOf(method.arguments, argumentJson)},
          {"returns", method.returns}};
}

Json weightJson(const Inspection::Weight& weight) {
  return {{"name", weight.name},
          {"dtype", weight.dtype},
          {"shape", weight.shape},
          {"bytes", weight.bytes}};
}

Json problemJson(const Problem& problem) {
  return {{"operator", problem.op},
          {"reason", problem.reason},
          {"count", problem.count},
          {"module", problem.modulePath},
          {"source", problem.source}};
}

Json targetsJson(const Inspection& inspection) {
  Json targets;
  for (const auto& [target, problems] : inspection.targets)
    targets[target] = {{"converts", problems.empty()},
                       {"unsupported", arrayOf(problems, problemJson)}};
  return targets;
}

}  // namespace

void printText(const Inspection& inspection, std::ostream& out) {
  out << "methods:\n";
  for (const Inspection::Method& method : inspection.methods) {
    out << "  " << method.name << '(' << listed(method.arguments, spelled) << ") -> "
        << method.returns << '\n';
  }
  out << "\nweights: " << inspection.weights.size() << ", of " << bytesOf(inspection.weights)
      << " bytes in all\n";
  for (const Inspection::Weight& weight : inspection.weights) {
    out << "  " << weight.name << ": " << weight.dtype << '['
        << listed(weight.shape, std::identity()) << "]\n";
  }
  out << "\noperators in " << inspection.method << ":\n";
  printCounts(inspection.operators, out);
  if (inspection.needsSpecs.empty()) {
    printConversion(inspection, out);
    return;
  }
  out << "\nunsupported, going by the operators alone:"
      << (inspection.unsupported.empty() ? " nothing\n" : "\n");
  printProblems(inspection.unsupported, out);
  out << "\nWhether it converts, its lowest opset and the constructs in the result depend on the "
         "inputs.\nGive an --input spec, such as 'x:float32[batch,3]', for each of: "
      << listed(inspection.needsSpecs, std::identity()) << '\n';
}

void printJson(const Inspection& inspection, std::ostream& out) {
  const auto ofResult = [&](const Json& value) { return inspection.lowestOpset ? value : Json(); };
  const Json json = {{"methods", arrayOf(inspection.methods, methodJson)},
                     {"weights", arrayOf(inspection.weights, weightJson)},
                     {"weight_bytes", bytesOf(inspection.weights)},
                     {"method", inspection.method},
                     {"operators", inspection.operators},
                     {"inputs", inspection.inputs},
                     {"needs_specs", inspection.needsSpecs},
                     {"opset", inspection.opset},
                     {"converts", orNull(inspection.converts)},
                     {"unsupported", arrayOf(inspection.unsupported, problemJson)},
                     {"lowest_opset", orNull(inspection.lowestOpset)},
                     {"targets", targetsJson(inspection)},
                     {"onnx_operators", ofResult(inspection.onnxOperators)},
                     {"portability", ofResult(inspection.portability)},
                     {"warnings", inspection.warnings}};
  // A path in a source line need not be UTF-8.
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace jit2onnx
