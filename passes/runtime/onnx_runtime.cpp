// ONNX Runtime, through its C API.

#include <ATen/ops/empty.h>

#include <cstring>

#include "jit2onnx/errors.h"
#include "passes/runtime/ort_api.h"
#include "passes/runtime/runtime.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"
#include "symbolic/support/system.h"

namespace jit2onnx::checking {
namespace {

using Owned = std::shared_ptr<void>;

class OnnxRuntime : public Runtime {
 public:
  explicit OnnxRuntime(const std::filesystem::path& library);

  std::string name() const override { return "ONNX Runtime"; }
  std::string version() const override { return version_; }
  std::unique_ptr<RuntimeSession> open(const std::filesystem::path& model, const ModelFacts& facts,
                                       bool optimize) const override;

  template <typename Entry>
  auto function() const {
    return reinterpret_cast<Entry::Pointer>(api_[Entry::kIndex]);
  }
  /// Calls a function that gives a status, and throws RuntimeFailure if that is an error.
  template <typename Entry, typename... Arguments>
  void call(Arguments... arguments) const;
  /// The same, for one whose last argument receives an object that `Release` frees.
  template <typename Entry, typename Release, typename... Arguments>
  Owned make(Arguments... arguments) const;

 private:
  const ort::Function* api_ = nullptr;
  std::string version_;
  Owned environment_;
};

class Session : public RuntimeSession {
 public:
  Session(const OnnxRuntime& runtime, Owned session, ModelFacts facts)
      : runtime_(runtime), session_(std::move(session)), facts_(std::move(facts)) {}

  Results run(const std::vector<c10::IValue>& inputs) const override;

 private:
  Owned imported(const c10::IValue& input, std::vector<Owned>& backing) const;
  void collect(ort::Object value, std::vector<at::Tensor>& tensors) const;

  const OnnxRuntime& runtime_;
  Owned session_;
  ModelFacts facts_;
};

template <typename Entry, typename... Arguments>
void OnnxRuntime::call(Arguments... arguments) const {
  ort::Object status = function<Entry>()(arguments...);
  if (status == nullptr) return;
  const Owned owner(status, function<ort::ReleaseStatus>());
  const std::string text = function<ort::GetErrorMessage>()(status);
  throw RuntimeFailure(text.substr(0, text.find_last_not_of(" \n") + 1));
}

template <typename Entry, typename Release, typename... Arguments>
Owned OnnxRuntime::make(Arguments... arguments) const {
  ort::Object object = nullptr;
  call<Entry>(arguments..., &object);
  return {object, function<Release>()};
}

OnnxRuntime::OnnxRuntime(const std::filesystem::path& library) {
  void* opened = openRuntimeLibrary("ONNX Runtime", library, "JIT2ONNX_ONNXRUNTIME",
                                    {"libonnxruntime.so.1", "libonnxruntime.so"});
  void* entry = os::findSymbol(opened, "OrtGetApiBase");
  if (entry == nullptr) {
    throw FileError(message("the library is not ONNX Runtime (", os::libraryError(),
                            "); give the path of libonnxruntime.so"));
  }
  const ort::ApiBase& base = *reinterpret_cast<const ort::ApiBase* (*)()>(entry)();
  version_ = base.getVersionString();
  api_ = base.getApi(ort::kApiVersion);
  if (api_ == nullptr) {
    throw FileError(message("ONNX Runtime ", version_, " is too old; verifying needs 1.",
                            ort::kApiVersion, " or later"));
  }
  try {
    environment_ = make<ort::CreateEnv, ort::ReleaseEnv>(ort::kLogOnlyFatal, "jit2onnx");
    call<ort::DisableTelemetryEvents>(environment_.get());
  } catch (const RuntimeFailure& failure) {
    throw FileError(message("ONNX Runtime ", version_, " does not start: ", failure.what()));
  }
}

std::unique_ptr<RuntimeSession> OnnxRuntime::open(const std::filesystem::path& model,
                                                  const ModelFacts& facts, bool optimize) const {
  const auto options = make<ort::CreateSessionOptions, ort::ReleaseSessionOptions>();
  if (!optimize) call<ort::SetSessionGraphOptimizationLevel>(options.get(), ort::kNoOptimization);
  // External data lies beside the file itself, not beside a link to it.
  Owned session = make<ort::CreateSession, ort::ReleaseSession>(
      environment_.get(), std::filesystem::canonical(model).c_str(), options.get());
  return std::make_unique<Session>(*this, std::move(session), facts);
}

/// The value borrows memory, which `backing` keeps alive.
Owned Session::imported(const c10::IValue& input, std::vector<Owned>& backing) const {
  if (input.isList()) {
    std::vector<ort::Object> items;
    for (const c10::IValue& item : input.toListRef()) {
      const Owned value = imported(item, backing);
      items.push_back(backing.emplace_back(value).get());
    }
    return runtime_.make<ort::CreateValue, ort::ReleaseValue>(items.data(), items.size(),
                                                              ort::kSequenceType);
  }
  const auto tensor = std::make_shared<at::Tensor>(input.toTensor().cpu().contiguous());
  backing.push_back(tensor);
  const auto cpu = runtime_.make<ort::CreateCpuMemoryInfo, ort::ReleaseMemoryInfo>(
      ort::kDeviceAllocator, ort::kDefaultMemory);
  return runtime_.make<ort::CreateTensorWithDataAsOrtValue, ort::ReleaseValue>(
      cpu.get(), tensor->data_ptr(), tensor->nbytes(), tensor->sizes().data(),
      tensor->sizes().size(), onnxCode(fromTorch(tensor->scalar_type())));
}

void Session::collect(ort::Object value, std::vector<at::Tensor>& tensors) const {
  int answer = 0;
  if (value != nullptr) runtime_.call<ort::HasValue>(value, &answer);
  if (answer == 0) return;
  size_t count = 0;
  runtime_.call<ort::IsTensor>(value, &answer);
  if (answer == 0) {
    ort::Object allocator = nullptr;
    runtime_.call<ort::GetAllocatorWithDefaultOptions>(&allocator);
    runtime_.call<ort::GetValueCount>(value, &count);
    for (int i = 0; std::cmp_less(i, count); ++i)
      collect(runtime_.make<ort::GetValue, ort::ReleaseValue>(value, i, allocator).get(), tensors);
    return;
  }
  const auto type =
      runtime_.make<ort::GetTensorTypeAndShape, ort::ReleaseTensorTypeAndShapeInfo>(value);
  int dtype = 0;
  runtime_.call<ort::GetTensorElementType>(type.get(), &dtype);
  runtime_.call<ort::GetDimensionsCount>(type.get(), &count);
  std::vector<int64_t> shape(count);
  runtime_.call<ort::GetDimensions>(type.get(), shape.data(), count);
  const at::Tensor& tensor = tensors.emplace_back(at::empty(shape, toTorch(fromOnnxCode(dtype))));
  if (tensor.numel() == 0) return;
  void* data = nullptr;
  runtime_.call<ort::GetTensorMutableData>(value, &data);
  std::memcpy(tensor.data_ptr(), data, tensor.nbytes());
}

Session::Results Session::run(const std::vector<c10::IValue>& inputs) const {
  std::vector<Owned> backing;
  std::vector<const char*> inputNames;
  std::vector<ort::Object> values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Owned value = imported(inputs[i], backing);
    inputNames.push_back(facts_.inputs[i].name.c_str());
    values.push_back(backing.emplace_back(value).get());
  }
  std::vector<const char*> outputNames;
  for (const ModelFacts::Output& output : facts_.outputs)
    outputNames.push_back(output.name.c_str());

  std::vector<ort::Object> results(outputNames.size());
  runtime_.call<ort::Run>(session_.get(), nullptr, inputNames.data(), values.data(), values.size(),
                          outputNames.data(), outputNames.size(), results.data());
  for (ort::Object result : results)
    backing.emplace_back(result, runtime_.function<ort::ReleaseValue>());
  Results tensors;
  for (ort::Object result : results) collect(result, tensors.emplace_back());
  return tensors;
}

}  // namespace

std::unique_ptr<Runtime> loadOnnxRuntime(const std::filesystem::path& library) {
  return std::make_unique<OnnxRuntime>(library);
}

}  // namespace jit2onnx::checking
