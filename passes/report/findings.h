#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "symbolic/emit/value.h"
#include "symbolic/support/refusal.h"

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
  Failed(Refusal refusal, Site site) : refusal(std::move(refusal)), site(site) {}
  Refusal refusal;
  Site site;
};

/// Thrown by an operator that finds an input Failed. Its results are then that same value.
struct FailedInput : std::exception {
  explicit FailedInput(Value failed) : failed(std::move(failed)) {}
  Value failed;
};

/// What the walk has to tell the user.
///
/// The promise rests on `condemn`. A failure that only spoils a value may turn out harmless; one
/// that reaches a result, or may hide a write, must go through it, and then no file is written.
class Findings {
 public:
  Site site;      // Where the walk is.
  Site raisedAt;  // Where the ModelRaises that is in flight began.

  /// A failure here, which is listed only once something uses the value.
  Value unlisted(const Refusal& refusal) const { return std::make_shared<Failed>(refusal, site); }
  Value unlisted(const std::string& reason) const { return unlisted(Refusal(reason)); }
  /// Has a Failed value named if the export is refused. Both return it.
  Value list(const Value& failed);
  /// Lists it, and refuses the export.
  Value condemn(const Value& failed);
  void warn(const std::string& warning);

  /// If so, no result can be trusted, and there is at least one failure to say why.
  bool isCondemned() const { return condemned_; }
  const Values& failures() const { return failures_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  friend class Speculation;

  Values failures_;
  bool condemned_ = false;
  std::vector<std::string> warnings_;
};

/// Forgets the failures found while it lives, unless they are kept.
class Speculation {
 public:
  explicit Speculation(Findings& findings)
      : findings_(findings),
        site_(findings.site),
        count_(findings.failures_.size()),
        condemned_(findings.condemned_) {}
  ~Speculation();
  Speculation(const Speculation&) = delete;
  Speculation& operator=(const Speculation&) = delete;
  void keep() { kept_ = true; }

 private:
  Findings& findings_;
  Site site_;
  size_t count_;
  bool condemned_;
  bool kept_ = false;
};

inline bool isFailed(const Value& value) { return value.as<Failed>() != nullptr; }

}  // namespace jit2onnx
