#include "passes/read/archive.h"

#include <torch/csrc/jit/operator_upgraders/upgraders_entry.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_source.h>
#include <torch/csrc/jit/serialization/storage_context.h>
#include <torch/csrc/jit/serialization/unpickler.h>

#include "jit2onnx/errors.h"
#include "passes/bridge/silence.h"
#include "passes/exported/program.h"
#include "passes/read/diagnosis.h"
#include "passes/read/foreign_operators.h"
#include "passes/read/mobile_operators.h"
#include "passes/read/program_records.h"
#include "passes/read/records.h"
#include "passes/read/source_map.h"
#include "symbolic/support/neutral_state.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

constexpr auto kTracedInputs = "traced_inputs";

/// Runs `action`, and turns whatever it throws into a FileError that names the file.
template <typename Action>
auto reading(const std::filesystem::path& path, Action action) {
  const auto named = [&](const FileError& error) {
    return FileError(message("cannot load '", path.string(), "': ", error.what()));
  };
  try {
    const Silence silence;
    const NeutralState neutral;
    return action();
  } catch (const FileError& error) {
    checkMappedFiles();
    throw named(error);
  } catch (const std::exception& error) {
    checkMappedFiles();
    throw named(unloadable(error));
  }
}

}  // namespace

Archive::Archive(const std::filesystem::path& path) : path_(path) {
  reading(path, [&] {
    records_ = std::make_shared<Records>(path);
    try {
      load();
    } catch (const std::exception&) {
      records_->finishChecking();  // A damaged weight may be the cause.
      throw;
    }
    records_->finishChecking();
  });
}

void Archive::load() {
  if (records_->has("byteorder") && records_->read("byteorder") == "big")
    throw FileError("it was saved on a big-endian machine; load it and save it again on this one");
  declareTorchvisionOperators();
  if (records_->holdProgram()) {
    program_ = programIn(*records_);
    module_ = program_->module();
    return;
  }
  defineMobileOperators();
  // Upgraders give operators the meaning that they had when an older archive was saved.
  if (records_->version() < caffe2::serialize::kProducedFileFormatVersion)
    jit::populate_upgraders_graph_map();
  unit_ = std::make_shared<jit::CompilationUnit>();
  importer_ = std::make_shared<jit::SourceImporter>(
      unit_, &constants_,
      [records = records_](const std::string& qualifier) { return sourceIn(records, qualifier); },
      records_->version());
  constants_ = unpickle("constants").toTupleRef().elements().vec();
  module_ = jit::Module(unpickle("data").toObject());
}

c10::IValue Archive::unpickle(const std::string& name) const {
  // Left to itself, the unpickler takes a storage to be as large as the pickle says. Given the
  // storages, it checks each tensor against the bytes that are really there.
  const auto storages = std::make_shared<jit::DeserializationStorageContext>();
  const std::string folder = name + "/";
  for (const std::string& record : records_->names()) {
    if (!record.starts_with(folder) || record.ends_with('/')) continue;
    const std::string key = record.substr(folder.size());
    if (storages->hasStorage(key)) throw damaged("it has two records '" + record + "'");
    if (c10::Storage storage = records_->storage(record); storage.nbytes() > 0)
      storages->addStorage(key, std::move(storage));
  }
  const std::string bytes = records_->read(name + ".pkl");
  std::string_view rest = bytes;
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
      [&](const std::string& key) -> at::DataPtr {
        if (name == kTracedInputs) return {};
        throw damaged("its record '" + folder + key + "' is missing or empty");
      },
      // The examples' shapes are saved, and not their content.
      at::Device(name == kTracedInputs ? at::kMeta : at::kCPU), /*use_storage_device=*/false,
      jit::Unpickler::defaultTypeParser, storages);
  unpickler.set_version(records_->version());
  return unpickler.parse_ivalue();
}

std::vector<c10::IValue> Archive::tracedInputs(const std::string& method) const {
  if (program_ || !records_->has("traced_inputs.pkl")) return {};
  const auto byMethod = reading(path_, [&] { return unpickle(kTracedInputs).toGenericDict(); });
  const auto found = byMethod.find(method);
  return found == byMethod.end() ? std::vector<c10::IValue>() : found->value().toListRef().vec();
}

std::map<std::string, std::string> Archive::extraFiles() const {
  constexpr std::string_view kFolder = "extra/";
  std::map<std::string, std::string> files;
  for (const std::string& record : records_->names()) {
    if (!record.starts_with(kFolder) || record.ends_with('/')) continue;
    files[record.substr(kFolder.size())] = reading(path_, [&] { return records_->read(record); });
  }
  return files;
}

void Archive::releasePages() const {
  if (!ranCode_) records_->releasePages();
}

}  // namespace jit2onnx
