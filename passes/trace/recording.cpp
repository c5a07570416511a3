#include "passes/trace/recording.h"

#include <torch/csrc/jit/ir/ir.h>

#include "passes/report/problems.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {

const Leaf* Recording::leafOf(const jit::Value* value) const {
  if (value->node() != graph->param_node() || value->offset() < inputCount()) return nullptr;
  return &leaves[value->offset() - inputCount()];
}

Problem Recording::problemAt(const jit::Node* node, const std::string& reason) const {
  node = operatorOf(node);
  int position = 0;
  std::string lastWeight;
  const CallSite* site = nullptr;
  for (const jit::Node* earlier = graph->param_node();; earlier = earlier->next()) {
    position += earlier->kind().is_prim() ? 0 : 1;
    for (const jit::Value* input : earlier->inputs()) {
      const Leaf* leaf = leafOf(input);
      if (leaf != nullptr && !leaf->name.empty()) lastWeight = leaf->name;
    }
    if (earlier == node) break;
    if (const auto call = callAfter.find(earlier); call != callAfter.end()) site = &call->second;
  }
  const bool isEnd = node == graph->return_node();
  Problem problem = {isEnd ? "the result" : node->kind().toQualString(), reason, 1};
  if (!isEnd) {
    problem.reason +=
        message(" (operator ", position, " of the trace",
                lastWeight.empty() ? "" : "; the last weight used is " + lastWeight, ")");
    if (site != nullptr) problem.source = site->lookUpCommand();
  }
  return problem;
}

const jit::Node* operatorOf(const jit::Node* node) {
  if (node->kind() == c10::prim::ListUnpack) return node->input()->node();
  const bool isPacked = node->kind() == c10::prim::ListConstruct && node->output()->hasUses();
  return isPacked ? node->output()->uses()[0].user : node;
}

void refuseTrace(std::vector<Problem> problems, const std::string& advice) {
  throw conversionError(std::move(problems), advice);
}

}  // namespace jit2onnx::tracing
