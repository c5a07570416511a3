#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace jit2onnx {

/// The CRC-32 that a zip file's directory lists for each record. LibTorch's reader ignores them,
/// and so would take a flipped bit for a weight.
class Checksums {
 public:
  /// `zip` is the whole file, which LibTorch has accepted.
  explicit Checksums(std::string_view zip);

  /// Throws FileError unless `crc` is the one listed. Names leave out the archive's top folder.
  void check(const std::string& record, uint32_t crc) const;

 private:
  std::map<std::string, uint32_t> listed_;
};

/// The CRC-32 of `bytes`, after those whose CRC-32 is `previous`.
uint32_t crcOf(std::string_view bytes, uint32_t previous = 0);

}  // namespace jit2onnx
