#include "passes/verify/float_rounding.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/rand.h>
#include <torch/csrc/jit/ir/ir.h>

#include <regex>

#include "passes/verify/replay.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;

/// They come in pairs of opposite errors, so that one of each crosses a threshold that is near.
constexpr int kRuns = 6;
/// A few runs are only a sample of the noise.
constexpr double kMargin = 4;
constexpr double kShareOfStragglers = 0.05;
/// In the last place of a float32 or float64.
constexpr double kUnits = 16;

enum class Rounding : uint8_t {
  /// It moves, selects or makes values.
  None,
  /// Its result is the exact one, rounded.
  Once,
  /// Its result is about the exact one for arguments that are slightly off.
  Throughout,
  /// Also, runtimes compute it from a value near 1, and so are as far off where it is near 0.
  AgainstOne,
  /// It rounds the places that it reads from, and so is further off on a longer axis.
  Places,
};

Rounding roundingOf(const jit::Node& node) {
  static const std::regex kNone(
      "(abs|neg|sign|sgn|floor|ceil|round|trunc|fix|frac|fmod|remainder|floor_divide|relu6?|"
      "hardtanh|threshold|clamp.*|clip|a?(min|max)(imum)?|.*max_pool.*|.*sort|topk|kthvalue|"
      ".*median|mode|.*unique.*|where|masked_.*|index.*|gather|take.*|scatter|embedding|clone|copy|"
      "type_as|.*dropout|cat|concat.*|.?stack|.*pad.*|repeat.*|tile|flip|roll|tri[lu]|.*shuffle|"
      "upsample_nearest.*|.*_(as|like)|new_.*|zeros?|ones|full|fill|empty|eye|.*tensor)_?");
  static const std::regex kDecides("(eq|ne|[lg][te]|arg.*|.*nonzero|bucketize|searchsorted)_?");
  static const std::regex kOnce("(add|r?sub|mul|div|true_divide|reciprocal|sqrt|pow|arange)_?");
  static const std::regex kAgainstOne(
      "(.*sigmoid.*|silu|[gcs]?elu|glu|mish|softplus|.*expm1|.*log1p|.*erfc|.*ndtr|tanhshrink|"
      ".*log_softmax|lstm.*|gru.*)_?");
  const c10::FunctionSchema* schema = node.maybeSchema();
  const auto isTensor = [](const jit::Value* x) {
    return x->type()->kind() == c10::TypeKind::TensorType;
  };
  // What gives no tensor, such as `size` or `item`, only looks at one.
  if (schema == nullptr || node.kind().is_prim() || std::ranges::none_of(node.outputs(), isTensor))
    return Rounding::None;
  const bool isView = !schema->is_mutable() && schema->returns().at(0).alias_info() != nullptr;
  const std::string name = node.kind().toUnqualString();
  if (isView || std::regex_match(name, kNone) || std::regex_match(name, kDecides))
    return Rounding::None;
  if (name.find("upsample") != std::string::npos || name == "__interpolate")
    return Rounding::Places;
  if (std::regex_match(name, kOnce)) return Rounding::Once;
  return std::regex_match(name, kAgainstOne) ? Rounding::AgainstOne : Rounding::Throughout;
}

bool isDenseFloat(const at::Tensor& x) {
  return x.defined() && x.layout() == at::kStrided && !x.is_nested() &&
         (x.is_floating_point() || x.is_complex());
}

/// The most by which one operator is taken to be off, as a share of its result.
double errorOf(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kDouble:
      return kUnits * std::numeric_limits<double>::epsilon();
    // Kernels compute these in float32, and round once.
    case at::kHalf:
      return std::numeric_limits<c10::Half>::epsilon();
    case at::kBFloat16:
      return std::numeric_limits<c10::BFloat16>::epsilon();
    default:
      return kUnits * std::numeric_limits<float>::epsilon();
  }
}

/// Rounds as another runtime might.
class Disturber {
 public:
  explicit Disturber(int run)
      : random_(at::detail::createCPUGenerator(run / 2)), sign_(run % 2 == 0 ? 1 : -1) {}

  void before(const jit::Node& node, jit::Stack& arguments) {
    const auto [known, isNew] = roundings_.try_emplace(&node);
    if (isNew) known->second = roundingOf(node);
    rounding_ = known->second;
    if (rounding_ < Rounding::Throughout || node.schema().is_mutable()) return;
    for (c10::IValue& argument : arguments) {
      if (!argument.isTensor() || !isDenseFloat(argument.toTensor())) continue;
      const at::Tensor x = argument.toTensor();
      argument = moved(x, x);
    }
  }

  void after(const at::Tensor& x) {
    if (rounding_ == Rounding::None || !isDenseFloat(x) ||
        at::has_internal_overlap(x) == at::MemOverlap::Yes)
      return;
    at::Tensor scale = rounding_ == Rounding::AgainstOne ? x.abs().add(1) : x;
    if (rounding_ == Rounding::Places && x.dim() > 2 && x.element_size() > 2)
      scale = x.abs().mean().mul(std::ranges::max(x.sizes().slice(2))).div(kUnits / 4).add(x.abs());
    // A result with few digits, such as half an index, was not rounded by any runtime.
    if (rounding_ == Rounding::Once && x.is_floating_point() && x.element_size() > 2)
      scale = x.masked_fill(x.to(at::kBFloat16).eq(x), 0);
    x.copy_(moved(x, scale));
  }

 private:
  at::Tensor moved(const at::Tensor& x, const at::Tensor& scale) {
    const at::Tensor shares = at::rand(x.sizes(), random_, at::kFloat).sub_(0.5);
    const at::Tensor error = scale.mul(shares.mul_(2 * sign_ * errorOf(x.scalar_type())));
    return x.add(error.masked_fill(error.isfinite().logical_not(), 0)).to(x.scalar_type());
  }

  at::Generator random_;
  int sign_;
  std::unordered_map<const jit::Node*, Rounding> roundings_;
  /// That of the node that is running.
  Rounding rounding_ = Rounding::None;
};

/// Empty if PyTorch then raises.
std::optional<Expectation> disturbed(const Subject& subject, Expectation expectation, int run) {
  Disturber disturber(run);
  const Replay::Hooks hooks = {
      [&](const jit::Node& node, jit::Stack& arguments) { disturber.before(node, arguments); },
      [&](const jit::Node&, const at::Tensor& result) { disturber.after(result); }};
  return replayed(subject, std::move(expectation), hooks);
}

/// The elements of one comparison that are yet to be accounted for.
class Remainder {
 public:
  /// `plain` compares the file with the module, undisturbed.
  Remainder(const Comparison& comparison, const Comparison& plain)
      : comparison_(comparison), plain_(plain), isEmpty_(comparison.difference.empty()) {
    if (!isEmpty_ && comparison.excess.defined()) left_ = comparison.excess.gt(0);
  }

  bool isEmpty() const { return isEmpty_; }

  /// `other` compares the file with a disturbed run.
  void takeOut(const Comparison& other) {
    if (isEmpty_) return;
    if (!left_.defined() || !other.excess.defined() || !plain_.excess.defined()) {
      // Shapes differ somewhere, and that is explained if rounding decides the shape.
      const bool hasShapes = other.excess.defined() || plain_.excess.defined();
      isEmpty_ = hasShapes ? other.excess.defined() != plain_.excess.defined()
                           : other.difference != plain_.difference;
      return;
    }
    const at::Tensor noise = other.wanted.sub(plain_.wanted).abs().nan_to_num(0, 0, 0);
    const at::Tensor isWithin =
        comparison_.isExact ? noise.gt(0) : comparison_.excess.le(noise.mul(kMargin));
    const at::Tensor nowAgrees = plain_.excess.gt(0).logical_and(other.excess.le(0));
    left_ = left_.logical_and(isWithin.logical_or(nowAgrees).logical_not());
    isEmpty_ = !left_.any().item<bool>() || (!comparison_.isExact && areStragglers(noise));
  }

 private:
  /// Among thousands of noisy elements, a few happen to move little in every run.
  bool areStragglers(const at::Tensor& noise) const {
    const at::Tensor wrong = comparison_.excess.gt(0);
    return left_.sum().item<double>() <= kShareOfStragglers * wrong.sum().item<double>() &&
           comparison_.excess.masked_select(left_).max().item<double>() <=
               kMargin * noise.masked_select(wrong).median().item<double>();
  }

  const Comparison& comparison_;
  const Comparison& plain_;
  bool isEmpty_;
  at::Tensor left_;
};

}  // namespace

bool isDueToRounding(const Subject& subject, const ModelUnderTest& model,
                     const std::vector<Leaves>& got, const Expectation& expectation,
                     const std::vector<Comparison>& comparisons) {
  const std::vector<Comparison> plain = model.compare(got, expectation);
  if (plain.size() != comparisons.size()) return false;
  std::vector<Remainder> remainders;
  for (size_t i = 0; i < plain.size(); ++i) remainders.emplace_back(comparisons[i], plain[i]);
  for (int run = 0; run < kRuns; ++run) {
    const std::optional<Expectation> other = disturbed(subject, expectation, run);
    if (!other) continue;
    const std::vector<Comparison> others = model.compare(got, *other);
    if (firstDifference(plain) != nullptr && firstDifference(others) == nullptr) return true;
    if (others.size() != comparisons.size()) continue;
    for (size_t i = 0; i < others.size(); ++i) remainders[i].takeOut(others[i]);
    if (std::ranges::all_of(remainders, &Remainder::isEmpty)) return true;
  }
  return false;
}

}  // namespace jit2onnx::checking
