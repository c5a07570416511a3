// The part of the translator that writes operators which take graphs, as branches and loops.

#include <c10/util/ScopeExit.h>

#include "passes/exported/translator.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::exported {
namespace {

using Kind = Argument::Kind;

JitValues joined(std::initializer_list<JitValues> parts) {
  JitValues all;
  for (const JitValues& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

const Argument& operand(const Node& node, size_t position, std::optional<Kind> kind = {}) {
  if (position >= node.inputs.size() || (kind && node.inputs[position].second.kind != *kind))
    throw malformed("'" + node.target + "' has other operands than it takes");
  return node.inputs[position].second;
}

const c10::FunctionSchema& schemaCalledAs(const std::string& target) {
  const c10::FunctionSchema* schema = schemaOf(operatorNamed(target));
  requireAs(RefusalKind::NoRule, schema != nullptr, "it calls ", target,
            ", which is not registered; give its library with --load");
  return *schema;
}

/// Gathers the tensors that each trip of a loop gives.
class Stacks {
 public:
  Stacks(Emitter& emitter, size_t count) : emit_(emitter) {
    while (lists_.size() < count) lists_.push_back(emit_.list(c10::TensorType::get(), {}));
  }

  void append(std::span<const JitValue> row) {
    if (row.size() != lists_.size()) throw malformed("a scan gives other results than it takes");
    for (size_t i = 0; i < row.size(); ++i) emit_.call("aten::append", {lists_[i], row[i]});
  }

  JitValues stacked() {
    JitValues tensors;
    for (JitValue list : lists_) tensors.push_back(emit_.call("aten::stack", {list}));
    return tensors;
  }

 private:
  Emitter& emit_;
  JitValues lists_;
};

JitValue lengthOf(Emitter& emit, const JitValues& rows) {
  if (rows.empty()) throw malformed("a map or a scan is over no tensor");
  return emit.call("aten::size", {rows[0], 0});
}

JitValues rowsAt(Emitter& emit, const JitValues& tensors, JitValue index) {
  JitValues row;
  for (JitValue tensor : tensors) row.push_back(emit.call("aten::select", {tensor, 0, index}));
  return row;
}

}  // namespace

JitValues Translator::higherOrder(std::string_view name, const Node& node, const Scope& scope) {
  const auto graph = [&](size_t i) -> const Graph& { return *operand(node, i, Kind::Graph).graph; };
  const auto list = [&](size_t i) { return valuesOf(operand(node, i), scope); };
  const auto rest = [&](size_t first) {
    JitValues values;
    for (size_t i = first; i < node.inputs.size(); ++i)
      values.push_back(valueOf(operand(node, i), scope));
    return values;
  };
  // An operand that a later PyTorch adds may change what the operator means.
  const auto is = [&](std::string_view wanted, size_t operands) {
    return name == wanted && node.inputs.size() == operands;
  };
  if (is("cond", 4)) {
    const JitValues operands = list(3);
    return emit_.branch(
        valueOf(operand(node, 0), scope), [&] { return inlined(graph(1), operands); },
        [&] { return inlined(graph(2), operands); });
  }
  if (is("while_loop", 4)) return whileLoop(graph(0), graph(1), list(2), list(3));
  if (is("map_impl", 3)) return scan(graph(0), {}, list(1), list(2));
  if (is("scan", 4)) return scan(graph(0), list(1), list(2), list(3));
  if (is("associative_scan", 3)) return associativeScan(graph(0), list(1), list(2));
  if (name == "wrap_with_set_grad_enabled") return inlined(graph(1), rest(2));
  if (name == "invoke_subgraph") return inlined(graph(0), rest(2));
  if (name == "hints_wrapper") return inlined(graph(0), list(1));
  if (name == "with_effects") return withEffects(node, scope);
  if (name == "strict_mode") return inlined(graph(0), list(1));
  if (name == "auto_functionalized" || name == "auto_functionalized_v2")
    return functionalized(node, scope);
  require(name == "wrap_with_autocast", "this higher-order operator is not supported");

  const auto restore = c10::make_scope_exit([&, outer = autocast_] { autocast_ = outer; });
  const std::string& device = operand(node, 0, Kind::String).text;
  const Argument& dtype = operand(node, 1);
  if (operand(node, 2, Kind::Bool).integer != 0) {
    const c10::ScalarType byDefault = device == "cpu" ? c10::kBFloat16 : c10::kHalf;
    autocast_ = {device,
                 dtype.kind == Kind::Int ? static_cast<c10::ScalarType>(dtype.integer) : byDefault};
  } else if (autocast_ && autocast_->device == device) {
    autocast_.reset();
  }
  constexpr size_t kGraph = 4;
  return inlined(graph(kGraph), rest(kGraph + 1));
}

JitValues Translator::whileLoop(const Graph& test, const Graph& body, const JitValues& carried,
                                const JitValues& shared) {
  const auto goesOn = [&](const JitValues& values) {
    const JitValues results = inlined(test, joined({values, shared}));
    if (results.size() != 1) throw malformed("the condition of a loop is not one value");
    return results[0];
  };
  return emit_.loop(emit_.constant(std::numeric_limits<int64_t>::max()), goesOn(carried), carried,
                    [&](JitValue /*trip*/, const JitValues& values) {
                      const JitValues next = inlined(body, joined({values, shared}));
                      return joined({{goesOn(next)}, next});
                    });
}

/// The body gives what is carried on, and then a row of each result.
JitValues Translator::scan(const Graph& body, const JitValues& carried, const JitValues& rows,
                           const JitValues& shared) {
  if (body.outputs.size() < carried.size()) throw malformed("a scan loses what it carries");
  Stacks results(emit_, body.outputs.size() - carried.size());
  JitValue always = emit_.constant(true);
  const JitValues last =
      emit_.loop(lengthOf(emit_, rows), always, carried, [&](JitValue trip, const JitValues& now) {
        JitValues next = inlined(body, joined({now, rowsAt(emit_, rows, trip), shared}));
        results.append(std::span(next).subspan(carried.size()));
        next.resize(carried.size());
        return joined({{always}, next});
      });
  return joined({last, results.stacked()});
}

JitValues Translator::associativeScan(const Graph& combine, const JitValues& rows,
                                      const JitValues& shared) {
  Stacks results(emit_, rows.size());
  const JitValues first = rowsAt(emit_, rows, emit_.constant(0));
  results.append(first);
  JitValue always = emit_.constant(true);
  JitValue trips = emit_.call("aten::sub", {lengthOf(emit_, rows), 1});
  emit_.loop(trips, always, first, [&](JitValue trip, const JitValues& total) {
    const JitValues row = rowsAt(emit_, rows, emit_.call("aten::add", {trip, 1}));
    const JitValues next = inlined(combine, joined({total, row, shared}));
    results.append(next);
    return joined({{always}, next});
  });
  return results.stacked();
}

/// Calls an operator, and passes on a token that only keeps such calls in order.
JitValues Translator::withEffects(const Node& node, const Scope& scope) {
  Node call = {operand(node, 1, Kind::Operator).text};
  const c10::FunctionSchema& schema = schemaCalledAs(call.target);
  for (const auto& [name, argument] : std::span(node.inputs).subspan(2)) {
    const size_t position = call.inputs.size();
    const bool isPositional = name.empty() && position < schema.arguments().size();
    call.inputs.emplace_back(isPositional ? schema.arguments()[position].name() : name, argument);
  }
  JitValues results = callOperator(call, scope);
  if (results.empty()) results.push_back(emit_.constant({}));
  return joined({{valueOf(operand(node, 0), scope)}, results});
}

/// Calls an operator that writes, on copies. They follow its results, of which there is at least
/// one.
JitValues Translator::functionalized(const Node& node, const Scope& scope) {
  Node call = {operand(node, 0, Kind::Operator).text};
  const c10::FunctionSchema& schema = schemaCalledAs(call.target);
  const std::map<std::string, Argument> given(node.inputs.begin(), node.inputs.end());
  const auto find = [&](const std::string& name) {
    return given.contains(name) ? given.at(name) : Argument();
  };
  Scope inner = {scope.graph};
  JitValues copies;
  const auto copy = [&](const Argument& tensor) {
    require(tensor.kind == Kind::Tensor, "it is supported only where it writes to single tensors");
    return copies.emplace_back(emit_.call("aten::clone", {valueOf(tensor, scope)}));
  };
  // The second version lists the tensors that are written, and says which argument is which.
  for (const Argument& base : find("_all_bases").items) copy(base);
  for (const c10::Argument& declared : schema.arguments()) {
    const std::string& name = declared.name();
    const Argument base = find("_" + name + "_base_index");
    if (base.kind == Kind::Int) {
      const auto describesIt = [&](const auto& entry) {
        return entry.first.starts_with("_" + name + "_");
      };
      require(std::ranges::count_if(given, describesIt) == 1 && base.integer >= 0 &&
                  base.integer < std::ssize(copies),
              "it writes to a view, which is supported only before run_decompositions()");
      inner.values[name] = copies[base.integer];
    } else if (given.contains(name)) {
      const bool isWritten = declared.alias_info() != nullptr && declared.alias_info()->isWrite();
      inner.values[name] =
          isWritten ? copy(find(name)) : valueOf(find(name), scope, declared.type());
    }
    if (inner.values.contains(name)) call.inputs.emplace_back(name, Argument{Kind::Tensor, name});
  }
  JitValues results = callOperator(call, inner);
  if (results.empty()) results.push_back(emit_.constant({}));
  return joined({results, copies});
}

}  // namespace jit2onnx::exported
