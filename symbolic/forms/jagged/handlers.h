#pragma once

// What the adapters of adapters.h do. Each serves a call, given the operator's dense rule.

#include "symbolic/registry/registry.h"

namespace jit2onnx::jagged {

inline constexpr int kJaggedLayout = 7;  // As c10::Layout numbers it.

// roles.cpp: operators that need only be told what they do with each axis.
Value elementwise(const Rule& rule, Call& call);
/// Moves or looks up whole elements of its tensors, or makes a tensor from lengths.
Value rearranging(const Rule& rule, Call& call);
/// Works along the axes that `dim` names, or else along all.
Value alongAxes(const Rule& rule, Call& call);
Value joining(const Rule& rule, Call& call);
Value indexing(const Rule& rule, Call& call);
/// Works along the last `count` axes of its first argument.
Value alongLast(const Rule& rule, Call& call, int64_t count);
/// Works along axis 1 of its first argument.
Value alongChannels(const Rule& rule, Call& call);
Value convolving(const Rule& rule, Call& call);
Value matrixProduct(const Rule& rule, Call& call);
Value outer(const Rule& rule, Call& call);
Value einsum(const Rule& rule, Call& call);
Value attention(const Rule& rule, Call& call);

// shaping.cpp: operators whose arguments spell out the batch size and the lengths.
Value reshaping(const Rule& rule, Call& call);
Value expanding(const Rule& rule, Call& call);
Value repeating(const Rule& rule, Call& call);
Value filling(const Rule& rule, Call& call);

// batch.cpp: operators that may also work along the batch axis.
Value picking(const Rule& rule, Call& call);
Value concatenating(const Rule& rule, Call& call);

// reductions.cpp
Value reducing(const Rule& rule, Call& call);
Value normalizing(const Rule& rule, Call& call);

// transformer.cpp
Value multiHeadAttention(const Rule& rule, Call& call);
Value encoderLayer(const Rule& rule, Call& call);

/// The operator's name, without its namespace or the mark of an in-place form.
std::string_view baseName(const Call& call);

}  // namespace jit2onnx::jagged
