#include "symbolic/ir/data_flow.h"

#include <utility>

#include "symbolic/ir/onnx_operators.h"

namespace jit2onnx {

DataFlow::Aspect& DataFlow::at(int aspect) {
  if (std::cmp_greater_equal(aspect, aspects_.size())) aspects_.resize(shapeOf(aspect / 2) + 1);
  return aspects_[aspect];
}

void DataFlow::link(int from, int to) {
  if (from < 0 || to < 0) return;
  at(to);
  at(from).dependents.push_back(to);
}

void DataFlow::pass(int from, int to) {
  link(contentOf(from), contentOf(to));
  link(shapeOf(from), shapeOf(to));
}

void DataFlow::decide(int condition, int value) {
  link(contentOf(condition), contentOf(value));
  link(contentOf(condition), shapeOf(value));
}

void DataFlow::addNode(std::string_view type, const Ids& inputs, const Ids& outputs) {
  if (type == "If" || type == "Loop") return;  // Their blocks say what flows through them.
  // Every output depends on the same things, so the first passes them on to the others.
  int first = kAbsent;
  for (const int output : outputs) {
    if (first == kAbsent) {
      first = output;
    } else {
      pass(first, output);
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (type == "Shape" || type == "Size") {
      link(shapeOf(inputs[i]), contentOf(first));
      continue;
    }
    pass(inputs[i], first);
    if (shapesResult(type, i)) decide(inputs[i], first);
  }
}

void DataFlow::addBlock(const Ids& inputs, const Ids& outputs, const Ids& blockInputs,
                        const Ids& blockOutputs) {
  // A Loop's body takes the counter and the condition first, and gives the condition first.
  const bool isLoop = !blockInputs.empty();
  Ids conditions = inputs;
  conditions.resize(isLoop ? 2 : 1, kAbsent);
  if (isLoop && !blockOutputs.empty()) conditions.push_back(blockOutputs[0]);
  for (size_t i = 1; i < blockInputs.size(); ++i) {
    if (i < inputs.size()) pass(inputs[i], blockInputs[i]);
    if (i <= blockOutputs.size()) pass(blockOutputs[i - 1], blockInputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const int condition : conditions) decide(condition, outputs[i]);
    const size_t result = isLoop ? i + 1 : i;
    if (result < blockOutputs.size()) pass(blockOutputs[result], outputs[i]);
    if (isLoop && i + 2 < inputs.size()) pass(inputs[i + 2], outputs[i]);
  }
}

std::unordered_set<int> DataFlow::reachedFrom(const Ids& sources, bool throughShapes) {
  std::vector<int> pending;
  for (const int source : sources) {
    if (source != kAbsent) at(pending.emplace_back(contentOf(source)));
  }
  std::vector<bool> seen(aspects_.size());
  std::unordered_set<int> reached;
  while (!pending.empty()) {
    const int aspect = pending.back();
    pending.pop_back();
    const bool isShape = aspect == shapeOf(aspect / 2);
    if (seen[aspect] || (isShape && (!throughShapes || aspects_[aspect].isFixed))) continue;
    seen[aspect] = true;
    if (isShape) pending.push_back(contentOf(aspect / 2));
    reached.insert(aspect / 2);
    pending.insert(pending.end(), aspects_[aspect].dependents.begin(),
                   aspects_[aspect].dependents.end());
  }
  return reached;
}

}  // namespace jit2onnx
