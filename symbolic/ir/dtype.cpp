#include "symbolic/ir/dtype.h"

#include <algorithm>
#include <array>
#include <ostream>

#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

enum class Kind : uint8_t { Bool, Unsigned, Signed, Floating, Complex, Quantized };

// Numbered as c10::ScalarType. Rules have no need to name them, and know them by `isQuantized`.
constexpr DType kQInt8{12};
constexpr DType kQUInt8{13};
constexpr DType kQInt32{14};

constexpr auto kIntegerTypes = std::to_array<std::pair<DType, DType>>(
    {{kQInt8, DType::Int8}, {kQUInt8, DType::UInt8}, {kQInt32, DType::Int32}});

constexpr int kNoOnnxCode = -1;

struct Facts {
  DType dtype;
  Kind kind;
  int bytes;
  int digits;  // Binary digits of magnitude, or of mantissa.
  int onnxCode;
  std::array<std::string_view, 3> names;
};

constexpr auto kFacts = std::to_array<Facts>({
    {DType::Float32, Kind::Floating, 4, 24, 1, {"float32", "float", "fp32"}},
    {DType::Int64, Kind::Signed, 8, 63, 7, {"int64", "long"}},
    {DType::Bool, Kind::Bool, 1, 1, 9, {"bool"}},
    {DType::Float64, Kind::Floating, 8, 53, 11, {"float64", "double", "fp64"}},
    {DType::Float16, Kind::Floating, 2, 11, 10, {"float16", "half", "fp16"}},
    {DType::BFloat16, Kind::Floating, 2, 8, 16, {"bfloat16", "bf16"}},
    {DType::Int32, Kind::Signed, 4, 31, 6, {"int32", "int"}},
    {DType::Int16, Kind::Signed, 2, 15, 5, {"int16", "short"}},
    {DType::Int8, Kind::Signed, 1, 7, 3, {"int8"}},
    {DType::UInt8, Kind::Unsigned, 1, 8, 2, {"uint8"}},
    {DType::UInt16, Kind::Unsigned, 2, 16, 4, {"uint16"}},
    {DType::UInt32, Kind::Unsigned, 4, 32, 12, {"uint32"}},
    {DType::UInt64, Kind::Unsigned, 8, 64, 13, {"uint64"}},
    {DType::Complex64, Kind::Complex, 8, 24, 14, {"complex64", "cfloat"}},
    {DType::Complex128, Kind::Complex, 16, 53, 15, {"complex128", "cdouble"}},
    {kQUInt8, Kind::Quantized, 1, 8, kNoOnnxCode, {"quint8"}},
    {kQInt8, Kind::Quantized, 1, 7, kNoOnnxCode, {"qint8"}},
    {kQInt32, Kind::Quantized, 4, 31, kNoOnnxCode, {"qint32"}},
});

const Facts& facts(DType dtype) { return *std::ranges::find(kFacts, dtype, &Facts::dtype); }

}  // namespace

bool isFloating(DType dtype) { return facts(dtype).kind == Kind::Floating; }
bool isComplex(DType dtype) { return facts(dtype).kind == Kind::Complex; }
bool isInteger(DType dtype) {
  return facts(dtype).kind == Kind::Signed || facts(dtype).kind == Kind::Unsigned;
}
bool isUnsigned(DType dtype) { return facts(dtype).kind <= Kind::Unsigned; }
bool isHalf(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
int byteSize(DType dtype) { return facts(dtype).bytes; }

bool isQuantized(DType dtype) { return dtype >= kQInt8 && dtype <= kQInt32; }

DType integerType(DType quantized) {
  for (const auto& [whole, integer] : kIntegerTypes) {
    if (whole == quantized) return integer;
  }
  refuse(quantized, " is not a quantized dtype");
}

DType quantizedType(DType integer) {
  for (const auto& [whole, part] : kIntegerTypes) {
    if (part == integer) return whole;
  }
  refuse("no quantized dtype is made of ", integer);
}

bool represents(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (isQuantized(wide) || isQuantized(narrow)) return false;
  if (narrow == DType::BFloat16 && wide == DType::Float16) return false;  // Too little range.
  return facts(wide).kind >= facts(narrow).kind && facts(wide).digits >= facts(narrow).digits;
}

DType mathType(DType dtype) { return isHalf(dtype) ? DType::Float32 : dtype; }

std::string_view nameOf(DType dtype) { return facts(dtype).names[0]; }

std::optional<DType> dtypeNamed(std::string_view name) {
  constexpr std::string_view kPrefix = "torch.";
  if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  for (const Facts& row : kFacts) {
    if (!name.empty() && std::ranges::count(row.names, name) > 0) return row.dtype;
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << nameOf(dtype); }

std::optional<DType> dtypeWithTorchCode(int64_t code) {
  for (const Facts& row : kFacts) {
    if (static_cast<int64_t>(row.dtype) == code) return row.dtype;
  }
  return std::nullopt;
}

DType fromTorchCode(int64_t code) {
  const std::optional<DType> dtype = dtypeWithTorchCode(code);
  require(dtype.has_value(), "PyTorch's dtype number ", code, " (a narrow type) is not supported");
  return *dtype;
}

DType fromOnnxCode(int64_t code) {
  for (const Facts& row : kFacts) {
    if (row.onnxCode == code) return row.dtype;
  }
  refuse("ONNX's element type number ", code, " is not supported");
}

int onnxCode(DType dtype) {
  require(!isQuantized(dtype), "ONNX has no dtype for a ", dtype, " tensor; dequantize() it first");
  return facts(dtype).onnxCode;
}

}  // namespace jit2onnx
