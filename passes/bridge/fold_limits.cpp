#include "passes/bridge/fold_limits.h"

#include <torch/csrc/jit/ir/ir.h>

#include <set>

#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

constexpr int64_t kMebibyte = int64_t{1024} * 1024;
constexpr int64_t kLargestTensor = 256 * kMebibyte;
constexpr int64_t kLongestString = kMebibyte;

/// Of the tensors or the text in `values`. A double, as it may overflow an integer.
double bytesIn(c10::ArrayRef<c10::IValue> values) {
  double bytes = 0;
  for (const c10::IValue& value : values) {
    if (value.isList()) {
      bytes += bytesIn(value.toListRef());
    } else if (value.isString()) {
      bytes += static_cast<double>(value.toStringRef().size());
    } else if (value.isTensor() && value.toTensor().defined()) {
      const at::Tensor& tensor = value.toTensor();
      bytes += static_cast<double>(tensor.numel()) * static_cast<double>(tensor.element_size());
    }
  }
  return bytes;
}

/// At least the length of the string that the operator gives.
double stringBound(const std::string& name, c10::ArrayRef<c10::IValue> arguments) {
  static const std::set<std::string_view> kPadding = {"aten::center", "aten::ljust", "aten::rjust",
                                                      "aten::zfill"};
  const auto text = [&](size_t position) { return bytesIn(arguments.at(position)); };
  const auto number = [&] { return static_cast<double>(arguments.at(1).toInt()); };
  if (kPadding.contains(name)) return std::max(text(0), number());
  if (name == "aten::mul" || name == "aten::expandtabs") return text(0) * number();
  if (name == "aten::replace") return text(0) * std::max(text(2), 1.0);
  if (name == "aten::join")
    return (text(0) * static_cast<double>(arguments.at(1).toListRef().size())) + text(1);
  return bytesIn(arguments);
}

/// The size of what a factory makes, from a run that allocates nothing. 0 if it cannot be run so.
double factoryBytes(jit::Node& node, jit::Stack stack, int devicePosition) try {
  stack.at(devicePosition) = c10::Device(c10::kMeta);
  node.getOperation()(stack);
  return bytesIn(stack);
} catch (const std::exception&) {
  return 0;
}

/// LibTorch leaves these to the processor, which ends the process.
void checkDivision(const std::string& name, const jit::Stack& arguments) {
  static const NameSet kDivisions(
      "aten::remainder aten::floordiv aten::divmod aten::__round_to_zero_floordiv");
  if (arguments.size() != 2 || !arguments[0].isInt() || !arguments[1].isInt()) return;
  if (!kDivisions.contains(name)) return;
  if (arguments[1].toInt() == 0) throw ModelRaises("division by zero");
  require(arguments[0].toInt() != INT64_MIN || arguments[1].toInt() != -1,
          "the quotient overflows");
}

}  // namespace

void checkFoldSize(jit::Node& node, const jit::Stack& arguments) {
  const c10::FunctionSchema& schema = node.schema();
  if (schema.returns().empty()) return;
  checkDivision(schema.name(), arguments);
  if (schema.returns()[0].type()->kind() == c10::TypeKind::StringType) {
    require(stringBound(schema.name(), arguments) <= kLongestString,
            "the string may be longer than ", kLongestString, " bytes");
    return;
  }
  const std::optional<int> device = schema.argumentIndexWithName("device");
  if (!device || std::ranges::any_of(arguments, &c10::IValue::isTensor)) return;
  require(factoryBytes(node, arguments, *device) <= kLargestTensor,
          "it can only be computed at export time, and its result is over ",
          kLargestTensor / kMebibyte, " MiB; compute it once and register it as a buffer");
}

}  // namespace jit2onnx
