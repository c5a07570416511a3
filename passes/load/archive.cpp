#include "passes/load/archive.h"

#include <caffe2/serialize/in_memory_adapter.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/operator_upgraders/upgraders_entry.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_source.h>
#include <torch/csrc/jit/serialization/unpickler.h>

#include "jit2onnx/errors.h"
#include "passes/load/foreign_operators.h"
#include "passes/load/source_map.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
using Zip = caffe2::serialize::PyTorchStreamReader;

constexpr auto kHowToSave =
    "save the model with torch.jit.save(torch.jit.script(model), path), or trace it";

std::string whatNonZipIs(std::string_view bytes) {
  if (bytes.empty()) return "it is empty; copy or download it again";
  if (bytes.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; run 'git lfs pull'";
  if (bytes.size() > 9 && bytes.substr(8, 2) == "{\"")
    return message("it is a safetensors file, with weights but no code; ", kHowToSave);
  if (bytes.starts_with('\x80')) return message("it is a pickle from torch.save; ", kHowToSave);
  if (bytes.starts_with('\x08'))
    return "it looks like an ONNX model already; give the TorchScript archive";
  return message("it is not a TorchScript archive; ", kHowToSave);
}

std::string whatOtherZipIs(Zip& zip) {
  if (zip.hasRecord("archive_format") || zip.hasRecord("serialized_exported_program.json")) {
    return "it is a torch.export program (.pt2); use torch.onnx.export for those";
  }
  return message("it is a state_dict or a pickled model from torch.save; ", kHowToSave);
}

/// The first line with words in it. LibTorch's go on with source listings and stack traces.
std::string briefly(const std::exception& error) {
  const auto* torchError = dynamic_cast<const c10::Error*>(&error);
  const std::string text = torchError != nullptr ? torchError->msg() : error.what();
  const size_t start = std::min(text.find_first_not_of('\n'), text.size());
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

Archive::Archive(const std::filesystem::path& path) : file_(path) {
  const auto reject = [&](const std::string& why) {
    throw FileError(message("cannot load '", path.string(), "': ", why));
  };
  if (!file_.bytes().starts_with("PK")) reject(whatNonZipIs(file_.bytes()));
  try {
    zip_ = std::make_shared<Zip>(
        std::make_shared<caffe2::serialize::MemoryReadAdapter>(file_.data(), file_.bytes().size()));
  } catch (const c10::Error& error) {
    reject(message(
        "it is truncated, or is a zip file that PyTorch did not write; copy or save it again (",
        briefly(error), ")"));
  }
  if (!zip_->hasRecord("constants.pkl")) reject(whatOtherZipIs(*zip_));
  try {
    load();
  } catch (const std::exception& error) {
    reject(briefly(error));
  }
}

void Archive::load() {
  if (zip_->hasRecord("byteorder")) {
    const auto [order, size] = zip_->getRecord("byteorder");
    if (std::string_view(static_cast<const char*>(order.get()), size) == "big")
      throw FileError("it was saved on a big-endian machine");
  }
  declareTorchvisionOperators();
  // Upgraders give operators the meaning that they had when an older archive was saved.
  if (zip_->version() < caffe2::serialize::kProducedFileFormatVersion)
    jit::populate_upgraders_graph_map();
  unit_ = std::make_shared<jit::CompilationUnit>();
  importer_ = std::make_shared<jit::SourceImporter>(
      unit_, &constants_,
      [zip = zip_](const std::string& qualifier) { return sourceIn(zip, qualifier); },
      zip_->version());
  constants_ = unpickle("constants").toTupleRef().elements().vec();
  module_ = jit::Module(unpickle("data").toObject());
}

at::DataPtr Archive::storage(const std::string& record) const {
  // PyTorch stores tensors as they are, and aligned. A zip tool may have repacked them.
  constexpr size_t kMethodInHeader = 8;
  const size_t offset = zip_->getRecordOffset(record);
  const bool stored = file_.bytes().substr(zip_->getRecordHeaderOffset(record) + kMethodInHeader,
                                           2) == std::string_view("\0\0", 2);
  if (!stored || offset % alignof(std::max_align_t) != 0 ||
      offset + zip_->getRecordSize(record) > file_.bytes().size()) {
    return std::get<0>(zip_->getRecord(record));
  }
  return {file_.data() + offset, at::Device(at::kCPU)};
}

c10::IValue Archive::unpickle(const std::string& name) const {
  const auto [data, size] = zip_->getRecord(name + ".pkl");
  std::string_view rest(static_cast<const char*>(data.get()), size);
  jit::Unpickler unpickler(
      [&](char* buffer, size_t wanted) {
        const size_t count = rest.copy(buffer, wanted);
        rest.remove_prefix(count);
        return count;
      },
      [&](const c10::QualifiedName& type) {
        return c10::StrongTypePtr(unit_, importer_->loadType(type));
      },
      [&](const c10::StrongTypePtr& type, c10::IValue state) {
        const jit::Function* restore =
            type.type_->expectRef<c10::ClassType>().findMethod("__setstate__");
        ranCode_ |= restore != nullptr && restore->isGraphFunction();
        return jit::ObjLoaderFunc(type, std::move(state));
      },
      [&](const std::string& key) { return storage(name + "/" + key); }, at::Device(at::kCPU));
  unpickler.set_version(zip_->version());
  return unpickler.parse_ivalue();
}

std::vector<c10::IValue> Archive::tracedInputs(const std::string& method) const {
  if (!zip_->hasRecord("traced_inputs.pkl")) return {};
  const auto byMethod = unpickle("traced_inputs").toGenericDict();
  const auto found = byMethod.find(method);
  return found == byMethod.end() ? std::vector<c10::IValue>() : found->value().toListRef().vec();
}

void Archive::releasePages() const {
  if (!ranCode_) file_.releasePages();
}

}  // namespace jit2onnx
