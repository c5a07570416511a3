#include "plugin/torch_ops/option_arguments.h"

#include <ranges>

#include "plugin/api/option_table.h"
#include "symbolic/support/message.h"

namespace jit2onnx {

using Kind = OptionRow::Kind;

std::string optionArguments() {
  std::string arguments;
  for (const OptionRow& row : optionTable()) {
    std::string name = row.name;
    std::ranges::replace(name, '-', '_');
    if (row.kind == Kind::Switch) arguments += message(", bool ", name, "=False");
    if (row.kind == Kind::Integer) arguments += message(", int ", name, "=", row.byDefault);
    if (row.kind == Kind::Text) arguments += message(", str ", name, "='", row.byDefault, "'");
  }
  return arguments;
}

ExportOptions popOptions(torch::jit::Stack& stack) {
  ExportOptions options;
  for (const OptionRow& row : optionTable() | std::views::reverse) {
    if (row.kind == Kind::Repeated) continue;
    const c10::IValue value = torch::jit::pop(stack);
    if (row.kind == Kind::Switch) row.set(options, value.toBool() ? "true" : "false");
    if (row.kind == Kind::Integer) row.set(options, std::to_string(clampedToInt(value.toInt())));
    if (row.kind == Kind::Text) row.set(options, value.toStringRef());
  }
  return options;
}

}  // namespace jit2onnx
