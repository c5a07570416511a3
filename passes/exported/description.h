#pragma once

// What the JSON of a torch.export program says, as far as an export needs it.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jit2onnx/errors.h"

namespace c10 {
enum class ScalarType : int8_t;
}

namespace jit2onnx::exported {

inline constexpr size_t kLargestJsonBytes = size_t{256} * 1024 * 1024;
inline constexpr int kDeepestJsonNesting = 256;

struct Graph;

struct Argument {
  enum class Kind : uint8_t {
    // `text` names a value of the graph.
    Tensor,
    SymInt,
    SymFloat,
    SymBool,
    // Literals. A dtype, layout or memory format is an Int, as TorchScript numbers it.
    None,
    Bool,
    Int,
    Float,
    Complex,
    String,
    Device,
    List,
    Graph,
    Operator,
    Other,  // `text` is the archive's word for it.
  };

  bool isName() const { return kind < Kind::None; }

  Kind kind = Kind::None;
  std::string text;
  int64_t integer = 0;
  double real = 0;
  double imaginary = 0;
  std::vector<Argument> items;
  std::shared_ptr<const Graph> graph;
};

struct Node {
  /// Such as "torch.ops.aten.add.Tensor" or "_operator.mul".
  std::string target;
  /// With their names in the operator's schema. Those of higher-order operators mostly have none.
  std::vector<std::pair<std::string, Argument>> inputs;
  std::vector<Argument> outputs;
  std::string modulePath;
  /// As Python prints it, with the innermost frame last.
  std::string stackTrace;
};

/// A number, or else an expression in sympy's notation and its value in the example, if it has one.
struct SymbolicInt {
  std::string expression;
  std::optional<int64_t> value;
};

struct TensorMeta {
  c10::ScalarType dtype = {};
  std::vector<SymbolicInt> sizes;
  std::string device;
  bool isDense = true;
};

struct Graph {
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<Node> nodes;
  std::unordered_map<std::string, TensorMeta> tensors;
  /// The values of kind SymInt and SymBool.
  std::unordered_map<std::string, SymbolicInt> numbers;
};

/// What an input or output of the main graph is for.
struct Role {
  enum class Kind : uint8_t {
    User,        // `name` is its place among the arguments or results, such as "past.0.key".
    Parameter,   // For these three, `name` is the weight's. As an output, it is its new content.
    Buffer,      //
    Constant,    //
    InputWrite,  // The new content of the graph's input `name`.
    Token,       // It only keeps effects in order.
  };
  Kind kind = Kind::User;
  std::string name;
};

struct Range {
  std::optional<int64_t> lowest;
  std::optional<int64_t> highest;
};

struct Description {
  Graph graph;
  /// One for each of the graph's.
  std::vector<Role> inputs;
  std::vector<Role> outputs;
  /// By a symbol, or by an expression of one in Python's notation.
  std::map<std::string, Range> ranges;
  /// Conditions on the inputs, in Python.
  std::vector<std::string> guards;
};

/// Where a weight lies in the archive.
struct Payload {
  std::string record;
  c10::ScalarType dtype = {};
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  int64_t offset = 0;
};

/// Both throw FileError.
Description decodeProgram(std::string_view json);
std::map<std::string, Payload> decodePayloads(std::string_view json);

/// For a program that contradicts itself.
FileError malformed(const std::string& how);
FileError fromNewerPyTorch(const std::string& sign);
FileError fromOlderPyTorch();
/// Throws FileError past the limit.
void checkJsonSize(size_t bytes);

}  // namespace jit2onnx::exported
