// Operators that give the same values in another dtype, place or storage.

#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

bool asksForLayout(Call& call) {
  constexpr int kPreserveFormat = 1;
  return call.has("memory_format") && call.integer("memory_format") != kPreserveFormat;
}

/// PyTorch returns the tensor itself if there is nothing to change.
Tensor converted(Call& call, Tensor x, DType dtype) {
  const bool copies = (call.has("copy") && call.flag("copy")) || dtype != x.dtype();
  call.aliases(copies ? Aliasing::Fresh
                      : (asksForLayout(call) ? Aliasing::Unknown : Aliasing::Self));
  return cast(x, dtype);
}

Tensor to(Call& call) {
  const Tensor x = call.value(0).tensor();
  return converted(call, x,
                   call.has("other") ? call.tensor("other").dtype() : call.dtypeOr(x.dtype()));
}

/// These two are what LibTorch makes of an autocast block. The module is taken to run on the CPU.
bool autocasts(Call& call) {
  call.value("cuda_enabled");
  return call.flag("cpu_enabled");
}

Tensor toReducedPrecision(Call& call) {
  const Tensor x = call.tensor("self");
  call.value("cuda_dtype");
  const DType reduced = fromTorchCode(call.integer("cpu_dtype"));
  return converted(call, x, autocasts(call) && x.dtype() == DType::Float32 ? reduced : x.dtype());
}

Tensor toFullPrecision(Call& call) {
  const Tensor x = call.tensor("self");
  const bool isReduced = x.dtype() == DType::Float16 || x.dtype() == DType::BFloat16;
  return converted(call, x, autocasts(call) && isReduced ? DType::Float32 : x.dtype());
}

Tensor contiguous(Call& call) {
  constexpr int kContiguousFormat = 0;
  if (call.integer("memory_format") != kContiguousFormat) call.aliases(Aliasing::Unknown);
  return call.tensor("self");
}

Tensor copy(Call& call) {
  const Tensor x = call.tensor("self");
  Tensor source = asTensor(call.value(1), x.dtype());
  if (x.hasRank() && source.hasRank())
    source = squeeze(source, axisRange(0, source.rank() - x.rank()));
  return expandLike(source, x);
}

Tensor unchanged(Call& call) { return call.value(0).tensor(); }

}  // namespace

void addConversions(Registry& rules) {
  const std::vector<FormAdapter> passedOn = {complex::asItIs(), quantized::asItIs(),
                                             jagged::elementwise()};
  for (const char* name : {"aten::to", "aten::type_as", "aten::as_tensor."}) {
    rules.add(name, to)
        .aliases(Aliasing::Self)
        .readsTypeOf({"other"})
        .pointwise()
        .takes({complex::asItIs(), quantized::asItIs(), jagged::converting()});
  }
  for (const auto& [name, rule] :
       {std::pair("aten::_autocast_to_reduced_precision", &toReducedPrecision),
        {"aten::_autocast_to_full_precision", &toFullPrecision}}) {
    rules.add(name, rule).aliases(Aliasing::Self).pointwise().takes(passedOn);
  }
  rules
      .add("aten::_to_copy",
           [](Call& call) {
             return cast(call.tensor("self"), call.dtypeOr(call.tensor("self").dtype()));
           })
      .pointwise()
      .takes(passedOn);
  rules.add("aten::contiguous", contiguous).aliases(Aliasing::ContiguousOrCopy).takes(passedOn);
  rules.add("aten::copy", copy)
      .readsTypeOf({"self"})
      .takes({complex::linear("src"), quantized::atSameScale(), jagged::elementwise()});
  for (const char* name : {"aten::clone", "aten::lift_fresh_copy"})
    rules.add(name, unchanged).pointwise().takes(passedOn);
  for (const char* name : {"aten::cpu", "aten::cuda", "aten::lift_fresh", "aten::resolve_conj",
                           "aten::resolve_neg", "aten::detach_", "aten::positive"}) {
    rules.add(name, unchanged).aliases(Aliasing::Self).takes(passedOn);
  }
  // It gives a dense tensor itself, and a copy of one that came from MKLDNN.
  rules
      .add("aten::to_dense",
           [](Call& call) {
             call.ignore({"masked_grad"});
             return cast(call.tensor("self"), call.dtypeOr(call.tensor("self").dtype()));
           })
      .aliases(Aliasing::Unknown);
  rules.add("aten::requires_grad_", unchanged)
      .aliases(Aliasing::Self)
      .takes({complex::asItIs(), jagged::asItIs()});
  for (const char* name : {"aten::detach", "aten::alias", "prim::data"})
    rules.add(name, unchanged).aliases(Aliasing::Reshaped).takes(passedOn);
}

}  // namespace jit2onnx
