// Serves a call on complex tensors, mostly by running the operator's real rule on their parts.

#include <algorithm>

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/complex_math.h"
#include "symbolic/build/pointwise.h"
#include "symbolic/build/shapes.h"
#include "symbolic/core/complex.h"
#include "symbolic/core/promotion.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

enum class Form : uint8_t {
  Unchanged,  // The real rule only passes tensors on, casts them or asks about their type.
  Linear,     // The rule gives each part of the result from that part of its `data` arguments.
  Joining,    // The same, once `data` have been brought to their common dtype.
  Bilinear,   // A product of the first two arguments, or of a list of two.
  Adjoint,    // The conjugate of what the real rule, a transpose, gives.
  Norm,       // The real rule serves, given the magnitudes.
  Filling,    // The result is real, whatever its dtype.
};

struct Row {
  std::string_view names;
  Form form;
  /// Besides the first argument, unless that is a condition.
  std::vector<std::string_view> data = {};
};

const Row* rowOf(const std::string& name) {
  static const std::vector<Row> kRows = {
      {"size sym_size dim len numel is_same_size is_floating_point is_complex is_signed "
       "element_size result_type to type_as _to_copy contiguous clone lift_fresh lift_fresh_copy "
       "cpu cuda detach alias positive resolve_conj resolve_neg requires_grad",
       Form::Unchanged},
      {"view reshape _unsafe_view view_as reshape_as flatten unflatten ravel squeeze unsqueeze "
       "permute transpose t numpy_T mT swapaxes swapdims movedim moveaxis expand expand_as "
       "broadcast_to slice select narrow split split_with_sizes chunk tensor_split unbind unfold "
       "diagonal diag diag_embed tril triu flip fliplr flipud roll repeat tile index index_select "
       "gather masked_select sum mean cumsum trace neg negative fft_fftshift fft_ifftshift",
       Form::Linear},
      {"pad constant_pad_nd masked_fill fill", Form::Linear, {"value"}},
      {"copy slice_scatter select_scatter", Form::Linear, {"src"}},
      {"index_put", Form::Linear, {"values"}},
      {"add sub subtract rsub", Form::Joining, {"other"}},
      {"where", Form::Joining, {"self", "other"}},
      {"cat concat concatenate stack hstack vstack", Form::Joining},
      {"matmul linalg_matmul mm bmm mv dot outer einsum", Form::Bilinear},
      {"mH matrix_H adjoint", Form::Adjoint},
      {"linalg_vector_norm", Form::Norm},
      {"zeros ones full empty eye zeros_like ones_like full_like empty_like new_zeros new_ones "
       "new_full new_empty zero",
       Form::Filling},
  };
  static const auto kIndex = [] {
    std::map<std::string, const Row*> index;
    for (const Row& row : kRows) {
      for (const std::string& member : atenNames(row.names)) index[member] = &row;
    }
    return index;
  }();
  const auto found = kIndex.find(name);
  return found == kIndex.end() ? nullptr : found->second;
}

bool holdsComplex(const Value& value) {
  if (const auto* tensor = value.as<Tensor>()) return isComplex(tensor->dtype());
  return value.items() != nullptr && std::ranges::any_of(*value.items(), holdsComplex);
}

std::optional<DType> dtypeArgument(const Call& call) {
  const std::optional<size_t> position = call.positionOf("dtype");
  const Scalar* code = position ? call.arguments()[*position].as<Scalar>() : nullptr;
  if (code == nullptr || !code->known()) return std::nullopt;
  for (const DType dtype : {DType::Complex64, DType::Complex128}) {
    if (code->is(static_cast<int>(dtype))) return dtype;
  }
  return std::nullopt;
}

/// One part of a tensor, a number or a list, after a cast to `dtype` if there is one.
Value partOf(const Value& value, Tensor Complex::* part, std::optional<DType> dtype = {}) {
  if (const auto* tensor = value.as<Tensor>()) {
    return partsOf(dtype ? cast(*tensor, *dtype) : *tensor).*part;
  }
  if (value.isNone()) return value;
  if (value.items() == nullptr) return part == &Complex::re ? Value(value.scalar()) : Value(0);
  Values items;
  for (const Value& item : *value.items()) items.push_back(partOf(item, part, dtype));
  return {value.group(), std::move(items)};
}

/// Runs the real rule with some arguments replaced. Any other complex tensor is there for its
/// shape.
Value runReal(const Rule& rule, Call& call, const std::map<size_t, Value>& replacements) {
  Call real = call;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (replacements.contains(i)) {
      real.replace(i, replacements.at(i));
    } else if (holdsComplex(call.arguments()[i])) {
      real.replace(i, partOf(call.arguments()[i], &Complex::re));
    }
  }
  if (const std::optional<DType> dtype = dtypeArgument(call)) {
    real.replace(*call.positionOf("dtype"), static_cast<int>(partType(*dtype)));
  }
  const Value result = applyRule(rule, real);
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (real.wasRead(i)) call.value(i);
  }
  if (real.aliasing()) call.aliases(*real.aliasing());
  return result;
}

Value paired(const Value& re, const Value& im) {
  require(re.as<Sequence>() == nullptr,
          "a list of complex tensors must have a length that is known at export time");
  if (re.items() == nullptr) return complexTensor({re.tensor(), im.tensor()});
  Values items;
  for (const Value& item : *re.items()) items.push_back(paired(item, im.items()->at(items.size())));
  return {re.group(), std::move(items)};
}

Value linear(const Rule& rule, Call& call, const Row& row) {
  std::vector<size_t> positions;
  if (!call.positionOf("condition")) positions.push_back(0);
  for (const std::string_view argument : row.data) {
    if (call.has(argument)) positions.push_back(*call.positionOf(argument));
  }
  require(!positions.empty(), "its condition cannot be complex");
  Values data;
  for (const size_t position : positions) data.push_back(call.arguments()[position]);
  std::optional<DType> dtype;
  if (row.form == Form::Joining) dtype = commonType(data);
  // Without a complex result there is a real one to keep, as in `expand_as` and `copy_`.
  const bool staysReal = dtype ? !isComplex(*dtype) : !holdsComplex(data[0]);
  require(dtypeArgument(call) ? call.overload() != "dtype" : !call.has("dtype"),
          "it cannot change between a real and a complex dtype");
  if (staysReal && !dtypeArgument(call)) return runReal(rule, call, {});

  const auto run = [&](Tensor Complex::* part) {
    std::map<size_t, Value> parts;
    for (size_t i = 0; i < data.size(); ++i) parts[positions[i]] = partOf(data[i], part, dtype);
    return runReal(rule, call, parts);
  };
  const Value re = run(&Complex::re);
  return paired(re, run(&Complex::im));
}

Value bilinear(const Rule& rule, Call& call) {
  const std::optional<size_t> listed = call.positionOf("tensors");
  const Values factors = listed ? call.arguments()[*listed].elements()
                                : Values{call.arguments()[0], call.arguments()[1]};
  require(factors.size() == 2, "it takes complex tensors only as two operands");
  const Complex a = partsOf(cast(factors[0].tensor(), commonType(factors)));
  const Complex b = partsOf(cast(factors[1].tensor(), commonType(factors)));
  const auto times = [&](Tensor x, Tensor y) {
    if (listed) return runReal(rule, call, {{*listed, Tensors{x, y}}}).tensor();
    return runReal(rule, call, {{0, x}, {1, y}}).tensor();
  };
  const Tensor reRe = times(a.re, b.re);
  const Tensor reIm = times(a.re, b.im);
  const Tensor imRe = times(a.im, b.re);
  return complexTensor({reRe - times(a.im, b.im), reIm + imRe});
}

Value filling(const Rule& rule, Call& call) {
  require(std::none_of(call.arguments().begin() + 1, call.arguments().end(), holdsComplex),
          "it does not take a complex value");
  const bool isReal = call.has("dtype") && !dtypeArgument(call);
  const Tensor real = runReal(rule, call, {}).tensor();
  return isReal ? real : complexTensor(partsOf(real));
}

}  // namespace

bool involvesComplex(const Call& call) {
  return std::ranges::any_of(call.arguments(), holdsComplex) || dtypeArgument(call);
}

Value applyToComplex(const Rule& rule, Call& call) {
  std::string name = call.name();
  if (rule.symbolic.target<TakesComplex>() != nullptr || name.starts_with("prim::")) {
    return rule.symbolic(call);
  }
  if (name.ends_with('_')) name.pop_back();  // An in-place form.
  if (const Symbolic* pointwise = findComplexPointwise(name)) return (*pointwise)(call);
  const Row* row = rowOf(name);
  require(row != nullptr, "it is not supported on complex tensors; apply it to their real and ",
          "imaginary parts");
  switch (row->form) {
    case Form::Unchanged:
      return rule.symbolic(call);
    case Form::Bilinear:
      return bilinear(rule, call);
    case Form::Adjoint: {
      const Tensor transposed = linear(rule, call, *row).tensor();
      call.aliases(Aliasing::Unknown);
      return complexTensor(conjugate(partsOf(transposed)));
    }
    case Form::Norm:
      return runReal(rule, call, {{0, magnitude(partsOf(call.tensor("self")))}});
    case Form::Filling:
      return filling(rule, call);
    default:
      return linear(rule, call, *row);
  }
}

}  // namespace jit2onnx
