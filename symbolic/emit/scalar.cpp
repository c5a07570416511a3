#include "symbolic/emit/scalar.h"

#include <bit>
#include <cmath>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/ir/size_table.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

Scalar Scalar::of(Tensor x) {
  require(!isComplex(x.dtype()), "complex numbers are not supported outside tensors");
  x = reshape(x, {});
  if (isInteger(x.dtype())) return toSize(x);
  if (x.isConstant()) {
    const double value = knownReals(x)[0];
    return x.dtype() == DType::Bool ? Scalar(value != 0) : Scalar(value);
  }
  Scalar scalar = false;
  scalar.content_ = x.dtype() == DType::Bool ? x : cast(x, DType::Float64);
  return scalar;
}

DType Scalar::dtype() const {
  if (const auto* tensor = std::get_if<Tensor>(&content_)) return tensor->dtype();
  if (std::holds_alternative<Size>(content_)) return DType::Int64;
  return std::holds_alternative<double>(content_) ? DType::Float64 : DType::Bool;
}

bool Scalar::known() const {
  if (const auto* size = std::get_if<Size>(&content_)) return size->known();
  return !std::holds_alternative<Tensor>(content_);
}

bool Scalar::sameAs(const Scalar& other) const {
  if (dtype() != other.dtype() || known() != other.known()) return false;
  if (dtype() == DType::Int64) return size() == other.size();
  if (known()) return std::bit_cast<uint64_t>(real()) == std::bit_cast<uint64_t>(other.real());
  return tensor().is(other.tensor());
}

double Scalar::real() const {
  require(known(), "it needs a number that is known only at run time");
  if (const auto* size = std::get_if<Size>(&content_)) return static_cast<double>(size->value());
  if (const auto* flag = std::get_if<bool>(&content_)) return *flag ? 1 : 0;
  return std::get<double>(content_);
}

Size Scalar::size() const {
  if (const auto* size = std::get_if<Size>(&content_)) return *size;
  if (const auto* tensor = std::get_if<Tensor>(&content_)) return toSize(*tensor);
  require(std::abs(real()) < 0x1p63, real(), " does not fit in an integer");
  return static_cast<int64_t>(real());
}

Scalar Scalar::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  if (dtype == DType::Int64) return size();
  if (known()) return dtype == DType::Bool ? Scalar(truth()) : Scalar(real());
  if (dtype == DType::Bool && this->dtype() == DType::Int64 && provablyDiffer(size(), 0)) {
    return true;
  }
  return of(tensor(dtype));
}

Tensor Scalar::tensor(DType dtype) const {
  if (const auto* tensor = std::get_if<Tensor>(&content_)) return cast(*tensor, dtype);
  if (const auto* size = std::get_if<Size>(&content_)) {
    return size->known() ? constant(size->value(), dtype) : cast(toTensor(*size), dtype);
  }
  return constant(real(), dtype);
}

int Scalar::depth() const {
  if (const auto* tensor = std::get_if<Tensor>(&content_)) return tensor->info().block->depth;
  return dtype() == DType::Int64 ? depthOf(size()) : 0;
}

}  // namespace jit2onnx
