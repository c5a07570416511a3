#include "symbolic/emit/builder.h"

#include <utility>

#include "symbolic/support/internal_fault.h"

namespace jit2onnx {
namespace {

// Per thread, so exports that run at once share nothing.
thread_local Builder* active = nullptr;

}  // namespace

Builder& builder() {
  ensure(active != nullptr, "no export is running on this thread");
  return *active;
}

Builder::Builder(const BuilderSettings& settings)
    : settings_(settings), draft_(settings.opset), outer_(std::exchange(active, this)) {}

Builder::~Builder() { active = outer_; }

}  // namespace jit2onnx
