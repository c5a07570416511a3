// Streams a model out one weight at a time, so that no copy of all the weights ever exists.

#include <google/protobuf/io/coded_stream.h>

#include "jit2onnx/passes.h"
#include "passes/serialize/model_proto.h"
#include "passes/serialize/output_file.h"
#include "passes/serialize/tensor_bytes.h"
#include "symbolic/core/constant_data.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

constexpr int64_t kProtobufLimit = std::numeric_limits<int32_t>::max();

/// What protobuf puts before a nested message or a string of that length.
std::string fieldHeader(int field, int64_t length) {
  using Stream = google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kLengthDelimited = 2;
  std::array<uint8_t, 16> bytes = {};
  uint8_t* end = Stream::WriteTagToArray((static_cast<uint32_t>(field) << 3U) | kLengthDelimited,
                                         bytes.data());
  end = Stream::WriteVarint64ToArray(length, end);
  return {bytes.data(), end};
}

void writeData(const PendingWeight& pending, const Sink& sink) {
  const at::Tensor value = pending.weight->value();
  if (!std::ranges::equal(value.sizes(), pending.header.dims()) ||
      onnxCode(fromTorch(value.scalar_type())) != pending.header.data_type()) {
    throw UsageError(
        message("weight '", pending.weight->name, "' does not have the type of its graph input"));
  }
  writeTensor(value, sink);
}

/// A model with its weights inside it.
class WholeModel {
 public:
  explicit WholeModel(ModelOutline& outline) : weights_(outline.weights) {
    const std::string graph = outline.model.graph().SerializeAsString();
    int64_t weightBytes = 0;
    for (const PendingWeight& weight : weights_) {
      const std::string tensor =
          weight.header.SerializeAsString() +
          fieldHeader(::onnx::TensorProto::kRawDataFieldNumber, weight.bytes);
      headers_.push_back(fieldHeader(::onnx::GraphProto::kInitializerFieldNumber,
                                     std::ssize(tensor) + weight.bytes) +
                         tensor);
      weightBytes += std::ssize(headers_.back()) + weight.bytes;
    }
    ::onnx::GraphProto* detached = outline.model.release_graph();
    start_ = outline.model.SerializeAsString() +
             fieldHeader(::onnx::ModelProto::kGraphFieldNumber, std::ssize(graph) + weightBytes) +
             graph;
    outline.model.set_allocated_graph(detached);
    size_ = std::ssize(start_) + weightBytes;
  }

  int64_t size() const { return size_; }

  void write(const Sink& sink) const {
    if (size_ > kProtobufLimit) throw UsageError("the model is over protobuf's limit of 2 GiB");
    sink(start_);
    for (size_t i = 0; i < weights_.size(); ++i) {
      sink(headers_[i]);
      writeData(weights_[i], sink);
    }
  }

 private:
  const std::vector<PendingWeight>& weights_;
  std::string start_;
  std::vector<std::string> headers_;
  int64_t size_;
};

}  // namespace

std::string serialize(const torch::jit::Graph& graph, const Lowering& lowering) {
  ModelOutline outline = outlineOf(graph, lowering);
  const WholeModel model(outline);
  std::string bytes;
  bytes.reserve(std::min(model.size(), kProtobufLimit));
  model.write([&](std::string_view part) { bytes += part; });
  return bytes;
}

void save(const torch::jit::Graph& graph, const Lowering& lowering,
          const std::filesystem::path& path) {
  ModelOutline outline = outlineOf(graph, lowering);
  OutputFile file(path);
  WholeModel(outline).write([&](std::string_view part) { file.write(part); });
  file.publish();
}

}  // namespace jit2onnx
