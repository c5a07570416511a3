// Embeddings and embedding bags whose tables hold 8, 4 or 2 bits for each number.

#include "symbolic/forms/quantized/packed.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/ir/quantized_constant.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// A table in FBGEMM's own layout: each row ends with its scale and its offset.
PackedTable tableInRows(Tensor matrix, int64_t bits) {
  const DType dtype = bits == 8 ? DType::Float32 : DType::Float16;
  const int64_t size = byteSize(dtype);
  require(matrix.isConstant() && matrix.rank() == 2 && matrix.dtype() == DType::UInt8 &&
              matrix.size(1).value() >= 2 * size,
          "its table must be a packed uint8 matrix that is known at export time");
  const int64_t width = matrix.size(1).value() - (2 * size);
  return {narrow(matrix, 1, 0, width), numbersInRows(matrix, width, dtype),
          numbersInRows(matrix, width + size, dtype), bits};
}

PackedTable packedTable(Call& call, int64_t bits) {
  const PackedTable table = PackedTable::from(call.value("weight"));
  require(table.bits == bits, "it reads ", bits, "-bit numbers from a table of ", table.bits,
          "-bit ones; set the layer's dtype to that of its weight");
  return table;
}

Tensor bagSums(Call& call, const PackedTable& table) {
  // PyTorch's quantized bags add up, whatever the mode.
  call.ignore({"scale_grad_by_freq", "mode"});
  const Tensor indices = call.tensor("indices");
  const Tensor rows = table.rows(flatten(indices));
  const bool isMatrix = indices.rank() == 2;
  const bool closed = call.flag("include_last_offset");
  require(!isMatrix || !closed, "'include_last_offset' needs 1-d indices");
  const Value offsets =
      isMatrix ? arange(indices.size(0)) * indices.size(1) : call.value("offsets");
  return floatOperator("aten::embedding_bag",
                       {{"weight", rows},
                        {"indices", arange(rows.size(0))},
                        {"offsets", offsets},
                        {"mode", 0},
                        {"per_sample_weights", call.value("per_sample_weights")},
                        {"include_last_offset", closed}})
      .elements()[0]
      .tensor();
}

}  // namespace

void addQuantizedEmbeddings(Registry& rules) {
  for (const auto& [width, bits] : {std::pair("byte", 8), {"4bit", 4}}) {
    rules
        .add(message("quantized::embedding_", width),
             [bits](Call& call) { return packedTable(call, bits).rows(call.tensor("indices")); })
        .contiguous();
    rules
        .add(message("quantized::embedding_bag_", width),
             [bits](Call& call) { return bagSums(call, packedTable(call, bits)); })
        .contiguous();
  }
  for (const auto& [width, bits] : {std::pair("byte", 8), {"4bit", 4}, {"2bit", 2}}) {
    rules
        .add(message("quantized::embedding_bag_", width, "_rowwise_offsets"),
             [bits](Call& call) { return bagSums(call, tableInRows(call.tensor("weight"), bits)); })
        .contiguous();
  }
}

}  // namespace jit2onnx
