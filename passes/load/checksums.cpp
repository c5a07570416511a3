#include "passes/load/checksums.h"

#include <caffe2/serialize/crc_alt.h>

#include <array>
#include <cstring>

#include "passes/load/diagnosis.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

#ifdef __x86_64__
constexpr size_t kBlock = 64;

/// Carry-less multiplication folds each block into the next without changing the CRC, which is
/// several times faster than tables. `blocks` is one or more whole blocks.
[[gnu::target("pclmul")]] uint32_t foldedCrcOf(std::string_view blocks, uint32_t previous) {
  struct Lane {
    __m128i bits;
  };
  using Block = std::array<Lane, kBlock / sizeof(Lane)>;
  const auto blockAt = [&](size_t start) {
    Block block;
    std::memcpy(block.data(), &blocks[start], kBlock);
    return block;
  };
  // x^(512 - 32) and x^(512 + 32) modulo CRC-32's polynomial, bit-reversed.
  const __m128i shift = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
  Block sum = blockAt(0);
  sum[0].bits ^= _mm_cvtsi32_si128(static_cast<int>(~previous));
  for (size_t start = kBlock; start < blocks.size(); start += kBlock) {
    const Block next = blockAt(start);
#pragma GCC unroll 4
    for (size_t i = 0; i < sum.size(); ++i) {
      sum[i].bits = _mm_clmulepi64_si128(sum[i].bits, shift, 0x00) ^
                    _mm_clmulepi64_si128(sum[i].bits, shift, 0x11) ^ next[i].bits;
    }
  }
  return crc32_fast(sum.data(), kBlock, UINT32_MAX);
}
#endif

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
#ifdef __x86_64__
  if (bytes.size() >= kBlock && __builtin_cpu_supports("pclmul")) {
    const size_t whole = bytes.size() / kBlock * kBlock;
    previous = foldedCrcOf(bytes.substr(0, whole), previous);
    bytes.remove_prefix(whole);
  }
#endif
  return crc32_fast(bytes.data(), bytes.size(), previous);
}

}  // namespace jit2onnx
