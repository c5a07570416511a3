#include "test/support/graph_text.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <onnx/defs/parser.h>

#include "symbolic/emit/control.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/checker.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/text.h"

namespace jit2onnx::test {
namespace {

using ::onnx::AttributeProto;
using ::onnx::GraphProto;

Tensor weightOf(const ::onnx::TensorProto& proto) {
  std::vector<double> values(proto.float_data().begin(), proto.float_data().end());
  values.insert(values.end(), proto.double_data().begin(), proto.double_data().end());
  values.insert(values.end(), proto.int32_data().begin(), proto.int32_data().end());
  values.insert(values.end(), proto.int64_data().begin(), proto.int64_data().end());
  const Ints shape(proto.dims().begin(), proto.dims().end());
  const at::Tensor flat =
      values.empty() ? at::arange(c10::multiply_integers(shape)) : at::tensor(values, at::kDouble);
  return constant(flat.reshape(shape).to(toTorch(fromOnnxCode(proto.data_type()))), proto.name());
}

Attribute attributeOf(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT:
      return {proto.name(), proto.i()};
    case AttributeProto::FLOAT:
      return {proto.name(), static_cast<double>(proto.f())};
    case AttributeProto::STRING:
      return {proto.name(), proto.s()};
    case AttributeProto::INTS:
      return {proto.name(), Ints(proto.ints().begin(), proto.ints().end())};
    default:
      throw std::invalid_argument("the attribute " + proto.name() +
                                  " is of a type that is not read");
  }
}

class Reader {
 public:
  explicit Reader(std::map<std::string, Tensor>& values) : values_(values) {}

  void readMain(const GraphProto& proto, Draft& graph) {
    graph.main = &graph.newBlock();
    const Draft::Within within(*graph.main);
    for (const ::onnx::ValueInfoProto& input : proto.input()) {
      const auto& type = input.type().tensor_type();
      TensorType::Dims dims;
      for (const auto& dim : type.shape().dim())
        dims.push_back(dim.has_dim_value() ? std::optional<Size>(dim.dim_value()) : std::nullopt);
      values_[input.name()] = graph.addInput({fromOnnxCode(type.elem_type()), dims});
      graph.interface.inputs.push_back({input.name(), values_[input.name()]});
    }
    for (const Tensor& output : readBlock(proto))
      graph.interface.outputs.push_back(
          {message("output", graph.interface.outputs.size()), output});
  }

 private:
  Tensors readBlock(const GraphProto& proto) {
    for (const ::onnx::TensorProto& weight : proto.initializer())
      values_[weight.name()] = weightOf(weight);
    for (const ::onnx::NodeProto& node : proto.node()) {
      const Tensors outputs = readNode(node);
      for (int i = 0; i < node.output_size(); ++i) values_[node.output(i)] = outputs.at(i);
    }
    Tensors results;
    for (const ::onnx::ValueInfoProto& output : proto.output())
      results.push_back(values_.at(output.name()));
    return results;
  }

  Tensors readLoop(const GraphProto& body, const Tensors& inputs) {
    return repeat(toSize(inputs[0]), {inputs.begin() + kLoopLimits, inputs.end()},
                  [&](Size, const Tensors&) {
                    for (int i = 0; i < body.input_size(); ++i)
                      values_[body.input(i).name()] = draft().block().inputs.at(i);
                    const Tensors results = readBlock(body);
                    return LoopStep{{results.begin() + 1, results.end()}, Scalar::of(results[0])};
                  });
  }

  Tensors readNode(const ::onnx::NodeProto& node) {
    Tensors inputs;
    for (const std::string& name : node.input())
      inputs.push_back(name.empty() ? Tensor() : values_.at(name));
    if (node.op_type() == "Loop") return readLoop(node.attribute(0).g(), inputs);
    if (node.op_type() == "If") {
      return ifElse(
          Scalar::of(inputs[0]), [&] { return readBlock(node.attribute(0).g()); },
          [&] { return readBlock(node.attribute(1).g()); });
    }
    Attributes attributes;
    for (const AttributeProto& proto : node.attribute()) attributes.push_back(attributeOf(proto));
    return multiOp(node.op_type(), inputs, attributes, node.output_size());
  }

  std::map<std::string, Tensor>& values_;
};

}  // namespace

TextGraph::TextGraph(const std::string& text, int opset, const TargetProfile& target)
    : builder_({opset, target}) {
  GraphProto proto;
  const auto status = ::onnx::OnnxParser::Parse(proto, text.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  Reader(values_).readMain(proto, graph());
  checkGraph(graph());
}

std::string after(const GraphPass& pass, const std::string& text, const TargetProfile& target) {
  TextGraph read(text, 18, target);
  pass(read.graph());
  checkGraph(read.graph());
  return textOf(read.graph());
}

std::string spelledOut(const std::string& text) {
  return after([](Draft&) {}, text);
}

}  // namespace jit2onnx::test
