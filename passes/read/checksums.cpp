#include "passes/read/checksums.h"

#include <caffe2/serialize/crc_alt.h>

#include "passes/read/diagnosis.h"

namespace jit2onnx {
namespace {

/// Zip files are little-endian, as is every machine whose archives we read.
template <typename Number>
Number numberAt(std::string_view bytes, size_t position) {
  Number number = 0;
  if (position > bytes.size() || bytes.size() - position < sizeof number)
    throw damaged("its zip directory is cut short");
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number, position);
  return number;
}

size_t directoryStart(std::string_view zip) {
  constexpr size_t kStartInEnd = 16;
  constexpr size_t kStartInZip64End = 48;
  constexpr size_t kEndSize = 22;
  const size_t end = zip.rfind("PK\5\6", zip.size() - kEndSize);
  const auto start = numberAt<uint32_t>(zip, end + kStartInEnd);
  if (start != UINT32_MAX) return start;
  constexpr size_t kZip64EndBeforeEnd = 12;
  return numberAt<uint64_t>(zip,
                            numberAt<uint64_t>(zip, end - kZip64EndBeforeEnd) + kStartInZip64End);
}

}  // namespace

Checksums::Checksums(std::string_view zip) {
  constexpr size_t kCrc = 16;
  constexpr size_t kNameLength = 28;
  constexpr size_t kExtraLength = 30;
  constexpr size_t kCommentLength = 32;
  constexpr size_t kName = 46;
  std::string_view rest = zip.substr(std::min(directoryStart(zip), zip.size()));
  while (rest.size() >= kName && rest.starts_with("PK\1\2")) {
    const std::string_view name = rest.substr(kName, numberAt<uint16_t>(rest, kNameLength));
    listed_.emplace(name.substr(name.find('/') + 1), numberAt<uint32_t>(rest, kCrc));
    const size_t length = kName + name.size() + numberAt<uint16_t>(rest, kExtraLength) +
                          numberAt<uint16_t>(rest, kCommentLength);
    rest.remove_prefix(std::min(length, rest.size()));
  }
}

void Checksums::check(const std::string& record, uint32_t crc) const {
  const auto found = listed_.find(record);
  // A writer that is told to skip checksums lists zero.
  if (found == listed_.end() || (found->second != 0 && found->second != crc))
    throw damaged("its record '" + record + "' fails its checksum");
}

uint32_t crcOf(std::string_view bytes, uint32_t previous) {
  return crc32_fast(bytes.data(), bytes.size(), previous);
}

}  // namespace jit2onnx
