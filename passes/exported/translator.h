#pragma once

#include <torch/csrc/jit/api/compilation_unit.h>

#include "passes/exported/description.h"
#include "passes/exported/emitter.h"

namespace jit2onnx::exported {

/// Writes a program's graphs as TorchScript. A node that cannot be written becomes one that the
/// walk refuses, so that a single error lists them all. Throws FileError for a malformed graph.
class Translator {
 public:
  /// Stand-ins are compiled into `unit`, which must outlive the graph.
  Translator(Emitter& emitter, torch::jit::CompilationUnit& unit) : emit_(emitter), unit_(unit) {}

  /// Writes the graph's nodes in line, and gives its outputs.
  JitValues inlined(const Graph& graph, const JitValues& arguments);

 private:
  /// One graph as it is being written.
  struct Scope {
    const Graph& graph;
    std::unordered_map<std::string, JitValue> values = {};
  };
  struct Autocast {
    std::string device;
    c10::ScalarType dtype;
  };
  using Arguments = std::vector<std::pair<std::string, Argument>>;

  JitValue valueOf(const Argument& argument, const Scope& scope, const c10::TypePtr& type = {});
  JitValues valuesOf(const Argument& list, const Scope& scope);
  void bind(const Argument& output, JitValue value, Scope& scope);
  void translate(const Node& node, Scope& scope);
  JitValues resultsOf(const Node& node, const Scope& scope);
  JitValues refused(const Node& node, const std::string& reason, bool lacksRule);
  void mark(torch::jit::Node& written, const Node& node);
  const torch::jit::SourceRange& sourceOf(const std::string& stackTrace);

  // operators.cpp
  JitValues onNumbers(const Node& node, const Scope& scope);
  JitValues callOperator(const Node& node, const Scope& scope);
  JitValues argumentsFor(const c10::FunctionSchema& schema, const Node& node, const Scope& scope);
  JitValues callStandIn(torch::jit::Function& function, const Node& node, const Scope& scope);
  void applyAutocast(const c10::FunctionSchema& schema, const Node& node, const Scope& scope,
                     JitValues& arguments);

  // higher_order.cpp
  JitValues higherOrder(std::string_view name, const Node& node, const Scope& scope);
  JitValues whileLoop(const Graph& test, const Graph& body, const JitValues& carried,
                      const JitValues& shared);
  JitValues scan(const Graph& body, const JitValues& carried, const JitValues& rows,
                 const JitValues& shared);
  JitValues associativeScan(const Graph& combine, const JitValues& rows, const JitValues& shared);
  JitValues withEffects(const Node& node, const Scope& scope);
  JitValues functionalized(const Node& node, const Scope& scope);

  Emitter& emit_;
  torch::jit::CompilationUnit& unit_;
  std::optional<Autocast> autocast_;
  std::unordered_map<std::string, torch::jit::SourceRange> sources_;
};

/// "torch.ops.aten.add.Tensor" gives "aten::add" and "Tensor". The name is empty for a target that
/// is no operator.
c10::OperatorName operatorNamed(std::string_view target);
/// Null if no such operator is registered.
const c10::FunctionSchema* schemaOf(const c10::OperatorName& name);

}  // namespace jit2onnx::exported
