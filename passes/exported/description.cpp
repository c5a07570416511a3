// LibTorch has generated types for this JSON. They take a missing field for an empty one and skip
// what they do not know, which would turn a damaged or newer program into another model.

#include "passes/exported/description.h"

#include <c10/core/Layout.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "symbolic/support/message.h"
#include "symbolic/support/names.h"

namespace jit2onnx::exported {
namespace {

using Json = nlohmann::json;
using Kind = Argument::Kind;
using Names = std::vector<std::string>;

constexpr int kSchemaVersion = 8;
constexpr int kAtenVersion = 10;

/// Before any memory is spent on it.
void checkNesting(std::string_view json) {
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') inString = !inString;
    if (inString) continue;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if ((c == '[' || c == '{') && ++depth > kDeepestJsonNesting) {
      throw FileError(message("its JSON is nested more than ", kDeepestJsonNesting,
                              " deep, which is the limit; export a flatter model"));
    }
  }
}

/// Gives a discarded value if it is not JSON.
Json parsed(std::string_view json) {
  checkJsonSize(json.size());
  checkNesting(json);
  return Json::parse(json, nullptr, /*allow_exceptions=*/false);
}

const std::string& textOf(const Json& json) { return json.get_ref<const std::string&>(); }
const Json::array_t& itemsOf(const Json& json) { return json.get_ref<const Json::array_t&>(); }
const Json::object_t& fieldsOf(const Json& json) { return json.get_ref<const Json::object_t&>(); }

int64_t integerOf(const Json& json) {
  if (!json.is_number_integer() || (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX))
    throw malformed("it has something else in the place of a 64-bit integer");
  return json.get<int64_t>();
}

double realOf(const Json& json) {
  using Limits = std::numeric_limits<double>;
  if (json == "NaN") return Limits::quiet_NaN();
  if (json == "Infinity") return Limits::infinity();
  return json == "-Infinity" ? -Limits::infinity() : json.get<double>();
}

/// A union is an object with one field.
const Json::object_t::value_type& choiceOf(const Json& json) {
  if (fieldsOf(json).size() != 1) throw malformed("a value is of no kind, or of several");
  return *fieldsOf(json).begin();
}

/// The archive numbers the members of LibTorch's enums in its own way.
template <typename Enum>
Enum memberOf(const Json& json, const char* what, const std::map<int64_t, Enum>& members) {
  const auto found = members.find(integerOf(json));
  if (found == members.end()) throw fromNewerPyTorch(message(what, " ", integerOf(json)));
  return found->second;
}

c10::ScalarType dtypeOf(const Json& json) {
  using enum c10::ScalarType;
  static const std::map<int64_t, c10::ScalarType> kDTypes = {{1, Byte},
                                                             {2, Char},
                                                             {3, Short},
                                                             {4, Int},
                                                             {5, Long},
                                                             {6, Half},
                                                             {7, Float},
                                                             {8, Double},
                                                             {9, ComplexHalf},
                                                             {10, ComplexFloat},
                                                             {11, ComplexDouble},
                                                             {12, Bool},
                                                             {13, BFloat16},
                                                             {28, UInt16},
                                                             {29, Float8_e4m3fn},
                                                             {30, Float8_e5m2},
                                                             {31, Float8_e4m3fnuz},
                                                             {32, Float8_e5m2fnuz},
                                                             {33, Float8_e8m0fnu},
                                                             {34, UInt32},
                                                             {35, UInt64}};
  return memberOf(json, "the dtype", kDTypes);
}

c10::Layout layoutOf(const Json& json) {
  using enum c10::Layout;
  static const std::map<int64_t, c10::Layout> kLayouts = {
      {1, Sparse},    {2, SparseCsr}, {3, SparseCsc}, {4, SparseBsr},
      {5, SparseBsc}, {6, Mkldnn},    {7, Strided}};
  return memberOf(json, "the layout", kLayouts);
}

c10::MemoryFormat formatOf(const Json& json) {
  using enum c10::MemoryFormat;
  return memberOf<c10::MemoryFormat>(
      json, "the memory format",
      {{1, Contiguous}, {2, ChannelsLast}, {3, ChannelsLast3d}, {4, Preserve}});
}

Graph graphOf(const Json& json);
Argument argumentOf(const Json& json);

Argument argumentOf(const std::string& kind, const Json& json) {
  static const NameTable<Kind> kSymbolic = {{"as_sym_int", Kind::SymInt},
                                            {"as_sym_float", Kind::SymFloat},
                                            {"as_sym_bool", Kind::SymBool}};
  static const NameSet kPlurals(
      "as_tensors as_ints as_floats as_strings as_bools as_sym_ints as_sym_floats as_sym_bools "
      "as_optional_tensors");
  static const NameTable<const char*> kNested = {{"as_nested_tensors", "as_tensors"},
                                                 {"as_int_lists", "as_ints"},
                                                 {"as_float_lists", "as_floats"}};
  const auto code = [](auto member) { return Argument{Kind::Int, {}, static_cast<int>(member)}; };
  if (kind == "as_tensor") return {Kind::Tensor, textOf(json.at("name"))};
  if (kind == "as_none") return {};
  if (kind == "as_int") return {Kind::Int, {}, integerOf(json)};
  if (kind == "as_bool") return {Kind::Bool, {}, json.get<bool>() ? 1 : 0};
  if (kind == "as_float") return {Kind::Float, {}, 0, realOf(json)};
  if (kind == "as_complex")
    return {Kind::Complex, {}, 0, realOf(json.at("real")), realOf(json.at("imag"))};
  if (kind == "as_string") return {Kind::String, textOf(json)};
  if (kind == "as_operator") return {Kind::Operator, textOf(json)};
  if (kind == "as_device") return {Kind::Device};
  if (kind == "as_scalar_type") return code(dtypeOf(json));
  if (kind == "as_layout") return code(layoutOf(json));
  if (kind == "as_memory_format") return code(formatOf(json));
  if (kind == "as_optional_tensor") return argumentOf(json);
  if (kind == "as_graph")
    return {.kind = Kind::Graph, .graph = std::make_shared<Graph>(graphOf(json.at("graph")))};
  if (const Kind* symbolic = kSymbolic.find(kind)) {
    const auto& [how, value] = choiceOf(json);
    return how == "as_name" ? Argument{*symbolic, textOf(value)} : argumentOf(how, value);
  }
  const auto* inner = kNested.find(kind);
  if (inner == nullptr && !kPlurals.contains(kind)) return {Kind::Other, kind};
  const std::string ofItems = inner != nullptr ? *inner : kind.substr(0, kind.size() - 1);
  Argument list = {Kind::List};
  for (const Json& item : itemsOf(json)) list.items.push_back(argumentOf(ofItems, item));
  return list;
}

Argument argumentOf(const Json& json) {
  const auto& [kind, value] = choiceOf(json);
  return argumentOf(kind, value);
}

std::vector<Argument> argumentsOf(const Json& json) {
  std::vector<Argument> arguments;
  for (const Json& item : itemsOf(json)) arguments.push_back(argumentOf(item));
  return arguments;
}

SymbolicInt symbolicOf(const Json& json) {
  const auto& [kind, value] = choiceOf(json);
  if (kind == "as_int") return {{}, integerOf(value)};
  if (kind == "as_bool") return {{}, value.get<bool>() ? 1 : 0};
  SymbolicInt symbolic = {textOf(value.at("expr_str"))};
  if (symbolic.expression.empty()) throw malformed("a size is an empty expression");
  if (const Json& hint = value.at("hint"); hint.contains("as_int"))
    symbolic.value = integerOf(hint.at("as_int"));
  return symbolic;
}

/// The stack is "key,path,class;key,path,class", from the root down.
std::string innermostModule(const std::string& stack) {
  const auto parts = splitAt(std::string_view(stack).substr(stack.rfind(';') + 1), ',');
  const bool isPath = parts.size() == 3 && parts[1] != "_empty_nn_module_stack_from_metadata_hook";
  return isPath ? std::string(parts[1]) : "";
}

Node nodeOf(const Json& json) {
  const Json& metadata = json.at("metadata");
  Node node = {.target = textOf(json.at("target")),
               .outputs = argumentsOf(json.at("outputs")),
               .modulePath = innermostModule(metadata.value("nn_module_stack", "")),
               .stackTrace = metadata.value("stack_trace", "")};
  for (const Json& input : itemsOf(json.at("inputs")))
    node.inputs.emplace_back(textOf(input.at("name")), argumentOf(input.at("arg")));
  return node;
}

Graph graphOf(const Json& json) {
  Graph graph = {argumentsOf(json.at("inputs")), argumentsOf(json.at("outputs"))};
  for (const Json& node : itemsOf(json.at("nodes"))) graph.nodes.push_back(nodeOf(node));
  for (const auto& [name, meta] : fieldsOf(json.at("tensor_values"))) {
    TensorMeta& tensor = graph.tensors[name];
    tensor.dtype = dtypeOf(meta.at("dtype"));
    tensor.device = textOf(meta.at("device").at("type"));
    tensor.isDense = layoutOf(meta.at("layout")) == c10::kStrided;
    for (const Json& size : itemsOf(meta.at("sizes"))) tensor.sizes.push_back(symbolicOf(size));
  }
  for (const char* table : {"sym_int_values", "sym_bool_values"}) {
    for (const auto& [name, value] : fieldsOf(json.at(table)))
      graph.numbers[name] = symbolicOf(value);
  }
  return graph;
}

/// A label for each child of a pytree's node: its key or field name, or else its index.
Names labelsOf(const Json& tree, const Json& module) {
  const size_t count = itemsOf(tree.at("children_spec")).size();
  const Json& context = tree.at("context");
  const Json& tuples = module.at("treespec_namedtuple_fields");
  Json keys = context;
  if (context.is_string()) {
    keys = tuples.contains(textOf(context)) ? tuples.at(textOf(context)).at("field_names")
                                            : parsed(textOf(context));
  }
  if (keys.contains("dict_context")) keys = Json(keys.at("dict_context"));
  // A dataclass lists the fields that it has, and then those that are None.
  if (keys.is_array() && !keys.empty() && keys[0].is_array()) keys = Json(keys[0]);
  Names labels;
  for (size_t i = 0; i < count; ++i) {
    const Json key = keys.is_array() && keys.size() == count ? keys[i] : Json(i);
    labels.push_back(key.is_string() ? textOf(key) : key.dump());
  }
  return labels;
}

void addLeaves(const Json& tree, const std::string& path, const Json& module, Names& leaves) {
  if (tree.at("type").is_null()) {
    leaves.push_back(path);
    return;
  }
  const Names labels = labelsOf(tree, module);
  for (size_t i = 0; i < labels.size(); ++i)
    addLeaves(tree.at("children_spec")[i], childPath(path, labels[i]), module, leaves);
}

Names argumentNames(const Json& call, const Json& module) {
  const Json tree = parsed(textOf(call.at("in_spec")));
  const Json& parts = tree.at(1).at("children_spec");
  const Json& declared = call.at("forward_arg_names");
  Names leaves;
  size_t position = 0;
  for (const Json& argument : itemsOf(parts.at(0).at("children_spec"))) {
    addLeaves(
        argument,
        position < declared.size() ? textOf(declared.at(position)) : message("args.", position),
        module, leaves);
    ++position;
  }
  addLeaves(parts.at(1), "", module, leaves);
  return leaves;
}

Role roleOf(const Json& json) {
  using enum Role::Kind;
  static const NameTable<std::pair<Role::Kind, const char*>> kRoles = {
      {"user_input constant_input user_output", {User, nullptr}},
      {"parameter parameter_mutation", {Parameter, "parameter_name"}},
      {"buffer buffer_mutation", {Buffer, "buffer_name"}},
      {"tensor_constant", {Constant, "tensor_constant_name"}},
      {"user_input_mutation", {InputWrite, "user_input_name"}},
      {"token", {Token, nullptr}}};
  const auto& [kind, spec] = choiceOf(json);
  if (const auto* role = kRoles.find(kind))
    return {role->first, role->second == nullptr ? "" : textOf(spec.at(role->second))};
  if (kind == "custom_obj")
    throw FileError("it holds an object that is not a tensor; keep the model's state in tensors");
  if (kind == "loss_output" || kind.starts_with("gradient_"))
    throw FileError("it computes gradients; export the model's forward alone");
  throw fromNewerPyTorch("an input or output of the kind '" + kind + "'");
}

std::vector<Role> rolesOf(const Json& specs, size_t count, const Names& leaves) {
  std::vector<Role> roles;
  size_t used = 0;
  for (const Json& spec : itemsOf(specs)) {
    Role& role = roles.emplace_back(roleOf(spec));
    if (role.kind == Role::Kind::User && used++ < leaves.size()) role.name = leaves[used - 1];
  }
  if (roles.size() != count || used != leaves.size())
    throw malformed("its signature does not fit its graph");
  return roles;
}

void checkVersion(const Json& program) {
  const int64_t schema = integerOf(program.at("schema_version").at("major"));
  if (schema < kSchemaVersion) throw fromOlderPyTorch();
  if (schema > kSchemaVersion) throw fromNewerPyTorch(message("schema version ", schema));
  const int64_t aten = integerOf(program.at("opset_version").at("aten"));
  if (aten > kAtenVersion) throw fromNewerPyTorch(message("operators of version ", aten));
}

Description descriptionOf(const Json& json) {
  checkVersion(json);
  const Json& module = json.at("graph_module");
  const Json& call = module.at("module_call_graph").at(0).at("signature");
  Description program = {graphOf(module.at("graph"))};
  Names results;
  addLeaves(parsed(textOf(call.at("out_spec"))).at(1), "output", module, results);
  const Json& signature = module.at("signature");
  program.inputs = rolesOf(signature.at("input_specs"), program.graph.inputs.size(),
                           argumentNames(call, module));
  program.outputs = rolesOf(signature.at("output_specs"), program.graph.outputs.size(), results);
  const auto bound = [](const Json& value) {
    return value.is_null() ? std::nullopt : std::optional(integerOf(value));
  };
  for (const auto& [name, range] : fieldsOf(json.at("range_constraints")))
    program.ranges[name] = {bound(range.at("min_val")), bound(range.at("max_val"))};
  for (const Json& guard : itemsOf(json.at("guards_code"))) program.guards.push_back(textOf(guard));
  return program;
}

Payload payloadOf(const std::string& name, const Json& json) {
  if (json.at("use_pickle").get<bool>()) {
    throw FileError("its weight '" + name +
                    "' is a pickled Python object, such as a tensor subclass; make it a plain "
                    "tensor, and export the model again");
  }
  const Json& meta = json.at("tensor_meta");
  if (layoutOf(meta.at("layout")) != c10::kStrided)
    throw FileError("its weight '" + name + "' is sparse; make it dense, and export again");
  Payload payload = {textOf(json.at("path_name")), dtypeOf(meta.at("dtype"))};
  for (const Json& size : itemsOf(meta.at("sizes")))
    payload.sizes.push_back(integerOf(size.at("as_int")));
  for (const Json& stride : itemsOf(meta.at("strides")))
    payload.strides.push_back(integerOf(stride.at("as_int")));
  payload.offset = integerOf(meta.at("storage_offset").at("as_int"));
  return payload;
}

template <typename Decode>
auto decoding(std::string_view text, Decode decode) try {
  const Json json = parsed(text);
  if (json.is_discarded()) throw malformed("its JSON does not parse");
  return decode(json);
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  throw malformed(message("its JSON is not a program's (", what.substr(what.find("] ") + 2), ")"));
}

}  // namespace

Description decodeProgram(std::string_view json) { return decoding(json, descriptionOf); }

std::map<std::string, Payload> decodePayloads(std::string_view json) {
  return decoding(json, [](const Json& table) {
    std::map<std::string, Payload> payloads;
    for (const auto& [name, entry] : fieldsOf(table.at("config")))
      payloads.emplace(name, payloadOf(name, entry));
    return payloads;
  });
}

FileError malformed(const std::string& how) {
  return FileError("it is damaged: " + how + "; export and save it again");
}

FileError fromNewerPyTorch(const std::string& sign) {
  return FileError("it is a program from a newer PyTorch, with " + sign +
                   "; update jit2onnx, or export it with the PyTorch that jit2onnx was built for");
}

FileError fromOlderPyTorch() {
  return FileError(
      "it is a torch.export program from PyTorch 2.8 or earlier; export and save it again with "
      "PyTorch 2.9 or later");
}

void checkJsonSize(size_t bytes) {
  if (bytes <= kLargestJsonBytes) return;
  throw FileError(message("its JSON is larger than ", kLargestJsonBytes >> 20U,
                          " MiB, which is the limit; export the model in parts"));
}

}  // namespace jit2onnx::exported
