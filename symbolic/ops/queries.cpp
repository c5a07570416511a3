// What a program asks about a tensor, or about how it is being run.

#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor subject(Call& call) { return call.value(0).tensor(); }

Size sizeOf(Tensor x, Size axis) {
  if (x.hasRank() && axis.known()) return x.size(axis.value());
  return max(toSize(select(shapeOf(x), 0, axis)), 0);
}

Value size(Call& call) {
  const Tensor x = subject(call);
  if (!call.has("dim")) return x.hasRank() ? Value(x.shape()) : Sequence{shapeOf(x)};
  return sizeOf(x, call.size("dim"));
}

Value rank(Call& call) {
  const Tensor x = subject(call);
  return x.hasRank() ? x.rank() : shapeOf(x).size(0);
}

Value isSameSize(Call& call) {
  const Tensor x = subject(call);
  const Tensor y = call.tensor("other");
  Scalar same = x.rank() == y.rank();
  for (int64_t i = 0; !same.is(0) && i < x.rank(); ++i)
    same = both(same, isEqual(x.size(i), y.size(i)));
  return same;
}

/// For what does not depend on the argument: the export stands for dense CPU inference.
Symbolic always(Value answer) {
  return [answer = std::move(answer)](Call& call) {
    for (size_t i = 0; i < call.argumentCount(); ++i) call.value(i);
    return answer;
  };
}

template <typename Function>
Symbolic ofDType(Function function) {
  return [=](Call& call) -> Value { return function(subject(call).dtype()); };
}

void addTypeQueries(Registry& rules) {
  const auto add = [&](const char* name, Symbolic symbolic,
                       const FormAdapter& ofJagged = jagged::asItIs()) {
    rules.add(name, std::move(symbolic))
        .readsTypeOf({"self", "a", "t", "other"})
        .takes({complex::asItIs(), quantized::asItIs(), ofJagged});
  };
  add("aten::size", size);
  add("aten::sym_size", size);
  rules.add("aten::_shape_as_tensor", [](Call& call) { return shapeOf(subject(call)); })
      .readsTypeOf({"self"});
  add("aten::dim", rank);
  add("aten::len", [](Call& call) { return sizeOf(subject(call), 0); });
  add(
      "aten::numel", [](Call& call) { return elementCount(subject(call)); },
      jagged::answeringElementCount());
  add("aten::is_same_size", isSameSize, jagged::answeringSameSize());
  add("prim::dtype", ofDType([](DType dtype) { return static_cast<int>(dtype); }));
  add("aten::is_floating_point", ofDType(isFloating));
  add("aten::is_complex", ofDType(isComplex));
  add("prim::is_quantized", ofDType(isQuantized));
  add("aten::is_signed", ofDType([](DType dtype) { return !isUnsigned(dtype); }));
  add("aten::element_size", ofDType(byteSize));
  add("prim::itemsize", ofDType(byteSize));
  add("prim::layout", always(0), jagged::answeringLayout());
  add("prim::is_nested", always(false), jagged::answeringIsNested());
  add("prim::is_cpu", always(true));
  add("aten::get_device", always(-1));
  for (const char* name : {"prim::is_cuda", "prim::is_xpu", "prim::is_mps", "prim::is_xla",
                           "prim::is_meta", "prim::is_mkldnn", "prim::is_sparse",
                           "prim::is_sparse_csr", "prim::requires_grad", "aten::is_pinned"}) {
    add(name, always(false));
  }
}

}  // namespace

void addQueries(Registry& rules) {
  addTypeQueries(rules);
  for (const char* name : {"aten::item", "aten::Int", "aten::Float", "aten::Bool",
                           "aten::IntImplicit", "aten::FloatImplicit", "aten::ScalarImplicit",
                           "aten::_local_scalar_dense", "aten::is_nonzero"}) {
    rules.add(name, [](Call& call) { return Scalar::of(subject(call)); })
        .takes({quantized::atSameScale(), jagged::answeringItem()});
  }
  rules.add("prim::NumToTensor", [](Call& call) { return call.scalar("a").tensor(); })
      .contiguous()
      .takes({jagged::rearranging()});
  rules
      .add("aten::result_type",
           [](Call& call) { return static_cast<int>(commonType({call.value(0), call.value(1)})); })
      .takes({complex::asItIs(), jagged::asItIs()});
  for (const char* name : {"aten::is_grad_enabled", "aten::is_autocast_enabled",
                           "aten::is_autocast_cpu_enabled", "aten::has_torch_function"}) {
    rules.addForNumbers(name, always(false)).impure();
  }
  rules.addForNumbers("aten::set_grad_enabled", always({})).impure();
  rules.addForNumbers("aten::_assert_scalar", always({}));
  rules.add("aten::_assert_async", always({}));
}

}  // namespace jit2onnx
