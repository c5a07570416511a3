#include <iostream>
#include <set>

#include "passes/custom/registrations.h"
#include "plugin/command/request.h"
#include "symbolic/ir/draft.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx {

void listOperators() {
  std::map<std::string, std::set<int>> opsets;
  for (const auto& [name, rules] : builtInRules().tensorRules()) {
    for (const Rule& rule : rules) opsets[name].insert(std::max(rule.lowestOpset, kOldestOpset));
  }
  for (const Registered& registered : currentRegistrations())
    opsets[registered.name].insert(std::max(registered.lowestOpset, kOldestOpset));
  for (const auto& [name, lowest] : opsets) {
    const std::vector<int> starts(lowest.begin(), lowest.end());
    std::cout << (name.ends_with('.') ? name + "default" : name);
    for (size_t i = 0; i < starts.size(); ++i) {
      std::cout << (i == 0 ? "\t" : ", ") << starts[i] << '-'
                << (i + 1 < starts.size() ? starts[i + 1] - 1 : kNewestOpset);
    }
    std::cout << '\n';
  }
}

}  // namespace jit2onnx
