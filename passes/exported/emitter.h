#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "passes/exported/expression.h"

namespace jit2onnx::exported {

using JitValue = torch::jit::Value*;
using JitValues = std::vector<JitValue>;

/// Writes TorchScript nodes at the graph's insertion point. TorchScript is stricter about types
/// than Python is, so values are converted on the way. Throws Refusal for one that cannot be.
class Emitter {
 public:
  explicit Emitter(torch::jit::Graph& graph) : graph_(graph) {}

  torch::jit::Graph& graph() const { return graph_; }
  JitValue constant(const c10::IValue& value) { return graph_.insertConstant(value); }
  JitValue list(const c10::TypePtr& itemType, const JitValues& items);
  /// The overload that TorchScript would choose.
  JitValue call(const char* name, const std::vector<torch::jit::NamedValue>& arguments);
  JitValue converted(JitValue value, const c10::TypePtr& type);

  /// That very overload, or its twin on numbers if one stands where the schema has a tensor.
  JitValues callOperator(const c10::FunctionSchema& schema, JitValues arguments);
  JitValue callOnNumbers(const NumberFunction& function, JitValues operands);
  JitValue compute(const Expression& expression, const JitValues& variables);

  JitValues branch(JitValue condition, const std::function<JitValues()>& ifTrue,
                   const std::function<JitValues()>& ifFalse);
  /// The body is given the trip's number and the carried values. It gives whether to go on, and
  /// then those values for the next trip.
  JitValues loop(JitValue trips, JitValue condition, const JitValues& carried,
                 const std::function<JitValues(JitValue, const JitValues&)>& body);
  void raiseUnless(JitValue condition, const std::string& text);

 private:
  JitValue power(JitValue base, JitValue exponent);

  torch::jit::Graph& graph_;
};

bool isTensor(JitValue value);
bool isNumber(JitValue value);

}  // namespace jit2onnx::exported
