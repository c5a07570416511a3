#pragma once

#include <c10/core/Storage.h>
#include <caffe2/serialize/inline_container.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <optional>

#include "passes/read/checksums.h"
#include "passes/read/mapped_file.h"

namespace jit2onnx {

/// The records of an archive's zip file, each checked against its checksum. Throws FileError.
class Records {
 public:
  explicit Records(const std::filesystem::path& path);

  uint64_t version() const { return zip_->version(); }
  bool has(const std::string& record) const { return zip_->hasRecord(record); }
  size_t sizeOf(const std::string& record) const { return zip_->getRecordSize(record); }
  /// Whether `torch.export.save` wrote it, and not `torch.jit.save`.
  bool holdProgram() const { return has("archive_format"); }
  const std::vector<std::string>& names() const { return names_; }

  /// A checked copy.
  std::string read(const std::string& record) const;
  /// The file's own pages where they can be used as they are. Those are checked in the background,
  /// and may be wrong until `finishChecking` has returned.
  c10::Storage storage(const std::string& record) const;
  void finishChecking();

  void releasePages() const { file_.releasePages(); }

 private:
  struct Extent {
    std::string record;
    size_t offset;
    size_t size;
  };

  /// Nothing if the record is compressed or not aligned, as after a zip tool has repacked it.
  std::optional<Extent> inPlace(const std::string& record) const;
  /// Checks weights until none is left. Several threads may share the work.
  void checkWeights();

  MappedFile file_;
  /// A second mapping, which the archive's code cannot write to.
  MappedFile original_;
  std::unique_ptr<caffe2::serialize::PyTorchStreamReader> zip_;
  Checksums checksums_;
  std::vector<std::string> names_;
  std::vector<Extent> weights_;
  std::atomic<size_t> weightsTaken_ = 0;
  std::future<void> checking_;
};

}  // namespace jit2onnx
