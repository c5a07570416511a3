#include "symbolic/ir/onnx_schema.h"

#include <onnx/defs/schema.h>

#include <map>

#include "symbolic/ir/constant.h"
#include "symbolic/support/internal_fault.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

// Inference reads only short inputs, such as axes and scales.
constexpr int64_t kLongestInferenceInput = 64;

std::vector<OnnxSchema::Parameter> describe(
    const std::vector<::onnx::OpSchema::FormalParameter>& formals) {
  std::vector<OnnxSchema::Parameter> parameters;
  for (const auto& formal : formals) {
    DTypeSet dtypes;
    for (const std::string* type : formal.GetTypes()) {
      // The innermost name of "tensor(float)" or "seq(tensor(float))".
      const size_t start = type->rfind('(') + 1;
      const auto dtype = dtypeNamed(type->substr(start, type->find(')') - start));
      if (dtype && !isComplex(*dtype)) dtypes.insert(*dtype);
    }
    parameters.push_back({formal.GetName(), formal.GetTypeStr(), dtypes});
  }
  return parameters;
}

void fill(::onnx::TensorProto& proto, Tensor constant) {
  proto.set_data_type(onnxCode(constant.dtype()));
  for (const Size& size : constant.shape()) proto.add_dims(size.value());
  proto.set_raw_data(knownBytes(constant));
}

/// Presents a draft node to ONNX's inference. A symbolic size is named by its index in `symbols_`.
class Inference final : public ::onnx::InferenceContext {
 public:
  Inference(const Node& node, size_t outputCount)
      : node_(node), inputs_(node.inputs.size()), outputs_(outputCount) {
    proto_.set_op_type(node.type);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      proto_.add_input(node.inputs[i] ? "x" : "");
      if (node.inputs[i]) write(node.inputs[i].type(), inputs_[i]);
    }
    for (size_t i = 0; i < outputCount; ++i) proto_.add_output("y");
    for (const Attribute& attribute : node.attributes) {
      ::onnx::AttributeProto& proto = *proto_.add_attribute();
      proto.set_name(attribute.name);
      std::visit([&](const auto& value) { this->write(value, proto); }, attribute.content);
    }
  }

  const ::onnx::NodeProto& proto() const { return proto_; }

  TensorType result(size_t index) const {
    const ::onnx::TypeProto* proto = &outputs_[index];
    TensorType type;
    if (proto->has_sequence_type()) {
      type.container = TensorType::Container::Sequence;
      proto = &proto->sequence_type().elem_type();
    } else if (proto->has_optional_type()) {
      type.container = TensorType::Container::Optional;
      proto = &proto->optional_type().elem_type();
    }
    type.dtype = fromOnnxCode(proto->tensor_type().elem_type());
    if (!proto->tensor_type().has_shape()) return type;
    TensorType::Dims& dims = type.dims.emplace();
    for (const auto& dim : proto->tensor_type().shape().dim()) {
      std::optional<Size>& size = dims.emplace_back();
      if (dim.has_dim_value()) size = dim.dim_value();
      if (dim.has_dim_param()) size = symbols_.at(std::stoul(dim.dim_param()));
    }
    return type;
  }

  const ::onnx::AttributeProto* getAttribute(const std::string& name) const override {
    for (const auto& attribute : proto_.attribute()) {
      if (attribute.name() == name) return &attribute;
    }
    return nullptr;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const ::onnx::TypeProto* getInputType(size_t index) const override {
    return index < inputs_.size() && node_.inputs[index] ? &inputs_[index] : nullptr;
  }
  const ::onnx::TensorProto* getInputData(size_t index) const override {
    if (!hasInput(index)) return nullptr;
    const Tensor input = node_.inputs[index];
    if (!input.isConstant() || input.numel().value() > kLongestInferenceInput) return nullptr;
    const auto [entry, isNew] = data_.try_emplace(index);
    if (isNew) fill(entry->second, input);
    return &entry->second;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  ::onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  ::onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override {
    return nullptr;
  }
  const ::onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override {
    return nullptr;
  }
  const ::onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override {
    return nullptr;
  }

 private:
  using Proto = ::onnx::AttributeProto;

  void write(const TensorType& type, ::onnx::TypeProto& whole) {
    ::onnx::TypeProto* proto = &whole;
    if (type.container == TensorType::Container::Sequence) {
      proto = whole.mutable_sequence_type()->mutable_elem_type();
    } else if (type.container == TensorType::Container::Optional) {
      proto = whole.mutable_optional_type()->mutable_elem_type();
    }
    proto->mutable_tensor_type()->set_elem_type(onnxCode(type.dtype));
    if (!type.dims) return;
    ::onnx::TensorShapeProto& shape = *proto->mutable_tensor_type()->mutable_shape();
    for (const std::optional<Size>& size : *type.dims) {
      auto& dim = *shape.add_dim();
      if (!size) continue;
      if (size->known()) {
        dim.set_dim_value(size->value());
        continue;
      }
      const auto index = std::ranges::find(symbols_, *size) - symbols_.begin();
      if (index == std::ssize(symbols_)) symbols_.push_back(*size);
      dim.set_dim_param(std::to_string(index));
    }
  }

  static void write(int64_t value, Proto& proto) {
    proto.set_type(Proto::INT);
    proto.set_i(value);
  }
  static void write(double value, Proto& proto) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(static_cast<float>(value));
  }
  static void write(const std::string& value, Proto& proto) {
    proto.set_type(Proto::STRING);
    proto.set_s(value);
  }
  static void write(const Ints& values, Proto& proto) {
    proto.set_type(Proto::INTS);
    proto.mutable_ints()->Add(values.begin(), values.end());
  }
  static void write(const std::vector<double>& values, Proto& proto) {
    proto.set_type(Proto::FLOATS);
    for (const double value : values) proto.add_floats(static_cast<float>(value));
  }
  static void write(const std::vector<std::string>& values, Proto& proto) {
    proto.set_type(Proto::STRINGS);
    for (const std::string& value : values) proto.add_strings(value);
  }
  static void write(Tensor value, Proto& proto) {
    proto.set_type(Proto::TENSOR);
    fill(*proto.mutable_t(), value);
  }
  void write(const TensorType& value, Proto& proto) {
    proto.set_type(Proto::TYPE_PROTO);
    write(value, *proto.mutable_tp());
  }

  const Node& node_;
  ::onnx::NodeProto proto_;
  std::vector<::onnx::TypeProto> inputs_;
  std::vector<::onnx::TypeProto> outputs_;
  std::vector<Size> symbols_;
  mutable std::map<size_t, ::onnx::TensorProto> data_;
};

}  // namespace

bool OnnxSchema::hasAttribute(const std::string& name) const {
  return definition->attributes().contains(name);
}

std::vector<TensorType> OnnxSchema::infer(const Node& node, size_t outputCount) const {
  Inference inference(node, outputCount);
  const auto rejection = [&](const std::exception& error) {
    std::string inputs;
    for (const Tensor& input : node.inputs) {
      if (input) inputs += message(" ", input.dtype(), input.info().shape);
    }
    return message("ONNX's ", node.type, " rejects", inputs, ": ", error.what());
  };
  try {
    definition->Verify(inference.proto());
  } catch (const std::runtime_error& error) {
    throw InternalFault(rejection(error));  // No input explains a wrong attribute or count.
  }
  try {
    definition->GetTypeAndShapeInferenceFunction()(inference);
    definition->CheckInputOutputType(inference);
  } catch (const ::onnx::InferenceError& error) {
    throw Refusal(RefusalKind::Misfit, rejection(error));
  } catch (const std::runtime_error& error) {
    throw Refusal(rejection(error));
  }
  std::vector<TensorType> types(outputCount);
  for (size_t i = 0; i < outputCount; ++i) types[i] = inference.result(i);
  return types;
}

const OnnxSchema* findOnnxSchema(const std::string& type, int opset) {
  const ::onnx::OpSchema* definition = ::onnx::OpSchemaRegistry::Schema(type, opset);
  if (definition == nullptr || definition->Deprecated()) return nullptr;
  thread_local std::map<const ::onnx::OpSchema*, OnnxSchema> described;
  const auto [entry, isNew] = described.try_emplace(definition);
  if (isNew) {
    entry->second = {definition, describe(definition->inputs()), describe(definition->outputs())};
  }
  return &entry->second;
}

}  // namespace jit2onnx
