#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace c10 {
enum class ScalarType : int8_t;
struct IValue;
}  // namespace c10

namespace jit2onnx {

/// A fixed size, or the name of a free one. Axes of one name have one size.
using Axis = std::variant<int64_t, std::string>;

/// Describes one argument of the model, or one item inside an argument.
class InputSpec {
 public:
  enum class Kind : uint8_t { Tensor, Number, Fixed };

  /// Parses "ids:int64[batch,128]", "past.0.key:float32[n,64]", "n:int" or "k=5".
  /// Throws UsageError.
  InputSpec(const std::string& text);
  InputSpec(const char* text) : InputSpec(std::string(text)) {}

  static InputSpec tensor(std::string name, c10::ScalarType dtype, std::vector<Axis> shape);
  /// An `int`, `float` or `bool` given at run time: kLong, kDouble or kBool.
  static InputSpec number(std::string name, c10::ScalarType dtype);
  /// A value built into the model.
  static InputSpec fixed(std::string name, c10::IValue value);

  Kind kind = Kind::Tensor;
  /// The ONNX input's name.
  std::string name;
  /// The argument, and then the index, field or key at each level. At first, `name` split at dots.
  std::vector<std::string> path;
  c10::ScalarType dtype = {};
  std::vector<Axis> shape;
  std::shared_ptr<const c10::IValue> value;

 private:
  InputSpec(Kind kind, std::string name);
};

enum class Target : uint8_t {
  OnnxRuntime,  ///< Keep to the dtypes that ONNX Runtime's CPU kernels run.
  Onnx,         ///< Keep to the ONNX specification alone.
  OpenVino,     ///< Keep to what OpenVINO computes rightly on a CPU.
  OpenCv,       ///< Keep to what OpenCV's dnn module computes rightly.
  TensorRt,     ///< Keep to the operators and dtypes that NVIDIA lists.
};

/// The type in which float32 weights are stored and most of the model is computed.
enum class Precision : uint8_t { Unchanged, Float16, BFloat16 };

enum class Quantize : uint8_t {
  None,
  Int8Weights,  ///< Blocks of weights behind DequantizeLinear.
  Int4Weights,
  Int8Dynamic,  ///< Weights by channel, and activations quantized at run time.
};

/// What becomes of the module's parameters and buffers.
enum class Weights : uint8_t {
  Folded,       ///< Stored, with whatever depends on them alone computed now.
  Unfolded,     ///< Stored as they are.
  Overridable,  ///< Stored as they are, and also inputs, so that a caller may replace them.
  Inputs,       ///< Not stored. They follow the other inputs, in the module's order.
};

struct Options {
  /// In the order of the model's arguments. Trailing defaults may be left out.
  std::vector<InputSpec> inputs = {};
  /// For the first few outputs.
  std::vector<std::string> outputNames = {};
  /// Names for free axes of outputs, by output name and axis.
  std::map<std::string, std::map<int64_t, std::string>> outputAxes = {};
  int opset = 18;
  Target target = Target::OnnxRuntime;
  /// Makes NaN pass through pooling and ReLU-like operators, at some cost in speed.
  bool nanGuards = false;
  /// Turns module state that one call leaves for the next into extra inputs and outputs.
  bool stateAsInputs = false;
  Weights weights = Weights::Folded;
  /// Writes a custom operator that has no symbolic as a node in the domain of its namespace.
  bool passThrough = false;
  /// The versions of custom domains. One that is not listed has version 1.
  std::map<std::string, int> customOpsets = {};
  /// Called after each stage with its name, and the graph as text.
  std::function<void(const std::string& stage, const std::string& graph)> dump = nullptr;
  /// Leaves out what makes `argmax`, `max`, `sort`, `topk` and their kin exact on NaN.
  bool assumeNoNan = false;
  /// These two trade accuracy for size and speed.
  Precision precision = Precision::Unchanged;
  Quantize quantize = Quantize::None;
  /// The paths of the modules that `precision` and `quantize` leave alone.
  std::vector<std::string> excluded = {};
  /// For the model's `metadata_props`.
  std::map<std::string, std::string> metadata = {};
};

}  // namespace jit2onnx
