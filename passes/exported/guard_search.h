#pragma once

#include "passes/exported/guards.h"

namespace jit2onnx::exported {

/// Looks for sizes on either side of a program's guards, among those that the specs leave free.
///
/// Most guards only repeat what the operators need, and a file fails outside them just as the
/// program does. One that a branch left says more, and a witness shows it: sizes at which the guard
/// is false and the operators still work.
class GuardSearch {
 public:
  /// `specs` are completed ones.
  GuardSearch(const Guards& guards, const Inputs& inputs, const std::vector<InputSpec>& specs);

  /// Every condition on a free size, in Python.
  std::vector<std::string> conditions() const;
  /// Those that say more than the operators require, without those that the others imply.
  std::vector<std::string> beyondOperators(const std::function<bool(const Point&)>& accept) const;
  /// Sizes within the guards: the nearest to the example, and then a few others for each free size.
  std::vector<Point> pointsWithin() const;

 private:
  using Conditions = std::vector<const Expression*>;

  /// A change of one free size, or of all that are equal to it in the example.
  struct Move {
    size_t size;
    Point point;
  };

  int64_t lowest(size_t size) const;
  std::vector<int64_t> valuesFor(size_t size) const;
  void addMoves(size_t size, bool withEquals);
  /// As near to `point` as can be found, with no more of `kept` false than must be.
  Point repaired(Point point, std::optional<size_t> frozen, const Conditions& kept,
                 const Expression* broken = nullptr) const;
  bool isAboutStrides(const Expression& condition, const Point& point) const;
  bool implies(const Expression& stronger, const Expression& weaker) const;
  std::vector<Point> witnessesAgainst(const Expression& condition, const Conditions& settled) const;

  const Guards& guards_;
  const Inputs& inputs_;
  std::vector<std::string> labels_;
  std::vector<size_t> free_;
  Point start_;
  Conditions all_;
  /// One of each kind, among those that some move breaks.
  Conditions distinct_;
  /// For each size, the nearest first.
  std::vector<Move> moves_;
};

}  // namespace jit2onnx::exported
