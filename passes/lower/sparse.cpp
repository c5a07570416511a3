#include "passes/lower/sparse.h"

#include <torch/csrc/jit/ir/ir.h>

#include "symbolic/emit/scattering.h"
#include "symbolic/ir/draft.h"
#include "symbolic/rule.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

constexpr auto kOnlyMatrices =
    "only sparse matrices of numbers are supported, in COO or CSR layout";
constexpr auto kUseDense = "it is not supported on a sparse tensor; call to_dense() first";

bool isSparse(const Value& value) { return value.as<SparseMatrix>() != nullptr; }

/// One node that makes or takes a sparse matrix.
class SparseCall {
 public:
  SparseCall(const torch::jit::Node& node, const Values& inputs, const Aten& aten)
      : schema_(node.schema()), inputs_(inputs), aten_(aten), memory_(aten.memory()) {}

  Value fromCoordinates() const {
    SparseMatrix matrix;
    matrix.indices = aten_("to", {argument("indices"), static_cast<int>(DType::Int64)});
    const Tensor indices = now(matrix.indices);
    require(indices.rank() == 2 && indices.size(0) == 2, kOnlyMatrices);
    matrix.isCoalesced = isSet("is_coalesced");
    const auto bound = [&](int64_t axis) { return lengthFor(select(indices, 0, axis)); };
    return withValuesAndShape(matrix, {bound(0), bound(1)});
  }

  Value fromCompressedRows() const {
    require(argument("layout").isNone() || argument("layout").scalar().is(kCsr), kOnlyMatrices);
    const Tensor starts = cast(now(inputs_[0]), DType::Int64);
    const Tensor columns = cast(now(inputs_[1]), DType::Int64);
    require(starts.rank() == 1, kOnlyMatrices);
    // An entry's row is the number of rows that end at or before it.
    const Tensor ends = slice(starts, 0, 1);
    const Tensor ending = scatterAdd(full({columns.size(0) + 1}, 0, DType::Int64), 0, ends,
                                     fullLike(ends, 1, DType::Int64));
    const Tensor rows = narrow(cumulativeSum(ending, 0), 0, 0, columns.size(0));
    SparseMatrix matrix;
    matrix.indices = fresh(stack({rows, columns}, 0));
    matrix.isCompressed = true;
    return withValuesAndShape(matrix, {ends.size(0), lengthFor(columns)});
  }

  Value toSparse() const {
    const Value layout = argument("layout");
    const bool compresses =
        schema_.name().ends_with("csr") || (!layout.isNone() && layout.scalar().is(kCsr));
    const auto isNoneOr = [&](const char* name, int usual) {
      return argument(name).isNone() || argument(name).scalar().is(usual);
    };
    require((compresses || isNoneOr("layout", kCoo)) && isNoneOr("sparse_dim", 2) &&
                isNoneOr("dense_dim", 0) && argument("blocksize").isNone(),
            kOnlyMatrices);
    SparseMatrix matrix;
    if (isSparse(inputs_[0])) {
      if (self().isCompressed == compresses) return inputs_[0];
      matrix = self();
      matrix.isAsListed = false;
      matrix.values = aten_("clone", {matrix.values});
    } else {
      const Tensor dense = now(inputs_[0]);
      require(dense.rank() == 2, kOnlyMatrices);
      const Tensor indices = nonzeroCoordinates(dense);
      matrix.indices = fresh(indices);
      matrix.values = fresh(take(flatten(dense), 0, positionsOf(indices, dense.shape())));
      matrix.shape = dense.shape();
      matrix.isCoalesced = true;
    }
    matrix.isCompressed = compresses;
    return made(matrix);
  }

  Value toDense() const {
    const SparseMatrix& matrix = self();
    const Tensor values = now(matrix.values);
    const Tensor flat = scatterAdd(full({product(matrix.shape)}, 0, values.dtype()), 0,
                                   positionsOf(now(matrix.indices), matrix.shape), values);
    return fresh(reshape(flat, matrix.shape));
  }

  Value matrixProduct() const {
    const Value reduction = argument("reduce");
    require(reduction.isNone() || reduction.text() == "sum", "only a sum of products is supported");
    return productOf(inputs_[0], inputs_[1]);
  }

  Value addProduct() const {
    require(!isSparse(inputs_[0]), kUseDense);
    const Value scaled = aten_("mul", {productOf(inputs_[1], inputs_[2]), argument("alpha")});
    const Value beta = argument("beta");
    return beta.scalar().is(0) ? scaled : aten_("add", {scaled, inputs_[0]}, {{"alpha", beta}});
  }

  Value transposed() const {
    if (inputs_.size() == 3 &&
        wrapAxis(inputs_[1].scalar().integer(), 2) == wrapAxis(inputs_[2].scalar().integer(), 2))
      return inputs_[0];
    SparseMatrix matrix = self();
    matrix.indices = fresh(flip(now(matrix.indices), {0}));
    if (!matrix.isCompressed) matrix.values = aten_("clone", {matrix.values});
    std::swap(matrix.shape[0], matrix.shape[1]);
    // Compressed rows become compressed columns, of which nothing more is kept.
    matrix.isAsListed &= !matrix.isCompressed;
    matrix.isCoalesced = false;
    return made(matrix);
  }

  /// Summing the entries at each position changes no product.
  Value coalesced() const {
    if (self().isCoalesced) return inputs_[0];
    SparseMatrix matrix = self();
    matrix.values = aten_("clone", {matrix.values});
    matrix.isAsListed = false;
    return made(matrix);
  }

  /// An operator that is linear, and so can work on each entry by itself.
  Value onValues() const {
    const auto isPlain = [](const Value& value) {
      const auto* tensor = value.as<TensorRef>();
      return !isSparse(value) && (tensor == nullptr || tensor->value.rank() == 0);
    };
    const Values others(inputs_.begin() + 1, inputs_.end());
    require(std::ranges::all_of(others, isPlain) && argument("rounding_mode").isNone(), kUseDense);
    SparseMatrix matrix = self();
    Values arguments = inputs_;
    arguments[0] = matrix.values;
    matrix.values = aten_(schema_.name().substr(std::string_view("aten::").size()), arguments);
    matrix.isAsListed &= matrix.isCoalesced;
    return made(matrix);
  }

  Value converted() const {
    require(argument("layout").isNone() || argument("layout").scalar().is(layout()), kUseDense);
    SparseMatrix matrix = self();
    const Value other = argument("other");
    const Value dtype = other.isNone() ? argument("dtype") : static_cast<int>(now(other).dtype());
    if (!dtype.isNone()) matrix.values = aten_("to", {matrix.values, dtype});
    if (isSet("copy")) matrix.values = aten_("clone", {matrix.values});
    return made(matrix);
  }

  Value entries() const {
    const bool isIndices = schema_.name().ends_with("indices");
    require(self().isAsListed && !(isIndices && self().isCompressed),
            "the order of this sparse tensor's entries is not known; keep its indices and values");
    return isIndices ? self().indices : self().values;
  }

  Value size() const {
    const Shape& shape = self().shape;
    if (inputs_.size() == 1) return memory_.newBox(shape);
    return shape[wrapAxis(inputs_[1].scalar().integer(), 2)];
  }

  Value rank() const { return self().shape.size(); }
  Value dtype() const { return static_cast<int>(now(self().values).dtype()); }
  Value isCoordinates() const { return !self().isCompressed; }
  Value layoutCode() const {
    require(!self().isCompressed || self().isAsListed, "this sparse tensor's layout is not known");
    return layout();
  }

 private:
  static constexpr int kCoo = static_cast<int>(c10::kSparse);
  static constexpr int kCsr = static_cast<int>(c10::kSparseCsr);

  int layout() const { return self().isCompressed ? kCsr : kCoo; }

  const SparseMatrix& self() const {
    require(isSparse(inputs_[0]), kUseDense);
    return *inputs_[0].as<SparseMatrix>();
  }

  /// None if this overload lacks it.
  Value argument(const char* name) const {
    const std::optional<int> position = schema_.argumentIndexWithName(name);
    return position ? inputs_[*position] : Value();
  }
  bool isSet(const char* name) const {
    return !argument(name).isNone() && argument(name).scalar().truth();
  }

  Tensor now(const Value& tensor) const {
    require(!isSparse(tensor), kUseDense);
    const Value content = memory_.snapshot(tensor);
    if (isFailed(content)) throw FailedInput(content);
    return content.tensor();
  }
  Value fresh(Tensor content) const { return memory_.newTensor(content, Layout::Unknown); }

  static Value made(SparseMatrix matrix) {
    matrix.depth = draft().block().depth;
    return std::make_shared<SparseMatrix>(std::move(matrix));
  }

  static Size lengthFor(Tensor indices) {
    return max(toSize(amax(padAxis(indices + 1, 0, 0, 1), {0})), 0);
  }

  static Tensor positionsOf(Tensor indices, const Shape& shape) {
    return (select(indices, 0, 0) * shape[1]) + select(indices, 0, 1);
  }

  Value withValuesAndShape(SparseMatrix matrix, const Shape& smallest) const {
    matrix.values = argument("values");
    if (!argument("dtype").isNone())
      matrix.values = aten_("to", {matrix.values, argument("dtype")});
    matrix.shape = smallest;
    if (const Value sizes = memory_.snapshot(argument("size")); !sizes.isNone()) {
      if (isFailed(sizes)) throw FailedInput(sizes);
      matrix.shape.clear();
      for (const Value& size : sizes.elements()) matrix.shape.push_back(size.scalar().size());
    }
    require(matrix.shape.size() == 2 && now(matrix.values).rank() == 1, kOnlyMatrices);
    return made(matrix);
  }

  /// Each entry adds its multiple of one slice of the dense factor to one slice of the result.
  Value productOf(const Value& left, const Value& right) const {
    const bool isLeft = isSparse(left);
    const SparseMatrix& matrix = *(isLeft ? left : right).as<SparseMatrix>();
    Tensor dense = now(isLeft ? right : left);
    require(dense.rank() == 1 || dense.rank() == 2, kUseDense);
    const int64_t axis = isLeft ? 0 : dense.rank() - 1;
    const int64_t outer = isLeft ? 0 : 1;
    const Tensor indices = now(matrix.indices);
    const DType dtype = dense.dtype();
    dense = inMathType(dense);
    const Tensor terms = take(dense, axis, select(indices, 0, 1 - outer)) *
                         alongAxis(cast(now(matrix.values), dense.dtype()), axis, dense.rank());
    Shape shape = dense.shape();
    shape[axis] = matrix.shape[outer];
    const Tensor index = indexOfSlices(select(indices, 0, outer), axis, terms);
    return fresh(cast(scatterAdd(full(shape, 0, dense.dtype()), axis, index, terms), dtype));
  }

  const c10::FunctionSchema& schema_;
  const Values& inputs_;
  const Aten& aten_;
  Memory& memory_;
};

using Handler = Value (SparseCall::*)() const;

const char* builtInName(const torch::jit::Node& node) {
  return node.kind().is_aten() || node.kind().is_prim() ? node.kind().toUnqualString() : "";
}

const Handler* makerOf(const torch::jit::Node& node) {
  static const NameTable<Handler> kMakers = {
      {"sparse_coo_tensor _sparse_coo_tensor_unsafe _sparse_coo_tensor_with_dims_and_tensors",
       &SparseCall::fromCoordinates},
      {"sparse_csr_tensor _sparse_csr_tensor_unsafe sparse_compressed_tensor",
       &SparseCall::fromCompressedRows},
      {"to_sparse _to_sparse to_sparse_csr _to_sparse_csr", &SparseCall::toSparse},
  };
  return kMakers.find(builtInName(node));
}

const Handler* takerOf(const torch::jit::Node& node) {
  static const NameTable<Handler> kTakers = {
      {"_sparse_mm mm matmul mv", &SparseCall::matrixProduct},
      {"_sparse_addmm addmm", &SparseCall::addProduct},
      {"to_dense _to_dense", &SparseCall::toDense},
      {"t transpose numpy_T mT", &SparseCall::transposed},
      {"coalesce", &SparseCall::coalesced},
      {"mul div neg", &SparseCall::onValues},
      {"to type_as detach cpu", &SparseCall::converted},
      {"indices _indices values _values", &SparseCall::entries},
      {"size", &SparseCall::size},
      {"dim", &SparseCall::rank},
      {"dtype", &SparseCall::dtype},
      {"is_sparse", &SparseCall::isCoordinates},
      {"layout", &SparseCall::layoutCode},
  };
  return kTakers.find(builtInName(node));
}

}  // namespace

bool convertsOnSparse(const torch::jit::Node& node) {
  return makerOf(node) != nullptr || takerOf(node) != nullptr;
}

std::optional<Values> sparseOperator(const torch::jit::Node& node, const Values& inputs,
                                     const Aten& aten) {
  const Handler* handler = makerOf(node);
  if (handler == nullptr && std::ranges::none_of(inputs, isSparse)) return std::nullopt;
  // A list or a dict only holds it.
  if (handler == nullptr && inputs[0].as<Box>() != nullptr) return std::nullopt;
  if (handler == nullptr) handler = takerOf(node);
  require(handler != nullptr && node.maybeSchema() != nullptr && !node.schema().is_mutable(),
          kUseDense);
  for (const Value& input : inputs) {
    if (isFailed(input)) throw FailedInput(input);
  }
  return Values{(SparseCall(node, inputs, aten).**handler)()};
}

}  // namespace jit2onnx
