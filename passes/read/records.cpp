#include "passes/read/records.h"

#include <caffe2/serialize/in_memory_adapter.h>

#include "passes/read/diagnosis.h"

namespace jit2onnx {
namespace {

using Zip = caffe2::serialize::PyTorchStreamReader;

// How much of a weight is in memory while it is checked.
constexpr size_t kCheckedPieceBytes = size_t{4} * 1024 * 1024;

std::unique_ptr<Zip> opened(std::string_view bytes) {
  if (!startsAsZip(bytes)) throw notAZip(bytes);
  try {
    return std::make_unique<Zip>(
        std::make_shared<caffe2::serialize::MemoryReadAdapter>(bytes.data(), bytes.size()));
  } catch (const std::exception& error) {
    throw unreadableZip(bytes, error);
  }
}

}  // namespace

Records::Records(const std::filesystem::path& path)
    : file_(path),
      original_(path),
      zip_(opened(file_.bytes())),
      checksums_(file_.bytes()),
      names_(zip_->getAllRecords()) {
  if (!has("constants.pkl") && !holdProgram()) throw notTorchScript(names_);
  read(has(".data/version") ? ".data/version" : "version");  // It decides what operators mean.
  for (const std::string& name : names_) {
    if (!name.starts_with("data/") && !name.starts_with("constants/")) continue;
    if (const std::optional<Extent> extent = inPlace(name)) weights_.push_back(*extent);
  }
  checking_ = std::async(std::launch::async, [this] { checkWeights(); });
}

std::string Records::read(const std::string& record) const {
  const auto [data, size] = zip_->getRecord(record);
  std::string bytes(std::string_view(static_cast<const char*>(data.get()), size));
  checksums_.check(record, crcOf(bytes));
  return bytes;
}

std::optional<Records::Extent> Records::inPlace(const std::string& record) const {
  constexpr size_t kMethodInHeader = 8;
  const std::string_view bytes = file_.bytes();
  const size_t offset = zip_->getRecordOffset(record);
  const size_t size = zip_->getRecordSize(record);
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  const bool stored = bytes.substr(zip_->getRecordHeaderOffset(record) + kMethodInHeader, 2) ==
                      std::string_view("\0\0", 2);
  if (!stored || offset % alignof(std::max_align_t) != 0) return std::nullopt;
  return Extent{record, offset, size};
}

c10::Storage Records::storage(const std::string& record) const {
  if (const std::optional<Extent> extent = inPlace(record)) {
    return {c10::Storage::use_byte_size_t(), extent->size,
            c10::DataPtr(file_.data() + extent->offset, c10::Device(c10::kCPU))};
  }
  auto [data, size] = zip_->getRecord(record);
  checksums_.check(record, crcOf({static_cast<const char*>(data.get()), size}));
  return {c10::Storage::use_byte_size_t(), size, std::move(data)};
}

void Records::checkWeights() {
  size_t resident = 0;
  for (size_t i = weightsTaken_++; i < weights_.size(); i = weightsTaken_++) {
    const Extent& weight = weights_[i];
    const std::string_view bytes = original_.bytes().substr(weight.offset, weight.size);
    uint32_t crc = 0;
    for (size_t start = 0; start < bytes.size(); start += kCheckedPieceBytes) {
      const std::string_view piece = bytes.substr(start, kCheckedPieceBytes);
      crc = crcOf(piece, crc);
      resident += piece.size();
      if (resident < kCheckedPieceBytes) continue;
      original_.releasePages();
      resident = 0;
    }
    checksums_.check(weight.record, crc);
  }
}

void Records::finishChecking() {
  checkWeights();
  if (checking_.valid()) checking_.get();
  original_.releasePages();
}

}  // namespace jit2onnx
