// OpenVINO, through its C API. The declarations are those of version 2026.5, so that building needs
// none of its headers.

#include <ATen/ops/empty.h>

#include <cstring>

#include "jit2onnx/errors.h"
#include "passes/runtime/runtime.h"
#include "symbolic/support/message.h"
#include "symbolic/support/system.h"

namespace jit2onnx::checking {
namespace {

using Owned = std::shared_ptr<void>;

struct VersionInfo {
  const char* buildNumber = nullptr;
  const char* description = nullptr;
};

struct Dimensions {
  int64_t rank = 0;
  int64_t* sizes = nullptr;
};

/// With their numbers in `ov_element_type_e`.
constexpr auto kElementTypes = std::to_array<std::pair<at::ScalarType, int>>({
    {at::kBool, 1},
    {at::kBFloat16, 2},
    {at::kHalf, 3},
    {at::kFloat, 4},
    {at::kDouble, 5},
    {at::kChar, 7},
    {at::kShort, 8},
    {at::kInt, 9},
    {at::kLong, 10},
    {at::kByte, 16},
    {at::kUInt16, 17},
    {at::kUInt32, 18},
    {at::kUInt64, 19},
});
using ElementType = decltype(kElementTypes)::value_type;

class OpenVino : public Runtime {
 public:
  explicit OpenVino(const std::filesystem::path& library)
      : library_(
            openRuntimeLibrary("OpenVINO", library, "JIT2ONNX_OPENVINO", {"libopenvino_c.so"})) {
    VersionInfo info;
    call("ov_get_openvino_version", &info);
    version_ = std::string(info.buildNumber, std::strcspn(info.buildNumber, "-"));
    function<void(VersionInfo*)>("ov_version_free")(&info);
    // Earlier releases number their element types differently.
    if (version_ < "2026")
      throw FileError(message("OpenVINO ", version_, " is too old; verifying needs 2026 or later"));
    core_ = make("ov_core_create", "ov_core_free");
  }

  std::string name() const override { return "OpenVINO"; }
  std::string version() const override { return version_; }
  std::unique_ptr<RuntimeSession> open(const std::filesystem::path& model, const ModelFacts& facts,
                                       bool optimize) const override;

  /// Calls a function that gives a status, and throws RuntimeFailure if that is an error.
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(function<int(Arguments...)>(name)(arguments...));
  }

  /// The same, for one whose last argument receives an object that `release` frees.
  template <typename... Arguments>
  Owned make(const char* name, const char* release, Arguments... arguments) const {
    void* object = nullptr;
    call(name, arguments..., &object);
    return {object, function<void(void*)>(release)};
  }

  std::vector<int64_t> sizesOf(void* tensor) const {
    constexpr int kInvalidParameter = -14;
    Dimensions shape;
    const int status = function<int(void*, Dimensions*)>("ov_tensor_get_shape")(tensor, &shape);
    if (status == kInvalidParameter) return {};  // Its answer for a 0-d tensor.
    check(status);
    std::vector<int64_t> sizes(shape.sizes, shape.sizes + shape.rank);
    call("ov_shape_free", &shape);
    return sizes;
  }

 private:
  template <typename Signature>
  Signature* function(const char* name) const {
    if (void* found = os::findSymbol(library_, name)) return reinterpret_cast<Signature*>(found);
    throw FileError(message("the library is not OpenVINO's C API (", os::libraryError(),
                            "); give the path of libopenvino_c.so"));
  }

  void check(int status) const {
    if (status == 0) return;
    const std::unique_ptr<const char, void (*)(const char*)> reason(
        function<const char*()>("ov_get_last_err_msg")(), function<void(const char*)>("ov_free"));
    const std::string text = reason ? reason.get() : message("status ", status);
    throw RuntimeFailure(text.substr(0, text.find_last_not_of(" \n") + 1));
  }

  void* library_;
  std::string version_;
  Owned core_;
};

class Session : public RuntimeSession {
 public:
  Session(const OpenVino& runtime, Owned model, size_t outputCount)
      : runtime_(runtime),
        model_(std::move(model)),
        request_(runtime.make("ov_compiled_model_create_infer_request", "ov_infer_request_free",
                              model_.get())),
        outputCount_(outputCount) {}

  // By position, as OpenVINO renames an input that is also an output.
  Results run(const std::vector<c10::IValue>& inputs) const override {
    std::vector<at::Tensor> backing;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].isTensor()) throw RuntimeFailure("it takes no sequence as an input");
      setInput(i, backing.emplace_back(inputs[i].toTensor().cpu().contiguous()));
    }
    runtime_.call("ov_infer_request_infer", request_.get());
    Results results;
    for (size_t i = 0; i < outputCount_; ++i) results.push_back({output(i)});
    return results;
  }

 private:
  void setInput(size_t position, const at::Tensor& tensor) const {
    const auto* type = std::ranges::find(kElementTypes, tensor.scalar_type(), &ElementType::first);
    if (type == kElementTypes.end())
      throw RuntimeFailure(message("it takes no input of dtype ", tensor.scalar_type()));
    std::vector<int64_t> sizes = tensor.sizes().vec();
    const Owned value =
        runtime_.make("ov_tensor_create_from_host_ptr", "ov_tensor_free", type->second,
                      Dimensions{tensor.dim(), sizes.data()}, tensor.data_ptr());
    runtime_.call("ov_infer_request_set_input_tensor_by_index", request_.get(), position,
                  value.get());
  }

  at::Tensor output(size_t position) const {
    const Owned value = runtime_.make("ov_infer_request_get_output_tensor_by_index",
                                      "ov_tensor_free", request_.get(), position);
    int code = 0;
    runtime_.call("ov_tensor_get_element_type", value.get(), &code);
    const auto* type = std::ranges::find(kElementTypes, code, &ElementType::second);
    if (type == kElementTypes.end())
      throw RuntimeFailure(message("it gives an output of element type ", code));
    at::Tensor tensor = at::empty(runtime_.sizesOf(value.get()), type->first);
    if (tensor.numel() == 0) return tensor;
    void* data = nullptr;
    runtime_.call("ov_tensor_data", value.get(), &data);
    std::memcpy(tensor.data_ptr(), data, tensor.nbytes());
    return tensor;
  }

  const OpenVino& runtime_;
  Owned model_;
  Owned request_;
  size_t outputCount_;
};

std::unique_ptr<RuntimeSession> OpenVino::open(const std::filesystem::path& model,
                                               const ModelFacts& facts, bool /*optimize*/) const {
  using Compile = int(void*, const char*, const char*, size_t, void**, ...);
  void* compiled = nullptr;
  // By default it computes in bfloat16 on processors that can.
  check(function<Compile>("ov_core_compile_model_from_file")(
      core_.get(), std::filesystem::canonical(model).c_str(), "CPU", 2, &compiled,
      "INFERENCE_PRECISION_HINT", "f32"));
  Owned owner(compiled, function<void(void*)>("ov_compiled_model_free"));
  return std::make_unique<Session>(*this, std::move(owner), facts.outputs.size());
}

}  // namespace

std::unique_ptr<Runtime> loadOpenVino(const std::filesystem::path& library) try {
  return std::make_unique<OpenVino>(library);
} catch (const RuntimeFailure& failure) {
  throw FileError(message("OpenVINO does not start: ", failure.what()));
}

}  // namespace jit2onnx::checking
