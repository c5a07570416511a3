#pragma once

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

/// One reason why a model cannot be converted, with the first place where it arises.
struct Problem {
  std::string op;  ///< Such as "aten::svd".
  std::string reason;
  int count = 0;  ///< At how many places.
  std::string modulePath;
  std::string source;  ///< "file:line: code", if the model carries it.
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
