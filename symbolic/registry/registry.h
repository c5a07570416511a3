#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "symbolic/registry/call.h"

namespace jit2onnx {

using Symbolic = std::function<Value(Call&)>;
/// Given the call that made a view, and the view's new content, the new content of what it views.
using WriteBack = std::function<Tensor(Call&, Tensor updated)>;

/// How a new tensor lies in memory. It decides whether a later `reshape` of it is a view.
enum class ResultLayout : uint8_t {
  Unknown,
  LikeInputs,  // Contiguous if no input has its axes reordered, as for pointwise operators.
  Contiguous,
};

struct Rule;

/// The tensors that ONNX lacks.
enum class TensorForm : uint8_t { Complex, Quantized, Jagged };

/// Serves a call on tensors of one such form, mostly by running the ordinary rule on their parts.
/// symbolic/forms/forms.h lists them.
struct FormAdapter {
  TensorForm form;
  std::function<Value(const Rule&, Call&)> apply;
};

/// A symbolic, and the tags that tell the dispatcher what to do around it.
struct Rule {
  Symbolic symbolic;
  int lowestOpset = 0;
  std::vector<std::string> promoted = {};
  bool promotesToFloat = false;
  /// Without a tag, a result is fresh unless the schema marks it as an alias.
  std::optional<Aliasing> aliasing = std::nullopt;
  WriteBack writeBack = nullptr;
  ResultLayout layout = ResultLayout::Unknown;
  std::vector<std::string> typeOnly = {};
  std::vector<FormAdapter> adapters = {};
  bool makesJaggedTensor = false;
  bool isImpure = false;
  bool readsStorage = false;

  /// Applies from this opset on. The newest rule not above the target is chosen.
  Rule& since(int opset);
  /// Before the symbolic runs, these arguments become tensors of PyTorch's common dtype.
  Rule& promote(std::vector<std::string> arguments);
  /// The same, with integers and bools going on to float32.
  Rule& promoteToFloat(std::vector<std::string> arguments);
  /// A view needs no `writeBack`: without one, a write is scattered to the view's positions.
  Rule& aliases(Aliasing kind, WriteBack cheaperWriteBack = nullptr);
  Rule& pointwise();
  Rule& contiguous();
  /// Only the dtype and shape of these tensor arguments matter, not their content.
  Rule& readsTypeOf(std::vector<std::string> arguments);
  /// How it takes tensors of other forms. One for which it has no adapter is refused.
  Rule& takes(const std::vector<FormAdapter>& more);
  /// It may give a jagged tensor although all its arguments are dense.
  Rule& makesJagged();
  /// The result depends on more than the arguments' values, so LibTorch never computes it early.
  Rule& impure();
  /// It sees how its first argument lies in memory, as `as_strided` does. That makes it impure.
  Rule& seesStorage();

  /// Null if it has none.
  const FormAdapter* adapterFor(TensorForm form) const;
};

class Registry {
 public:
  /// `name` is "aten::add" for every overload on tensors, or "aten::add.Scalar" for one. The rule
  /// also serves the operator's in-place and `out=` variants.
  Rule& add(const std::string& name, Symbolic symbolic);
  /// For the overloads of `name` that neither take nor give a tensor, such as `int + float`.
  Rule& addForNumbers(const std::string& name, Symbolic symbolic);

  /// An operator with no rule is computed at export time if its arguments are known. This says that
  /// `name` must not be.
  void addImpureWithoutRule(std::string name) { impureWithoutRule_.insert(std::move(name)); }

  /// The newest rule not above `opset`; failing that the oldest, for the caller to refuse; or null.
  const Rule* find(const std::string& name, const std::string& overload, bool onNumbers,
                   int opset) const;

  using Rules = std::map<std::string, std::deque<Rule>>;
  const Rules& tensorRules() const { return tensorRules_; }
  const Rules& numberRules() const { return numberRules_; }
  const std::set<std::string>& impureWithoutRule() const { return impureWithoutRule_; }

 private:
  Rules tensorRules_;
  Rules numberRules_;
  std::set<std::string> impureWithoutRule_;
};

/// Built once, and never changed afterwards.
const Registry& builtInRules();

}  // namespace jit2onnx
