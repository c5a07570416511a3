#pragma once

// Teaches jit2onnx an operator. docs/custom-operators.md is the guide.

#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "jit2onnx/errors.h"
#include "symbolic/rule.h"  // IWYU pragma: export

namespace torch::jit {
struct Module;
}

namespace jit2onnx {

/// The line that made a registration. It defaults to the caller's.
struct Origin {
  Origin(std::string file, int line) : file(std::move(file)), line(line) {}
  Origin(const std::source_location& at)
      : file(at.file_name()), line(static_cast<int>(at.line())) {}

  std::string file;
  int line;
};

struct Registered;

/// A registration holds, for every export that starts in this process, while its handle lives.
class [[nodiscard]] Registration {
 public:
  Registration() = default;
  explicit Registration(std::unique_ptr<const Registered, void (*)(const Registered*)> entry)
      : entry_(std::move(entry)) {}

  /// Null for an empty handle.
  const Origin* origin() const;

 private:
  std::unique_ptr<const Registered, void (*)(const Registered*)> entry_ = {nullptr, nullptr};
};

/// `name` is "namespace::name" for every overload, or "namespace::name.overload" for one, where
/// "default" is the overload with no name. From `sinceOpset` on, this wins over a built-in rule.
/// Throws UsageError if the name is malformed, or is already registered from that opset.
Registration registerSymbolic(const std::string& name, Symbolic symbolic, int sinceOpset = 9,
                              const Origin& origin = std::source_location::current());
/// The same with tags, as in `Rule{symbolic}.since(13).promote({"self", "other"})`.
Registration registerSymbolic(const std::string& name, Rule rule,
                              const Origin& origin = std::source_location::current());

/// Exports the operator as the last function that the TorchScript `source` defines. It takes the
/// operator's arguments in order. Throws UsageError as above, or if the source does not compile.
Registration registerDecomposition(const std::string& name, const std::string& source,
                                   const Origin& origin = std::source_location::current());
/// The same with a module's `forward`. A saved script function loads as such a module.
Registration registerDecomposition(const std::string& name, const torch::jit::Module& module,
                                   const Origin& origin = std::source_location::current());

/// Emits a node of another domain than ONNX's own, and imports that domain at `version`. Nothing
/// can check the node, so its outputs have the types given here.
Tensors customOp(std::string_view domain, std::string_view type, Tensors inputs,
                 Attributes attributes, const std::vector<TensorType>& outputs, int version = 1);

}  // namespace jit2onnx
