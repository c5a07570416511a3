// Tells `lift` what each kind of operator does with the axes of its tensors.

#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/forms/jagged/lifting.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx::jagged {
namespace {

using Pairing = AxisRoles::Pairing;

// Labels for axes that broadcasting does not pair up.
enum Label : uint8_t { kRows = 1, kInner, kColumns, kValueWidth, kFirstFree };

AxisRoles allTensors(const Call& call, Pairing pairing) {
  AxisRoles roles = {.pairing = pairing};
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (i != call.positionOf("out")) roles.add(call, i);
  }
  return roles;
}

AxisRoles firstTensor(const Call& call) {
  AxisRoles roles;
  roles.add(call, 0);
  return roles;
}

int64_t highestRank(const AxisRoles& roles) {
  size_t rank = 0;
  for (const AxisRoles::Operand& operand : roles.operands) {
    rank = std::max(rank, operand.labels.size());
  }
  return static_cast<int64_t>(rank);
}

void mixNamedAxes(Call& call, AxisRoles& roles) {
  const int64_t rank = highestRank(roles);
  Ints axes;
  for (const char* name : {"dim", "dims", "dimension"}) {
    if (call.has(name)) axes = call.integers(name);
  }
  for (const int64_t axis : axes.empty() ? axisRange(0, rank) : axes) {
    roles.mixed.insert(wrapAxis(axis, rank) - rank);
  }
}

/// Gives the last axes these labels. With fewer axes than labels, the leading labels go unused.
void labelLast(AxisRoles::Operand& operand, const Ints& labels) {
  const auto count = std::min(std::ssize(labels), std::ssize(operand.labels));
  std::copy(labels.end() - count, labels.end(), operand.labels.end() - count);
}

/// One label for each axis of an `einsum` operand. An ellipsis stands for axes that broadcast.
Ints labelsOf(const std::string& term, int64_t rank) {
  Ints labels;
  const int64_t unnamed = rank - std::ssize(term) + std::ranges::count(term, '.');
  for (size_t i = 0; i < term.size(); ++i) {
    if (term[i] != '.') labels.push_back(term[i]);
    if (i == term.find('.')) std::ranges::copy(axisRange(-unnamed, 0), std::back_inserter(labels));
  }
  require(std::ssize(labels) == rank, "its equation does not fit the ranks of its operands");
  return labels;
}

/// `rule`, except that its result is filled with `otherwise` if that argument has no elements.
Rule unlessEmpty(const Rule& rule, const char* argument,
                 const std::function<Tensor(Call&)>& otherwise) {
  if (!hasFault(Fault::EmptySequenceInLayers)) return rule;
  return {[=](Call& call) {
    Tensor usual;
    const auto run = [&] { return Tensors{usual = applyRule(rule, call).tensor()}; };
    const auto fill = [&] {
      return Tensors{expand(cast(otherwise(call), usual.dtype()), usual.shape())};
    };
    const Scalar isEmpty = isEqual(call.tensor(argument).numel(), 0);
    const Tensor result = isEmpty.known() ? run()[0] : ifElse(negation(isEmpty), run, fill)[0];
    return assumeShape(result, usual.shape());
  }};
}

}  // namespace

Value elementwise(const Rule& rule, Call& call) {
  require(
      !call.has("layout") || call.scalar("layout").is(0) || call.scalar("layout").is(kJaggedLayout),
      "this value of 'layout' is not supported");
  return lift(rule, call, allTensors(call, Pairing::Elementwise));
}

Value rearranging(const Rule& rule, Call& call) {
  AxisRoles roles;
  roles.add(call, call.positionOf("indices").value_or(0));
  return lift(rule, call, roles);
}

Value alongAxes(const Rule& rule, Call& call) {
  const bool takesIndex = baseName(call) == "gather" || baseName(call).starts_with("scatter");
  AxisRoles roles = allTensors(call, takesIndex ? Pairing::Exact : Pairing::Broadcast);
  if (baseName(call) == "index_select") labelLast(roles.operands.back(), {kFirstFree});
  mixNamedAxes(call, roles);
  if (takesIndex) roles.unequal = roles.mixed;
  return lift(rule, call, roles);
}

Value joining(const Rule& rule, Call& call) {
  AxisRoles roles = allTensors(call, Pairing::Exact);
  if (baseName(call) != "stack") mixNamedAxes(call, roles);
  roles.unequal = roles.mixed;
  return lift(rule, call, roles);
}

Value indexing(const Rule& rule, Call& call) {
  AxisRoles roles = allTensors(call, Pairing::Broadcast);
  require(roles.operands.size() == 2, "a jagged tensor takes an index on one axis at a time");
  AxisRoles::Operand& index = roles.operands[1];
  const DType dtype = tensorIn(call, index).dtype();
  require(dtype != DType::Bool && dtype != DType::UInt8,
          "a mask would select another number of elements from each jagged sequence");
  roles.mixed = {static_cast<int64_t>(index.item.value()) - std::ssize(roles.operands[0].labels)};
  index.labels = axisRange(kFirstFree, kFirstFree + std::ssize(index.labels));
  return lift(rule, call, roles);
}

Value alongLast(const Rule& rule, Call& call, int64_t count) {
  AxisRoles roles = firstTensor(call);
  for (const int64_t label : axisRange(-count, 0)) roles.mixed.insert(label);
  return lift(rule, call, roles);
}

Value alongChannels(const Rule& rule, Call& call) {
  AxisRoles roles = firstTensor(call);
  roles.mixed = {1 - highestRank(roles)};
  return lift(rule, call, roles);
}

Value convolving(const Rule& rule, Call& call) {
  // Padding can give an empty sequence a result, which is the bias.
  const int64_t axes = call.tensor("weight").rank() - 1;
  const auto bias = [axes](Call& dense) {
    return dense.has("bias") ? alongAxis(dense.tensor("bias"), 0, axes) : constant(0, DType::Int64);
  };
  return alongLast(unlessEmpty(rule, "input", bias), call, axes);
}

Value matrixProduct(const Rule& rule, Call& call) {
  AxisRoles roles = allTensors(call, Pairing::Broadcast);
  AxisRoles::Operand& right = roles.operands.end()[-1];
  labelLast(roles.operands.end()[-2], {kRows, kInner});
  labelLast(right, right.labels.size() == 1 ? Ints{kInner} : Ints{kInner, kColumns});
  if (roles.operands.size() == 3) labelLast(roles.operands[0], {kRows, kColumns});
  roles.mixed = {kInner};
  return lift(rule, call, roles);
}

Value outer(const Rule& rule, Call& call) {
  AxisRoles roles = allTensors(call, Pairing::Broadcast);
  labelLast(roles.operands[1], {kColumns});
  return lift(rule, call, roles);
}

Value einsum(const Rule& rule, Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  require(arrow != std::string::npos, "on a jagged tensor, its equation must name the result");
  const std::string result = equation.substr(arrow + 2);
  std::istringstream terms(equation.substr(0, arrow));
  AxisRoles roles = allTensors(call, Pairing::Broadcast);
  for (AxisRoles::Operand& operand : roles.operands) {
    std::string term;
    std::getline(terms, term, ',');
    operand.labels = labelsOf(term, std::ssize(operand.labels));
    for (const int64_t label : operand.labels) {
      const bool kept = std::ranges::count(result, label < 0 ? '.' : label) > 0;
      if (!kept || std::ranges::count(operand.labels, label) > 1) roles.mixed.insert(label);
    }
  }
  return lift(rule, call, roles);
}

Value attention(const Rule& rule, Call& call) {
  AxisRoles roles = allTensors(call, Pairing::Broadcast);
  labelLast(roles.operands[0], {kRows, kInner});
  labelLast(roles.operands[1], {kColumns, kInner});
  labelLast(roles.operands[2], {kColumns, kValueWidth});
  if (roles.operands.size() > 3) labelLast(roles.operands[3], {kRows, kColumns});
  roles.mixed = {kRows, kInner, kColumns, kValueWidth};
  // A sequence with no queries is skipped. One may still have queries and no keys.
  if (call.tensor("query").size(-2) == call.tensor("key").size(-2)) return lift(rule, call, roles);
  const auto zero = [](Call&) { return constant(0, DType::Int64); };
  return lift(unlessEmpty(rule, "key", zero), call, roles);
}

}  // namespace jit2onnx::jagged
