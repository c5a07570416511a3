#pragma once

// The part of ONNX Runtime's C API that verification uses. The API is a table of functions that is
// only ever appended to, so an index is all it takes to call one, and building needs no header of
// ONNX Runtime. A test checks these declarations against the real ones.

#include <cstddef>
#include <cstdint>

namespace jit2onnx::checking::ort {

/// The oldest version of the table that has all the entries below.
inline constexpr uint32_t kApiVersion = 10;

using Function = void (*)();

/// What the library's `OrtGetApiBase` points to.
struct ApiBase {
  const Function* (*getApi)(uint32_t version);
  const char* (*getVersionString)();
};

/// Any of the API's objects. A function that can fail gives a status object, or null on success.
using Object = void*;

template <size_t Index, typename Signature>
struct Entry {
  static constexpr size_t kIndex = Index;
  using Pointer = Signature*;
};

using GetErrorMessage = Entry<2, const char*(Object)>;
using CreateEnv = Entry<3, Object(int, const char*, Object*)>;
using DisableTelemetryEvents = Entry<6, Object(Object)>;
using CreateSession = Entry<7, Object(Object, const char*, Object, Object*)>;
using Run = Entry<9, Object(Object, Object, const char* const*, const Object*, size_t,
                            const char* const*, size_t, Object*)>;
using CreateSessionOptions = Entry<10, Object(Object*)>;
using SetSessionGraphOptimizationLevel = Entry<23, Object(Object, int)>;
using CreateTensorWithDataAsOrtValue =
    Entry<49, Object(Object, void*, size_t, const int64_t*, size_t, int, Object*)>;
using IsTensor = Entry<50, Object(Object, int*)>;
using GetTensorMutableData = Entry<51, Object(Object, void**)>;
using GetTensorElementType = Entry<60, Object(Object, int*)>;
using GetDimensionsCount = Entry<61, Object(Object, size_t*)>;
using GetDimensions = Entry<62, Object(Object, int64_t*, size_t)>;
using GetTensorTypeAndShape = Entry<65, Object(Object, Object*)>;
using CreateCpuMemoryInfo = Entry<69, Object(int, int, Object*)>;
using GetAllocatorWithDefaultOptions = Entry<78, Object(Object*)>;
using GetValue = Entry<80, Object(Object, int, Object, Object*)>;
using GetValueCount = Entry<81, Object(Object, size_t*)>;
using CreateValue = Entry<82, Object(const Object*, size_t, int, Object*)>;
using ReleaseEnv = Entry<92, void(Object)>;
using ReleaseStatus = Entry<93, void(Object)>;
using ReleaseMemoryInfo = Entry<94, void(Object)>;
using ReleaseSession = Entry<95, void(Object)>;
using ReleaseValue = Entry<96, void(Object)>;
using ReleaseTensorTypeAndShapeInfo = Entry<99, void(Object)>;
using ReleaseSessionOptions = Entry<100, void(Object)>;
using HasValue = Entry<192, Object(Object, int*)>;

inline constexpr int kLogOnlyFatal = 4;
inline constexpr int kNoOptimization = 0;
inline constexpr int kDeviceAllocator = 0;
inline constexpr int kDefaultMemory = 0;
inline constexpr int kSequenceType = 2;

}  // namespace jit2onnx::checking::ort
