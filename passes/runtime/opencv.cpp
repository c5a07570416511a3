// OpenCV has no C API to load, so the Python package runs it, as the kernels of these operators.
// Each gives the text of OpenCV's error last.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "jit2onnx/errors.h"
#include "passes/runtime/runtime.h"

namespace jit2onnx::checking {
namespace {

c10::OperatorHandle operatorNamed(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
}

c10::IValue callPython(const char* name, torch::jit::Stack stack) {
  operatorNamed(name).callBoxed(stack);
  if (!stack[1].isNone()) throw RuntimeFailure(stack[1].toStringRef());
  return stack[0];
}

class Session : public RuntimeSession {
 public:
  Session(const std::filesystem::path& model, ModelFacts facts)
      : number_(callPython("jit2onnx::_opencv_open", {std::filesystem::canonical(model).string()})),
        facts_(std::move(facts)) {}

  Results run(const std::vector<c10::IValue>& inputs) const override {
    std::vector<std::string> names;
    std::vector<at::Tensor> tensors;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].isTensor()) throw RuntimeFailure("it takes no sequence as an input");
      names.push_back(facts_.inputs[i].name);
      tensors.push_back(inputs[i].toTensor());
    }
    const c10::IValue outputs =
        callPython("jit2onnx::_opencv_run", {number_, names, tensors, facts_.outputNames()});
    Results results;
    for (const at::Tensor& output : outputs.toTensorVector()) results.push_back({output});
    return results;
  }

 private:
  c10::IValue number_;
  ModelFacts facts_;
};

class OpenCv : public Runtime {
 public:
  OpenCv() : version_(callPython("jit2onnx::_opencv_version", {}).toStringRef()) {}

  std::string name() const override { return "OpenCV"; }
  std::string version() const override { return version_; }
  std::unique_ptr<RuntimeSession> open(const std::filesystem::path& model, const ModelFacts& facts,
                                       bool /*optimize*/) const override {
    return std::make_unique<Session>(model, facts);
  }

 private:
  std::string version_;
};

}  // namespace

std::unique_ptr<Runtime> openCvOfPython() try {
  if (!operatorNamed("jit2onnx::_opencv_version")
           .hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd)) {
    throw UsageError(
        "only Python can verify a file in OpenCV: call jit2onnx.verify(model, args, file, "
        "target='opencv')");
  }
  return std::make_unique<OpenCv>();
} catch (const RuntimeFailure& failure) {
  throw FileError(std::string("verifying needs OpenCV, which cannot be loaded (") + failure.what() +
                  "); install opencv-python-headless");
}

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_opencv_version() -> (str, str?)");
  library.def("_opencv_open(str path) -> (int, str?)");
  library.def(
      "_opencv_run(int net, str[] names, Tensor[] inputs, str[] outputs) -> (Tensor[], str?)");
}

}  // namespace jit2onnx::checking
