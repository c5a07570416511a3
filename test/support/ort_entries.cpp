#include "test/support/ort_entries.h"

#include <onnxruntime_c_api.h>

#include <type_traits>

#include "passes/runtime/ort_api.h"

namespace jit2onnx::test {
namespace {

namespace ort = checking::ort;

/// What a calling convention sees of a type.
template <typename T>
using Passed =
    std::conditional_t<std::is_pointer_v<T>, void*, std::conditional_t<std::is_enum_v<T>, int, T>>;

template <typename Result, typename... Parameters>
auto passed(Result (*)(Parameters...)) -> Passed<Result> (*)(Passed<Parameters>...);

}  // namespace

#define ENTRY(name)                                                  \
  {#name, ort::name::kIndex, offsetof(OrtApi, name) / sizeof(void*), \
   std::is_same_v<decltype(passed(ort::name::Pointer())), decltype(passed(OrtApi().name))>}

std::vector<OrtDeclaration> ortDeclarations() {
  return {
      ENTRY(GetErrorMessage),
      ENTRY(CreateEnv),
      ENTRY(DisableTelemetryEvents),
      ENTRY(CreateSession),
      ENTRY(Run),
      ENTRY(CreateSessionOptions),
      ENTRY(SetSessionGraphOptimizationLevel),
      ENTRY(CreateTensorWithDataAsOrtValue),
      ENTRY(IsTensor),
      ENTRY(GetTensorMutableData),
      ENTRY(GetTensorElementType),
      ENTRY(GetDimensionsCount),
      ENTRY(GetDimensions),
      ENTRY(GetTensorTypeAndShape),
      ENTRY(CreateCpuMemoryInfo),
      ENTRY(GetAllocatorWithDefaultOptions),
      ENTRY(GetValue),
      ENTRY(GetValueCount),
      ENTRY(CreateValue),
      ENTRY(ReleaseEnv),
      ENTRY(ReleaseStatus),
      ENTRY(ReleaseMemoryInfo),
      ENTRY(ReleaseSession),
      ENTRY(ReleaseValue),
      ENTRY(ReleaseTensorTypeAndShapeInfo),
      ENTRY(ReleaseSessionOptions),
      ENTRY(HasValue),
      {"GetApi", offsetof(ort::ApiBase, getApi), offsetof(OrtApiBase, GetApi)},
      {"GetVersionString", offsetof(ort::ApiBase, getVersionString),
       offsetof(OrtApiBase, GetVersionString)},
      {"kLogOnlyFatal", ort::kLogOnlyFatal, ORT_LOGGING_LEVEL_FATAL},
      {"kNoOptimization", ort::kNoOptimization, ORT_DISABLE_ALL},
      {"kDeviceAllocator", ort::kDeviceAllocator, OrtDeviceAllocator},
      {"kDefaultMemory", ort::kDefaultMemory, OrtMemTypeDefault},
      {"kSequenceType", ort::kSequenceType, ONNX_TYPE_SEQUENCE},
  };
}

}  // namespace jit2onnx::test
