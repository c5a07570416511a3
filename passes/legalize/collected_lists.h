#pragma once

namespace jit2onnx {

class Draft;

/// For a target whose sequences only collect the results of a Loop: counts the trips in place of
/// such a list's elements, and refuses every other list of run-time length.
void keepOnlyCollectedLists(Draft& graph);

}  // namespace jit2onnx
