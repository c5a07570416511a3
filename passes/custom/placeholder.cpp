#include "passes/custom/placeholder.h"

#include "passes/custom/placeholder_number.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

class Placeholder final : public c10::TensorImpl {
 public:
  Placeholder(Value reference, std::shared_ptr<Questions> questions)
      : TensorImpl(c10::DispatchKeySet(c10::DispatchKey::CPU),
                   c10::scalarTypeToTypeMeta(toTorch(reference.as<TensorRef>()->value.dtype())),
                   c10::Device(c10::kCPU)),
        reference_(std::move(reference)),
        questions_(std::move(questions)) {
    set_custom_sizes_strides(SizesStridesPolicy::CustomSizes);
    release_storage_and_set_meta_custom_data_ptr_error_msg_("it reads a tensor's data");
  }

  const Value& reference() const {
    questions_->checkRunning();
    return reference_;
  }

 protected:
  int64_t dim_custom() const override { return std::ssize(shape()); }
  c10::SymInt sym_size_custom(int64_t axis) const override {
    return placeholderFor(shape()[c10::maybe_wrap_dim(axis, dim_custom(), false)], questions_);
  }
  c10::SymInt sym_numel_custom() const override {
    return placeholderFor(product(shape()), questions_);
  }
  c10::SymIntArrayRef sym_sizes_custom() const override {
    // Earlier answers point into `sizes_`, and stay valid while they are true.
    if (!std::ranges::equal(sizes_, shape(), {}, sizeOf)) {
      sizes_.clear();
      for (const Size& size : shape()) sizes_.push_back(placeholderFor(size, questions_));
    }
    return sizes_;
  }

  int64_t size_custom(int64_t axis) const override { return known(sym_size_custom(axis)); }
  int64_t numel_custom() const override { return known(sym_numel_custom()); }
  c10::IntArrayRef sizes_custom() const override {
    for (const c10::SymInt& size : sym_sizes_custom()) known(size);
    return c10::asIntArrayRefUnchecked(sizes_);
  }

  c10::SymBool sym_is_contiguous_custom(at::MemoryFormat format) const override {
    if (format == at::MemoryFormat::Contiguous && tensor().layout == Layout::Contiguous)
      return true;
    if (questions_->presumedStrided != nullptr && questions_->presumedStrided != this)
      decline(kLayout);
    questions_->presumedStrided = this;
    return false;
  }
  bool is_strides_like_custom(at::MemoryFormat /*format*/) const override { decline(kLayout); }
  c10::SymBool sym_is_non_overlapping_and_dense_custom() const override { decline(kLayout); }
  c10::IntArrayRef strides_custom() const override { decline(kLayout); }
  c10::SymIntArrayRef sym_strides_custom() const override { decline(kLayout); }
  int64_t storage_offset_custom() const override { decline(kLayout); }
  c10::SymInt sym_storage_offset_custom() const override { decline(kLayout); }

 public:
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& /*version*/,
                                                         bool /*mayChange*/) const override {
    decline(kInternals);
  }
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& /*version*/,
                                                         bool /*mayChange*/) const override {
    decline(kInternals);
  }
  void shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& /*other*/) override {
    decline(kInternals);
  }

 private:
  static constexpr auto kLayout = "it asks how a tensor lies in memory";
  static constexpr auto kInternals = "it reaches past the dispatcher, as `.data` does";

  [[noreturn]] void decline(const std::string& why) const { questions_->decline(why); }
  static int64_t known(const c10::SymInt& size) { return size.guard_int(__FILE__, __LINE__); }

  const TensorRef& tensor() const { return *reference().as<TensorRef>(); }
  const Shape& shape() const {
    if (!tensor().value.hasRank()) decline("it reads a rank that is known only at run time");
    return tensor().value.shape();
  }

  Value reference_;
  std::shared_ptr<Questions> questions_;
  mutable std::vector<c10::SymInt> sizes_;
};

}  // namespace

at::Tensor makePlaceholder(Value reference, std::shared_ptr<Questions> questions) {
  return at::detail::make_tensor<Placeholder>(std::move(reference), std::move(questions));
}

const Value* referenceOf(const at::Tensor& tensor) {
  const auto* placeholder = dynamic_cast<const Placeholder*>(tensor.unsafeGetTensorImpl());
  return placeholder == nullptr ? nullptr : &placeholder->reference();
}

}  // namespace jit2onnx
