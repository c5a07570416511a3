#include "test/support/runtime.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/scalar_tensor.h>
#include <onnx/checker.h>
#include <onnxruntime_cxx_api.h>

#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::test {
namespace {

Ort::Env& environment() {
  static Ort::Env env(ORT_LOGGING_LEVEL_FATAL);
  return env;
}

void collect(Ort::Value value, std::vector<at::Tensor>& tensors) {
  if (!value.HasValue()) return;
  if (!value.IsTensor()) {
    for (size_t i = 0; i < value.GetCount(); ++i) {
      collect(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()), tensors);
    }
    return;
  }
  const auto info = value.GetTensorTypeAndShapeInfo();
  const c10::ScalarType dtype = toTorch(fromOnnxCode(info.GetElementType()));
  tensors.push_back(at::from_blob(value.GetTensorMutableRawData(), info.GetShape(), dtype).clone());
}

void checkDeclaredShape(const ::onnx::ValueInfoProto& output, const at::Tensor& tensor) {
  const auto& dims = output.type().tensor_type().shape().dim();
  const auto fits = [](const auto& dim, int64_t size) {
    return !dim.has_dim_value() || dim.dim_value() == size;
  };
  if (!dims.empty() && !std::ranges::equal(dims, tensor.sizes(), fits)) {
    throw std::runtime_error(
        message(output.name(), " has the shape ", tensor.sizes(), ", unlike its declaration"));
  }
}

::onnx::ModelProto checked(const std::string& bytes) {
  ::onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) throw std::runtime_error("the model does not parse");
  ::onnx::checker::check_model(model, /*full_check=*/true);
  return model;
}

}  // namespace

Strings operatorsOf(const std::string& model) {
  const ::onnx::ModelProto parsed = checked(model);
  Strings types;
  for (const auto& node : parsed.graph().node()) types.push_back(node.op_type());
  return types;
}

struct Session::Loaded {
  ::onnx::ModelProto model;
  Ort::Session session{nullptr};
};

Session::Session(const std::string& model) : loaded_(std::make_unique<Loaded>()) {
  loaded_->model = checked(model);
  const ::onnx::GraphProto& graph = loaded_->model.graph();
  for (const auto& input : graph.input()) inputNames.push_back(input.name());
  for (const auto& output : graph.output()) outputNames.push_back(output.name());
  for (const auto& weight : graph.initializer()) weightNames.push_back(weight.name());
  for (const auto& node : graph.node()) nodeNames.push_back(node.name());
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  loaded_->session = Ort::Session(environment(), model.data(), model.size(), options);
}

Session::~Session() = default;

std::vector<at::Tensor> Session::run(const std::vector<at::Tensor>& inputs) {
  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
  std::vector<at::Tensor> copies;
  std::vector<Ort::Value> values;
  std::vector<const char*> from;
  std::vector<const char*> to;
  for (const at::Tensor& input : inputs) {
    const at::Tensor& x = copies.emplace_back(input.clone(at::MemoryFormat::Contiguous));
    const auto type = static_cast<ONNXTensorElementDataType>(onnxCode(fromTorch(x.scalar_type())));
    from.push_back(inputNames.at(values.size()).c_str());
    values.push_back(
        Ort::Value::CreateTensor(cpu, x.data_ptr(), x.nbytes(), x.sizes().data(), x.dim(), type));
  }
  for (const std::string& name : outputNames) to.push_back(name.c_str());
  auto results =
      loaded_->session.Run({}, from.data(), values.data(), values.size(), to.data(), to.size());
  std::vector<at::Tensor> tensors;
  for (size_t i = 0; i < results.size(); ++i) {
    collect(std::move(results[i]), tensors);
    const auto& declared = loaded_->model.graph().output(static_cast<int>(i));
    if (declared.type().has_tensor_type()) checkDeclaredShape(declared, tensors.back());
  }
  return tensors;
}

std::vector<at::Tensor> flattened(const c10::IValue& value) {
  if (value.isTensor()) return {value.toTensor()};
  if (value.isScalar()) return {at::scalar_tensor(value.toScalar(), value.toScalar().type())};
  std::vector<c10::IValue> items;
  if (value.isTuple()) items = value.toTupleRef().elements().vec();
  if (value.isList()) items = value.toListRef().vec();
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) items.push_back(entry.value());
  }
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& item : items)
    std::ranges::copy(flattened(item), std::back_inserter(tensors));
  return tensors;
}

std::string difference(const std::vector<at::Tensor>& got, const std::vector<at::Tensor>& wanted) {
  if (got.size() != wanted.size())
    return message(got.size(), " outputs, and PyTorch has ", wanted.size());
  for (size_t i = 0; i < got.size(); ++i) {
    const at::Tensor& a = got[i];
    const at::Tensor& b = wanted[i];
    bool same = a.scalar_type() == b.scalar_type() && a.sizes() == b.sizes();
    if (same && a.is_floating_point()) {
      const double tolerance = a.element_size() == 2 ? 2e-2 : (a.element_size() == 4 ? 2e-4 : 1e-7);
      same = a.to(at::kDouble)
                 .allclose(b.to(at::kDouble), tolerance, tolerance / 10, /*equal_nan=*/true);
    } else if (same) {
      same = a.equal(b);
    }
    if (!same) return message("output ", i, " is\n", a, "\nand PyTorch's is\n", b);
  }
  return {};
}

}  // namespace jit2onnx::test
