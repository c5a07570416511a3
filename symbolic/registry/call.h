#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// An operator's schema, as far as rules need it.
struct Signature {
  std::string name;  // Such as "aten::add".
  std::string overload;
  std::vector<std::string> arguments;
};

/// How a result shares memory with the operator's first argument.
enum class Aliasing : uint8_t {
  Fresh,
  Self,              // It is that very tensor.
  View,              // A view whose axes keep their order in memory: a slice or an expansion.
  ReorderedView,     // Any other view: a transpose, a diagonal, windows.
  Reshaped,          // A view of all its elements in the same order.
  ReshapedOrCopy,    // The same, or a copy where the strides allow no such view.
  ContiguousOrCopy,  // That tensor if it is contiguous, or else a contiguous copy.
  Unknown,           // It may share memory with any tensor argument.
};

/// One call of an operator. Arguments are read by their schema names, with defaults filled in.
/// The dispatcher refuses a call in which an argument differs from its default and was not read.
class Call {
 public:
  Call(const Signature& signature, Values arguments);

  const std::string& name() const { return signature_->name; }
  const std::string& overload() const { return signature_->overload; }

  /// Whether this overload has the argument, and it is not None. This does not count as reading.
  bool has(std::string_view argument) const;
  /// Declares arguments irrelevant to the result. The overload need not have them.
  void ignore(std::initializer_list<std::string_view> arguments);

  const Value& value(std::string_view argument);
  /// For operators whose overloads name the same argument differently.
  const Value& value(size_t position);
  size_t argumentCount() const { return arguments_.size(); }

  Tensor tensor(std::string_view argument) { return value(argument).tensor(); }
  /// Empty if the argument is None, or is not in this overload.
  Tensor optionalTensor(std::string_view argument);
  /// None among the items gives an empty Tensor.
  Tensors tensors(std::string_view argument);

  /// These three may be known only at run time.
  Scalar scalar(std::string_view argument) { return value(argument).scalar(); }
  Size size(std::string_view argument) { return scalar(argument).size(); }
  /// One number counts as a list of one.
  Shape sizes(std::string_view argument);

  /// These refuse an argument that is known only at run time.
  int64_t integer(std::string_view argument) { return known(argument).integer(); }
  double real(std::string_view argument) { return known(argument).real(); }
  bool flag(std::string_view argument) { return known(argument).truth(); }
  const std::string& text(std::string_view argument) { return value(argument).text(); }
  /// With `count`, a single number is repeated, as for `kernel_size=3`.
  Ints integers(std::string_view argument, size_t count = 0);
  /// An axis of a tensor of that rank, counted from the front.
  int64_t axis(std::string_view argument, int64_t rank);
  /// The `dtype` argument, or `otherwise` if there is none.
  DType dtypeOr(DType otherwise);

  /// Overrides the rule's tag, for an operator whose aliasing depends on its arguments.
  void aliases(Aliasing aliasing) { aliasing_ = aliasing; }
  /// For an operator that changes an argument besides giving its result.
  void write(std::string_view argument, Tensor content);
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }

  // For the dispatcher.
  void replace(size_t position, Value value) { arguments_.at(position) = std::move(value); }
  std::optional<size_t> positionOf(std::string_view argument) const;
  /// The `dtype` argument, if it is known and names one. This does not count as reading.
  std::optional<DType> givenDType() const;
  /// Takes on what a rule did with a copy of this call: which arguments it read, and how it
  /// aliases.
  void followCopy(const Call& copy);
  const Values& arguments() const { return arguments_; }
  bool wasRead(size_t position) const { return read_[position]; }
  const std::optional<Aliasing>& aliasing() const { return aliasing_; }
  const std::vector<std::pair<size_t, Tensor>>& writes() const { return writes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  size_t requiredPosition(std::string_view argument) const;
  Scalar known(std::string_view argument);

  const Signature* signature_;
  Values arguments_;
  std::vector<bool> read_;
  std::optional<Aliasing> aliasing_;
  std::vector<std::pair<size_t, Tensor>> writes_;
  std::vector<std::string> warnings_;
};

/// The axes that a reduction's `dim` argument names. None, or an empty list, names them all.
Ints reducedAxes(Call& call, Tensor x, std::string_view argument = "dim");

}  // namespace jit2onnx
