// Undoes what an eager model writes to its tensors while it is traced or verified. A storage is
// copied just before it is first written, so a model that writes nothing costs no memory.

#include <ATen/TracerMode.h>
#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/library.h>

#include <unordered_map>

namespace jit2onnx {
namespace {

bool hasBytes(const at::Tensor& x) {
  return x.defined() && x.has_storage() && !x.is_meta() && !x.is_nested();
}

template <typename Visit>
void forEachTensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor() && hasBytes(value.toTensor())) visit(value.toTensor());
  if (!value.isTensorList()) return;
  for (const c10::IValue& item : value.toListRef()) {
    if (hasBytes(item.toTensor())) visit(item.toTensor());
  }
}

at::Tensor bytesOf(const c10::Storage& storage, int64_t count) {
  return at::empty({0}, at::TensorOptions(storage.device()).dtype(at::kByte))
      .set_(storage, 0, {count}, {1});
}

/// Keeps the journal's own operators out of the journal, and out of the trace.
struct Unobserved {
  at::DisableRecordFunctionGuard unrecorded;
  at::tracer::impl::NoTracerDispatchMode untraced;
};

class Journal {
 public:
  void watch(const at::Tensor& x) {
    const auto [entry, isNew] = entries_.try_emplace(x.storage().unsafeGetStorageImpl());
    if (isNew)
      entry->second = {x, x.storage(), x.sizes().vec(), x.strides().vec(), x.storage_offset()};
  }

  bool needsCopyOf(const at::Tensor& x) const {
    const auto found = entries_.find(x.storage().unsafeGetStorageImpl());
    return found != entries_.end() && !found->second.before.defined();
  }

  void beforeWriteTo(const at::Tensor& x) {
    if (!needsCopyOf(x)) return;
    const Unobserved unobserved;
    entries_.at(x.storage().unsafeGetStorageImpl()).before =
        bytesOf(x.storage(), static_cast<int64_t>(x.storage().nbytes())).clone();
  }

  std::vector<at::Tensor> written() const {
    std::vector<at::Tensor> tensors;
    for (const auto& [address, entry] : entries_) {
      if (entry.before.defined()) tensors.push_back(entry.tensor);
    }
    return tensors;
  }

  void undo() const {
    const Unobserved unobserved;
    for (const auto& [address, entry] : entries_) {
      if (!entry.before.defined()) continue;
      bytesOf(entry.storage, entry.before.numel()).copy_(entry.before);
      // As after `unsqueeze_`.
      if (entry.tensor.sizes() != entry.sizes || entry.tensor.strides() != entry.strides) {
        entry.tensor.unsafeGetTensorImpl()->set_sizes_and_strides(entry.sizes, entry.strides,
                                                                  entry.offset);
      }
    }
  }

 private:
  struct Entry {
    at::Tensor tensor;
    c10::Storage storage;
    std::vector<int64_t> sizes;
    std::vector<int64_t> strides;
    int64_t offset = 0;
    at::Tensor before = {};
  };

  std::unordered_map<const c10::StorageImpl*, Entry> entries_;
};

struct OpenJournals {
  /// The innermost is last.
  std::vector<Journal> nested;
  at::CallbackHandle callback = 0;
};

OpenJournals& journals() {
  thread_local OpenJournals open;
  return open;
}

/// Whether the operator writes to that item of `stack`, which ends with its arguments.
bool writes(const c10::FunctionSchema& schema, size_t item,
            c10::ArrayRef<const c10::IValue> stack) {
  const size_t count = schema.arguments().size();
  if (count > stack.size() || item < stack.size() - count) return false;
  const c10::ArrayRef<const c10::IValue> inputs = stack.slice(stack.size() - count);
  const c10::Argument& argument = schema.arguments()[item - (stack.size() - count)];
  if (argument.alias_info() != nullptr) return argument.alias_info()->isWrite();
  // The schemas of the norms do not say that they update their statistics.
  if (!argument.name().starts_with("running_")) return false;
  return std::ranges::none_of(std::array{"training", "use_input_stats"}, [&](const char* flag) {
    const std::optional<int> index = schema.argumentIndexWithName(flag);
    return index && inputs[*index].isBool() && !inputs[*index].toBool();
  });
}

std::unique_ptr<at::ObserverContext> beforeOperator(const at::RecordFunction& call) {
  std::vector<Journal>& nested = journals().nested;
  if (nested.empty()) return nullptr;
  const auto& tracing = torch::jit::tracer::getTracingState();
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  std::optional<c10::FunctionSchema> schema;
  for (size_t i = 0; i < inputs.size(); ++i) {
    forEachTensor(inputs[i], [&](const at::Tensor& x) {
      // It is about to become a constant of the trace.
      if (tracing && !tracing->hasValue(x)) nested.back().watch(x);
      for (Journal& journal : nested) {
        if (!journal.needsCopyOf(x)) continue;
        if (!schema) schema = call.operator_schema();
        if (schema && writes(*schema, i, inputs)) journal.beforeWriteTo(x);
      }
    });
  }
  return nullptr;
}

void watch(const std::vector<at::Tensor>& tensors) {
  OpenJournals& open = journals();
  if (open.nested.empty()) {
    open.callback = at::addThreadLocalCallback(at::RecordFunctionCallback(beforeOperator)
                                                   .needsInputs(true)
                                                   .scopes({at::RecordScope::FUNCTION}));
  }
  Journal& journal = open.nested.emplace_back();
  for (const at::Tensor& tensor : tensors) {
    if (hasBytes(tensor)) journal.watch(tensor);
  }
}

std::vector<at::Tensor> written() {
  TORCH_CHECK(!journals().nested.empty(), "no tensors are being watched");
  return journals().nested.back().written();
}

void undo() {
  OpenJournals& open = journals();
  TORCH_CHECK(!open.nested.empty(), "no tensors are being watched");
  const Journal last = std::move(open.nested.back());
  open.nested.pop_back();
  if (open.nested.empty()) at::removeCallback(open.callback);
  last.undo();
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_watch(Tensor[] tensors) -> ()", watch);
  library.def("_written() -> Tensor[]", written);
  library.def("_undo() -> ()", undo);
}

}  // namespace jit2onnx
