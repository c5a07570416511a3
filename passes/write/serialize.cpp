// Streams a model out one weight at a time, so that no copy of all the weights ever exists.

#include <google/protobuf/io/coded_stream.h>

#include "passes/write/model_proto.h"
#include "passes/write/output_file.h"
#include "passes/write/output_paths.h"
#include "passes/write/save.h"
#include "passes/write/tensor_bytes.h"
#include "symbolic/support/neutral_state.h"
#include "symbolic/support/refusal.h"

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
      onnxCodeOfWeight(value.scalar_type()) != pending.header.data_type()) {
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

/// Makes room for `total` bytes in the file, and reports progress as they pass through.
Sink sinkInto(OutputFile& file, int64_t total, const SaveOptions& options) {
  file.reserve(total);
  return [&file, &options, total, done = int64_t{0}](std::string_view part) mutable {
    file.write(part);
    if (options.progress) options.progress(done += std::ssize(part), total);
  };
}

/// A model whose larger weights are in one file beside it, each on a page boundary so that a
/// runtime can map it.
class SplitModel {
 public:
  explicit SplitModel(ModelOutline& outline) : model_(outline.model) {
    constexpr int64_t kPage = 4096;
    for (const PendingWeight& weight : outline.weights) {
      ::onnx::TensorProto& proto = *model_.mutable_graph()->add_initializer() = weight.header;
      if (weight.bytes < kPage) {
        writeData(weight, [&](std::string_view part) { proto.mutable_raw_data()->append(part); });
        continue;
      }
      const int64_t offset = (size_ + kPage - 1) / kPage * kPage;
      proto.set_data_location(::onnx::TensorProto::EXTERNAL);
      for (const auto& [key, value] :
           {std::pair("location", int64_t{0}), {"offset", offset}, {"length", weight.bytes}}) {
        ::onnx::StringStringEntryProto& entry = *proto.add_external_data();
        entry.set_key(key);
        entry.set_value(std::to_string(value));
      }
      outside_.push_back({&weight, &proto, offset - size_});
      size_ = offset + weight.bytes;
    }
  }

  void save(const std::filesystem::path& path, const SaveOptions& options,
            const std::function<void()>& lastCheck) {
    OutputFile model(path);
    requireRegular(model);
    OutputFile data(dataPathOf(model.destination()), model);
    requireRegular(data);
    const Sink sink = sinkInto(data, size_, options);
    for (const Outside& tensor : outside_) {
      sink(std::string(tensor.padding, '\0'));
      writeData(*tensor.weight, sink);
    }
    lastCheck();
    data.finish();
    writeModel(model, data.destination());
    publish(model, data);
  }

 private:
  struct Outside {
    const PendingWeight* weight;
    ::onnx::TensorProto* proto;
    int64_t padding;
  };

  void writeModel(OutputFile& file, const std::filesystem::path& data) {
    for (const Outside& tensor : outside_)
      tensor.proto->mutable_external_data(0)->set_value(data.filename().string());
    file.write(model_.SerializeAsString());
    file.finish();
  }

  static void requireRegular(const OutputFile& file) {
    if (!file.isStream()) return;
    throw FileError(message("cannot write '", file.destination().string(),
                            "': a model with external data must be a regular file"));
  }

  /// Two files cannot be replaced in one step. So an existing model first gives way to one that
  /// points at the new data under a hidden name, and at every moment it finds its own data.
  void publish(OutputFile& model, OutputFile& data) {
    const os::Lock lock(model.destination().parent_path() / ".jit2onnx.lock");
    std::error_code ignored;
    if (std::filesystem::exists(model.destination(), ignored)) {
      OutputFile interim(model.destination());
      writeModel(interim, data.addSecondName());
      interim.publish();
      data.keepSecondName(true);
    }
    data.publish();
    model.publish();
    data.keepSecondName(false);
  }

  ::onnx::ModelProto& model_;
  std::vector<Outside> outside_;
  int64_t size_ = 0;
};

}  // namespace

std::string serialize(const torch::jit::Graph& graph, const Lowering& lowering) {
  const NeutralState neutral;
  ModelOutline outline = outlineOf(graph, lowering);
  const WholeModel model(outline);
  if (model.size() > kProtobufLimit) {
    throw UsageError(
        "the model is over protobuf's limit of 2 GiB, so it can only be written to a path");
  }
  std::string bytes;
  bytes.reserve(model.size());
  model.write([&](std::string_view part) { bytes += part; });
  return bytes;
}

void save(const torch::jit::Graph& graph, const Lowering& lowering,
          const std::filesystem::path& path, const SaveOptions& options) {
  saveChecked(graph, lowering, path, options, [] {});
}

void saveChecked(const torch::jit::Graph& graph, const Lowering& lowering,
                 const std::filesystem::path& path, const SaveOptions& options,
                 const std::function<void()>& lastCheck) {
  const NeutralState neutral;
  ModelOutline outline = outlineOf(graph, lowering);
  const WholeModel model(outline);
  if (options.externalData || model.size() > kProtobufLimit) {
    SplitModel(outline).save(path, options, lastCheck);
    return;
  }
  OutputFile file(path);
  model.write(sinkInto(file, model.size(), options));
  lastCheck();
  file.finish();
  file.publish();
}

}  // namespace jit2onnx
