#include "passes/lower/state.h"

#include "jit2onnx/errors.h"
#include "passes/lower/caches.h"
#include "passes/program/flow.h"
#include "passes/program/join.h"
#include "symbolic/ir/constant.h"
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

/// Gives the positions of the parts that have become inputs.
std::vector<size_t> exposeOrRefuse(const std::vector<StatePart>& parts, const Tensors& next,
                                   bool asInputs, Findings& findings, Interface& interface) {
  const std::vector<bool> observed = observedParts(parts, next, interface);
  std::vector<size_t> exposed;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!observed[i]) continue;
    const auto& [port, cell] = parts[i];
    if (asInputs && (port.tensor.hasRank() || port.tensor.isSequence())) {
      interface.inputs.push_back(port);
      interface.outputs.push_back({port.name + ".next", next[i]});
      exposed.push_back(i);
      continue;
    }
    const std::string why =
        asInputs ? message("it changes the rank of '", port.name,
                           "', and an input of an ONNX model has only one; start that state with "
                           "the rank that it will have, or as an empty tensor")
                 : whyNotKept(*cell);
    findings.condemn(std::make_shared<Failed>(Refusal(why), cell->lastWriter));
  }
  return exposed;
}

/// The type, with the sizes that a spec of that name fixes. `declare` rejects one that does not
/// fit.
TensorType narrowed(TensorType type, const std::string& name, const std::vector<InputSpec>& specs) {
  const auto spec = std::ranges::find(specs, name, &InputSpec::name);
  if (spec == specs.end() || !type.dims || type.dims->size() != spec->shape.size()) return type;
  for (size_t axis = 0; axis < spec->shape.size(); ++axis) {
    const auto* size = std::get_if<int64_t>(&spec->shape[axis]);
    if (size != nullptr && *size >= 0 && !(*type.dims)[axis]) (*type.dims)[axis] = *size;
  }
  return type;
}

/// Names the axes of a state's input as its spec does, which must fit all the values it takes.
void declare(const InputSpec& spec, const std::vector<Port>& start, Interface& interface) {
  const auto named = [](const std::vector<Port>& ports, const std::string& name) {
    const auto found = std::ranges::find(ports, name, &Port::name);
    return found == ports.end() ? Tensor() : found->tensor;
  };
  const Tensor first = named(start, spec.name);
  if (!first || first.isSequence()) {
    throw UsageError(message("'", spec.name,
                             "' is neither an argument nor a tensor that one call leaves for the "
                             "next; leave that input out"));
  }
  const Tensor input = named(interface.inputs, spec.name);
  const Tensor flag = named(start, spec.name + ".present");
  const bool startsAbsent = flag && isFilledWith(flag, 0);
  for (const Tensor& x :
       {startsAbsent ? input : first, named(interface.outputs, spec.name + ".next"), input}) {
    if (!x.hasRank()) continue;
    bool fits = x.dtype() == fromTorchCode(static_cast<int64_t>(spec.dtype)) &&
                x.shape().size() == spec.shape.size();
    for (int64_t axis = 0; fits && axis < x.rank(); ++axis) {
      const auto* size = std::get_if<int64_t>(&spec.shape[axis]);
      fits = size == nullptr || !provablyDiffer(x.size(axis), *size);
    }
    if (fits) continue;
    std::string sizes;
    for (const Size& size : x.shape())
      sizes += message(sizes.empty() ? "" : ",", size.known() ? message(size) : "?");
    throw UsageError(message("the spec of '", spec.name, "' does not fit that state, which can be ",
                             x.dtype(), "[", sizes, "]"));
  }
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const auto* name = std::get_if<std::string>(&spec.shape[axis]);
    if (name == nullptr || input.size(axis).known()) continue;
    const Size size = interface.axes.emplace(*name, input.size(axis)).first->second;
    input.info().shape[axis] = input.info().type.dims.value()[axis].emplace(size);
  }
}

/// The first call has shown that the inputs fit, so they are not to blame for a later one.
Value ofLaterCall(const Value& failure) {
  const Failed& failed = *failure.as<Failed>();
  const RefusalKind kind = failed.refusal.kind();
  if (kind != RefusalKind::Misfit && kind != RefusalKind::BadAxis) return failure;
  return std::make_shared<Failed>(
      Refusal(message("with the state that an earlier call may leave, ", failed.refusal.what())),
      failed.site);
}

WalkedCall walkUntilSettled(Memory& memory, const StateOptions& options, Interface& interface,
                            const std::function<void(Interface&)>& call, bool& isFirstWalk) {
  Findings& findings = memory.findings();
  Join join(memory, {Boundary::Kind::Call, memory.heap().tick(), draft().block().depth});
  while (true) {
    join.include({});
    const Join::Outline assumed = join.outline();
    WalkedCall walked = {&draft().newBlock()};
    Speculation speculation(findings);
    const Draft::Within within(*walked.block);
    const Heap::Trial trial(memory.heap());

    isFirstWalk = join.cells().empty();
    const Tensors start = join.takeApart({});
    std::vector<StatePart> parts;
    join.putTogether([&](const TensorType& type, const Cell* cell, const std::string& label) {
      const std::string name = cell->stateName + label;
      parts.push_back({{name, draft().addInput(narrowed(type, name, options.specs))}, cell});
      return parts.back().port.tensor;
    });
    interface = {};
    call(interface);
    if (isFirstWalk &&
        (findings.isCondemned() || onlyFillsCaches(memory, trial.changed(), interface, call))) {
      speculation.keep();
      return walked;
    }
    join.carry(trial.changed());
    join.include({});
    if (join.outline() != assumed) continue;

    speculation.keep();
    if (findings.isCondemned() || parts.empty()) return walked;
    for (const size_t i :
         exposeOrRefuse(parts, join.takeApart({}), options.asInputs, findings, interface)) {
      walked.start.push_back({parts[i].port.name, start[i]});
    }
    return walked;
  }
}

}  // namespace

WalkedCall walkWithState(Memory& memory, const StateOptions& options, Interface& interface,
                         const std::function<void(Interface&)>& call) {
  Findings& findings = memory.findings();
  WalkedCall walked = {};
  Values failures;
  {
    bool isFirstWalk = true;
    Speculation speculation(findings);
    try {
      walked = walkUntilSettled(memory, options, interface, call, isFirstWalk);
    } catch (const ModelRaises& raised) {
      if (isFirstWalk) throw;
      const Refusal raises(message("the model raises on a later call: ", raised.what()));
      findings.condemn(std::make_shared<Failed>(raises, findings.raisedAt));
    }
    if (isFirstWalk || !findings.isCondemned()) {
      speculation.keep();
    } else {
      failures = findings.failures();
    }
  }
  for (const Value& failure : failures) findings.condemn(ofLaterCall(failure));
  if (findings.isCondemned()) return walked;
  for (const InputSpec& spec : options.specs) declare(spec, walked.start, interface);
  return walked;
}

}  // namespace jit2onnx
