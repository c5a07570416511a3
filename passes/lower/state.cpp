#include "passes/lower/state.h"

#include "passes/lower/caches.h"
#include "passes/program/flow.h"
#include "passes/program/join.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"

namespace jit2onnx {
namespace {

struct StatePart {
  Port port;
  const Cell* cell;
};

/// Which parts of the state an output depends on, in this call or a later one.
std::vector<bool> observedParts(const std::vector<StatePart>& parts, const Tensors& next,
                                const Interface& interface) {
  Liveness liveness(interface);
  std::vector<bool> observed(parts.size());
  for (bool grew = true; grew;) {
    grew = false;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (observed[i] || !liveness.isLive(parts[i].port.tensor)) continue;
      observed[i] = grew = true;
      liveness.mark(next[i]);
    }
  }
  return observed;
}

std::string whyNotKept(const Cell& cell) {
  if (cell.stateName == kUnnamedState) {
    return "it changes a constant of the trace, so each call, and tracing itself, alters the next; "
           "if that came from torch.tensor(...), clone() it first and trace again";
  }
  return message("it changes '", cell.stateName,
                 "', which the next call reads, and an ONNX model keeps no state; use "
                 "--state-as-inputs (state_as_inputs=True in Python) to pass it in and out");
}

void exposeOrRefuse(const std::vector<StatePart>& parts, const Tensors& next, bool asInputs,
                    Findings& findings, Interface& interface) {
  const std::vector<bool> observed = observedParts(parts, next, interface);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!observed[i]) continue;
    const auto& [port, cell] = parts[i];
    if (asInputs) {
      interface.inputs.push_back(port);
      interface.outputs.push_back({port.name + ".next", next[i]});
      continue;
    }
    findings.condemn(std::make_shared<Failed>(Refusal(whyNotKept(*cell)), cell->lastWriter));
  }
}

}  // namespace

Block& walkWithState(Memory& memory, bool asInputs, Interface& interface,
                     const std::function<void(Interface&)>& call) {
  Findings& findings = memory.findings();
  Join join(memory, {Boundary::Kind::Call, memory.heap().tick(), draft().block().depth});
  while (true) {
    join.include({});
    const Join::Outline assumed = join.outline();
    Block& block = draft().newBlock();
    Speculation speculation(findings);
    const Draft::Within within(block);
    const Heap::Trial trial(memory.heap());

    std::vector<StatePart> parts;
    join.putTogether([&](const TensorType& type, const Cell* cell, const std::string& label) {
      return parts.emplace_back(StatePart{{cell->stateName + label, draft().addInput(type)}, cell})
          .port.tensor;
    });
    interface = {};
    call(interface);
    const bool isFirstWalk = join.cells().empty();
    if (isFirstWalk &&
        (findings.isCondemned() || onlyFillsCaches(memory, trial.changed(), interface, call))) {
      speculation.keep();
      return block;
    }
    join.carry(trial.changed());
    join.include({});
    if (join.outline() != assumed) continue;

    speculation.keep();
    if (!findings.isCondemned() && !parts.empty()) {
      exposeOrRefuse(parts, join.takeApart({}), asInputs, findings, interface);
    }
    return block;
  }
}

}  // namespace jit2onnx
