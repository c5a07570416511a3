#include "passes/custom/meta_types.h"

#include <ATen/ops/empty.h>

#include "passes/bridge/ivalues.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

using Results = std::vector<std::vector<at::Tensor>>;

/// One run of the kernel: a number for each free size, and what came of them.
struct Probe {
  Ints sizes;
  Results results;
};

class Prober {
 public:
  Prober(const c10::OperatorHandle& op, const Values& arguments) : op_(op), arguments_(arguments) {
    for (const Value& argument : arguments) collectFreeSizes(argument);
  }

  std::vector<std::vector<TensorType>> types() {
    probeEachSize();
    // The operator may insist that sizes are equal which the input specs do not call so.
    if (probes_.empty()) probeAllEqual();
    require(!probes_.empty(), "its Meta kernel raises: ", error_);
    std::vector<std::vector<TensorType>> types;
    for (const std::vector<at::Tensor>& tensors : probes_[0].results) {
      const size_t result = types.size();
      types.emplace_back();
      for (const Probe& probe : probes_) {
        require(probe.results[result].size() == tensors.size(),
                "how many tensors it gives depends on a free size");
      }
      for (size_t item = 0; item < tensors.size(); ++item)
        types.back().push_back(typeOf(result, item));
    }
    return types;
  }

 private:
  static constexpr auto kTried = std::to_array<int64_t>({0, 1, 2, 3, 64, 1009, 100003});

  void collectFreeSizes(const Value& value) {
    if (const Values* items = value.items()) {
      for (const Value& item : *items) collectFreeSizes(item);
    } else if (const auto* tensor = value.as<Tensor>()) {
      for (const Size& size : tensor->shape()) {
        if (!size.known() && std::ranges::count(free_, size) == 0) free_.push_back(size);
      }
    }
  }

  c10::IValue onMeta(const Value& value, const c10::TypePtr& type, const Ints& sizes) const {
    if (value.isNone()) return {};
    if (const auto optional = type->cast<c10::OptionalType>()) {
      return onMeta(value, optional->getElementType(), sizes);
    }
    if (type->kind() == c10::TypeKind::DeviceObjType) return c10::Device(c10::kMeta);
    if (const auto* tensor = value.as<Tensor>()) {
      Ints shape;
      for (const Size& size : tensor->shape()) {
        shape.push_back(size.known() ? size.value()
                                     : sizes[std::ranges::find(free_, size) - free_.begin()]);
      }
      return at::empty(shape, at::dtype(toTorch(tensor->dtype())).device(c10::kMeta));
    }
    if (!value.is(Value::Group::List)) return IValues::exported(value, type);
    c10::impl::GenericList list(type->containedType(0));
    for (const Value& item : *value.items())
      list.push_back(onMeta(item, list.elementType(), sizes));
    return list;
  }

  static std::vector<at::Tensor> tensorsIn(const c10::IValue& result) {
    if (result.isTensorList()) return result.toTensorVector();
    if (result.isTensor() && result.toTensor().defined()) return {result.toTensor()};
    return {};
  }

  /// Sizes at which the kernel raises are outside the promise, and are passed over.
  bool probe(const Ints& sizes) {
    torch::jit::Stack stack;
    try {
      for (const c10::Argument& argument : op_.schema().arguments()) {
        stack.push_back(onMeta(arguments_[stack.size()], argument.type(), sizes));
      }
      op_.callBoxedForDispatchKey(c10::DispatchKey::Meta, stack);
    } catch (const std::exception& error) {
      error_ = messageOf(error);
      return false;
    }
    Results& results = probes_.emplace_back(Probe{sizes, {}}).results;
    for (const c10::IValue& result : stack) results.push_back(tensorsIn(result));
    return true;
  }

  void probeEachSize() {
    Ints base;
    while (base.size() < free_.size()) base.push_back(5 + (2 * std::ssize(base)));
    if (!probe(base)) return;
    for (size_t i = 0; i < free_.size(); ++i) {
      Ints sizes = base;
      bool varied = false;
      for (const int64_t size : kTried) {
        sizes[i] = size;
        varied |= probe(sizes);
      }
      sawEachVary_ &= varied;
    }
  }

  void probeAllEqual() {
    for (const int64_t size : kTried) probe(Ints(free_.size(), size));
    sawEachVary_ = probes_.size() > 1;
    areTied_ = free_.size() > 1;
  }

  std::optional<Size> sizeOf(size_t result, size_t item, int64_t axis) const {
    if (!sawEachVary_) return std::nullopt;
    const auto always = [&](const auto& expected) {
      return std::ranges::all_of(probes_, [&](const Probe& probe) {
        return probe.results[result][item].size(axis) == expected(probe);
      });
    };
    const int64_t first = probes_[0].results[result][item].size(axis);
    if (always([&](const Probe&) { return first; })) return first;
    for (size_t i = 0; i < free_.size() && !areTied_; ++i) {
      if (always([&](const Probe& probe) { return probe.sizes[i]; })) return free_[i];
    }
    return std::nullopt;
  }

  TensorType typeOf(size_t result, size_t item) const {
    const at::Tensor& first = probes_[0].results[result][item];
    for (const Probe& probe : probes_) {
      const at::Tensor& other = probe.results[result][item];
      require(other.scalar_type() == first.scalar_type() && other.dim() == first.dim(),
              "the dtype or rank of its result depends on a free size");
    }
    TensorType::Dims dims;
    for (int64_t axis = 0; axis < first.dim(); ++axis) dims.push_back(sizeOf(result, item, axis));
    return {fromTorch(first.scalar_type()), dims};
  }

  const c10::OperatorHandle& op_;
  const Values& arguments_;
  Shape free_;
  std::vector<Probe> probes_;
  bool sawEachVary_ = true;
  bool areTied_ = false;
  std::string error_;
};

}  // namespace

std::vector<std::vector<TensorType>> metaTypes(const c10::OperatorHandle& op,
                                               const Values& arguments) {
  // Any other kernel may read the data that a Meta tensor lacks.
  require(op.hasKernelForDispatchKey(c10::DispatchKey::Meta),
          "it has no Meta kernel to tell the types of its results");
  return Prober(op, arguments).types();
}

}  // namespace jit2onnx
