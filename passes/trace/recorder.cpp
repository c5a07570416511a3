#include "passes/trace/recorder.h"

#include <ATen/TracerMode.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/frontend/tracer.h>

#include <cstring>
#include <set>

#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

// The work of calling and recording one operator, and of one element of a weight, in elements.
constexpr double kWorkPerCall = 2000;
constexpr double kWorkPerWeight = 0.1;

bool readsData(std::string_view op) {
  return op == "aten::item" || op == "aten::_local_scalar_dense" || op == "aten::is_nonzero" ||
         op == "aten::equal" || op == "aten::allclose";
}

/// Batch and instance norms write their statistics without saying so in their schemas.
bool mayWrite(const c10::Argument& argument) {
  return (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) ||
         argument.name().starts_with("running_");
}

/// Whether the tensor is from `from_blob`, and so may be gone when the call returns.
bool isBorrowed(const at::Tensor& tensor) {
  return tensor.has_storage() && tensor.storage().data_ptr().get_context() == nullptr;
}

Tensors tensorsIn(const c10::IValue& value) {
  Tensors tensors;
  for (const c10::IValue& item : value.isList() ? value.toListRef() : c10::ArrayRef(value)) {
    if (item.isTensor() && item.toTensor().defined()) tensors.push_back(item.toTensor());
  }
  return tensors;
}

/// Work that an operator's results do not show: the steps of a recurrent layer, and the square
/// matrix of fused attention.
double hiddenWork(std::string_view op, c10::ArrayRef<const c10::IValue> arguments) {
  const bool isRecurrent =
      op == "aten::lstm" || op == "aten::gru" || op == "aten::rnn_tanh" || op == "aten::rnn_relu";
  if (!isRecurrent && op != "aten::scaled_dot_product_attention") return 0;
  const at::Tensor& input = arguments[0].toTensor();
  if (input.dim() < 2 || input.size(-1) == 0) return 0;
  const int64_t rows = input.numel() / input.size(-1);
  if (isRecurrent)
    return kWorkPerCall * static_cast<double>(std::max(input.size(0), input.size(1)));
  const at::Tensor& key = arguments[1].toTensor();
  return key.dim() < 2 ? 0 : static_cast<double>(rows) * static_cast<double>(key.size(-2));
}

/// Drives LibTorch's tracer, and watches each call of an operator for what the tracer leaves out.
class Recorder {
 public:
  explicit Recorder(Run& run)
      : run_(run),
        outerState_(jit::tracer::getTracingState()),
        outer_(std::exchange(current_, this)) {
    state_->warn = false;
    run.recording.graph = state_->graph;
    callback_ = at::addThreadLocalCallback(
        at::RecordFunctionCallback(&onCall).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    jit::tracer::setTracingState(outerState_);
    at::removeCallback(callback_);
    current_ = outer_;
    for (const auto& [identity, saved] : saved_) {
      // Another thread may be reading weights that were never really written.
      if (saved.hasChanged())
        std::memcpy(saved.storage.mutable_data(), saved.bytes.data(), saved.size());
    }
  }

  void run(const Function& function, const Tensors& inputs, const std::vector<Leaf>& weights) {
    for (const at::Tensor& input : inputs) {
      addGraphInput(input);
      run_.outcome.work += static_cast<double>(input.numel());
    }
    for (const Leaf& weight : weights) addLeaf(weight);
    jit::tracer::setTracingState(state_);
    const Tensors outputs = function(inputs);
    jit::tracer::setTracingState(nullptr);
    if (failure_) std::rethrow_exception(failure_);
    for (const at::Tensor& output : outputs) {
      addLeaf({output});
      state_->graph->registerOutput(valueOf(output));
      run_.outputs.push_back(output.clone());
    }
    for (Leaf& leaf : run_.recording.leaves) {
      const auto saved = saved_.find(storageOf(leaf.value));
      leaf.isWritten = saved != saved_.end() && saved->second.hasChanged();
    }
  }

 private:
  struct Saved {
    c10::Storage storage;
    std::string bytes;

    size_t size() const { return std::min(bytes.size(), storage.nbytes()); }
    bool hasChanged() const {
      return size() > 0 && std::memcmp(storage.data(), bytes.data(), size()) != 0;
    }
  };

  static const c10::StorageImpl* storageOf(const at::Tensor& tensor) {
    return tensor.has_storage() ? tensor.storage().unsafeGetStorageImpl() : nullptr;
  }

  static std::unique_ptr<at::ObserverContext> onCall(const at::RecordFunction& call) {
    Recorder* self = current_;
    // Inside an operator, and in constructors such as torch::tensor, the tracer is off.
    if (self == nullptr || jit::tracer::getTracingState() != self->state_ ||
        !at::tracer::impl::is_dispatch_enabled()) {
      return nullptr;
    }
    jit::tracer::setTracingState(nullptr);
    try {
      self->observe(call);
    } catch (...) {
      // LibTorch would log an exception from here, and go on.
      self->failure_ = std::current_exception();
    }
    jit::tracer::setTracingState(self->state_);
    return nullptr;
  }

  void observe(const at::RecordFunction& call) {
    const std::optional<c10::FunctionSchema> schema = call.operator_schema();
    if (!schema) return;
    const auto arguments = call.inputs();
    Recording& recording = run_.recording;
    const jit::Node* last = state_->graph->return_node()->prev();
    const CallSite& site = recording.callAfter[last] = CallSite::here();
    const bool reads = readsData(schema->name()) && !isHarmlessComparison(call, site);
    run_.outcome.work += kWorkPerCall + hiddenWork(schema->name(), arguments);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const c10::Argument& argument = schema->arguments().at(i);
      if ((argument.name() == "train" || argument.name() == "training") && arguments[i].isBool() &&
          arguments[i].toBool()) {
        recording.trainingOperator = schema->name();
      }
      for (const at::Tensor& tensor : tensorsIn(arguments[i])) {
        addLeaf({tensor});
        if (mayWrite(argument)) save(tensor);
        if (reads) recording.reads.push_back({schema->name(), valueOf(tensor), last, site});
      }
    }
  }

  /// torch::nn::MultiheadAttention compares its arguments only to save work when they are equal.
  static bool isHarmlessComparison(const at::RecordFunction& call, const CallSite& site) {
    return std::string_view(call.name()) == "aten::equal" &&
           (call.inputs()[0].isSameIdentity(call.inputs()[1]) ||
            site.isInside("MultiheadAttentionImpl") ||
            site.isInside("multi_head_attention_forward"));
  }

  /// For use while tracing is paused. The look-up needs the thread's tracing state.
  jit::Value* valueOf(const at::Tensor& tensor) {
    jit::tracer::setTracingState(state_);
    const auto pause = c10::make_scope_exit([] { jit::tracer::setTracingState(nullptr); });
    return state_->getValue(tensor);
  }

  void addGraphInput(const at::Tensor& tensor) {
    jit::Value* value = state_->graph->addInput();
    value->inferTypeFrom(tensor);
    state_->setValue(tensor, value);
  }

  /// Does nothing for a tensor that the trace knows.
  void addLeaf(Leaf leaf) {
    if (state_->hasValue(leaf.value)) return;
    addGraphInput(leaf.value);
    run_.outcome.work += kWorkPerWeight * static_cast<double>(leaf.value.numel());
    if (leaf.name.empty() && isBorrowed(leaf.value)) {
      leaf.value = leaf.value.clone();
      leaf.isCopy = true;
    } else if (leaf.value.has_storage() && leaf.value.is_cpu()) {
      outside_.insert(storageOf(leaf.value));
    }
    run_.recording.leaves.push_back(std::move(leaf));
  }

  void save(const at::Tensor& tensor) {
    const c10::StorageImpl* identity = storageOf(tensor);
    if (!outside_.contains(identity) || saved_.contains(identity)) return;
    const auto* bytes = static_cast<const char*>(identity->data());
    saved_[identity] = {tensor.storage(), {bytes, bytes + identity->nbytes()}};
  }

  // LibTorch's callbacks are plain functions, so this is how they find the recorder.
  static inline thread_local Recorder* current_ = nullptr;

  Run& run_;
  std::shared_ptr<jit::tracer::TracingState> state_ = std::make_shared<jit::tracer::TracingState>();
  std::shared_ptr<jit::tracer::TracingState> outerState_;
  Recorder* outer_;
  at::RecordFunctionGuard callbacksOn_;
  at::CallbackHandle callback_;
  std::exception_ptr failure_;
  /// The storages under the leaves, and the old content of those that may have been written.
  std::set<const c10::StorageImpl*> outside_;
  std::map<const c10::StorageImpl*, Saved> saved_;
};

double elementsComputed(const jit::Graph& graph) {
  double elements = 0;
  for (const jit::Node* node : graph.nodes()) {
    for (const jit::Value* output : node->outputs()) {
      const auto type = output->type()->cast<c10::TensorType>();
      if (type) elements += static_cast<double>(type->numel().value_or(0));
    }
  }
  return elements;
}

bool writesToAnArgument(const jit::Node& node) {
  const c10::FunctionSchema* schema = node.maybeSchema();
  return schema != nullptr && schema->is_mutable();
}

}  // namespace

Run record(const Function& function, const Tensors& inputs, const std::vector<Leaf>& weights) {
  Run run;
  try {
    Recorder(run).run(function, inputs, weights);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    run.outcome.error = messageOf(error);
  }
  run.outcome.work += elementsComputed(*run.recording.graph);
  return run;
}

void checkDataReads(const Recording& recording, bool weightsMayChange) {
  if (recording.reads.empty()) return;
  std::set<const jit::Value*> varying;
  for (const jit::Value* input : recording.graph->inputs()) {
    const Leaf* leaf = recording.leafOf(input);
    if (leaf == nullptr || leaf->isWritten || (weightsMayChange && !leaf->name.empty()))
      varying.insert(input);
  }
  const auto varies = [&](const jit::Value* value) { return varying.contains(value); };
  // After data is written to a fixed tensor, any view of that tensor may show it.
  const jit::Node* firstLeak = nullptr;
  for (const jit::Node* node : recording.graph->nodes()) {
    if (!std::ranges::any_of(node->inputs(), varies) && !node->isNondeterministic()) continue;
    if (firstLeak == nullptr && writesToAnArgument(*node) &&
        !(varies(node->input(0)) && node->schema().is_mutable({c10::SchemaArgType::input, 0}))) {
      firstLeak = node;
    }
    varying.insert(node->outputs().begin(), node->outputs().end());
  }
  for (const DataRead& read : recording.reads) {
    if (!varies(read.tensor) && (firstLeak == nullptr || read.after->isBefore(firstLeak))) continue;
    Problem problem = recording.problemAt(
        read.after,
        "the model reads a tensor's values into C++, and a trace would keep those of one call");
    problem.op = read.op;
    problem.source = read.site.lookUpCommand();
    refuseTrace({problem},
                "Compute with tensors instead, as with torch::where, or write that part in "
                "TorchScript, whose branches and loops convert.");
  }
}

}  // namespace jit2onnx::tracing
