// Evaluates simple ONNX nodes on constants, with ATen.

#include "symbolic/emit/fold.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/where.h>

#include <unordered_map>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

using Values = std::vector<at::Tensor>;

/// All that an evaluator may use. It outlives the builder, as weights are computed when written.
struct Folding {
  Node node;  // Without its inputs and outputs.
  c10::ScalarType dtype;
  Ints shape;
  int64_t splitStart;

  int64_t axis() const {
    const auto* given = node.find<int64_t>("axis");
    return given == nullptr ? 0 : *given;
  }
};

using Evaluator = at::Tensor (*)(const Values&, const Folding&);

Ints integersOf(const at::Tensor& value) {
  const at::Tensor dense = value.to(at::kLong).contiguous();
  return {dense.const_data_ptr<int64_t>(), dense.const_data_ptr<int64_t>() + dense.numel()};
}

at::Tensor reshaped(const Values& in, const Folding& how) { return in[0].reshape(how.shape); }

at::Tensor sliced(const Values& in, const Folding& how) {
  const bool byAttribute = in.size() == 1;
  const Ints starts = byAttribute ? *how.node.find<Ints>("starts") : integersOf(in[1]);
  const Ints axes = byAttribute ? *how.node.find<Ints>("axes") : integersOf(in.at(3));
  const Ints steps = in.size() > 4 ? integersOf(in[4]) : Ints(starts.size(), 1);
  at::Tensor x = in[0];
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = c10::maybe_wrap_dim(axes[i], x.dim());
    const int64_t size = x.size(axis);
    int64_t start = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size);
    if (steps[i] < 0) {
      x = x.flip(axis);
      start = std::max<int64_t>(size - 1 - start, 0);
    }
    x = x.slice(axis, start, size, std::abs(steps[i])).narrow(axis, 0, how.shape[axis]);
  }
  return x;
}

at::Tensor gathered(const Values& in, const Folding& how) {
  const at::Tensor flat = in[1].flatten().to(at::kLong);
  const at::Tensor index = at::where(flat.lt(0), flat.add(in[0].size(how.axis())), flat);
  return in[0].index_select(how.axis(), index).reshape(how.shape);
}

at::Tensor divided(const Values& in, const Folding& /*how*/) {
  return in[0].is_floating_point() ? in[0].div(in[1]) : in[0].div(in[1], "trunc");
}

/// Multiplies by the inverse of the scale, as PyTorch does, so that ties fall the same way.
at::Tensor quantized(const Values& in, const Folding& how) {
  Ints shape(in[0].dim(), 1);
  if (in[1].dim() > 0) shape.at(how.axis()) = -1;
  const at::Tensor steps = in[0].mul(in[1].reciprocal().reshape(shape)).round();
  const int lowest = how.dtype == at::kByte ? 0 : -128;
  return steps.add(in[2].reshape(shape)).clamp(lowest, lowest + 255).to(how.dtype);
}

Evaluator evaluatorOf(const std::string& type) {
  using In = const Values&;
  using How = const Folding&;
  static const std::unordered_map<std::string_view, Evaluator> kEvaluators = {
      {"Abs", [](In in, How) { return in[0].abs(); }},
      {"Add", [](In in, How) { return in[0].add(in[1]); }},
      {"And", [](In in, How) { return in[0].logical_and(in[1]); }},
      {"Cast", [](In in, How how) { return in[0].to(how.dtype); }},
      {"Ceil", [](In in, How) { return in[0].ceil(); }},
      {"Clip", [](In in, How) { return in[0].clamp(in[1], in[2]); }},
      {"Concat", [](In in, How how) { return at::cat(in, how.axis()); }},
      {"Div", divided},
      {"Equal", [](In in, How) { return in[0].eq(in[1]); }},
      {"Expand", [](In in, How how) { return in[0].expand(how.shape); }},
      {"Flatten", reshaped},
      {"Floor", [](In in, How) { return in[0].floor(); }},
      {"Gather", gathered},
      {"Greater", [](In in, How) { return in[0].gt(in[1]); }},
      {"GreaterOrEqual", [](In in, How) { return in[0].ge(in[1]); }},
      {"Identity", reshaped},
      {"IsNaN", [](In in, How) { return in[0].isnan(); }},
      {"Less", [](In in, How) { return in[0].lt(in[1]); }},
      {"LessOrEqual", [](In in, How) { return in[0].le(in[1]); }},
      {"Max", [](In in, How) { return in[0].maximum(in[1]); }},
      {"Min", [](In in, How) { return in[0].minimum(in[1]); }},
      {"Mul", [](In in, How) { return in[0].mul(in[1]); }},
      {"Neg", [](In in, How) { return in[0].neg(); }},
      {"Not", [](In in, How) { return in[0].logical_not(); }},
      {"Or", [](In in, How) { return in[0].logical_or(in[1]); }},
      {"QuantizeLinear", quantized},
      {"Reshape", reshaped},
      {"Round", [](In in, How) { return in[0].round(); }},
      {"Slice", sliced},
      {"Split",
       [](In in, How how) {
         const int64_t axis = c10::maybe_wrap_dim(how.axis(), in[0].dim());
         return in[0].narrow(axis, how.splitStart, how.shape[axis]);
       }},
      {"Sqrt", [](In in, How) { return in[0].sqrt(); }},
      {"Squeeze", reshaped},
      {"Sub", [](In in, How) { return in[0].sub(in[1]); }},
      {"Transpose", [](In in, How how) { return in[0].permute(*how.node.find<Ints>("perm")); }},
      {"Unsqueeze", reshaped},
      {"Where", [](In in, How) { return at::where(in[0], in[1], in[2]); }},
  };
  const auto found = kEvaluators.find(type);
  return found == kEvaluators.end() ? nullptr : found->second;
}

/// A recipe computes each input anew, so one that uses a result twice at every level takes
/// exponential time, and may double in size as often. Past this many steps the nodes are kept.
constexpr int kMostRecipeSteps = 256;

int stepsOfInputs(const Node& node) {
  int steps = 0;
  for (const Tensor& input : node.inputs) steps += input.info().constant->steps;
  return steps;
}

/// From float32 to 8 bits, per tensor or along an axis that it names.
bool isPlainQuantization(const Node& node, Tensor output) {
  if (node.inputs.size() != 3 || node.inputs[0].dtype() != DType::Float32 ||
      byteSize(output.dtype()) != 1) {
    return false;
  }
  if (node.inputs[1].rank() == 0) return node.attributes.empty();
  const auto* axis = node.find<int64_t>("axis");
  return node.attributes.size() == 1 && axis != nullptr && *axis >= 0;
}

bool canFold(const Node& node, Tensor output) {
  const auto isKnown = [](Tensor input) { return input && input.isConstant(); };
  if (!std::ranges::all_of(node.inputs, isKnown)) return false;
  if (stepsOfInputs(node) >= kMostRecipeSteps) return false;
  if (!output.hasRank() || !allKnown(output.shape())) return false;
  if ((node.type == "Max" || node.type == "Min") && node.inputs.size() != 2) return false;
  if (node.type == "Clip" && node.inputs.size() != 3) return false;
  if (node.type == "QuantizeLinear" && !isPlainQuantization(node, output)) return false;
  // ATen has almost no kernels for the wide unsigned types.
  const auto isWideUnsigned = [](Tensor x) {
    return isUnsigned(x.dtype()) && byteSize(x.dtype()) > 1;
  };
  if (node.type != "Cast" && std::ranges::any_of(node.inputs, isWideUnsigned)) return false;
  // Folding never swells a small constant into a large one.
  int64_t budget = 0;
  for (const Tensor& input : node.inputs) budget += byteCount(input);
  return byteCount(output) <= std::max(budget, kSmallConstantBytes);
}

/// The input after which a derived constant is named: the largest that comes from a weight.
Tensor mainInput(const Node& node) {
  return *std::ranges::max_element(node.inputs, {}, [](Tensor input) {
    return std::pair(!input.info().constant->weightName.empty(), byteCount(input));
  });
}

}  // namespace

Tensor folded(const Node& node, size_t index) {
  const Tensor output = node.outputs[index];
  const Evaluator evaluate = evaluatorOf(node.type);
  if (evaluate == nullptr || !canFold(node, output)) return output;

  Folding how = {
      {node.type, {}, node.attributes}, toTorch(output.dtype()), valuesOf(output.shape()), 0};
  for (size_t i = 0; i < index; ++i) how.splitStart += node.outputs[i].size(how.axis()).value();
  std::vector<std::shared_ptr<const Constant>> inputs;
  for (const Tensor& input : node.inputs) inputs.push_back(input.info().constant);
  std::function<at::Tensor()> compute = [evaluate, how, inputs] {
    Values values;
    for (const auto& input : inputs) values.push_back(input->compute());
    return evaluate(values, how);
  };

  const Tensor main = mainInput(node);
  const Constant& origin = *main.info().constant;
  int steps = stepsOfInputs(node) + 1;
  if (byteCount(output) <= kSmallConstantBytes) {
    at::Tensor value;
    try {
      value = compute();
    } catch (const c10::Error&) {
      return output;  // Such as an index out of range, on a path that may never run.
    }
    if (origin.weightName.empty()) return constant(value);
    compute = [value] { return value; };
    steps = 0;
  }
  output.info().constant = std::make_shared<Constant>(
      Constant{std::move(compute), origin.weightName, sourceOf(main), false, steps});
  return output;
}

}  // namespace jit2onnx
