#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace jit2onnx {

/// The base of everything that jit2onnx throws. `what()` is written for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options or input specs are malformed, or do not fit the model.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read as a model, or cannot be written.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A bug in jit2onnx, and nothing that is wrong with the model. The message asks for a report.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// One reason why a model cannot be converted, with the first place where it arises.
struct Problem {
  /// What a program may test, as `reason` may be reworded. Later releases may add kinds.
  enum class Kind : uint8_t {
    Unsupported,  ///< This use of the operator or construct does not convert.
    NoRule,       ///< Nothing says what the operator means in ONNX.
    Argument,     ///< Its rule does not cover this overload, or such an argument.
    Opset,        ///< A later opset would convert it.
    Target,       ///< The target's runtime lacks what it needs.
    Misfit,       ///< PyTorch, too, would reject tensors of these shapes or dtypes.
    Limit,        ///< The export has grown past one of its limits.
  };

  std::string op;  ///< Such as "aten::svd".
  std::string reason;
  int count = 0;  ///< At how many places.
  std::string modulePath;
  std::string source;  ///< "file:line: code", if the model carries it.
  Kind kind = Kind::Unsupported;
};

/// No ONNX file could be shown to compute what the model computes.
class ConversionError : public Error {
 public:
  ConversionError(const std::string& what, std::vector<Problem> problems)
      : Error(what), problems_(std::move(problems)) {}

  const std::vector<Problem>& problems() const { return problems_; }

 private:
  std::vector<Problem> problems_;
};

}  // namespace jit2onnx
