#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

namespace jit2onnx {

/// What the content and the shape of each value of an ONNX graph depend on. It knows values only
/// by numbers, so it serves a draft and a file alike.
class DataFlow {
 public:
  /// From 0 up. An optional value that is left out has kAbsent.
  using Ids = std::vector<int>;
  static constexpr int kAbsent = -1;

  void addNode(std::string_view type, const Ids& inputs, const Ids& outputs);
  /// Adds a block of the If or Loop that has the first two as its inputs and outputs.
  void addBlock(const Ids& inputs, const Ids& outputs, const Ids& blockInputs,
                const Ids& blockOutputs);
  /// Says that the value's shape is the same on every run.
  void fixShape(int value) { at(shapeOf(value)).isFixed = true; }

  /// The values whose content depends on the content of a source: by way of other
  /// contents alone or, `throughShapes`, also by way of a shape that such a content decides.
  std::unordered_set<int> reachedFrom(const Ids& sources, bool throughShapes);

 private:
  /// The content of a value, or its shape.
  struct Aspect {
    std::vector<int> dependents;
    bool isFixed = false;
  };
  static int contentOf(int value) { return 2 * value; }
  static int shapeOf(int value) { return (2 * value) + 1; }

  Aspect& at(int aspect);
  void link(int from, int to);
  void pass(int from, int to);
  void decide(int condition, int value);

  std::vector<Aspect> aspects_;
};

}  // namespace jit2onnx
