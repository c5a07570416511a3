#include "passes/optimize/rotary.h"

#include <unordered_map>

#include "passes/optimize/patterns.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

bool isAlongLastAxis(const Node& node) {
  const auto* axis = node.find<int64_t>("axis");
  const int64_t rank = node.inputs[0].rank();
  return wrapAxis(axis == nullptr ? 0 : *axis, rank) == rank - 1;
}

/// Two tensors, joined along the last axis.
const Node* pairIn(Tensor x) {
  const Node* pair = computedBy(x, "Concat");
  const bool fits = pair != nullptr && pair->inputs.size() == 2 && isAlongLastAxis(*pair) &&
                    pair->inputs[0].size(-1) == pair->inputs[1].size(-1);
  return fits ? pair : nullptr;
}

/// The first or the second of each pair of features of `whole`.
struct Part {
  Tensor whole;
  bool isSecond;
  bool isInterleaved;
};

std::optional<Part> asPart(Tensor x) {
  if (x.rank() == 0 || !x.size(-1).known()) return std::nullopt;
  const int64_t half = x.size(-1).value();
  if (const Node* split = computedBy(x, "Split")) {
    const Tensor whole = split->inputs[0];
    if (split->outputs.size() != 2 || whole.size(-1) != 2 * half) return std::nullopt;
    return Part{whole, original(x).info().position == 1, false};
  }
  // Features that were reshaped to pairs, as complex numbers are.
  if (const Node* pick = computedBy(x, "Gather")) {
    const Tensor pairs = pick->inputs[0];
    const std::optional<double> index = numberIn(pick->inputs[1]);
    if (!index || pick->inputs[1].rank() > 0 || !isAlongLastAxis(*pick) || pairs.size(-1) != 2)
      return std::nullopt;
    return Part{pairs, *index == 1 || *index == -1, true};
  }
  const Node* cut = computedBy(x, "Slice");
  if (cut == nullptr || cut->inputs[0].size(-1) != 2 * half) return std::nullopt;
  const std::optional<double> start = numberIn(cut->inputs[1]);
  const std::optional<double> step = cut->inputs.size() > 4 ? numberIn(cut->inputs[4]) : 1;
  if (!start || (step != 1 && step != 2)) return std::nullopt;
  const int64_t first = static_cast<int64_t>(*start) + (*start < 0 ? 2 * half : 0);
  if (first != 0 && first != (step == 1 ? half : 1)) return std::nullopt;
  return Part{cut->inputs[0], first != 0, step == 2};
}

/// Empty unless the two are the first and the second part of one tensor.
std::optional<Part> partsOfOne(Tensor first, Tensor second) {
  const std::optional<Part> a = asPart(first);
  const std::optional<Part> b = a ? asPart(second) : std::nullopt;
  const bool match = b && areSame(a->whole, b->whole) && !a->isSecond && b->isSecond &&
                     a->isInterleaved == b->isInterleaved && first.rank() == second.rank();
  return match ? a : std::nullopt;
}

/// `sign * data * table`.
struct Product {
  int sign;
  Tensor data;
  Tensor table;
};

Tensor withoutSign(Tensor x, int& sign) {
  while (const Node* negation = computedBy(x, "Neg")) {
    x = negation->inputs[0];
    sign = -sign;
  }
  return x;
}

/// Every way to read `x` as a sum of two such terms.
std::vector<std::pair<Product, Product>> asTwoProducts(Tensor x) {
  const Node* sum = computedBy(x, "Add");
  if (sum == nullptr) sum = computedBy(x, "Sub");
  if (sum == nullptr) return {};
  const auto readings = [](Tensor product, int outerSign) {
    std::vector<Product> terms;
    product = withoutSign(product, outerSign);
    for (const auto& [data, table] : eitherOrder(product, "Mul")) {
      Product& term = terms.emplace_back(outerSign);
      term.data = withoutSign(data, term.sign);
      term.table = withoutSign(table, term.sign);
    }
    return terms;
  };
  std::vector<std::pair<Product, Product>> pairs;
  for (const Product& a : readings(sum->inputs[0], 1)) {
    for (const Product& b : readings(sum->inputs[1], sum->type == "Sub" ? -1 : 1))
      pairs.insert(pairs.end(), {{a, b}, {b, a}});
  }
  return pairs;
}

Tensor signedTable(const Product& term) { return term.sign > 0 ? term.table : -term.table; }

/// The tables have one number for each pair. `shape` is the result's. Empty if the node does not
/// take this layout.
Tensor rotation(Tensor x, Tensor cos, Tensor sin, bool isInterleaved, const Shape& shape) {
  const auto rank = std::ssize(shape);
  if (rank != 3 && rank != 4) return {};
  const auto isShared = [&](int64_t axis) {
    return rank == 4 && shape[axis].known() && withRank(cos, 4).size(axis) == 1 &&
           withRank(sin, 4).size(axis) == 1;
  };
  const int64_t heads = isShared(1) ? 1 : 2;
  if (rank == 4 && !isShared(heads)) return {};
  const Size length = shape[rank == 4 && heads == 1 ? 2 : 1];
  const auto table = [&](Tensor given) {
    given = withRank(given, rank);
    return expand(rank == 4 ? squeeze(given, {heads}) : given,
                  {shape[0], length, floorDiv(shape.back(), 2)});
  };
  Attributes attributes = {{"interleaved", isInterleaved}};
  x = expand(x, shape);
  if (heads == 2) {
    attributes.emplace_back("num_heads", rank == 4 ? shape[2].value() : 1);
    x = flatten(x, 2);
  }
  return reshape(shapedOp("RotaryEmbedding", {x, table(cos), table(sin)}, attributes, x.shape()),
                 shape);
}

/// `(a * cos - b * sin, a * sin + b * cos)`, side by side or stacked into pairs.
Tensor rotationByParts(Tensor result) {
  const Node* pair = pairIn(result);
  if (pair == nullptr) return {};
  Tensors sums = pair->inputs;
  const bool isStacked = result.size(-1) == 2 && computedBy(sums[0], "Unsqueeze") != nullptr &&
                         computedBy(sums[1], "Unsqueeze") != nullptr;
  for (Tensor& sum : sums) {
    const Shape shape(sum.shape().begin(), sum.shape().end() - (isStacked ? 1 : 0));
    if (isStacked) sum = computedBy(sum, "Unsqueeze")->inputs[0];
    if (sum.shape() != shape) return {};
  }
  for (const auto& [aCos, bSin] : asTwoProducts(sums[0])) {
    const std::optional<Part> part = partsOfOne(aCos.data, bSin.data);
    if (!part || part->isInterleaved != isStacked || sums[0].size(-1) != aCos.data.size(-1))
      continue;
    for (const auto& [aSin, bCos] : asTwoProducts(sums[1])) {
      if (!areSame(aSin.data, aCos.data) || !areSame(bCos.data, bSin.data) ||
          !areSame(aCos.table, bCos.table) || !areSame(aSin.table, bSin.table) ||
          aCos.sign != bCos.sign || aSin.sign == bSin.sign) {
        continue;
      }
      const Tensor x =
          part->whole.rank() > aCos.data.rank() ? flatten(part->whole, -2) : part->whole;
      Shape shape = sums[0].shape();
      shape.back() = x.size(-1);
      const Tensor y = rotation(x, signedTable(aCos), signedTable(aSin), isStacked, shape);
      return y ? reshape(y, result.shape()) : y;
    }
  }
  return {};
}

class RotaryFuser {
 public:
  /// `x * cos + cat(-b, a) * sin`, where the tables hold each number twice.
  Tensor rotationOfWhole(Tensor result) {
    for (const auto& [straight, crossed] : asTwoProducts(result)) {
      const Node* pair = pairIn(crossed.data);
      if (pair == nullptr) continue;
      int secondSign = 1;
      int firstSign = 1;
      const Tensor second = withoutSign(pair->inputs[0], secondSign);
      const std::optional<Part> part = partsOfOne(withoutSign(pair->inputs[1], firstSign), second);
      if (!part || part->isInterleaved || firstSign == secondSign ||
          !areSame(part->whole, straight.data)) {
        continue;
      }
      const Size width = straight.data.size(-1);
      const auto suits = [&](Tensor table) {
        return table.rank() > 0 && table.size(-1) == width && hasEqualHalves(table);
      };
      if (!suits(straight.table) || !suits(crossed.table)) continue;
      const auto half = [&](const Product& term, int sign) {
        return signedTable({term.sign * sign, {}, narrow(term.table, -1, 0, floorDiv(width, 2))});
      };
      return rotation(straight.data, half(straight, 1), half(crossed, firstSign), false,
                      result.shape());
    }
    return {};
  }

 private:
  /// Whether the last axis repeats its first half. One of size 1 does, once it is broadcast.
  bool hasEqualHalves(Tensor x, int depth = 0) {
    constexpr int kDeepest = 32;
    if (!x.hasRank() || depth > kDeepest) return false;
    if (x.rank() == 0 || x.size(-1) == 1) return true;
    if (const auto known = answers_.find(&x.info()); known != answers_.end()) return known->second;
    const bool answer = x.isConstant() ? repeatsInRows(x) : followsFromOperands(x, depth + 1);
    return answers_[&x.info()] = answer;
  }

  static bool repeatsInRows(Tensor x) {
    const std::vector<double> values = knownReals(x);
    const int64_t half = x.size(-1).value() / 2;
    for (auto row = values.begin(); row != values.end(); row += 2 * half) {
      if (!std::equal(row, row + half, row + half)) return false;
    }
    return true;
  }

  bool followsFromOperands(Tensor x, int depth) {
    static const NameSet kElementwise("Add Cast Cos Div Identity Mul Neg Sin Sub");
    static const NameSet kKeepingRows("Expand Reshape Slice Squeeze Unsqueeze");
    if (const Node* pair = pairIn(x)) return areSame(pair->inputs[0], pair->inputs[1]);
    const Node* node = x.info().producer;
    if (node == nullptr || node->inputs.empty() || !node->blocks.empty()) return false;
    const auto repeats = [&](Tensor operand) { return hasEqualHalves(operand, depth); };
    if (kElementwise.contains(node->type)) return std::ranges::all_of(node->inputs, repeats);
    const Tensor first = node->inputs[0];
    if (first.isSequence() || !first.hasRank() || first.rank() == 0) return false;
    if (node->type == "Tile" && first.size(-1) * 2 == x.size(-1)) return true;
    const bool keepsRows =
        kKeepingRows.contains(node->type) || (node->type == "Gather" && !isAlongLastAxis(*node)) ||
        (node->type == "Transpose" && node->find<Ints>("perm")->back() == x.rank() - 1);
    return keepsRows && first.size(-1) == x.size(-1) && repeats(first);
  }

  std::unordered_map<const TensorInfo*, bool> answers_;
};

}  // namespace

void fuseRotaryEmbeddings(Draft& graph) {
  if (!supportsAsItIs("RotaryEmbedding", DType::Float32)) return;
  RotaryFuser fuser;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (!isFusible(node) || node.type == "Identity") return;
    const Tensor result = node.outputs[0];
    const Tensor fused =
        node.type == "Concat" ? rotationByParts(result) : fuser.rotationOfWhole(result);
    if (fused) rewriter.replaceOutput(0, fused);
  });
}

}  // namespace jit2onnx
