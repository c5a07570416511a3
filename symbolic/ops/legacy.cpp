// Operators that only archives from older versions of PyTorch contain.

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Applies the rule of today's operator, to arguments by their names in its schema.
Tensor viaRule(const std::string& name, const std::vector<std::pair<std::string, Value>>& named) {
  Signature signature = {name, "", {}};
  Values arguments;
  for (const auto& [argument, value] : named) {
    signature.arguments.push_back(argument);
    arguments.push_back(value);
  }
  const Rule* rule = builtInRules().find(name, "", false, opset());
  if (rule == nullptr) throw ModelRaises("interpolate has no such mode for this number of axes");
  needOpset(rule->lowestOpset, name);
  Call call(signature, std::move(arguments));
  return rule->symbolic(call).tensor();
}

/// A list as it is, and one number as a list of `count`.
Value forEachAxis(const Value& given, int64_t count) {
  return given.as<Scalar>() != nullptr ? list(Values(count, given)) : given;
}

/// What `F.interpolate` was in scripts, up to PyTorch 1.4.
Tensor interpolated(Call& call, const std::string& mode, const Value& alignCorners) {
  const Tensor x = call.tensor("input");
  const int64_t spatial = x.rank() - 2;
  const auto upsample = [&](const std::string& filter, const Value& sizes, const Value& factors) {
    return viaRule(message("aten::upsample_", filter, spatial, "d"),
                   {{"input", x},
                    {"output_size", sizes},
                    {"align_corners", alignCorners},
                    {"scale_factors", factors}});
  };
  Value sizes = forEachAxis(call.value("size"), spatial);
  const Value factors = forEachAxis(call.value("scale_factor"), spatial);
  if (sizes.isNone()) {
    // By default the factors only give the sizes, and the sizes place the samples.
    const bool keepsFactors =
        call.has("recompute_scale_factor") && !call.flag("recompute_scale_factor");
    if (keepsFactors && mode != "area") return upsample(mode, {}, factors);
    const Shape scaled = upsample("nearest", {}, factors).shape();
    sizes = Shape(scaled.begin() + 2, scaled.end());
  }
  if (mode != "area") return upsample(mode, sizes, {});
  return viaRule(message("aten::adaptive_avg_pool", spatial, "d"),
                 {{"self", x}, {"output_size", sizes}});
}

}  // namespace

void addLegacy(Registry& rules) {
  for (const auto& [name, dtype] : {std::pair("Byte", DType::UInt8),
                                    {"Char", DType::Int8},
                                    {"Short", DType::Int16},
                                    {"Int", DType::Int32},
                                    {"Long", DType::Int64},
                                    {"Half", DType::Float16},
                                    {"Float", DType::Float32},
                                    {"Double", DType::Float64}}) {
    const auto convert = [dtype](Call& call) {
      const Tensor x = call.tensor("self");
      if (x.dtype() != dtype) call.aliases(Aliasing::Fresh);
      return cast(x, dtype);
    };
    rules.add(message("aten::_cast_", name), convert).aliases(Aliasing::Self).pointwise();
  }
  for (const char* name : {"aten::__interpolate", "aten::__upsample"}) {
    rules.add(name, [](Call& call) {
      return interpolated(call, call.text("mode"), call.value("align_corners"));
    });
  }
  rules.add("aten::__upsample_nearest",
            [](Call& call) { return interpolated(call, "nearest", {}); });
  rules.add("aten::__upsample_bilinear",
            [](Call& call) { return interpolated(call, "bilinear", true); });
}

}  // namespace jit2onnx
