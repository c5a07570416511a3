#include "passes/report/findings.h"

#include <exception>

#include "symbolic/support/internal_fault.h"

namespace jit2onnx {

Value Findings::list(const Value& failed) {
  ensure(isFailed(failed), "a value that has not failed is listed as a failure");
  if (failures_.empty() || failures_.back().as<Failed>() != failed.as<Failed>()) {
    failures_.push_back(failed);
  }
  return failed;
}

Value Findings::condemn(const Value& failed) {
  condemned_ = true;
  return list(failed);
}

void Findings::warn(const std::string& warning) {
  if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(warning);
}

Speculation::~Speculation() {
  findings_.site = site_;
  if (std::uncaught_exceptions() == 0) findings_.raisedAt = {};
  if (kept_) return;
  findings_.failures_.resize(count_);
  findings_.condemned_ = condemned_;
}

}  // namespace jit2onnx
