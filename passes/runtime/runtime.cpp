#include "passes/runtime/runtime.h"

#include <ATen/ops/empty.h>

#include <cstdlib>
#include <cstring>

#include "jit2onnx/errors.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"
#include "symbolic/support/system.h"

namespace jit2onnx::checking {
namespace {

constexpr auto kVariable = "JIT2ONNX_ONNXRUNTIME";

void* openLibrary(std::filesystem::path chosen) {
  const char* variable = std::getenv(kVariable);
  if (chosen.empty() && variable != nullptr) chosen = variable;
  std::vector<std::string> candidates = {"libonnxruntime.so.1", "libonnxruntime.so"};
  if (!chosen.empty()) candidates = {std::filesystem::absolute(chosen)};
  for (const std::string& candidate : candidates) {
    if (void* library = os::loadLibrary(candidate)) return library;
  }
  throw FileError(message("verifying needs ONNX Runtime, which cannot be loaded (",
                          os::libraryError(), "); install it, or set ", kVariable,
                          " to the path of libonnxruntime.so"));
}

}  // namespace

template <typename Entry, typename... Arguments>
void Runtime::call(Arguments... arguments) const {
  ort::Object status = function<Entry>()(arguments...);
  if (status == nullptr) return;
  const Owned owner(status, function<ort::ReleaseStatus>());
  const std::string text = function<ort::GetErrorMessage>()(status);
  throw RuntimeFailure(text.substr(0, text.find_last_not_of(" \n") + 1));
}

template <typename Entry, typename Release, typename... Arguments>
Runtime::Owned Runtime::make(Arguments... arguments) const {
  ort::Object object = nullptr;
  call<Entry>(arguments..., &object);
  return {object, function<Release>()};
}

Runtime::Runtime(const std::filesystem::path& library) {
  void* entry = os::findSymbol(openLibrary(library), "OrtGetApiBase");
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

RuntimeSession::RuntimeSession(Runtime runtime, const std::filesystem::path& model, bool optimize)
    : runtime_(std::move(runtime)) {
  const auto options = runtime_.make<ort::CreateSessionOptions, ort::ReleaseSessionOptions>();
  if (!optimize)
    runtime_.call<ort::SetSessionGraphOptimizationLevel>(options.get(), ort::kNoOptimization);
  // External data lies beside the file itself, not beside a link to it.
  session_ = runtime_.make<ort::CreateSession, ort::ReleaseSession>(
      runtime_.environment_.get(), std::filesystem::canonical(model).c_str(), options.get());
}

/// The value borrows memory, which `backing` keeps alive.
Runtime::Owned RuntimeSession::imported(const c10::IValue& input,
                                        std::vector<Runtime::Owned>& backing) const {
  if (input.isList()) {
    std::vector<ort::Object> items;
    for (const c10::IValue& item : input.toListRef()) {
      const Runtime::Owned value = imported(item, backing);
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

void RuntimeSession::collect(ort::Object value, std::vector<at::Tensor>& tensors) const {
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

std::vector<std::vector<at::Tensor>> RuntimeSession::run(
    const std::map<std::string, c10::IValue>& inputs,
    const std::vector<std::string>& outputs) const {
  std::vector<Runtime::Owned> backing;
  std::vector<const char*> inputNames;
  std::vector<ort::Object> values;
  for (const auto& [name, input] : inputs) {
    const Runtime::Owned value = imported(input, backing);
    inputNames.push_back(name.c_str());
    values.push_back(backing.emplace_back(value).get());
  }
  std::vector<const char*> outputNames;
  for (const std::string& name : outputs) outputNames.push_back(name.c_str());

  std::vector<ort::Object> results(outputs.size());
  runtime_.call<ort::Run>(session_.get(), nullptr, inputNames.data(), values.data(), values.size(),
                          outputNames.data(), outputNames.size(), results.data());
  for (ort::Object result : results)
    backing.emplace_back(result, runtime_.function<ort::ReleaseValue>());
  std::vector<std::vector<at::Tensor>> tensors;
  for (ort::Object result : results) collect(result, tensors.emplace_back());
  return tensors;
}

}  // namespace jit2onnx::checking
