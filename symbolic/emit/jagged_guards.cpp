#include "symbolic/emit/jagged_guards.h"

#include <set>

#include "symbolic/ir/graph.h"
#include "symbolic/ir/size_table.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

void addSources(Size size, std::set<const Atom*>& seen, Shape& sources) {
  if (size.known()) return;
  for (const Term& term : size.symbolic()->terms) {
    for (const Atom* atom : term.factors) {
      if (atom->kind == Atom::Kind::Axis || !seen.insert(atom).second) continue;
      if (lengthNodeOf(atom) != nullptr) sources.push_back(sizeOf(*atom));
      for (const Size& operand : atom->operands) addSources(operand, seen, sources);
    }
  }
}

}  // namespace

const Node* lengthNodeOf(const Atom* atom) {
  return atom != nullptr && atom->kind == Atom::Kind::Value
             ? producerIf(atom->tensor, kJaggedLengthNode)
             : nullptr;
}

Shape sourcesOf(Size size) {
  std::set<const Atom*> seen;
  Shape sources;
  addSources(size, seen, sources);
  return sources;
}

std::string originOf(Size length) {
  const Size source = sourcesOf(length).at(0);
  const std::string& origin = *lengthNodeOf(soleAtom(source))->find<std::string>("origin");
  return source == length ? origin : "a length computed from " + origin;
}

void requireOneNumber(const Atom& atom) {
  if (lengthNodeOf(&atom) == nullptr) return;
  refuse("it needs the length of a jagged axis (", originOf(sizeOf(atom)),
         ") as one number, and each sequence has its own");
}

bool isJagged(Tensor x) { return x && x.info().jagged != nullptr; }

bool isJagged(const Value& value) {
  return findLeaf(value, [](const Value& leaf) {
           if (const auto* tensor = leaf.as<Tensor>()) return isJagged(*tensor);
           const auto* number = leaf.as<Scalar>();
           return number != nullptr && number->dtype() == DType::Int64 && isJagged(number->size());
         }) != nullptr;
}

void requireDense(Tensor x) {
  if (!isJagged(x)) return;
  const auto axis = std::ranges::find_if(x.shape(), [](Size size) { return isJagged(size); });
  refuse("it needs a dense tensor, and ",
         axis == x.shape().end()
             ? "this one is computed from the length of a jagged axis"
             : message("axis ", axis - x.shape().begin(), " of this one is jagged"));
}

}  // namespace jit2onnx
