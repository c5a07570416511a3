#include "symbolic/target/target.h"

#include <array>

#include "symbolic/ir/onnx_operators.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"
#include "symbolic/target/open_point.h"

namespace jit2onnx {
namespace {

// In the order in which they are tried.
constexpr std::array kWiderDtypes = {DType::Bool,    DType::Int32, DType::Int64, DType::Float32,
                                     DType::Float64, DType::UInt8, DType::Int8,  DType::Int16,
                                     DType::UInt32,  DType::UInt64};

/// The operators whose sums may overflow, or whose differences cancel, in a half type. Products of
/// matrices and convolutions are not listed: half precision is chosen for their speed.
bool hasDelicateIntermediates(std::string_view type) {
  static const NameSet kTypes(
      "AveragePool BatchNormalization CumSum Elu Gelu GlobalAveragePool GridSample "
      "InstanceNormalization "
      "LayerNormalization RMSNormalization ReduceL1 ReduceL2 ReduceMean ReduceProd ReduceSum "
      "ReduceSumSquare Selu Softmax");
  return kTypes.contains(type);
}

}  // namespace

DTypeSet dtypes(std::string_view letters) {
  static const std::map<char, DType> kLetters = {
      {'b', DType::Bool},    {'i', DType::Int32},  {'l', DType::Int64},   {'f', DType::Float32},
      {'d', DType::Float64}, {'u', DType::UInt8},  {'c', DType::Int8},    {'s', DType::Int16},
      {'U', DType::UInt32},  {'L', DType::UInt64}, {'h', DType::Float16}, {'B', DType::BFloat16},
  };
  DTypeSet set;
  for (const char letter : letters) set.insert(kLetters.at(letter));
  return set;
}

const OnnxSchema::Parameter& dataParameter(std::string_view type, const OnnxSchema& schema) {
  return schema.input(type == "Where" ? 1 : 0);
}

bool TargetProfile::hasOperator(std::string_view type, int opset) const {
  const int* first = missingFrom.find(type);
  return first == nullptr || opset < *first;
}

void TargetProfile::requireOperator(std::string_view type, int opset) const {
  if (hasOperator(type, opset)) return;
  const int first = *missingFrom.find(type);
  requireAs(
      RefusalKind::Target, first > 0, title, " has no ", type,
      type.find("Sequence") != std::string_view::npos ? ", and so no list of run-time length" : "");
  refuseAs(RefusalKind::Target, title, " has no ", type, " from opset ", first,
           " on; choose a lower opset, or the target 'onnx'");
}

std::optional<DType> TargetProfile::dtypeToRunIn(std::string_view type, const OnnxSchema& schema,
                                                 const OnnxSchema::Parameter& parameter,
                                                 DType dtype, int opset) const {
  const Kernels* listed = kernels.find(type);
  const bool isLimited = (listed != nullptr || otherKernels) &&
                         (parameter.typeVariable == dataParameter(type, schema).typeVariable ||
                          type == "Pow" || dtype == DType::BFloat16);
  const auto accepts = [&](DType candidate) {
    if (!parameter.dtypes.contains(candidate)) return false;
    if (isHalf(candidate) && hasDelicateIntermediates(type) &&
        !settles(OpenPoint::HalfIntermediates))
      return false;
    if (!isLimited) return true;
    if (listed == nullptr) return otherKernels->contains(candidate);
    const bool isLate = listed->later != 0 && opset >= listed->later;
    return (isLate ? listed->laterDtypes : listed->dtypes)
        .contains(widensFloat16 && candidate == DType::Float16 ? DType::Float32 : candidate);
  };
  if (accepts(dtype)) return dtype;
  for (const DType wider : kWiderDtypes) {
    if (wider == DType::Float64 && has(Fault::Float64InFloat32)) continue;
    // Integers must stay integers, so that the cast back wraps as PyTorch does.
    const bool sameArithmetic = !doesArithmetic(type) || isFloating(wider) == isFloating(dtype);
    if (accepts(wider) && represents(wider, dtype) && sameArithmetic) return wider;
  }
  return std::nullopt;
}

const TargetProfile& specificationTarget() {
  static const TargetProfile kTarget = {"ONNX"};
  return kTarget;
}

}  // namespace jit2onnx
