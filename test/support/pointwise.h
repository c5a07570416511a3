#pragma once

// Inputs for the tests of pointwise operators, as TorchScript expressions.

#include <map>
#include <string>

#include "test/support/script.h"

namespace jit2onnx::test {

/// Zeros of both signs, poles, both sides of each change of formula, and what is not finite.
inline const std::string kReals =
    "[0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, -0.5, 1e-4, 0.999, 1.7, -2.6, 4.4, 9.3, -25.5, 70.0, "
    "float('inf'), float('-inf'), float('nan')]";
inline const std::string kFiniteReals = "[0.0, 1.0, -1.0, 0.3, -0.7, 1.9, 2.2, -4.4, 8.5, 25.5]";
/// Among them are values that float64 cannot hold, and pairs that differ only in bit 31.
inline const std::string kIntegers =
    "[0, 1, -1, 2, 3, -9, 39, 63, 64, 255, 2147483648, 4294967301, 4611686018427387905]";

inline std::string tensorOf(const std::string& values, const std::string& dtype) {
  const std::map<std::string, std::string> codes = {
      {"uint8", "0"}, {"int8", "1"},    {"int16", "2"},   {"int32", "3"},
      {"int64", "4"}, {"float16", "5"}, {"float32", "6"}, {"float64", "7"}};
  const std::string& exact = codes.at(dtype.starts_with("float") ? "float64" : "int64");
  return "torch.tensor(" + values + ", dtype=" + exact + ").to(" + codes.at(dtype) + ")";
}

/// Tries `source` with `x` running through `values`, and `y` through them on another axis.
inline testing::AssertionResult agreesOn(const std::string& source, const std::string& values,
                                         const std::string& dtype, int opset = 18) {
  const std::string x = tensorOf(values, dtype);
  return agrees(source, {"x:" + dtype + "[n]", "y:" + dtype + "[n,1]"},
                {.opset = opset, .examples = {x + ", " + x + ".unsqueeze(1)"}});
}

}  // namespace jit2onnx::test
