#include "symbolic/support/neutral_state.h"

#include <ATen/ThreadLocalState.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <cfenv>
#include <future>
#include <mutex>

namespace jit2onnx {
namespace {

namespace tracer = torch::jit::tracer;

const at::ThreadLocalState& stateOfNewThread() {
  static const at::ThreadLocalState kState =
      std::async(std::launch::async, [] { return at::ThreadLocalState(); }).get();
  return kState;
}

/// LibTorch has one default dtype for the whole process, so the last export to end gives it back.
class Float32ByDefault {
 public:
  Float32ByDefault() {
    const std::scoped_lock lock(mutex);
    ++holders;
    if (c10::get_default_dtype() == at::kFloat) return;
    setAside = c10::get_default_dtype();
    c10::set_default_dtype(caffe2::TypeMeta::Make<float>());
  }
  ~Float32ByDefault() {
    const std::scoped_lock lock(mutex);
    if (--holders == 0 && setAside) c10::set_default_dtype(*std::exchange(setAside, {}));
  }
  Float32ByDefault(const Float32ByDefault&) = delete;
  Float32ByDefault& operator=(const Float32ByDefault&) = delete;

  static bool hostHasOther() {
    const std::scoped_lock lock(mutex);
    return setAside || c10::get_default_dtype() != at::kFloat;
  }

 private:
  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline std::optional<caffe2::TypeMeta> setAside;
};

class NoTracer {
 public:
  NoTracer() { tracer::setTracingState(nullptr); }
  ~NoTracer() { tracer::setTracingState(std::move(state_)); }
  NoTracer(const NoTracer&) = delete;
  NoTracer& operator=(const NoTracer&) = delete;

 private:
  std::shared_ptr<tracer::TracingState> state_ = tracer::getTracingState();
};

/// Undoes `torch.set_flush_denormal`, and another rounding direction.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  std::fenv_t saved_ = {};
};

}  // namespace

class NeutralState::Guards {
  at::ThreadLocalStateGuard threadState_{stateOfNewThread()};
  // Setting the tracer changes the dispatch keys, and fails under those of a dispatch mode.
  NoTracer noTracer_;
  c10::NoGradGuard noGrad_;
  torch::jit::GraphOptimizerEnabledGuard optimizer_{true};
  DefaultFloatingPoint floatingPoint_;
  Float32ByDefault dtype_;
};

NeutralState::NeutralState() : guards_(std::make_unique<Guards>()) {}
NeutralState::~NeutralState() = default;

void NeutralState::asCaller(const std::function<void()>& action) {
  guards_.reset();
  const auto back = c10::make_scope_exit([&] { guards_ = std::make_unique<Guards>(); });
  action();
}

bool hasOtherDefaultDType() { return Float32ByDefault::hostHasOther(); }

}  // namespace jit2onnx
