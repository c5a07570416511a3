#include "passes/custom/placeholder_number.h"

#include <c10/core/SymNodeImpl.h>

#include "symbolic/emit/conditions.h"

namespace jit2onnx {
namespace {

using c10::SymNode;

class Number final : public c10::SymNodeImpl {
 public:
  Number(Scalar value, std::shared_ptr<Questions> questions)
      : value_(value), questions_(std::move(questions)) {}

  static const Scalar& of(const SymNode& node) {
    const auto* number = dynamic_cast<const Number*>(node.get());
    require(number != nullptr, "it has a symbolic number of its own");
    return number->value();
  }

  bool is_int() override { return value().dtype() == DType::Int64; }
  bool is_bool() override { return value().dtype() == DType::Bool; }
  bool is_float() override { return false; }
  bool has_hint() override { return value().known(); }
  std::string str() override { return "a free size"; }
  std::optional<int64_t> maybe_as_int() override {
    return value().known() ? std::optional(value().integer()) : std::nullopt;
  }

  SymNode clone() override { return like(value()); }
  SymNode wrap_int(int64_t number) override { return like(number); }
  SymNode wrap_bool(bool truth) override { return like(truth); }

  SymNode neg() override { return like(-size()); }
  SymNode add(const SymNode& other) override { return like(size() + of(other).size()); }
  SymNode sub(const SymNode& other) override { return like(size() - of(other).size()); }
  SymNode mul(const SymNode& other) override { return like(size() * of(other).size()); }
  SymNode floordiv(const SymNode& other) override {
    return like(floorDiv(size(), of(other).size()));
  }
  SymNode mod(const SymNode& other) override { return like(floorMod(size(), of(other).size())); }
  SymNode sym_min(const SymNode& other) override { return like(min(size(), of(other).size())); }
  SymNode sym_max(const SymNode& other) override { return like(max(size(), of(other).size())); }

  SymNode eq(const SymNode& other) override { return like(isEqual(value(), of(other))); }
  SymNode ne(const SymNode& other) override { return eq(other)->sym_not(); }
  SymNode lt(const SymNode& other) override { return like(isLess(value(), of(other))); }
  SymNode le(const SymNode& other) override { return like(isAtMost(value(), of(other))); }
  SymNode gt(const SymNode& other) override { return like(isLess(of(other), value())); }
  SymNode ge(const SymNode& other) override { return like(isAtMost(of(other), value())); }
  SymNode sym_and(const SymNode& other) override { return like(both(value(), of(other))); }
  SymNode sym_or(const SymNode& other) override { return like(either(value(), of(other))); }
  SymNode sym_not() override { return like(negation(value())); }

  int64_t int_() override { return known().integer(); }
  bool bool_() override { return known().truth(); }
  int64_t guard_int(const char* /*file*/, int64_t /*line*/) override { return int_(); }
  bool guard_bool(const char* /*file*/, int64_t /*line*/) override { return bool_(); }
  bool statically_known_true(const char* /*file*/, int64_t /*line*/) override {
    return value().is(1);
  }
  /// An assertion. The inputs on which it fails are outside the promise.
  bool expect_true(const char* /*file*/, int64_t /*line*/) override { return !value().is(0); }

 private:
  const Scalar& value() const {
    questions_->checkRunning();
    return value_;
  }
  Size size() const { return value().size(); }
  const Scalar& known() const {
    if (!value().known()) questions_->decline("it reads a size that is free");
    return value_;
  }
  SymNode like(const Scalar& value) const { return c10::make_intrusive<Number>(value, questions_); }

  Scalar value_;
  std::shared_ptr<Questions> questions_;
};

}  // namespace

c10::SymInt placeholderFor(Size size, std::shared_ptr<Questions> questions) {
  if (size.known()) return size.value();
  return c10::SymInt(SymNode(c10::make_intrusive<Number>(size, std::move(questions))));
}

Size sizeOf(const c10::SymInt& number) {
  const std::optional<int64_t> known = number.maybe_as_int();
  return known ? Size(*known) : Number::of(number.toSymNode()).size();
}

}  // namespace jit2onnx
