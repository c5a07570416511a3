#include "passes/custom/registrations.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <list>
#include <mutex>
#include <regex>
#include <set>

#include "passes/custom/source_resolver.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
using How = std::variant<Rule, Decomposition>;

struct Table {
  std::mutex mutex;
  std::list<Registered> entries;
};

/// Never destroyed, as a static handle may outlive any other static.
Table& table() {
  static auto* const kTable = new Table;
  return *kTable;
}

thread_local std::vector<std::string>* collectedErrors = nullptr;

void unregister(const Registered* entry) {
  const std::scoped_lock lock(table().mutex);
  table().entries.remove_if([&](const Registered& other) { return &other == entry; });
}

/// Only PyTorch's own operators are sure to be defined before their symbolics are registered.
void checkExists(const std::string& name, const std::optional<std::string>& overload) {
  const auto overloads = jit::getAllOperatorsFor(c10::Symbol::fromQualString(name));
  if (overloads.empty()) throw UsageError("PyTorch has no such operator");
  std::set<std::string> names;
  for (const auto& op : overloads) {
    const std::string& own = op->schema().overload_name();
    if (own == overload.value_or(own)) return;
    names.insert(own.empty() ? "default" : own);
  }
  throw UsageError("it has no such overload, only: " + c10::Join(", ", names));
}

std::string keyOf(const std::string& name) {
  static const std::regex kForm(R"(([A-Za-z_]\w*::[A-Za-z_]\w*)(?:\.(\w+))?)");
  constexpr size_t kLongestName = 1000;
  std::smatch parts;
  if (name.size() > kLongestName || !std::regex_match(name, parts, kForm)) {
    throw UsageError("the name must have the form 'namespace::name' or 'namespace::name.overload'");
  }
  std::optional<std::string> overload;
  if (parts[2].matched) overload = parts[2] == "default" ? "" : parts[2].str();
  if (name.starts_with("aten::")) checkExists(parts[1], overload);
  return overload ? message(parts[1], ".", *overload) : name;
}

Registration add(const std::string& name, const Origin& origin, const std::function<How()>& make) {
  Registered entry = {keyOf(name), kOldestOpset, origin, make()};
  if (const auto* rule = std::get_if<Rule>(&entry.how)) {
    entry.lowestOpset = std::max(rule->lowestOpset, kOldestOpset);
  }
  const std::scoped_lock lock(table().mutex);
  for (const Registered& other : table().entries) {
    if (other.name == entry.name && other.lowestOpset == entry.lowestOpset) {
      throw UsageError(message("from opset ", other.lowestOpset, " it has ", describe(other)));
    }
  }
  return Registration({&table().entries.emplace_back(std::move(entry)), unregister});
}

Registration addRegistration(const std::string& name, const Origin& origin,
                             const std::function<How()>& make) try {
  return add(name, origin, make);
} catch (const UsageError& error) {
  const std::string text = message("cannot register '", name, "' at ", origin.file, ":",
                                   origin.line, ": ", error.what());
  if (collectedErrors == nullptr) throw UsageError(text);
  collectedErrors->push_back(text);
  return {};
}

Decomposition compiled(const std::string& source) {
  const auto unit = std::make_shared<jit::CompilationUnit>();
  std::vector<jit::Function*> functions;
  try {
    functions = unit->define(std::nullopt, source + "\n", sourceResolver(), nullptr);
  } catch (const std::exception& error) {
    throw UsageError(
        message("the source must be TorchScript functions, and no more:\n", error.what()));
  }
  if (functions.empty()) throw UsageError("the source defines no function");
  return {{unit, functions.back()}, nullptr};
}

}  // namespace

const Origin* Registration::origin() const { return entry_ ? &entry_->origin : nullptr; }

Registration registerSymbolic(const std::string& name, Symbolic symbolic, int sinceOpset,
                              const Origin& origin) {
  return registerSymbolic(name, Rule{std::move(symbolic), sinceOpset}, origin);
}

Registration registerSymbolic(const std::string& name, Rule rule, const Origin& origin) {
  return addRegistration(name, origin, [&]() -> How {
    if (!rule.symbolic) throw UsageError("the symbolic is empty");
    if (rule.lowestOpset < 0 || rule.lowestOpset > kNewestOpset) {
      throw UsageError(message("opset ", rule.lowestOpset, " is out of range; choose one from ",
                               kOldestOpset, " to ", kNewestOpset));
    }
    return std::move(rule);
  });
}

Registration registerDecomposition(const std::string& name, const std::string& source,
                                   const Origin& origin) {
  return addRegistration(name, origin, [&]() -> How { return compiled(source); });
}

Registration registerDecomposition(const std::string& name, const jit::Module& module,
                                   const Origin& origin) {
  return addRegistration(name, origin, [&]() -> How {
    const auto forward = module.find_method("forward");
    if (!forward) throw UsageError("the module has no method 'forward'");
    const auto kept = std::make_shared<const jit::Module>(module);
    return Decomposition{{kept, &forward->function()}, kept};
  });
}

std::string describe(const Registered& registered) {
  if (registered.origin.file.empty()) return "a symbolic written in Python";
  return message(
      std::holds_alternative<Rule>(registered.how) ? "the symbolic" : "the decomposition",
      " registered at ", registered.origin.file, ":", registered.origin.line);
}

std::vector<Registered> currentRegistrations() {
  const std::scoped_lock lock(table().mutex);
  return {table().entries.begin(), table().entries.end()};
}

std::vector<std::string> registrationErrorsOf(const std::function<void()>& load) {
  std::vector<std::string> errors;
  const auto restore = c10::make_scope_exit(
      [outer = std::exchange(collectedErrors, &errors)] { collectedErrors = outer; });
  load();
  return errors;
}

}  // namespace jit2onnx
