// einsum and its kin. They become transposes and MatMul, which every opset and runtime has.

#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// A tensor with a label on each axis. Letters stand for themselves, and the axes under an
/// ellipsis count back from -1.
struct Term {
  Tensor tensor;
  Ints labels;

  int64_t axisOf(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  Shape sizesOf(const Ints& wanted) const {
    Shape sizes;
    for (const int64_t label : wanted) sizes.push_back(tensor.size(axisOf(label)));
    return sizes;
  }
  Tensor arranged(const Ints& wanted) const {
    Ints order;
    for (const int64_t label : wanted) order.push_back(axisOf(label));
    return permute(tensor, order);
  }
};

template <typename T>
std::vector<T> chain(std::vector<T> front, const std::vector<T>& middle,
                     const std::vector<T>& back = {}) {
  front.insert(front.end(), middle.begin(), middle.end());
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Ints among(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return std::ranges::count(others, label) == 0; });
  return labels;
}

Ints without(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return std::ranges::count(others, label) > 0; });
  return labels;
}

/// A label that occurs twice in one term selects a diagonal.
Term withDistinctLabels(Term term) {
  for (int64_t second = 0; second < std::ssize(term.labels); ++second) {
    const int64_t label = term.labels[second];
    const int64_t first = term.axisOf(label);
    if (first == second) continue;
    term.tensor = mainDiagonal(moveAxis(moveAxis(term.tensor, second, -1), first, -1));
    term.labels.erase(term.labels.begin() + second);
    term.labels.erase(term.labels.begin() + first);
    term.labels.push_back(label);
    return withDistinctLabels(term);
  }
  return term;
}

Term summedDownTo(const Term& term, const Ints& needed) {
  Ints axes;
  for (const int64_t label : without(term.labels, needed)) axes.push_back(term.axisOf(label));
  return {sum(term.tensor, axes), among(term.labels, needed)};
}

/// Multiplies two terms, and sums over the labels that are not `needed` afterwards.
Term contract(Term a, Term b, const Ints& needed) {
  a = summedDownTo(a, chain(needed, b.labels));
  b = summedDownTo(b, chain(needed, a.labels));
  const Ints batch = among(among(a.labels, b.labels), needed);
  const Ints inner = without(a.labels, needed);
  const Ints rows = without(a.labels, b.labels);
  const Ints columns = without(b.labels, a.labels);
  const Ints labels = chain(batch, rows, columns);
  if (inner.empty()) {
    const int64_t split = std::ssize(batch) + std::ssize(rows);
    return {unsqueeze(a.arranged(chain(batch, rows)), axisRange(split, std::ssize(labels))) *
                unsqueeze(b.arranged(chain(batch, columns)), axisRange(std::ssize(batch), split)),
            labels};
  }
  const Shape batchSizes = broadcast(a.sizesOf(batch), b.sizesOf(batch));
  const Shape innerSizes = broadcast(a.sizesOf(inner), b.sizesOf(inner));
  const Shape rowSizes = a.sizesOf(rows);
  const Shape columnSizes = b.sizesOf(columns);
  const Tensor left = reshape(
      expand(a.arranged(chain(batch, rows, inner)), chain(batchSizes, rowSizes, innerSizes)),
      matrixShape(batchSizes, product(rowSizes), product(innerSizes)));
  const Tensor right =
      reshape(expand(b.arranged(chain(batch, inner, columns)),
                     chain(b.sizesOf(batch), innerSizes, columnSizes)),
              matrixShape(b.sizesOf(batch), product(innerSizes), product(columnSizes)));
  return {reshape(matmul(left, right), chain(batchSizes, rowSizes, columnSizes)), labels};
}

Ints parseLabels(std::string_view text, int64_t ellipsisRank) {
  const size_t dots = text.find("...");
  if (dots == std::string_view::npos) return {text.begin(), text.end()};
  return chain(parseLabels(text.substr(0, dots), 0), axisRange(-ellipsisRank, 0),
               parseLabels(text.substr(dots + 3), 0));
}

struct Equation {
  std::vector<Term> terms;
  Ints output;
};

Equation parseEquation(std::string text, const Tensors& operands) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::istringstream inputs(text.substr(0, arrow) + ',');
  Equation equation;
  Ints seen;
  int64_t widestEllipsis = 0;
  for (const Tensor& operand : operands) {
    std::string subscripts;
    const bool given = static_cast<bool>(std::getline(inputs, subscripts, ','));
    const int64_t ellipsisRank = operand.rank() - std::ssize(parseLabels(subscripts, 0));
    const Ints labels = parseLabels(subscripts, ellipsisRank);
    require(given && std::ssize(labels) == operand.rank(),
            "the equation does not fit its operands");
    widestEllipsis = std::max(widestEllipsis, ellipsisRank);
    seen = chain(seen, labels);
    equation.terms.push_back(withDistinctLabels({operand, labels}));
  }
  if (arrow != std::string::npos) {
    equation.output = parseLabels(text.substr(arrow + 2), widestEllipsis);
    require(without(equation.output, seen).empty(),
            "the result has a subscript that no operand has");
    return equation;
  }
  equation.output = axisRange(-widestEllipsis, 0);
  for (int64_t letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(seen, letter) == 1) equation.output.push_back(letter);
  }
  return equation;
}

/// Checks that the result has the operands' common dtype. PyTorch sums narrow integers as int64
/// along a label of one operand, unless that axis has size 1.
void checkIntegerSums(const Equation& equation, DType dtype) {
  if (totalType(dtype) == dtype) return;
  Ints seen = equation.output;
  for (const Term& term : equation.terms) seen = chain(seen, term.labels);
  for (const int64_t label : seen) {
    require(std::ranges::count(seen, label) > 1, "summing ", dtype,
            " along a subscript of only one operand is not supported; convert to int64 first");
  }
}

Tensor einsum(Call& call) {
  const Tensors operands = call.tensors("tensors");
  require(!operands.empty(), "it has no operands");
  Equation equation = parseEquation(call.text("equation"), operands);
  std::vector<Term>& terms = equation.terms;
  if (terms.size() == 1) {
    Term& only = terms[0];
    if (only.labels.size() == equation.output.size()) {
      call.aliases(Aliasing::Unknown);  // With nothing to sum, it is a view of the operand.
    } else {
      only.tensor = cast(only.tensor, totalType(only.tensor.dtype()));
    }
  } else {
    checkIntegerSums(equation, operands[0].dtype());
  }

  // Each step of a path names two terms, whose product goes to the end of the list.
  const Ints path = call.has("path") ? call.integers("path") : Ints();
  for (size_t step = 0; terms.size() > 1; step += 2) {
    const bool guided = step + 1 < path.size();
    const int64_t first = guided ? std::min(path[step], path[step + 1]) : 0;
    const int64_t second = guided ? std::max(path[step], path[step + 1]) : 1;
    require(first >= 0 && first < second && second < std::ssize(terms), "'path' is invalid");
    const Term a = terms[first];
    const Term b = terms[second];
    terms.erase(terms.begin() + second);
    terms.erase(terms.begin() + first);
    Ints needed = equation.output;
    for (const Term& term : terms) needed = chain(needed, term.labels);
    terms.insert(guided ? terms.end() : terms.begin(), contract(a, b, needed));
  }
  return summedDownTo(terms[0], equation.output).arranged(equation.output);
}

Tensor contractAxes(Tensor a, Tensor b, const Ints& ofA, const Ints& ofB) {
  require(ofA.size() == ofB.size(), "both tensors need as many axes to contract");
  const Term left = {a, allAxes(a)};
  Term right = {b, axisRange(a.rank(), a.rank() + b.rank())};
  Ints shared;
  for (size_t i = 0; i < ofA.size(); ++i) {
    shared.push_back(wrapAxis(ofA[i], a.rank()));
    right.labels.at(wrapAxis(ofB[i], b.rank())) = shared.back();
  }
  return contract(left, right, without(chain(left.labels, right.labels), shared)).tensor;
}

Tensor tensordot(Call& call) {
  return contractAxes(call.tensor("self"), call.tensor("other"), call.integers("dims_self"),
                      call.integers("dims_other"));
}

Tensor inner(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("other");
  return a.rank() == 0 || b.rank() == 0 ? a * b : contractAxes(a, b, {-1}, {-1});
}

}  // namespace

void addContractions(Registry& rules) {
  rules.add("aten::einsum", einsum)
      .promote({"tensors"})
      .takes({complex::bilinear(), jagged::einsum()});
  rules.add("aten::tensordot", tensordot);
  rules.add("aten::inner", inner).promote({"self", "other"});
}

}  // namespace jit2onnx
