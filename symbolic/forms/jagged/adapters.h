#pragma once

// Each says what an operator does with the axes of its tensors. Its rule then runs once on all the
// packed values where that gives the same result, and otherwise on each sequence.

#include "symbolic/registry/registry.h"

namespace jit2onnx::jagged {

/// The rule asks only about the type and the shape, or is written for jagged tensors.
FormAdapter asItIs();
/// These answer a question for which the dense rule has the wrong answer.
FormAdapter answeringIsNested();
FormAdapter answeringLayout();
FormAdapter answeringElementCount();
FormAdapter answeringSameSize();
FormAdapter answeringItem();

/// Each element of the result comes from the elements at its place, after broadcasting.
FormAdapter elementwise();
/// The same, with an `other` that only gives a dtype.
FormAdapter converting();
/// It moves or looks up whole elements of its tensors, or makes a tensor from lengths.
FormAdapter rearranging();
/// It works along the axes that `dim` names, or else along all.
FormAdapter alongAxes();
/// Along the last `count` axes of its first argument.
FormAdapter alongLast(int64_t count);
/// Along all its axes but the first `count`, which it treats as a batch.
FormAdapter afterFirst(int64_t count);
/// Along `dim`, and with a cheaper way for the jagged axis: reductions, and softmax.
FormAdapter reducing();
FormAdapter normalizing();
/// Along `dim`, which may also be the batch axis.
FormAdapter picking();
FormAdapter concatenating();

/// Their arguments spell out the batch size and the lengths.
FormAdapter reshaping();
FormAdapter expanding();
FormAdapter repeating();
FormAdapter filling();

/// Each of these serves one operator and its aliases.
FormAdapter stacking();
FormAdapter indexing();
FormAdapter padding();
FormAdapter convolving();
FormAdapter layerNorm();
FormAdapter batchNorm();
FormAdapter prelu();
FormAdapter matrixProduct();
FormAdapter outer();
FormAdapter einsum();
FormAdapter attention();
FormAdapter multiHeadAttention();
FormAdapter encoderLayer();

}  // namespace jit2onnx::jagged
