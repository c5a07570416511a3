#include "passes/runtime/comparison.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <torch/csrc/jit/api/module.h>

#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::checking {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Where two kernels round one value to different integers, later layers spread that a little.
constexpr double kQuantizedSteps = 3;
/// For an output of a quantized model that is not quantized itself, as a share of its magnitude.
constexpr double kQuantizedShare = 0.03;

struct Precision {
  double relative;
  /// A share of the output's typical magnitude, as a sum's error does not shrink with its value.
  double ofTypical;
  /// For an output that reaches 1. A smaller one gets its share of this.
  double absolute;
  /// Near zero, runtimes flush or lose digits.
  double underflow;
};

/// That of the coarsest dtype in which the model computes.
Precision precisionOf(const std::set<DType>& dtypes, DType output) {
  const auto uses = [&](DType dtype) { return output == dtype || dtypes.contains(dtype); };
  if (uses(DType::BFloat16)) return {5e-2, 5e-2, 1e-2, 1e-37};
  if (uses(DType::Float16)) return {1e-2, 1e-2, 1e-3, 2e-7};
  if (uses(DType::Float32)) return {1e-3, 1e-4, 1e-5, 1e-37};
  return {1e-6, 1e-7, 1e-9, 1e-307};
}

/// Leaves out zeros, and the largest value, which may be a mask's -1e9 in most places.
double typicalOf(const at::Tensor& magnitudes) {
  const at::Tensor rest =
      magnitudes.masked_select(magnitudes.gt(0).logical_and(magnitudes.lt(magnitudes.max())));
  return rest.numel() == 0 ? 0 : rest.median().item<double>();
}

std::string positionOf(int64_t flat, c10::IntArrayRef shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    index[axis] = flat % shape[axis];
  return shape.empty() ? "" : message("at ", c10::IntArrayRef(index), ", ");
}

std::string typeOf(const at::Tensor& x) { return message(fromTorch(x.scalar_type()), x.sizes()); }

/// The axis along which the pieces join to a tensor of that shape.
std::optional<int64_t> joiningAxis(const Leaves& pieces, c10::IntArrayRef shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t total = 0;
    const auto fits = [&](const at::Tensor& piece) {
      std::vector<int64_t> sizes = piece.sizes().vec();
      if (sizes.size() != shape.size()) return false;
      total += std::exchange(sizes[axis], shape[axis]);
      return shape.equals(sizes);
    };
    if (std::ranges::all_of(pieces, fits) && total == shape[axis]) return axis;
  }
  return std::nullopt;
}

/// What a dense output should be, given the result for each sequence. Undefined if that cannot be
/// told, as for a sum over the whole batch.
at::Tensor batchLike(const at::Tensor& got, const Leaves& pieces) {
  if (pieces.size() == 1) return pieces[0];
  if (const auto axis = joiningAxis(pieces, got.sizes())) return at::cat(pieces, *axis);
  const auto isWhole = [&](const at::Tensor& piece) { return piece.sizes() == got.sizes(); };
  if (std::ranges::all_of(pieces, isWhole)) return {};
  const auto isRow = [&](const at::Tensor& piece) {
    return piece.dim() == got.dim() && piece.size(0) == 1 &&
           std::ranges::equal(piece.sizes(), got.sizes(), std::less_equal());
  };
  if (got.dim() == 0 || got.size(0) != std::ssize(pieces) || !std::ranges::all_of(pieces, isRow))
    return pieces[0];
  // A padded batch. No sequence says what the padding is.
  at::Tensor padded = got.to(pieces[0].scalar_type()).clone();
  for (int64_t row = 0; row < got.size(0); ++row) {
    at::Tensor place = padded.narrow(0, row, 1);
    for (int64_t axis = 1; axis < got.dim(); ++axis)
      place = place.narrow(axis, 0, pieces[row].size(axis));
    place.copy_(pieces[row]);
  }
  return padded;
}

}  // namespace

std::pair<at::Tensor, double> Comparer::allowedError(const at::Tensor& wanted,
                                                     c10::ScalarType dtype, double step) const {
  const at::Tensor magnitudes = wanted.nan_to_num(0, 0, 0).abs();
  const Precision precision = precisionOf(facts_.dtypes, fromTorch(dtype));
  const auto largest = magnitudes.max().item<double>();
  const double floor = std::max(precision.absolute * std::min(largest, 1.0), precision.underflow);
  double absolute = floor + (precision.ofTypical * typicalOf(magnitudes));
  if (step > 0) {
    absolute += kQuantizedSteps * step;
  } else if (facts_.isQuantized()) {
    absolute += kQuantizedShare * largest;
  }
  return {magnitudes.mul(rtol_.value_or(precision.relative)).add(atol_.value_or(absolute)),
          atol_ ? 0 : precision.absolute - floor};
}

Comparison Comparer::compare(size_t output, const at::Tensor& got, at::Tensor wanted) const {
  const ModelFacts::Output& declared = facts_.outputs[output];
  double step = declared.step;
  if (wanted.is_quantized()) {
    if (wanted.qscheme() == at::kPerTensorAffine) step = wanted.q_scale();
    wanted = got.is_floating_point() ? wanted.dequantize() : wanted.int_repr();
  }
  const bool shapeIsRandom = declared.isRandom && !facts_.dataDependentShapes.empty();
  if (got.scalar_type() != wanted.scalar_type() ||
      (shapeIsRandom ? got.dim() != wanted.dim() : got.sizes() != wanted.sizes())) {
    return {output, 0, kInfinity,
            message("the file gives ", typeOf(got), " and PyTorch gives ", typeOf(wanted))};
  }
  if (declared.isRandom || got.numel() == 0) return {output};

  const at::Tensor a = got.to(at::kDouble).flatten();
  const at::Tensor b = wanted.to(at::kDouble).flatten();
  const at::Tensor bothNan = a.isnan().logical_and(b.isnan());
  if (bothNan.all().item<bool>()) return {output};
  const at::Tensor errors =
      a.sub(b).abs().nan_to_num(kInfinity, kInfinity).masked_fill(a.eq(b).logical_or(bothNan), 0);
  Comparison result = {.output = output, .largestError = errors.max().item<double>(), .wanted = b};
  if (got.is_floating_point()) {
    const auto [allowed, narrowing] = allowedError(b, got.scalar_type(), step);
    result.excess = errors.sub(allowed);
    result.isExact = false;
    result.isFaint = result.excess.max().item<double>() <= narrowing;
  } else if (facts_.isQuantized() && got.element_size() == 1 && got.scalar_type() != at::kBool) {
    result.excess = errors.sub(kQuantizedSteps);
  } else {
    result.excess = got.ne(wanted).flatten().to(at::kDouble);
  }
  const at::Tensor wrong = result.excess.gt(0);
  if (!wrong.any().item<bool>()) return result;
  const auto worst = errors.masked_fill(wrong.logical_not(), -1).argmax().item<int64_t>();
  result.difference =
      message(positionOf(worst, got.sizes()), "the file gives ", got.flatten()[worst].item(),
              " and PyTorch gives ", wanted.flatten()[worst].item(), " (",
              wrong.sum().item<int64_t>(), " of ", got.numel(), " elements differ)");
  return result;
}

bool Comparer::startsJagged(size_t output) const {
  constexpr std::string_view kValues = "values";
  const std::string& name = facts_.outputs[output].name;
  return name.ends_with(".values") && output + 1 < facts_.outputs.size() &&
         facts_.outputs[output + 1].name ==
             name.substr(0, name.size() - kValues.size()) + "offsets";
}

void Comparer::compareJagged(size_t output, const std::vector<Leaves>& got, const Leaves& sequences,
                             std::vector<Comparison>& results) const {
  const at::Tensor& values = got[output].at(0);
  const std::optional<int64_t> axis = joiningAxis(sequences, values.sizes());
  if (!axis) {
    results.push_back({output, 0, kInfinity,
                       message("the file gives ", typeOf(values), ", which PyTorch's ",
                               sequences.size(), " sequences do not add up to")});
    return;
  }
  results.push_back(compare(output, values, at::cat(sequences, *axis)));
  std::vector<int64_t> offsets = {0};
  for (const at::Tensor& sequence : sequences)
    offsets.push_back(offsets.back() + sequence.size(*axis));
  // One sequence fits along any axis, and so does not tell its length.
  if (sequences.size() > 1)
    results.push_back(compare(output + 1, got[output + 1].at(0), at::tensor(offsets, at::kLong)));
}

std::vector<Comparison> Comparer::compare(const std::vector<Leaves>& got,
                                          const std::vector<Leaves>& wanted,
                                          bool bySequence) const {
  std::vector<Comparison> results;
  size_t leaf = 0;
  // The next result of each call. It is empty if one of them has no more.
  const auto nextLeaves = [&] {
    Leaves pieces;
    for (const Leaves& call : wanted) {
      if (leaf < call.size()) pieces.push_back(call[leaf]);
    }
    ++leaf;
    return pieces.size() == wanted.size() ? pieces : Leaves();
  };
  for (size_t output = 0; output < got.size(); ++output) {
    // A batch that is unbound into an ONNX sequence has a tensor for each call.
    const bool isUnbound = wanted.size() > 1 && got[output].size() == wanted.size();
    for (size_t item = 0; item < (isUnbound ? 1 : got[output].size()); ++item) {
      const size_t first = results.size();
      Leaves pieces = nextLeaves();
      if (pieces.empty()) break;
      if (isUnbound) {
        for (size_t row = 0; row < pieces.size(); ++row)
          results.push_back(compare(output, got[output][row], pieces[row]));
      } else if (startsJagged(output) && (bySequence || pieces[0].is_nested())) {
        for (at::Tensor& piece : pieces) piece = bySequence ? piece.squeeze(0) : piece;
        compareJagged(output++, got, bySequence ? pieces : pieces[0].unbind(), results);
      } else if (const at::Tensor whole = batchLike(got[output][item], pieces); whole.defined()) {
        results.push_back(compare(output, got[output][item], whole));
      }
      for (Comparison& result : std::span(results).subspan(first)) result.leaf = leaf - 1;
    }
  }
  if (std::ranges::all_of(wanted, [&](const Leaves& call) { return call.size() == leaf; }))
    return results;
  // Results that are laid out by the batch cannot be matched one sequence at a time.
  if (wanted.size() > 1) return {};
  size_t count = 0;
  for (const Leaves& tensors : got) count += tensors.size();
  results.push_back(
      {got.size() - 1, std::min(leaf, wanted[0].size()), kInfinity,
       message("the file gives ", count, " tensors in all, and PyTorch gives ", wanted[0].size())});
  return results;
}

const Comparison* firstDifference(const std::vector<Comparison>& comparisons) {
  const auto found = std::ranges::find_if(
      comparisons, [](const Comparison& comparison) { return !comparison.difference.empty(); });
  return found == comparisons.end() ? nullptr : &*found;
}

}  // namespace jit2onnx::checking
