#pragma once

#include <functional>
#include <map>

#include "passes/bridge/ivalues.h"

namespace jit2onnx {

/// Calls PyTorch's ordinary operators on the walk's values, as if the model had.
class Aten {
 public:
  using Caller = std::function<Values(const c10::FunctionSchema&, const Values&)>;
  using Keywords = std::map<std::string, Value>;

  Aten(Memory& memory, IValues& ivalues, Caller caller)
      : memory_(memory), ivalues_(ivalues), caller_(std::move(caller)) {}

  /// The first result of the overload of `aten::name` that takes such arguments.
  Value operator()(const std::string& name, const Values& arguments,
                   const Keywords& keywords = {}) const;

  Memory& memory() const { return memory_; }
  IValues& ivalues() const { return ivalues_; }

 private:
  std::optional<Values> fitted(const c10::FunctionSchema& schema, Values arguments,
                               Keywords keywords) const;

  Memory& memory_;
  IValues& ivalues_;
  Caller caller_;
};

}  // namespace jit2onnx
