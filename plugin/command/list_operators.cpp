#include <iostream>

#include "plugin/command/request.h"
#include "symbolic/core/builder.h"
#include "symbolic/core/registry.h"

namespace jit2onnx {

void listOperators() {
  for (const auto& [name, rules] : builtInRules().tensorRules()) {
    std::vector<int> starts;
    for (const Rule& rule : rules) starts.push_back(std::max(rule.lowestOpset, kOldestOpset));
    std::ranges::sort(starts);
    std::cout << (name.ends_with('.') ? name + "default" : name);
    for (size_t i = 0; i < starts.size(); ++i) {
      std::cout << (i == 0 ? "\t" : ", ") << starts[i] << '-'
                << (i + 1 < starts.size() ? starts[i + 1] - 1 : kNewestOpset);
    }
    std::cout << '\n';
  }
}

}  // namespace jit2onnx
