#include "passes/load/archive.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include "jit2onnx/errors.h"
#include "passes/load/foreign_operators.h"

namespace jit2onnx {

Archive::Archive(std::filesystem::path path) : path_(std::move(path)) {
  declareTorchvisionOperators();
  try {
    module_ = torch::jit::load(path_.string(), at::kCPU);
  } catch (const c10::Error& error) {
    throw FileError("cannot load '" + path_.string() + "': " + error.msg());
  }
}

std::vector<c10::IValue> Archive::tracedInputs(const std::string& method) const {
  caffe2::serialize::PyTorchStreamReader reader(path_.string());
  if (!reader.hasRecord("traced_inputs.pkl")) return {};
  const auto byMethod = torch::jit::readArchiveAndTensors("traced_inputs", "", "", std::nullopt,
                                                          std::nullopt, at::kCPU, reader)
                            .toGenericDict();
  const auto found = byMethod.find(method);
  return found == byMethod.end() ? std::vector<c10::IValue>() : found->value().toListRef().vec();
}

}  // namespace jit2onnx
