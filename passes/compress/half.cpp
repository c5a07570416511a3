#include "passes/compress/half.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

bool isFloat32(Tensor x) { return x && x.dtype() == DType::Float32 && !x.isSequence(); }

/// The half value that `x` only widens. Empty if there is none.
Tensor beforeWidening(Tensor x, DType half) {
  const Node* widening = producerIf(x, "Cast");
  return widening != nullptr && widening->inputs[0].dtype() == half ? widening->inputs[0]
                                                                    : Tensor();
}

/// Whether a half copy saves more than the Cast that a float32 node then needs.
bool isWorthNarrowing(Tensor x) {
  constexpr int64_t kSmallestMatrixBytes = 1024;
  const bool isNamedMatrix = x.rank() > 1 && !weightNameOf(x).empty();
  return byteCount(x) > (isNamedMatrix ? kSmallestMatrixBytes : kSmallConstantBytes);
}

Tensor narrowed(Tensor x, HalfPlan& plan) {
  if (!isFloat32(x)) return x;
  if (const Tensor half = beforeWidening(x, plan.dtype())) return half;
  const Node* producer = isStored(x) ? nullptr : x.info().producer;
  // A weight is narrowed before it is transposed or dequantized, so that runtimes still see one.
  const bool preparesWeight =
      producer != nullptr &&
      (x.isConstant() ? onlyMovesElements(producer->type)
                      : producer->type == "DequantizeLinear" && producer->inputs[1].isConstant());
  if (preparesWeight) {
    Tensors inputs = producer->inputs;
    for (Tensor& input : inputs) input = narrowed(input, plan);
    return derivedInFile(emitLike(*producer, inputs)[x.info().position]);
  }
  const auto narrow = [&] { return cast(x, plan.dtype()); };
  if (!isStored(x) || (plan.needsWhole(x) && isWorthNarrowing(x))) return derivedInFile(narrow());
  return derivedOnce(x, "half", narrow);
}

void requireKernel(const std::string& type, DType dtype) {
  if (supportsAsItIs(type, dtype)) return;
  for (int later = opset(); later <= kNewestOpset; ++later) {
    const OnnxSchema* schema = findOnnxSchema(type, later);
    if (schema == nullptr || !schema->input(0).dtypes.contains(dtype)) continue;
    const TargetProfile& target = builder().settings().target;
    requireAs(RefusalKind::Target,
              target.dtypeToRunIn(type, *schema, schema->input(0), dtype, later) == dtype,
              target.title, " has no ", type, " in ", dtype);
    needOpset(later, message(type, " in ", dtype));
  }
  refuse("ONNX has no ", type, " in ", dtype);
}

}  // namespace

Tensors emitInHalf(const Node& node, HalfPlan& plan) {
  requireKernel(node.type, plan.dtype());
  Tensors inputs = node.inputs;
  for (Tensor& input : inputs) input = narrowed(input, plan);
  Tensors results = emitLike(node, inputs);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = cast(results[i], node.outputs[i].dtype());
  return results;
}

void computeInHalf(Draft& graph, Compression& compression) {
  HalfPlan plan(graph, compression);
  if (plan.dtype() == DType::BFloat16) needOpset(13, "bfloat16");
  bool hasChanged = false;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (plan.runsInHalf(node)) {
      const Tensors results = emitInHalf(node, plan);
      for (size_t i = 0; i < results.size(); ++i) rewriter.replaceOutput(i, results[i]);
      hasChanged = true;
      return;
    }
    for (size_t i = 0; node.blocks.empty() && i < node.inputs.size(); ++i) {
      const Tensor x = node.inputs[i];
      if (!isFloat32(x)) continue;
      if (isStored(x) && isWorthNarrowing(x) && !plan.needsWhole(x)) {
        rewriter.replaceInput(i, derivedInFile(cast(narrowed(x, plan), DType::Float32)));
        hasChanged = true;
      } else if (node.type == "Shape" && beforeWidening(x, plan.dtype())) {
        rewriter.replaceOutput(0, emitLike(node, {narrowed(x, plan)})[0]);
      }
    }
  });
  if (!hasChanged) {
    compression.warn(message("nothing is in ", plan.dtype(),
                             " that was not before: the model has no float32 layer that may be"));
  }
}

}  // namespace jit2onnx
