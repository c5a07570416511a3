#include "passes/custom/placeholder.h"

#include "symbolic/core/constant_data.h"
#include "symbolic/core/refusal.h"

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

  const Value& referenceIn(const Questions& questions) const {
    require(&questions == questions_.get(), "it keeps a tensor from one call to the next");
    return reference_;
  }

 protected:
  int64_t dim_custom() const override { return std::ssize(shape()); }
  int64_t size_custom(int64_t axis) const override {
    return known(shape()[c10::maybe_wrap_dim(axis, dim_custom(), false)]);
  }
  c10::SymInt sym_size_custom(int64_t axis) const override { return size_custom(axis); }
  int64_t numel_custom() const override { return known(product(shape())); }
  c10::SymInt sym_numel_custom() const override { return numel_custom(); }

  c10::IntArrayRef sizes_custom() const override {
    Ints sizes;
    for (const Size& size : shape()) sizes.push_back(known(size));
    if (sizes != sizes_) sizes_ = sizes;  // Earlier answers stay valid while they are true.
    return sizes_;
  }
  c10::SymIntArrayRef sym_sizes_custom() const override {
    return c10::fromIntArrayRefUnchecked(sizes_custom());
  }

  c10::SymBool sym_is_contiguous_custom(at::MemoryFormat format) const override {
    if (format == at::MemoryFormat::Contiguous && tensor().layout == jit2onnx::Layout::Contiguous)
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

  [[noreturn]] void decline(const std::string& why) const {
    if (questions_->unanswered.empty()) questions_->unanswered = why;
    refuse(why);
  }

  const TensorRef& tensor() const { return *reference_.as<TensorRef>(); }

  const Shape& shape() const {
    if (questions_->isOver) decline("it keeps a tensor from one call to the next");
    if (!tensor().value.hasRank()) decline("it reads a rank that is known only at run time");
    return tensor().value.shape();
  }

  int64_t known(Size size) const {
    if (!size.known()) decline("it reads a size that is free");
    return size.value();
  }

  Value reference_;
  std::shared_ptr<Questions> questions_;
  mutable Ints sizes_;
};

}  // namespace

at::Tensor makePlaceholder(Value reference, std::shared_ptr<Questions> questions) {
  return at::detail::make_tensor<Placeholder>(std::move(reference), std::move(questions));
}

const Value* referenceOf(const at::Tensor& tensor, const Questions& questions) {
  const auto* placeholder = dynamic_cast<const Placeholder*>(tensor.unsafeGetTensorImpl());
  return placeholder == nullptr ? nullptr : &placeholder->referenceIn(questions);
}

}  // namespace jit2onnx
