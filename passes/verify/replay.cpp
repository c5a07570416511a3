#include "passes/verify/replay.h"

#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_as_real.h>
#include <torch/csrc/jit/ir/ir.h>

#include "passes/verify/open_results.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
namespace aten = c10::aten;

/// A long loop is recorded only so far.
constexpr size_t kMostProbes = 20000;
constexpr size_t kMostItemsProbed = 16;

/// Whether the node computes something, and does not only move values about.
bool computes(const jit::Node& node) {
  if (node.kind() == prim::unchecked_cast || node.kind() == aten::append) return false;
  return node.maybeSchema() != nullptr || !node.blocks().empty() ||
         node.kind() == prim::ConstantChunk || node.kind() == prim::CallMethod;
}

/// `x.sort()[0]` packs both results in a tuple, and leaves that unused.
bool isRead(const jit::Value& value) {
  return std::ranges::any_of(value.uses(), [](const jit::Use& use) {
    return use.user->kind() != prim::TupleConstruct || isRead(*use.user->output());
  });
}

}  // namespace

bool leavesUninitialized(const jit::Node& node) {
  return node.kind().is_aten() &&
         std::string_view(node.kind().toUnqualString()).find("empty") != std::string_view::npos;
}

std::optional<Expectation> replayed(const Subject& subject, Expectation expectation,
                                    const Replay::Hooks& hooks) {
  expectation.results.clear();
  for (const Leaves& call : subject.parameters.denseCalls(expectation.sample)) {
    const jit::Module self = workingCopy(expectation.before);
    const Replay replay(subject.program, self, subject.parameters.arguments(call),
                        Replay::Record::Nothing, hooks);
    if (replay.raisedAt() != nullptr) return std::nullopt;
    Leaves& results = expectation.results.emplace_back();
    for (const jit::Value* output : subject.program.source().graph()->outputs())
      std::ranges::copy(leavesOf(replay.valueOf(output)), std::back_inserter(results));
    if (expectation.after) expectation.after = self;
  }
  return expectation;
}

Replay::Replay(const Program& program, const jit::Module& self,
               const std::vector<c10::IValue>& arguments, Record record, Hooks hooks)
    : program_(program),
      record_(record),
      hooks_(std::move(hooks)),
      graph_(std::make_shared<jit::Graph>()) {
  jit::Graph& source = *program.source().graph();
  Bindings inputs;
  for (jit::Value* input : source.inputs()) {
    inputs.push_back({inputs.empty() ? c10::IValue(self._ivalue()) : arguments[inputs.size() - 1],
                      graph_->addInput()->copyMetadata(input)});
  }
  try {
    runBlock(*source.block(), inputs);
  } catch (const std::exception&) {
    if (raisedAt_ == nullptr) throw;
  }
}

const c10::IValue& Replay::valueOf(const jit::Value* value) const { return bound_.at(value).value; }

void Replay::bind(c10::ArrayRef<jit::Value*> names, const Bindings& bindings) {
  for (size_t i = 0; i < names.size(); ++i) bound_[names[i]] = bindings.at(i);
}

Replay::Bindings Replay::lookUp(c10::ArrayRef<jit::Value*> names) const {
  Bindings bindings;
  for (const jit::Value* name : names) bindings.push_back(bound_.at(name));
  return bindings;
}

bool Replay::isRecording() const {
  return record_ != Record::Nothing && probes_.size() < kMostProbes;
}

Replay::Bindings Replay::runBlock(jit::Block& block, const Bindings& arguments) {
  bind(block.inputs(), arguments);
  const bool opens = record_ != Record::WholeBlocks;
  for (jit::Node* node : block.nodes()) {
    if (opens && node->kind() == prim::If) {
      bind(node->outputs(), runBlock(*node->blocks()[valueOf(node->input()).toBool() ? 0 : 1], {}));
    } else {
      bind(node->outputs(), opens && node->kind() == prim::Loop ? runLoop(*node) : runNode(*node));
    }
    if (record_ == Record::Nothing && hooks_.after) release(*node);
  }
  return lookUp(block.outputs());
}

/// Lets go of the tensors that the node was the last to read, or a large call would keep them all.
void Replay::release(const jit::Node& node) {
  for (const jit::Value* input : node.inputs()) {
    const auto isDone = [&](const jit::Use& use) {
      return use.user->owningBlock() == node.owningBlock() && use.user->kind() != prim::Return &&
             (use.user == &node || use.user->isBefore(&node));
    };
    if (input->node()->owningBlock() == node.owningBlock() &&
        std::ranges::all_of(input->uses(), isDone)) {
      bound_.erase(input);
    }
  }
}

Replay::Bindings Replay::runLoop(jit::Node& loop) {
  const int64_t trips = valueOf(loop.input(0)).toInt();
  // The condition, and then the carried values. The body takes the counter in the first place.
  Bindings carried = lookUp(loop.inputs().slice(1));
  for (int64_t trip = 0; trip < trips && carried[0].value.toBool(); ++trip) {
    carried[0] = {trip, isRecording() ? graph_->insertConstant(trip) : nullptr};
    carried = runBlock(*loop.blocks()[0], carried);
  }
  carried.erase(carried.begin());
  return carried;
}

Replay::Bindings Replay::runNode(jit::Node& node) {
  const Program::Step& step = program_.stepOf(node);
  jit::Stack stack;
  for (const jit::Value* input : step.inputs) stack.push_back(valueOf(input));
  if (hooks_.before) hooks_.before(node, stack);
  jit::Stack arguments;
  if (isRecording() && mayBeOpen(node)) {
    for (const c10::IValue& argument : stack) arguments.push_back(argument.deepcopy());
  }
  try {
    interpret(step.code, stack);
  } catch (const std::exception&) {
    raisedAt_ = &node;
    throw;
  }
  // An export gives zeros there, and any other content would be taken for a divergence.
  if (leavesUninitialized(node) && !stack.empty() && stack[0].isTensor())
    stack[0].toTensor().zero_();

  Bindings results;
  for (c10::IValue& value : stack) {
    if (hooks_.after && value.isTensor()) hooks_.after(node, value.toTensor());
    results.push_back({std::move(value)});
  }
  if (!isRecording()) return results;
  jit::Node* twin = graph_->appendNode(
      graph_->createClone(&node, [&](jit::Value* input) { return bound_.at(input).twin; }));
  for (size_t i = 0; i < results.size(); ++i) results[i].twin = twin->output(i);
  if (!computes(node)) return results;
  // An operator that gives nothing has written to its arguments.
  const bool onlyWrites = results.empty() && node.blocks().empty() && !node.kind().is_aten();
  const Bindings probed = onlyWrites ? lookUp(node.inputs()) : results;
  const size_t first = probes_.size();
  for (size_t i = 0; i < probed.size(); ++i) {
    if (results.size() < 2 || isRead(*node.output(i))) probe(node, probed[i]);
  }
  for (Probe& added : std::span(probes_).subspan(first)) added.arguments = arguments;
  return results;
}

void Replay::probe(const jit::Node& node, const Bound& result) {
  const auto& [value, twin] = result;
  const c10::TypeKind declared = twin->type()->kind();
  if (value.isScalar() && !value.isComplexDouble()) {
    probes_.push_back({&node, twin, at::scalar_tensor(value.toScalar(), value.toScalar().type())});
  } else if (declared == c10::TypeKind::ListType && value.isList()) {
    const auto items = value.toListRef();
    for (size_t i = 0; i < std::min(items.size(), kMostItemsProbed); ++i)
      probe(node, {items[i], graph_->insert(aten::__getitem__, {twin, static_cast<int64_t>(i)})});
  } else if (declared == c10::TypeKind::TensorType && value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined() || !tensor.has_storage() || tensor.is_nested()) return;
    if (tensor.is_complex()) {
      probe(node, {at::view_as_real(tensor.resolve_conj()),
                   graph_->insert(aten::view_as_real, {graph_->insert(aten::clone, {twin})})});
    } else {
      const c10::Symbol snapshot = tensor.is_quantized() ? aten::dequantize : aten::clone;
      probes_.push_back({&node, graph_->insert(snapshot, {twin}), tensor.detach().clone()});
    }
  }
}

}  // namespace jit2onnx::checking
