#include "plugin/command/demands.h"

#include <torch/csrc/jit/ir/ir.h>

#include <set>

#include "passes/verify/inlined.h"
#include "symbolic/support/message.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

// The search follows a tensor through at most this many operators.
constexpr int kFarthest = 200;
constexpr int64_t kHighestRank = 8;

/// A free axis is "?" until it is given a name.
const Axis kFree = "?";

struct Demand {
  c10::ScalarType dtype = at::kFloat;
  std::vector<Axis> shape = {kFree, kFree};
  /// Otherwise only the last axes are asked for.
  bool fixesRank = false;
  /// Which axis is the batch, if a layer has said so. Otherwise it is taken to be the first.
  std::optional<int64_t> batch = std::nullopt;

  int64_t rank() const { return std::ssize(shape); }
  void raiseRankTo(int64_t lowest) {
    while (!fixesRank && rank() < lowest) shape.insert(shape.begin() + 1, kFree);
  }
  /// The axis counted from the front, if there is such an axis.
  std::optional<int64_t> axis(std::optional<int64_t> given) {
    if (given) raiseRankTo(*given < 0 ? -*given : *given + 1);
    if (!given || *given < -rank() || *given >= rank()) return std::nullopt;
    return *given < 0 ? *given + rank() : *given;
  }
};
using MaybeDemand = std::optional<Demand>;

std::vector<jit::Use> usesInOrder(const jit::Value& value) {
  std::vector<jit::Use> uses = value.uses();
  // A block's result has no place in the order, and comes last.
  const auto end = std::stable_partition(uses.begin(), uses.end(), [](const jit::Use& use) {
    return use.user->kind() != prim::Return;
  });
  std::stable_sort(uses.begin(), end, [](const jit::Use& a, const jit::Use& b) {
    return a.user != b.user && a.user->isBefore(b.user);
  });
  return uses;
}

/// Where a value goes on unchanged: out of a branch, into a loop, or into a tuple that is unpacked.
const jit::Value* passedOn(const jit::Use& use) {
  const jit::Node& node = *use.user;
  if (node.kind() == prim::unchecked_cast) return node.output();
  if (node.kind() == prim::Loop && use.offset > 1)
    return node.blocks()[0]->inputs()[use.offset - 1];
  if (node.kind() == prim::Return) {
    const jit::Node* owner = node.owningBlock()->owningNode();
    return owner != nullptr && owner->kind() == prim::If ? owner->output(use.offset) : nullptr;
  }
  if (node.kind() != prim::TupleConstruct) return nullptr;
  for (const jit::Use& next : node.output()->uses()) {
    if (next.user->kind() == prim::TupleUnpack) return next.user->output(use.offset);
  }
  return nullptr;
}

bool isConstant(const c10::IValue& value, bool truth) {
  return value.isBool() && value.toBool() == truth;
}

class Demands {
 public:
  explicit Demands(const jit::Method& method) : module_(method.owner()), inlined_(method) {}

  const jit::Graph& graph() const { return *inlined_.graph(); }

  void add(const std::string& name, const c10::TypePtr& type, const jit::Value* value,
           std::vector<InputSpec>& specs) {
    seen_.clear();
    const auto parts = type->containedTypes();
    switch (type->kind()) {
      case c10::TypeKind::TensorType:
        specs.push_back(named(name, ofArgument(name, value)));
        return;
      case c10::TypeKind::TupleType:
        for (size_t i = 0; i < parts.size(); ++i)
          add(message(name, ".", i), parts[i], itemOf(value, i), specs);
        return;
      case c10::TypeKind::ListType:
        return add(name + ".0", parts[0], itemOf(value, 0), specs);
      case c10::TypeKind::DictType:
        return addEntries(name, parts[1], value, specs);
      case c10::TypeKind::IntType:
      case c10::TypeKind::StringType:
        if (const auto usual = value == nullptr ? std::nullopt : comparedWith(*value)) {
          specs.push_back(InputSpec::fixed(name, *usual));
        } else {
          const bool isText = type->kind() == c10::TypeKind::StringType;
          specs.push_back(isText ? InputSpec::fixed(name, "") : InputSpec::number(name, at::kLong));
        }
        return;
      case c10::TypeKind::FloatType:
      case c10::TypeKind::NumberType:
        specs.push_back(InputSpec::number(name, at::kDouble));
        return;
      case c10::TypeKind::BoolType:
        specs.push_back(InputSpec::fixed(name, false));
        return;
      default:
        specs.push_back(InputSpec::fixed(name, {}));
    }
  }

 private:
  /// A constant, or an attribute of the module. None if it is neither.
  c10::IValue known(const jit::Value* value) const {
    const jit::Node& node = *value->node();
    if (value == graph().inputs()[0]) return module_._ivalue();
    if (node.kind() == prim::unchecked_cast || node.kind() == c10::aten::t) {
      const c10::IValue inner = known(node.input(0));
      const bool turns = node.kind() == c10::aten::t && inner.isTensor();
      return turns ? c10::IValue(inner.toTensor().t()) : inner;
    }
    if (node.kind() == prim::ListConstruct) {
      c10::impl::GenericList items(c10::AnyType::get());
      for (const jit::Value* item : node.inputs()) items.push_back(known(item));
      return items;
    }
    if (node.kind() != prim::GetAttr) return jit::toIValue(value).value_or(c10::IValue());
    const c10::IValue owner = known(node.input());
    return owner.isObject() ? owner.toObjectRef().getAttr(node.s(c10::attr::name)) : c10::IValue();
  }

  c10::IValue argument(const jit::Node& node, const char* name) const {
    const c10::FunctionSchema* schema = node.maybeSchema();
    const auto position = schema == nullptr ? std::nullopt : schema->argumentIndexWithName(name);
    return position ? known(node.input(*position)) : c10::IValue();
  }

  std::optional<int64_t> integer(const jit::Node& node, const char* name) const {
    const c10::IValue value = argument(node, name);
    return value.isInt() ? std::optional(value.toInt()) : std::nullopt;
  }

  /// The first tensor among the node's other arguments that is a weight.
  at::Tensor weightOf(const jit::Node& node) const {
    for (const jit::Value* input : node.inputs()) {
      c10::IValue value = known(input);
      if (value.isCustomClass()) {
        jit::Function* save = value.toObjectRef().type()->findMethod("__getstate__");
        if (save != nullptr) value = (*save)({value});
      }
      if (value.isTuple() && value.toTupleRef().size() > 0)
        value = c10::IValue(value.toTupleRef().elements()[0]);
      if (value.isList() && !value.toListRef().empty()) value = c10::IValue(value.toListRef()[0]);
      if (value.isTensor() && value.toTensor().dim() > 1) return value.toTensor();
    }
    return {};
  }

  /// What a layer asks of its input.
  MaybeDemand ofLayer(const jit::Use& use, const std::string& name) const {
    static const NameSet kRecurrent("lstm gru rnn_tanh rnn_relu");
    const jit::Node& node = *use.user;
    if (name == "embedding" && use.offset == 1) return Demand{at::kLong};
    if (use.offset != (name == "addmm" ? 1 : 0)) return std::nullopt;
    if (name == "stft") return Demand{.fixesRank = true};
    if (const c10::IValue scale = argument(node, "weight");
        name == "layer_norm" && scale.isTensor()) {
      Demand demand = {scale.toTensor().scalar_type(), {kFree}};
      for (const int64_t size : scale.toTensor().sizes()) demand.shape.emplace_back(size);
      return demand;
    }
    const bool convolves = name.find("conv") != std::string::npos;
    const bool multiplies = name == "matmul" || name == "mm" || name == "addmm";
    if (!convolves && !multiplies && !kRecurrent.contains(name) && !name.starts_with("linear") &&
        !name.ends_with("_cell")) {
      return std::nullopt;
    }
    const at::Tensor weight = weightOf(node);
    if (!weight.defined()) return std::nullopt;
    const c10::ScalarType dtype = weight.is_quantized() ? at::kFloat : weight.scalar_type();
    if (kRecurrent.contains(name)) {
      const bool batchFirst = isConstant(argument(node, "batch_first"), true);
      return Demand{dtype, {kFree, kFree, weight.size(1)}, true, batchFirst ? 0 : 1};
    }
    if (!convolves) return Demand{dtype, {kFree, weight.size(multiplies ? -2 : -1)}};
    Demand demand = {dtype, std::vector(weight.dim(), kFree), true};
    const bool isTransposed = name.find("transpose") != std::string::npos ||
                              isConstant(argument(node, "transposed"), true);
    demand.shape[1] =
        isTransposed ? weight.size(0) : weight.size(1) * integer(node, "groups").value_or(1);
    return demand;
  }

  /// What an operator's input must be, for its result to meet the demand.
  Demand before(const jit::Node& node, const std::string& name, Demand demand) const {
    static const NameSet kReshaping("view reshape flatten unflatten unfold index mean sum stack");
    static const NameSet kCutting("slice narrow cat concat chunk split");
    std::vector<Axis>& shape = demand.shape;
    if (name == "unsqueeze") {
      if (const auto axis = demand.axis(integer(node, "dim")); axis && demand.rank() > 1)
        shape.erase(shape.begin() + *axis);
    } else if (name == "select" || name == "squeeze") {
      const int64_t given = integer(node, "dim").value_or(0);
      const int64_t axis = given < 0 ? given + demand.rank() + 1 : given;
      shape.insert(shape.begin() + std::clamp<int64_t>(axis, 0, demand.rank()),
                   name == "squeeze" ? Axis(1) : kFree);
    } else if (name == "transpose") {
      // Batch and time change places ahead of the features.
      if (integer(node, "dim0") == 0 && integer(node, "dim1") == 1) demand.raiseRankTo(3);
      demand.axis(integer(node, "dim1"));
      const auto a = demand.axis(integer(node, "dim0"));
      const auto b = demand.axis(integer(node, "dim1"));
      if (!a || !b) return demand;
      std::swap(shape[*a], shape[*b]);
      if (demand.batch == *a || demand.batch == *b) demand.batch = *a + *b - *demand.batch;
    } else if (const c10::IValue order = argument(node, "dims");
               name == "permute" && order.isList()) {
      const c10::ArrayRef<c10::IValue> sources = order.toListRef();
      demand.raiseRankTo(std::ssize(sources));
      const Demand after = demand;
      for (int64_t i = 0; i < std::min(after.rank(), std::ssize(sources)); ++i) {
        const c10::IValue& source = sources[i];
        const auto axis = source.isInt() ? demand.axis(source.toInt()) : std::nullopt;
        if (axis) shape[*axis] = after.shape[i];
        if (axis && after.batch == i) demand.batch = axis;
      }
    } else if (kCutting.contains(name)) {
      if (const auto axis = demand.axis(integer(node, "dim"))) shape[*axis] = kFree;
    } else if (name == "flatten" && integer(node, "start_dim") == 1 && demand.rank() == 2) {
      demand.fixesRank = true;
    } else if (kReshaping.contains(name)) {
      return {demand.dtype};
    }
    return demand;
  }

  MaybeDemand of(const jit::Value& value, int distance) {
    if (distance > kFarthest || !seen_.insert(&value).second) return std::nullopt;
    std::vector<jit::Use> uses = usesInOrder(value);
    // A branch that adds a missing axis says less than the one that passes the tensor on.
    std::ranges::stable_partition(
        uses, [](const jit::Use& use) { return use.user->kind() == prim::Return; });
    for (const jit::Use& use : uses) {
      if (MaybeDemand demand = ofUse(use, distance + 1)) return withRankOfQueries(*demand, value);
    }
    return std::nullopt;
  }

  MaybeDemand ofUse(const jit::Use& use, int distance) {
    if (const jit::Value* same = passedOn(use)) return of(*same, distance);
    const jit::Node& node = *use.user;
    std::string name = node.kind().toUnqualString();
    if (name.ends_with('_')) name.pop_back();
    if (MaybeDemand demand = ofLayer(use, name)) return demand;
    // What comes of a comparison or a mask says nothing of the tensor that went in.
    static const NameSet kTests("eq ne lt le gt ge");
    if (kTests.contains(name) || (name == "masked_fill" && use.offset > 0)) return std::nullopt;
    if (node.outputs().empty() || name.ends_with("_like") || name.starts_with("new_") ||
        (use.offset > 0 && (name == "to" || name.ends_with("_as")))) {
      return std::nullopt;
    }
    const c10::TypePtr& type = node.output(0)->type();
    if (!type->isSubtypeOf(*c10::TensorType::get()) &&
        !type->isSubtypeOf(*c10::ListType::ofTensors()))
      return std::nullopt;
    const MaybeDemand demand = of(*node.output(0), distance);
    return demand ? std::optional(before(node, name, *demand)) : std::nullopt;
  }

  /// `b, t, c = x.shape` and `x.size(2)` tell of the rank too.
  Demand withRankOfQueries(Demand demand, const jit::Value& value) const {
    for (const jit::Use& use : value.uses()) {
      if (use.user->kind() != c10::aten::size) continue;
      demand.axis(integer(*use.user, "dim"));
      for (const jit::Use& next : use.user->output()->uses()) {
        if (next.user->kind() == prim::ListUnpack)
          demand.raiseRankTo(std::ssize(next.user->outputs()));
      }
    }
    return demand;
  }

  Demand ofArgument(const std::string& name, const jit::Value* value) {
    if (value == nullptr) return {};
    const MaybeDemand found = of(*value, 0);
    const bool isLengths = name.ends_with("lengths") || name.ends_with("lens");
    Demand demand = found.value_or(isLengths ? Demand{at::kLong, {kFree}} : Demand());
    for (const jit::Use& use : value->uses()) {
      const auto rank =
          use.user->kind() == c10::aten::dim ? required(*use.user->output()) : std::nullopt;
      if (!rank || *rank == demand.rank() || *rank > kHighestRank) continue;
      if (demand.fixesRank || *rank < demand.rank())
        demand = {demand.dtype, std::vector(*rank, kFree)};
      demand.raiseRankTo(*rank);
    }
    demand = withRankOfQueries(demand, *value);
    const auto fix = [&](std::optional<int64_t> given, const jit::Value& size) {
      const std::optional<int64_t> fixed = required(size);
      if (const auto axis = fixed ? demand.axis(given) : std::nullopt) demand.shape[*axis] = *fixed;
    };
    for (const jit::Use& use : value->uses()) {
      if (use.user->kind() != c10::aten::size) continue;
      fix(integer(*use.user, "dim"), *use.user->output());
      for (const jit::Use& next : use.user->output()->uses()) {
        if (next.user->kind() == c10::aten::__getitem__)
          fix(integer(*next.user, "idx"), *next.user->output());
      }
    }
    return demand;
  }

  /// The constant that a rank or a size must equal, lest the model raise.
  std::optional<int64_t> required(const jit::Value& number) const {
    for (const jit::Use& use : number.uses()) {
      const bool isEqual = use.user->kind() == c10::aten::eq;
      if (!isEqual && use.user->kind() != c10::aten::ne) continue;
      const c10::IValue other = known(use.user->input(1 - use.offset));
      if (other.isInt() && other.toInt() >= 0 && leadsToRaise(*use.user->output(), !isEqual))
        return other.toInt();
    }
    return std::nullopt;
  }

  /// Whether a branch raises if the condition is `holds`. It follows `and` and `or`.
  bool leadsToRaise(const jit::Value& condition, bool holds) const {
    return std::ranges::any_of(condition.uses(), [&](const jit::Use& use) {
      if (const jit::Value* same = passedOn(use)) return leadsToRaise(*same, holds);
      if (use.user->kind() != prim::If) return false;
      const jit::Block& taken = *use.user->blocks()[holds ? 0 : 1];
      for (const jit::Node* node : taken.nodes()) {
        if (node->kind() == prim::RaiseException) return true;
      }
      return taken.outputs().size() == 1 && isConstant(known(taken.outputs()[0]), holds) &&
             leadsToRaise(*use.user->output(), holds);
    });
  }

  /// The first constant that the number or text is compared with.
  std::optional<c10::IValue> comparedWith(const jit::Value& value) {
    if (!seen_.insert(&value).second) return std::nullopt;
    for (const jit::Use& use : usesInOrder(value)) {
      if (use.user->kind() == c10::aten::eq || use.user->kind() == c10::aten::ne) {
        c10::IValue other = known(use.user->input(1 - use.offset));
        if (other.isString() || (other.isInt() && other.toInt() > 1)) return other;
      }
      const jit::Value* same = passedOn(use);
      if (auto found = same == nullptr ? std::nullopt : comparedWith(*same)) return found;
    }
    return std::nullopt;
  }

  const jit::Value* itemOf(const jit::Value* container, size_t index) const {
    for (const jit::Use& use : container == nullptr ? jit::use_list() : container->uses()) {
      const jit::Node& node = *use.user;
      if (node.kind() == prim::TupleUnpack || node.kind() == prim::ListUnpack)
        return node.output(index);
      if (node.kind() == c10::aten::__getitem__ ||
          (node.kind() == prim::TupleIndex &&
           known(node.input(1)) == c10::IValue(static_cast<int64_t>(index))))
        return node.output();
    }
    return nullptr;
  }

  void addEntries(const std::string& name, const c10::TypePtr& type, const jit::Value* dict,
                  std::vector<InputSpec>& specs) {
    std::set<std::string> keys;
    for (const jit::Use& use : dict == nullptr ? std::vector<jit::Use>() : usesInOrder(*dict)) {
      if (use.user->kind() != c10::aten::__getitem__) continue;
      const c10::IValue key = known(use.user->input(1));
      const std::string text = key.isString() ? key.toStringRef() : message(key);
      if (!key.isNone() && keys.insert(text).second)
        add(message(name, ".", text), type, use.user->output(), specs);
    }
    if (keys.empty()) add(name + ".key", type, nullptr, specs);
  }

  /// Inputs share their batch axis. Nothing says that they share any other.
  InputSpec named(const std::string& name, Demand demand) {
    const int64_t batch = demand.batch.value_or(0);
    const auto isOpen = [&](int64_t axis) { return axis != batch && demand.shape[axis] == kFree; };
    std::vector<int64_t> open;
    for (int64_t axis = 0; axis < demand.rank(); ++axis) {
      if (isOpen(axis)) open.push_back(axis);
    }
    static const std::vector<std::vector<std::string>> kNames = {
        {}, {"length"}, {"height", "width"}, {"depth", "height", "width"}};
    for (size_t i = 0; open.size() < kNames.size() && i < open.size(); ++i) {
      const std::string& axis = kNames[open.size()][i];
      demand.shape[open[i]] = axes_.insert(axis).second ? axis : message(name, "_", axis);
    }
    if (batch < demand.rank() && demand.shape[batch] == kFree) demand.shape[batch] = "batch";
    return InputSpec::tensor(name, demand.dtype, demand.shape);
  }

  jit::Module module_;
  checking::InlinedGraph inlined_;
  std::set<const jit::Value*> seen_;
  std::set<std::string> axes_;
};

}  // namespace

std::vector<InputSpec> demandedSpecs(const jit::Method& method, bool withDefaults) {
  Demands demands(method);
  std::vector<InputSpec> specs;
  const std::vector<c10::Argument>& arguments = method.function().getSchema().arguments();
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i].default_value() && !withDefaults) continue;
    demands.add(arguments[i].name(), c10::unshapedType(arguments[i].type()),
                demands.graph().inputs()[i], specs);
  }
  return specs;
}

}  // namespace jit2onnx
