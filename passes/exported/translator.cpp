#include "passes/exported/translator.h"

#include <charconv>

#include "passes/report/marks.h"
#include "passes/report/problems.h"
#include "symbolic/support/names.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::exported {
namespace {

namespace jit = torch::jit;
using Kind = Argument::Kind;

c10::TypePtr typeOf(const Argument& argument) {
  switch (argument.kind) {
    case Kind::SymInt:
    case Kind::Int:
      return c10::IntType::get();
    case Kind::SymFloat:
    case Kind::Float:
      return c10::FloatType::get();
    case Kind::SymBool:
    case Kind::Bool:
      return c10::BoolType::get();
    case Kind::String:
      return c10::StringType::get();
    case Kind::List:
      return c10::ListType::create(typeOf(argument.items.empty() ? Argument() : argument.items[0]));
    default:
      return c10::TensorType::get();
  }
}

struct StackFrame {
  std::string file;
  size_t line = 0;
  std::string code;
};

/// A frame is the line `File "model.py", line 12, in forward`, and then that line's code.
std::vector<StackFrame> framesOf(std::string_view stackTrace) {
  constexpr std::string_view kFile = "File \"";
  constexpr std::string_view kLine = "\", line ";
  std::vector<StackFrame> frames;
  for (std::string_view text : splitAt(stackTrace, '\n')) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const size_t end = text.find(kLine, kFile.size());
    if (text.starts_with(kFile) && end != std::string_view::npos) {
      StackFrame& frame =
          frames.emplace_back(std::string(text.substr(kFile.size(), end - kFile.size())));
      std::from_chars(text.data() + end + kLine.size(), text.data() + text.size(), frame.line);
    } else if (!frames.empty() && frames.back().code.empty()) {
      frames.back().code = text;
    }
  }
  return frames;
}

}  // namespace

JitValues Translator::inlined(const Graph& graph, const JitValues& arguments) {
  if (arguments.size() != graph.inputs.size())
    throw malformed("a graph is called with another number of arguments than it takes");
  Scope scope = {graph};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (graph.inputs[i].isName()) scope.values[graph.inputs[i].text] = arguments[i];
  }
  for (const Node& node : graph.nodes) translate(node, scope);
  JitValues results;
  for (const Argument& output : graph.outputs) results.push_back(valueOf(output, scope));
  return results;
}

/// `type` is what the operator takes there, if that is known. It tells what a list is a list of.
JitValue Translator::valueOf(const Argument& argument, const Scope& scope,
                             const c10::TypePtr& type) {
  if (argument.isName()) {
    const auto found = scope.values.find(argument.text);
    if (found != scope.values.end()) return found->second;
    throw malformed("it reads '" + argument.text + "' before anything has computed it");
  }
  switch (argument.kind) {
    case Kind::None:
      return emit_.constant({});
    case Kind::Bool:
      return emit_.constant(argument.integer != 0);
    case Kind::Int:
      return emit_.constant(argument.integer);
    case Kind::Float:
      return emit_.constant(argument.real);
    case Kind::Complex:
      return emit_.constant(c10::complex<double>(argument.real, argument.imaginary));
    case Kind::String:
      return emit_.constant(argument.text);
    case Kind::Device:  // ONNX has no devices, and this machine may lack the one that it names.
      return emit_.constant(c10::Device(c10::kCPU));
    case Kind::List:
      break;
    default:
      refuseAs(RefusalKind::Argument, "it is given an object of a kind that is not supported",
               argument.kind == Kind::Other ? ", " + argument.text : "");
  }
  if (type && type->kind() == c10::TypeKind::OptionalType)
    return valueOf(argument, scope, type->containedType(0));
  const bool isDeclared =
      type && type->kind() == c10::TypeKind::ListType && !type->hasFreeVariables();
  const c10::TypePtr itemType = (isDeclared ? type : typeOf(argument))->containedType(0);
  JitValues items;
  for (const Argument& item : argument.items) items.push_back(valueOf(item, scope, itemType));
  return emit_.list(itemType, items);
}

JitValues Translator::valuesOf(const Argument& list, const Scope& scope) {
  if (list.kind != Kind::List) throw malformed("a higher-order operator lacks a list of operands");
  JitValues values;
  for (const Argument& item : list.items) values.push_back(valueOf(item, scope));
  return values;
}

void Translator::bind(const Argument& output, JitValue value, Scope& scope) {
  jit::Graph& graph = emit_.graph();
  if (output.isName()) {
    if (value->type()->kind() == c10::TypeKind::OptionalType)
      value = graph.insertUncheckedCast(value, value->type()->containedType(0));
    scope.values[output.text] = emit_.converted(value, typeOf(output));
  } else if (output.kind == Kind::List) {
    jit::Node* items = graph.insertNode(
        graph.createListUnpack(emit_.converted(value, typeOf(output)), output.items.size()));
    for (size_t i = 0; i < output.items.size(); ++i) bind(output.items[i], items->output(i), scope);
  }
}

void Translator::translate(const Node& node, Scope& scope) {
  jit::Node* end = emit_.graph().insertPoint();
  jit::Node* last = end->prev();
  const auto bindAll = [&](const JitValues& results) {
    if (results.size() < node.outputs.size() &&
        !std::ranges::all_of(node.outputs, [](const auto& x) { return x.kind == Kind::None; })) {
      throw malformed("'" + node.target + "' has more results than the operator gives");
    }
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i)
      bind(node.outputs[i], results[i], scope);
  };
  try {
    bindAll(resultsOf(node, scope));
  } catch (const Refusal& refusal) {
    while (end->prev() != last) end->prev()->destroy();
    bindAll(refused(node, refusal.what(), refusal.kind() == RefusalKind::NoRule));
  }
  for (jit::Node* written = last->next(); written != end; written = written->next())
    mark(*written, node);
}

JitValues Translator::resultsOf(const Node& node, const Scope& scope) {
  constexpr std::string_view kHigherOrder = "torch.ops.higher_order.";
  if (node.target.starts_with(kHigherOrder))
    return higherOrder(std::string_view(node.target).substr(kHigherOrder.size()), node, scope);
  return node.target.starts_with("torch.ops.") ? callOperator(node, scope) : onNumbers(node, scope);
}

JitValues Translator::refused(const Node& node, const std::string& reason, bool lacksRule) {
  std::string name = operatorNamed(node.target).name;
  if (name.empty()) name = "python::" + node.target;
  jit::Graph& graph = emit_.graph();
  jit::Node* standIn = graph.insertNode(graph.create(refusedKind(), 0));
  markRefused(*standIn, {name, reason, lacksRule});
  for (const Argument& output : node.outputs) standIn->addOutput()->setType(typeOf(output));
  return standIn->outputs().vec();
}

void Translator::mark(jit::Node& written, const Node& node) {
  if (written.kind() == c10::prim::Constant || modulePathOf(written) != nullptr) return;
  setModulePath(written, node.modulePath);
  written.setSourceRange(sourceOf(node.stackTrace));
  for (jit::Block* block : written.blocks()) {
    for (jit::Node* inner : block->nodes()) mark(*inner, node);
  }
}

/// The innermost line that is the model's own.
const jit::SourceRange& Translator::sourceOf(const std::string& stackTrace) {
  const auto [entry, isNew] = sources_.try_emplace(stackTrace);
  const std::vector<StackFrame> frames = isNew ? framesOf(stackTrace) : std::vector<StackFrame>();
  if (frames.empty()) return entry->second;
  const auto own = std::find_if_not(frames.rbegin(), frames.rend(), [](const StackFrame& frame) {
    return isLibraryFile(frame.file);
  });
  const StackFrame& frame = own == frames.rend() ? frames.back() : *own;
  // A range that starts at 0 would be taken for the stack of a trace.
  const std::string text = " " + frame.code + "\n";
  return entry->second = {std::make_shared<jit::Source>(text, frame.file, frame.line), 1,
                          text.size()};
}

}  // namespace jit2onnx::exported
