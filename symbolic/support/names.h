#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "symbolic/support/internal_fault.h"

namespace jit2onnx {

/// The parts of `text` between the separators. They point into it.
std::vector<std::string_view> splitAt(std::string_view text, char separator);

/// Names from a literal that has spaces between them.
class NameSet {
 public:
  explicit NameSet(std::string_view names) {
    for (const std::string_view name : splitAt(names, ' ')) names_.insert(name);
  }
  bool contains(std::string_view name) const { return names_.contains(name); }

 private:
  std::unordered_set<std::string_view> names_;
};

/// Rows that each hold for all the names in such a literal.
template <typename Row>
class NameTable {
 public:
  NameTable() = default;
  NameTable(std::initializer_list<std::pair<std::string_view, Row>> rows) {
    for (const auto& [names, row] : rows) {
      for (const std::string_view name : splitAt(names, ' ')) {
        ensure(rows_.emplace(name, row).second, name, " stands twice in one table");
      }
    }
  }

  /// Null for a name that is not listed.
  const Row* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string_view, Row> rows_;
};

/// "a" and "b" give "a.b". The root module's path is empty.
std::string childPath(const std::string& path, const std::string& name);

/// Whether the operator is one of PyTorch's own, such as "aten::add", rather than a user's.
bool isPyTorchOperator(std::string_view name);

}  // namespace jit2onnx
