#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

namespace jit2onnx {

/// Numbered as c10::ScalarType, which is how TorchScript passes dtypes around.
enum class DType : int8_t {
  UInt8 = 0,
  Int8 = 1,
  Int16 = 2,
  Int32 = 3,
  Int64 = 4,
  Float16 = 5,
  Float32 = 6,
  Float64 = 7,
  Complex64 = 9,
  Complex128 = 10,
  Bool = 11,
  BFloat16 = 15,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,
};

bool isFloating(DType dtype);
bool isComplex(DType dtype);
/// True for the integer dtypes, and not for bool.
bool isInteger(DType dtype);
/// True for the unsigned integer dtypes and bool.
bool isUnsigned(DType dtype);
/// True for float16 and bfloat16.
bool isHalf(DType dtype);
int byteSize(DType dtype);

/// Whether it is one of PyTorch's quint8, qint8 and qint32.
bool isQuantized(DType dtype);
/// uint8, int8 or int32, for those three.
DType integerType(DType quantized);
DType quantizedType(DType integer);

/// Whether `wide` holds every value of `narrow` exactly.
bool represents(DType wide, DType narrow);
/// The dtype in which PyTorch does arithmetic on `dtype`: float32 for the half types.
DType mathType(DType dtype);

std::string_view nameOf(DType dtype);
/// Accepts PyTorch's names and the usual short ones, such as `long`, `fp16` and `torch.float32`.
std::optional<DType> dtypeNamed(std::string_view name);
std::ostream& operator<<(std::ostream& out, DType dtype);

std::optional<DType> dtypeWithTorchCode(int64_t code);
/// These two refuse a code that has no DType.
DType fromTorchCode(int64_t code);
DType fromOnnxCode(int64_t code);
int onnxCode(DType dtype);

}  // namespace jit2onnx
