#include "symbolic/registry/call.h"

#include <algorithm>

#include "symbolic/emit/reduce.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

Call::Call(const Signature& signature, Values arguments)
    : signature_(&signature), arguments_(std::move(arguments)), read_(arguments_.size()) {}

std::optional<size_t> Call::positionOf(std::string_view argument) const {
  const std::vector<std::string>& names = signature_->arguments;
  const auto found = std::ranges::find(names, argument);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

size_t Call::requiredPosition(std::string_view argument) const {
  const std::optional<size_t> position = positionOf(argument);
  if (!position)
    refuseAs(RefusalKind::Argument, "this overload is not supported: it has no '", argument, "'");
  return *position;
}

bool Call::has(std::string_view argument) const {
  const std::optional<size_t> position = positionOf(argument);
  return position && !arguments_[*position].isNone();
}

void Call::ignore(std::initializer_list<std::string_view> arguments) {
  for (const std::string_view argument : arguments) {
    if (const std::optional<size_t> position = positionOf(argument)) read_[*position] = true;
  }
}

const Value& Call::value(size_t position) {
  requireAs(RefusalKind::Argument, position < arguments_.size(),
            "this overload is not supported: it has too few arguments");
  read_[position] = true;
  return arguments_[position];
}

const Value& Call::value(std::string_view argument) { return value(requiredPosition(argument)); }

Tensor Call::optionalTensor(std::string_view argument) {
  return has(argument) ? tensor(argument) : Tensor();
}

Tensors Call::tensors(std::string_view argument) {
  Tensors tensors;
  for (const Value& item : value(argument).elements()) {
    tensors.push_back(item.isNone() ? Tensor() : item.tensor());
  }
  return tensors;
}

Shape Call::sizes(std::string_view argument) {
  const Value& given = value(argument);
  if (given.as<Scalar>() != nullptr) return {given.scalar().size()};
  Shape sizes;
  for (const Value& item : given.elements()) sizes.push_back(item.scalar().size());
  return sizes;
}

Scalar Call::known(std::string_view argument) {
  const Scalar given = scalar(argument);
  require(given.known(), "'", argument, "' must be known at export time");
  return given;
}

Ints Call::integers(std::string_view argument, size_t count) {
  const Shape given = sizes(argument);
  require(allKnown(given), "'", argument, "' must be known at export time");
  return given.size() == 1 && count > 1 ? Ints(count, given[0].value()) : valuesOf(given);
}

int64_t Call::axis(std::string_view argument, int64_t rank) {
  return wrapAxis(integer(argument), rank);
}

DType Call::dtypeOr(DType otherwise) {
  return has("dtype") ? fromTorchCode(integer("dtype")) : otherwise;
}

std::optional<DType> Call::givenDType() const {
  const std::optional<size_t> position = positionOf("dtype");
  const Scalar* code = position ? arguments_[*position].as<Scalar>() : nullptr;
  if (code == nullptr || !code->known() || code->dtype() != DType::Int64) return std::nullopt;
  return dtypeWithTorchCode(code->integer());
}

void Call::followCopy(const Call& copy) {
  for (size_t i = 0; i < read_.size(); ++i) read_[i] = read_[i] || copy.read_[i];
  if (copy.aliasing_) aliasing_ = copy.aliasing_;
}

void Call::write(std::string_view argument, Tensor content) {
  writes_.emplace_back(requiredPosition(argument), content);
}

Ints reducedAxes(Call& call, Tensor x, std::string_view argument) {
  Ints axes = call.has(argument) ? call.integers(argument) : Ints();
  if (axes.empty() || x.rank() == 0) return allAxes(x);
  for (int64_t& axis : axes) axis = wrapAxis(axis, x.rank());
  std::ranges::sort(axes);
  return axes;
}

}  // namespace jit2onnx
