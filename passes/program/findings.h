#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "symbolic/core/refusal.h"
#include "symbolic/core/value.h"

namespace torch::jit {
struct Node;
}

namespace jit2onnx {

struct Frame;

/// A node of the model, and the chain of calls that led to it.
struct Site {
  torch::jit::Node* node = nullptr;
  const Frame* frame = nullptr;
};

struct Frame {
  Site caller;
  std::string modulePath;
};

/// Stands for a value that could not be converted. It spreads to whatever is computed from it, so
/// the walk can go on, and it stops the export only if it reaches a result.
struct Failed : Handle {
  Failed(std::string reason, Site site, int neededOpset = 0)
      : reason(std::move(reason)), site(site), neededOpset(neededOpset) {}
  std::string reason;
  Site site;
  int neededOpset;
};

/// Thrown by an operator that finds an input Failed. Its results are then that same value.
struct FailedInput : std::exception {
  explicit FailedInput(Value failed) : failed(std::move(failed)) {}
  Value failed;
};

/// What the walk has to tell the user.
struct Findings {
  Site site;      // Where the walk is.
  Site raisedAt;  // Where the ModelRaises that is in flight began.
  std::vector<Value> failures;
  /// Set when something unconverted may have had effects, so that no result can be trusted.
  bool fatal = false;
  std::vector<std::string> warnings;

  /// A failure here. It is listed if the export is refused.
  Value fail(const Refusal& refusal) {
    return failures.emplace_back(unlisted(refusal.what(), refusal.neededOpset()));
  }
  /// A failure that is listed only once something uses the value.
  Value unlisted(std::string reason, int neededOpset = 0) const {
    return std::make_shared<Failed>(std::move(reason), site, neededOpset);
  }
  Value list(const Value& failed) {
    if (failures.empty() || failures.back().as<Failed>() != failed.as<Failed>()) {
      failures.push_back(failed);
    }
    return failed;
  }
  void warn(const std::string& warning) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
};

inline bool isFailed(const Value& value) { return value.as<Failed>() != nullptr; }

}  // namespace jit2onnx
