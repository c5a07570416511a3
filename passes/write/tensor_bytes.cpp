#include "passes/write/tensor_bytes.h"

#include <ATen/core/Tensor.h>

#include <cstring>

namespace jit2onnx {
namespace {

// A piece fits in the L2 cache, so it is still there when the kernel copies it out.
constexpr int64_t kPieceBytes = int64_t{256} * 1024;
// Dense data needs no buffer; this only paces progress reports and the release of pages.
constexpr int64_t kDensePieceBytes = int64_t{8} * 1024 * 1024;
constexpr int64_t kTile = 16;

/// Most of a transformer is transposed matrices. ATen's general copy is several times slower.
template <typename Word>
void writeTransposed(const at::Tensor& matrix, const Sink& sink) {
  const int64_t rows = matrix.size(0);
  const int64_t columns = matrix.size(1);
  const int64_t stride = matrix.stride(1);
  const auto* source = static_cast<const Word*>(matrix.const_data_ptr());
  const int64_t band =
      std::max<int64_t>(kPieceBytes / (columns * int64_t{sizeof(Word)}) / kTile, 2) * kTile;
  std::vector<Word> piece(std::min(band, rows) * columns);
  for (int64_t top = 0; top < rows; top += band) {
    const int64_t height = std::min(band, rows - top);
    for (int64_t left = 0; left < columns; left += kTile) {
      const int64_t width = std::min(kTile, columns - left);
      // Going through a small tile keeps strides of a power of two from evicting each other.
      for (int64_t first = 0; first < height; first += kTile) {
        const int64_t count = std::min(kTile, height - first);
        std::array<std::array<Word, kTile>, kTile> tile;
        for (int64_t j = 0; j < width; ++j) {
          const Word* from = source + ((left + j) * stride) + top + first;
          if (left + j + kTile < columns) __builtin_prefetch(from + (kTile * stride));
          if (count == kTile) {
            std::memcpy(tile[j].data(), from, sizeof tile[j]);
          } else {
            std::copy_n(from, count, tile[j].begin());
          }
        }
        for (int64_t i = 0; i < count; ++i) {
          Word* to = &piece[((first + i) * columns) + left];
          if (width == kTile) {
#pragma GCC unroll 16
            for (int64_t j = 0; j < kTile; ++j) to[j] = tile[j][i];
          } else {
            for (int64_t j = 0; j < width; ++j) to[j] = tile[j][i];
          }
        }
      }
    }
    sink({reinterpret_cast<const char*>(piece.data()), height * columns * sizeof(Word)});
  }
}

/// ONNX packs two in a byte, the first of them low.
void writeInt4(const at::Tensor& tensor, const Sink& sink) {
  const at::Tensor dense = tensor.view(at::kByte).contiguous();
  const uint8_t* values = dense.const_data_ptr<uint8_t>();
  const int64_t count = dense.numel();
  std::string piece;
  for (int64_t start = 0; start < count; start += 2 * kPieceBytes) {
    piece.resize(std::min(kPieceBytes, (count - start + 1) / 2));
    for (int64_t i = 0, at = start; i < std::ssize(piece); ++i, at += 2) {
      const unsigned second = at + 1 < count ? values[at + 1] : 0;
      piece[i] = static_cast<char>((values[at] & 0xFU) | (second << 4U));
    }
    sink(piece);
  }
}

}  // namespace

void writeTensor(const at::Tensor& tensor, const Sink& sink) {
  if (tensor.numel() == 0) return;
  if (tensor.scalar_type() == at::kInt4) return writeInt4(tensor, sink);
  const at::Tensor values = tensor.resolve_neg();
  if (!values.is_contiguous() && values.dim() == 2 && values.stride(0) == 1) {
    if (values.element_size() == 4) return writeTransposed<uint32_t>(values, sink);
    if (values.element_size() == 2) return writeTransposed<uint16_t>(values, sink);
  }
  const at::Tensor dense = values.contiguous();
  const std::string_view bytes(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
  for (size_t start = 0; start < bytes.size(); start += kDensePieceBytes)
    sink(bytes.substr(start, kDensePieceBytes));
}

}  // namespace jit2onnx
