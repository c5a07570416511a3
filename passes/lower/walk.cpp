#include "passes/lower/walk.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>

#include "passes/bridge/autocast.h"
#include "passes/lower/primitives.h"
#include "passes/program/containers.h"
#include "passes/report/marks.h"
#include "passes/report/problems.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/internal_fault.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
namespace aten = c10::aten;

void setLocals(Values& locals, c10::ArrayRef<jit::Value*> names, const Values& values) {
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t number = names[i]->unique();
    if (number >= locals.size()) locals.resize((2 * number) + 1);
    locals[number] = values.at(i);
  }
}

Values lookUp(const Values& locals, c10::ArrayRef<jit::Value*> names) {
  Values values;
  values.reserve(names.size());
  for (const jit::Value* name : names) values.push_back(locals[name->unique()]);
  return values;
}

bool alwaysRaises(jit::Block& block) {
  return std::ranges::any_of(block.nodes().begin(), block.nodes().end(), [](const jit::Node* node) {
    return node->kind() == prim::RaiseException;
  });
}

Values withoutFirst(const Values& values, std::ptrdiff_t count = 1) {
  return {values.begin() + count, values.end()};
}

const c10::ClassType& classOf(const Value& object) {
  if (const auto* box = object.as<Box>()) return *box->type;
  require(object.as<Opaque>() != nullptr,
          "this object is written in C++, and has no methods to convert");
  return *object.as<Opaque>()->value->toObjectRef().type();
}

/// Whether a failure to evaluate the node may hide a write.
bool mayHaveEffects(const jit::Node& node) {
  const c10::FunctionSchema* schema = node.maybeSchema();
  if (schema != nullptr &&
      (schema->is_mutable() || (schema->returns().empty() && !schema->is_varret())))
    return true;
  return node.kind() == prim::CallMethod || node.kind() == prim::CallFunction ||
         node.kind() == prim::SetAttr || node.kind() == prim::fork || !node.blocks().empty();
}

}  // namespace

Walk::Nested::Nested(Walk& walk) : walk_(walk), outer_(walk.findings_.site) {
  require(walk.nesting_ < kDeepestNesting, "calls and blocks are nested more than ",
          kDeepestNesting, " deep");
  ++walk.nesting_;
}

Walk::Nested::~Nested() {
  --walk_.nesting_;
  walk_.moveTo(outer_);
}

void Walk::moveTo(Site site) {
  findings_.site = site;
  draft().setModulePath(site.frame == nullptr ? nullptr : &site.frame->modulePath);
}

jit::Graph& Walk::asExecuted(jit::Graph& graph) {
  auto known = withCasts_.find(&graph);
  if (known == withCasts_.end())
    known = withCasts_.emplace(&graph, withAutocastApplied(graph)).first;
  return known->second ? *known->second : graph;
}

Values Walk::call(jit::Graph& graph, const Values& arguments, std::string modulePath) {
  jit::Graph& body = asExecuted(graph);
  const Site caller = findings_.site;
  const auto back = c10::make_scope_exit([&] { moveTo(caller); });
  moveTo({nullptr, &frames_.emplace_back(Frame{caller, std::move(modulePath)})});
  return dispatcher_.walkCall(body, [&] {
    Locals locals;
    return block(*body.block(), arguments, locals);
  });
}

Values Walk::call(jit::Function& function, const Values& arguments) {
  require(function.isGraphFunction(), "'", function.qualname().qualifiedName(),
          "' is written in C++, and has no graph to convert");
  function.ensure_defined();
  const Opaque* self = arguments.empty() ? nullptr : arguments[0].as<Opaque>();
  const bool entersModule = self != nullptr && self->value->isModule();
  return call(*jit::toGraphFunction(function).graph(), arguments,
              entersModule ? self->path : findings_.site.frame->modulePath);
}

Values Walk::block(jit::Block& block, const Values& arguments, Locals& locals) {
  const Nested nested(*this);
  setLocals(locals, block.inputs(), arguments);
  for (jit::Node* node : block.nodes()) {
    findings_.site.node = node;
    const Frame& frame = *findings_.site.frame;
    if (const std::string* path = modulePathOf(*node); path != nullptr && *path != frame.modulePath)
      moveTo({node, &frames_.emplace_back(Frame{frame.caller, *path})});
    setLocals(locals, node->outputs(), walkNode(*node, lookUp(locals, node->inputs()), locals));
  }
  return lookUp(locals, block.outputs());
}

Values Walk::walkNode(jit::Node& node, const Values& inputs, Locals& locals) {
  Value failed;
  try {
    memory_.budget().spend(1);
    return routeValues(node, inputs, locals);
  } catch (const OverLimit& over) {
    throw conversionError(problemsOf({findings_.unlisted(over.asRefusal())}), {});
  } catch (const Refusal& refusal) {
    failed = findings_.unlisted(refusal);
  } catch (const FailedInput& input) {
    failed = input.failed;
  } catch (const ModelRaises&) {
    // Once the export is condemned, the walk's values may be off, and with them the reason to
    // raise.
    if (!findings_.isCondemned()) {
      if (findings_.raisedAt.node == nullptr) findings_.raisedAt = findings_.site;
      throw;
    }
    return Values(node.outputs().size(), findings_.failures().at(0));
  } catch (const std::exception& error) {
    if (isInternalFault(error)) throw internalError(error, findings_.site);
    throw;
  }
  return Values(node.outputs().size(),
                mayHaveEffects(node) ? findings_.condemn(failed) : findings_.list(failed));
}

Values Walk::branch(jit::Node& node, const Value& condition, Locals& locals) {
  const auto side = [&](size_t index) {
    return [&, index] { return block(*node.blocks()[index], {}, locals); };
  };
  // An assertion's condition need not even be convertible.
  if (isFailed(condition) || !condition.scalar().known()) {
    if (alwaysRaises(*node.blocks()[0])) return side(1)();
    if (alwaysRaises(*node.blocks()[1])) return side(0)();
  }
  return flow_.branch(condition, side(0), side(1));
}

Values Walk::loop(jit::Node& node, const Values& inputs, Locals& locals) {
  return flow_.loop(inputs[0], inputs[1], withoutFirst(inputs, 2), [&](Size trip, Values carried) {
    carried.insert(carried.begin(), trip);
    return block(*node.blocks()[0], carried, locals);
  });
}

Values Walk::routeValues(jit::Node& node, const Values& inputs, Locals& locals) {
  switch (node.kind()) {
    case prim::Constant:
      if (node.output()->type()->kind() == c10::TypeKind::FunctionType) return {Value()};
      return {ivalues_.literal(jit::toIValue(node.output()).value())};
    case prim::If:
      if (inputs[0].as<Undefined>() != nullptr) throw ModelRaises("unreachable code");
      return branch(node, inputs[0], locals);
    case prim::Loop:
      return loop(node, inputs, locals);
    case prim::CallFunction:
      return call(*node.input(0)->type()->expectRef<c10::FunctionType>().function(),
                  withoutFirst(inputs));
    case prim::fork:
    case prim::awaitable:
      return call(*node.g(c10::attr::Subgraph), inputs, findings_.site.frame->modulePath);
    case aten::wait:
    case prim::awaitable_wait:
    case prim::awaitable_nowait:
      return inputs;
    case prim::TupleConstruct:
      return {tuple(inputs)};
    case prim::ListConstruct:
      return {memory_.newBox(list(inputs))};
    case prim::DictConstruct: {
      Values entries;
      for (size_t i = 0; i < inputs.size(); i += 2) setEntry(entries, inputs[i], inputs[i + 1]);
      return {memory_.newBox({Value::Group::Dict, std::move(entries)})};
    }
    case prim::CreateObject: {
      const auto& type = node.output()->type()->expectRef<c10::ClassType>();
      const Values fields(type.numAttributes(), std::make_shared<Undefined>());
      return {memory_.newBox(tuple(fields), &type)};
    }
    case prim::device:
      return {ivalues_.literal(c10::Device(c10::kCPU))};
    case prim::Uninitialized:
      return {std::make_shared<Undefined>()};
    case prim::unchecked_cast:
    case prim::unchecked_unwrap_optional:
    case aten::_unwrap_optional:
      return {narrowed(inputs[0], node.output()->type())};
    case prim::RaiseException:
      throw ModelRaises(inputs[0].as<std::string>() != nullptr ? inputs[0].text() : "an exception");
    case prim::Print:
    case aten::warn:
      return {};
    case aten::__is__:
    case aten::__isnot__:
      if (const std::optional<Scalar> same = isSameObject(inputs[0], inputs[1])) {
        return {node.kind() == aten::__is__ ? *same : negation(*same)};
      }
      break;
    default:
      break;
  }
  if (std::optional<Values> results = splitCases(node, inputs, locals)) return *results;
  return lookInside(node, inputs);
}

std::optional<Values> Walk::splitCases(jit::Node& node, const Values& inputs, Locals& locals) {
  // A call or an assignment looks only into the object, and a container does not look into an item.
  const bool onContainer = !inputs.empty() && inputs[0].as<Box>() != nullptr &&
                           (node.kind() == aten::append || node.kind() == aten::_set_item);
  size_t count = inputs.size();
  if (node.kind() == prim::CallMethod || node.kind() == prim::SetAttr) count = 1;
  if (onContainer) count = inputs.size() - 1;
  for (size_t i = 0; i < count; ++i) {
    const auto with = [&](const Value& value) {
      Values chosen = inputs;
      chosen[i] = value;
      return walkNode(node, chosen, locals);
    };
    if (inputs[i].as<Undefined>() != nullptr) throw ModelRaises("unreachable code");
    if (const auto* maybe = inputs[i].as<Maybe>()) {
      return flow_.branch(
          maybe->present, [&] { return with(maybe->value); }, [&] { return with({}); });
    }
    if (const auto* oneOf = inputs[i].as<OneOf>()) {
      return flow_.pick(oneOf->index, std::ssize(oneOf->options),
                        [&](int64_t option) { return with(oneOf->options[option]); });
    }
  }
  return std::nullopt;
}

Values Walk::lookInside(jit::Node& node, const Values& inputs) {
  const auto first = [&]() -> const Value& {
    if (isFailed(inputs.at(0))) throw FailedInput(inputs[0]);
    return inputs[0];
  };
  const auto index = [&] {
    if (isFailed(inputs.at(1))) throw FailedInput(inputs[1]);
    return inputs[1].scalar().size();
  };
  switch (node.kind()) {
    case prim::GetAttr:
      return {attribute(first(), node.s(c10::attr::name))};
    case prim::SetAttr:
      setAttribute(first(), node.s(c10::attr::name), inputs[1]);
      return {};
    case prim::CallMethod:
      return call(classOf(first()).getMethod(node.s(c10::attr::name)), inputs);
    case prim::Enter:
      return call(classOf(first()).getMethod("__enter__"), inputs);
    case prim::Exit:
      call(classOf(first()).getMethod("__exit__"), {inputs[0], {}, {}, {}});
      return {Value()};
    case prim::ModuleContainerIndex: {
      if (inputs[1].as<std::string>() != nullptr) return {attribute(first(), inputs[1].text())};
      int64_t count = 0;
      while (classOf(first()).hasAttribute(std::to_string(count))) ++count;
      return flow_.pick(wrapIndex(index(), count), count,
                        [&](int64_t i) { return Values{attribute(first(), std::to_string(i))}; });
    }
    case prim::TupleUnpack:
    case prim::ListUnpack:
      return unpack(first(), node.outputs().size());
    case prim::TupleIndex:
      return {itemAt(first(), index(), memory_, flow_)};
    case prim::TupleSlice: {
      const auto begin = first().items()->begin();
      return {tuple({begin + node.i(c10::attr::beg), begin + node.i(c10::attr::end)})};
    }
    case prim::isinstance:
      return {isInstance(first(), node.input()->type(), node.tys(c10::attr::types), memory_)};
    case prim::ConstantChunk:
      return constantChunk(node, first(), memory_);
    case prim::tolist:
      return {toList(first(), memory_)};
    case aten::__is__:
    case aten::__isnot__:
      if (isFailed(inputs[1])) throw FailedInput(inputs[1]);
      first();
      refuse("whether two values are one object cannot be told here; compare their contents");
    default:
      if (isProfiling(node)) return Values(node.outputs().size());
      return callOperator(node, inputs);
  }
}

Values Walk::unpack(const Value& container, size_t count) {
  const auto* box = container.as<Box>();
  const Value content = box != nullptr ? memory_.read(*box->cell) : container;
  if (isFailed(content)) throw FailedInput(content);
  if (content.items() != nullptr) {
    if (content.items()->size() == count) return *content.items();
    throw ModelRaises(
        message("expected ", count, " items to unpack, and found ", content.items()->size()));
  }
  Values items;
  while (items.size() < count) items.push_back(itemAt(content, items.size(), memory_, flow_));
  return items;
}

Value Walk::attribute(const Value& object, const std::string& name) {
  const auto* box = object.as<Box>();
  if (box == nullptr) return memory_.read(ivalues_.attribute(*object.as<Opaque>(), name));
  const Value fields = memory_.read(*box->cell);
  return isFailed(fields) ? fields : fields.items()->at(box->type->getAttributeSlot(name));
}

void Walk::setAttribute(const Value& object, const std::string& name, const Value& value) {
  const auto* box = object.as<Box>();
  if (box == nullptr) {
    memory_.write(ivalues_.attribute(*object.as<Opaque>(), name), value);
    return;
  }
  const Value old = memory_.read(*box->cell);
  if (isFailed(old)) throw FailedInput(old);
  Values fields = *old.items();
  fields.at(box->type->getAttributeSlot(name)) = value;
  memory_.write(*box->cell, tuple(std::move(fields)));
}

}  // namespace jit2onnx
