#include "passes/custom/composite.h"

#include <ATen/core/jit_type.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "passes/custom/placeholder.h"
#include "passes/custom/placeholder_number.h"
#include "passes/program/flow.h"

namespace jit2onnx {
namespace {

// A key above autograd that PyTorch itself leaves unused. While it is in the thread's key set,
// every operator reaches our fallback before anything else is done with it.
constexpr auto kInterceptionKey = c10::DispatchKey::TESTING_ONLY_GenericMode;
constexpr auto kKernelKey = c10::DispatchKey::CompositeImplicitAutograd;

constexpr auto kRunTime = "it needs a number or a list that is known only at run time";

class Run;
thread_local Run* currentRun = nullptr;

/// One call of a composite kernel.
class Run {
 public:
  Run(Memory& memory, IValues& ivalues, const InnerCall& inner)
      : memory_(memory), ivalues_(ivalues), inner_(inner) {}

  Values call(const c10::OperatorHandle& op, const Values& arguments) {
    const auto finish = c10::make_scope_exit([&, outer = std::exchange(currentRun, this)] {
      currentRun = outer;
      questions_->isOver = true;
    });
    torch::jit::Stack stack = forKernel(arguments, op.schema().arguments());
    std::string raised;
    try {
      const c10::impl::IncludeDispatchKeyGuard intercept(kInterceptionKey);
      op.callBoxedForDispatchKey(kKernelKey, stack);
    } catch (const std::exception& error) {
      raised = "it raises: " + messageOf(error);
    }
    if (failure_) std::rethrow_exception(failure_);
    require(questions_->unanswered.empty(), questions_->unanswered);
    require(raised.empty(), raised);
    require(questions_->presumedStrided == nullptr, "it asks whether a tensor is contiguous");
    Values results;
    for (const c10::IValue& result : stack) results.push_back(fromKernel(result));
    return results;
  }

  void intercept(const c10::OperatorHandle& op, torch::jit::Stack& stack) try {
    const c10::impl::ForceDispatchKeyGuard asOutside(outerKeys_);
    const c10::FunctionSchema& schema = op.schema();
    const auto given = torch::jit::pop(stack, schema.arguments().size());
    if (const auto* strided = std::exchange(questions_->presumedStrided, nullptr)) {
      require(schema.name() == "aten::contiguous" && given[0].unsafeToTensorImpl() == strided,
              "it asks whether a tensor is contiguous");
    }
    log_ += message(schema.name(), ".", schema.overload_name(), "\n");
    Values arguments;
    for (const c10::IValue& argument : given) arguments.push_back(fromKernel(argument));
    for (c10::IValue& result : forKernel(inner_(schema, arguments), schema.returns())) {
      stack.push_back(std::move(result));
    }
  } catch (const std::exception&) {
    // The kernel may catch it, or Python may change it into another.
    if (!failure_) failure_ = std::current_exception();
    throw;
  }

  /// The operators that were called, with all but their placeholder arguments.
  const std::string& log() const { return log_; }

 private:
  torch::jit::Stack forKernel(const Values& values, const std::vector<c10::Argument>& declared) {
    torch::jit::Stack stack;
    for (const Value& value : values)
      stack.push_back(forKernel(value, declared[stack.size()].type()));
    return stack;
  }

  c10::IValue forKernel(const Value& value, const c10::TypePtr& type) {
    if (isFailed(value)) throw FailedInput(value);
    if (type->kind() == c10::TypeKind::OptionalType && !value.isNone()) {
      return forKernel(value, type->containedType(0));
    }
    if (value.isNone() && type->kind() == c10::TypeKind::TensorType) return at::Tensor();
    if (const auto* tensor = value.as<TensorRef>()) {
      at::Tensor& placeholder = placeholders_[tensor];
      if (!placeholder.defined()) placeholder = makePlaceholder(value, questions_);
      return placeholder;
    }
    if (type->kind() == c10::TypeKind::DeviceObjType) return c10::Device(c10::kCPU);
    if (const auto* number = value.as<Scalar>();
        number != nullptr && number->dtype() == DType::Int64) {
      return placeholderFor(number->size(), questions_);
    }
    if (const auto* box = value.as<Box>()) return forKernel(memory_.read(*box->cell), type);
    if (value.is(Value::Group::List) && type->kind() == c10::TypeKind::ListType) {
      c10::impl::GenericList list(type->containedType(0));
      require(list.elementType()->kind() != c10::TypeKind::IntType || IValues::isKnown(value),
              kRunTime);
      for (const Value& item : *value.items()) list.push_back(forKernel(item, list.elementType()));
      return list;
    }
    require(IValues::isKnown(value), kRunTime);
    return IValues::exported(value, type);
  }

  Value fromKernel(const c10::IValue& value) {
    if (value.isSymInt()) return sizeOf(value.toSymInt());
    if (value.isList()) {
      Values items;
      for (const c10::IValue& item : value.toListRef()) items.push_back(fromKernel(item));
      return memory_.newBox(list(std::move(items)));
    }
    const Value* reference = value.isTensor() ? referenceOf(value.toTensor()) : nullptr;
    if (reference != nullptr) return *reference;
    log_ += message(value, "\n");
    if (!value.isTensor() || !value.toTensor().defined()) return ivalues_.literal(value);
    // It may lie on the kernel's stack, or change later.
    at::Tensor copy = value.toTensor().clone();
    if (value.unsafeToTensorImpl()->is_wrapped_number())
      copy.unsafeGetTensorImpl()->set_wrapped_number(true);
    return ivalues_.literal(copy);
  }

  Memory& memory_;
  IValues& ivalues_;
  const InnerCall& inner_;
  const c10::impl::LocalDispatchKeySet outerKeys_ = c10::impl::tls_local_dispatch_key_set();
  const std::shared_ptr<Questions> questions_ = std::make_shared<Questions>();
  std::unordered_map<const TensorRef*, at::Tensor> placeholders_;
  std::exception_ptr failure_;
  std::string log_;
};

void intercept(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  require(currentRun != nullptr, "it calls an operator on another thread");
  currentRun->intercept(op, *stack);
}

void registerFallback() {
  static const torch::Library kLibrary = [] {
    torch::Library library(torch::Library::IMPL, "_", kInterceptionKey, __FILE__, __LINE__);
    library.fallback(torch::CppFunction::makeFromBoxedFunction<intercept>());
    return library;
  }();
}

}  // namespace

bool isComposite(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  const auto has = [&](Key key) { return op.hasKernelForDispatchKey(key); };
  return has(kKernelKey) && !has(Key::CPU) && !has(Key::CompositeExplicitAutograd) &&
         !has(Key::CompositeExplicitAutogradNonFunctional) && !has(Key::AutogradCPU);
}

Values runComposite(const c10::OperatorHandle& op, const Values& arguments, Memory& memory,
                    IValues& ivalues, const InnerCall& inner) {
  registerFallback();
  // A rehearsal shows up a kernel that counts its calls, or draws numbers of its own.
  Run rehearsal(memory, ivalues, inner);
  {
    Speculation speculation(memory.findings());
    const Heap::Trial trial(memory.heap());
    rehearsal.call(op, arguments);
  }
  Run run(memory, ivalues, inner);
  Values results = run.call(op, arguments);
  require(run.log() == rehearsal.log(), "it does not do the same on each call");
  return results;
}

}  // namespace jit2onnx
