#include "passes/verify/open_results.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/jit/ir/ir.h>

#include <regex>

namespace jit2onnx::checking {
namespace {

enum class Family : uint8_t { Other, Ranks, Writes, Searches, Bags, Boxes, SwallowsNan };

std::string nameOf(const torch::jit::Node& node) {
  std::string name = node.kind().toUnqualString();
  if (name.ends_with('_')) name.pop_back();
  return name;
}

Family familyOf(const torch::jit::Node& node) {
  static const std::array<std::pair<Family, std::regex>, 6> kFamilies = {{
      {Family::Ranks, std::regex("topk|sort|argsort|kthvalue|median|nanmedian|mode")},
      {Family::Writes, std::regex("scatter|index_put|_index_put_impl|index_copy|put")},
      {Family::Searches, std::regex("searchsorted|bucketize")},
      {Family::Bags, std::regex("_?embedding_bag")},
      {Family::Boxes, std::regex("nms")},
      {Family::SwallowsNan,
       std::regex(".*max_pool.*|.*[rcs_]elu6?|elu|hard(tanh|sigmoid)|clamp.*|clip|softshrink")},
  }};
  const bool isKnown =
      node.kind().is_aten() || node.kind().toQualString() == std::string_view("torchvision::nms");
  if (!isKnown || node.maybeSchema() == nullptr) return Family::Other;
  const std::string name = nameOf(node);
  for (const auto& [family, names] : kFamilies) {
    if (std::regex_match(name, names)) return family;
  }
  return Family::Other;
}

/// A node's arguments by name.
struct Arguments {
  c10::IValue get(const char* name, const c10::IValue& otherwise = {}) const {
    const std::optional<int> index = node.schema().argumentIndexWithName(name);
    return index && !values.at(*index).isNone() ? values[*index] : otherwise;
  }
  at::Tensor tensor(const char* name) const { return get(name).toTensor(); }

  const torch::jit::Node& node;
  const std::vector<c10::IValue>& values;
};

/// What came before the node rounds otherwise in each runtime, so values this near may swap.
bool areAlike(const at::Tensor& a, const at::Tensor& b) {
  constexpr double kNear = 1e-6;
  return a.is_floating_point() ? a.allclose(b, kNear, 0, /*equal_nan=*/true) : a.equal(b);
}

at::Tensor sorted(const at::Tensor& x, int64_t axis) { return std::get<0>(x.sort(axis)); }

/// Whether the indices are distinct, and select the values that PyTorch's do.
bool breaksTieOtherwise(const Arguments& arguments, at::Tensor got, at::Tensor wanted) {
  const at::Tensor x = arguments.tensor("self");
  if (got.scalar_type() != at::kLong || x.dim() == 0 || arguments.get("stable", false).toBool())
    return false;
  const int64_t axis = c10::maybe_wrap_dim(arguments.get("dim", -1).toInt(), x.dim());
  if (got.dim() < x.dim()) {
    got = got.unsqueeze(axis);
    wanted = wanted.unsqueeze(axis);
  }
  return got.ge(0).logical_and(got.lt(x.size(axis))).all().item<bool>() &&
         sorted(got, axis).diff(1, axis).all().item<bool>() &&
         areAlike(x.gather(axis, got), x.gather(axis, wanted));
}

bool isInAnotherOrder(const Arguments& arguments, const at::Tensor& got, const at::Tensor& wanted) {
  if (arguments.get("sorted", true).toBool()) return false;
  const int64_t axis = arguments.get("dim", -1).toInt();
  return areAlike(sorted(got, axis), sorted(wanted, axis));
}

/// How often each element is written. Undefined if the writes are combined.
at::Tensor writeCounts(const Arguments& arguments) {
  if (arguments.get("accumulate", false).toBool() || !arguments.get("reduce").isNone()) return {};
  const std::string name = nameOf(arguments.node);
  const at::Tensor counts = at::zeros(arguments.tensor("self").sizes(), at::kLong);
  const auto onesLike = [&](const char* argument) {
    return at::ones(arguments.tensor(argument).sizes(), at::kLong);
  };
  if (name == "put") return counts.put(arguments.tensor("index"), onesLike("index"), true);
  if (name == "scatter" || name == "index_copy") {
    const int64_t axis = arguments.get("dim").toInt();
    const at::Tensor index = arguments.tensor("index");
    return name == "scatter" ? counts.scatter_add(axis, index, onesLike("index"))
                             : counts.index_add(axis, index, onesLike("source"));
  }
  c10::List<std::optional<at::Tensor>> indices;
  const c10::IValue listed = arguments.get("indices");
  for (const c10::IValue& index : listed.toListRef())
    indices.push_back(index.toOptional<at::Tensor>());
  return counts.index_put(indices, at::ones({}, at::kLong), true);
}

/// Whether the two are alike wherever `open` is false.
bool differOnlyAt(const at::Tensor& open, const at::Tensor& got, const at::Tensor& wanted) {
  constexpr double kRounding = 1e-3;
  const at::Tensor isClose = got.isclose(wanted, got.is_floating_point() ? kRounding : 0,
                                         got.is_floating_point() ? kRounding : 0, true);
  return open.any().item<bool>() && isClose.logical_or(open).all().item<bool>();
}

bool hasUnsortedBoundaries(const Arguments& arguments) {
  at::Tensor boundaries = arguments.get("sorted_sequence", arguments.get("boundaries")).toTensor();
  if (!arguments.get("sorter").isNone())
    boundaries = boundaries.gather(-1, arguments.tensor("sorter"));
  return boundaries.slice(-1, 1).lt(boundaries.slice(-1, 0, -1)).any().item<bool>();
}

bool hasUnsortedOffsets(const Arguments& arguments) {
  const at::Tensor offsets = arguments.tensor("offsets");
  return offsets.numel() > 0 &&
         (offsets[0].is_nonzero() || offsets.diff().lt(0).any().item<bool>());
}

bool hasInvertedBoxes(const Arguments& arguments) {
  const at::Tensor boxes = arguments.tensor("dets");
  return boxes.slice(1, 2).lt(boxes.slice(1, 0, 2)).any().item<bool>();
}

}  // namespace

bool mayBeOpen(const torch::jit::Node& node) { return familyOf(node) != Family::Other; }

std::optional<std::string> whyOpen(const torch::jit::Node& node,
                                   const std::vector<c10::IValue>& values, const at::Tensor& got,
                                   const at::Tensor& wanted, bool nanGuards) {
  if (values.empty() || !values[0].isTensor() || got.scalar_type() != wanted.scalar_type())
    return std::nullopt;
  const Family family = familyOf(node);
  if (family != Family::Boxes && got.sizes() != wanted.sizes()) return std::nullopt;
  const Arguments arguments = {node, values};
  switch (family) {
    case Family::Ranks:
      if (isInAnotherOrder(arguments, got, wanted))
        return "outside the promise: with sorted=False, PyTorch leaves the order open";
      if (breaksTieOtherwise(arguments, got, wanted))
        return "a tie: PyTorch leaves open which of equal values comes first";
      break;
    case Family::Writes:
      if (const at::Tensor counts = writeCounts(arguments);
          counts.defined() && differOnlyAt(counts.gt(1), got, wanted)) {
        return "outside the promise: PyTorch leaves open which write to a repeated index wins";
      }
      break;
    case Family::Searches:
      if (hasUnsortedBoundaries(arguments))
        return "outside the promise: the boundaries are not sorted";
      break;
    case Family::Bags:
      if (hasUnsortedOffsets(arguments))
        return "outside the promise: the offsets do not rise from 0";
      break;
    case Family::Boxes:
      if (hasInvertedBoxes(arguments)) return "outside the promise: a box ends before it starts";
      break;
    case Family::SwallowsNan:
      if (!nanGuards && differOnlyAt(wanted.isnan(), got, wanted))
        return "outside the promise: NaN passes through this operator only with NaN guards";
      break;
    case Family::Other:
      break;
  }
  return std::nullopt;
}

}  // namespace jit2onnx::checking
