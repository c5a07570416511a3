#include "passes/load/source_map.h"

#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/csrc/jit/serialization/source_range_serialization.h>

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
using Zip = std::shared_ptr<caffe2::serialize::PyTorchStreamReader>;

/// A `.debug_pkl` record lists (offset in the code, (source, start, end)), by offset. A source is
/// (text, file name, first line). Since PyTorch 1.12 its strings are indices into a table.
class SourceMap final : public jit::SourceRangeUnpickler {
 public:
  SourceMap(Zip zip, std::string record) : zip_(std::move(zip)), record_(std::move(record)) {}

  std::optional<jit::SourceRange> findSourceRangeThatGenerated(
      const jit::SourceRange& range) override {
    if (entries_.isNone()) read();
    const auto entries = entries_.toTupleRef().elements().asArrayRef();
    const auto after =
        std::ranges::upper_bound(entries, static_cast<int64_t>(range.start()), {},
                                 [](const c10::IValue& entry) { return item(entry, 0).toInt(); });
    if (after == entries.begin()) return std::nullopt;
    const c10::IValue& origin = item(*(after - 1), 1);
    const c10::IValue& source = item(origin, 0);
    const auto text = std::make_shared<jit::Source>(
        textOf(item(source, 0)), textOf(item(source, 1)), item(source, 2).toInt());
    return jit::SourceRange(text, item(origin, 1).toInt(), item(origin, 2).toInt());
  }

 private:
  static const c10::IValue& item(const c10::IValue& tuple, size_t index) {
    return tuple.toTupleRef().elements().at(index);
  }

  void read() {
    const auto [data, size] = zip_->getRecord(record_);
    entries_ = jit::unpickle(static_cast<const char*>(data.get()), size);
    if (entries_.toTupleRef().size() != 3 || !item(entries_, 0).isString()) return;
    strings_ = item(entries_, 1);
    entries_ = c10::IValue(item(entries_, 2));
  }

  std::string textOf(const c10::IValue& value) const {
    if (value.isInt()) return item(strings_, value.toInt()).toStringRef();
    if (!value.isList()) return value.isString() ? value.toStringRef() : "";
    std::string text;
    for (const c10::IValue& piece : value.toListRef()) text += textOf(piece);
    return text;
  }

  Zip zip_;
  std::string record_;
  c10::IValue entries_;
  c10::IValue strings_;
};

}  // namespace

std::shared_ptr<jit::Source> sourceIn(const Zip& zip, const std::string& qualifier) {
  std::string record = "code/" + qualifier;
  std::ranges::replace(record, '.', '/');
  record += ".py";
  if (!zip->hasRecord(record)) return nullptr;
  const auto [data, size] = zip->getRecord(record);
  const std::string debug = record + ".debug_pkl";
  return std::make_shared<jit::Source>(
      std::string_view(static_cast<const char*>(data.get()), size), record, 1,
      zip->hasRecord(debug) ? std::make_shared<SourceMap>(zip, debug) : nullptr);
}

}  // namespace jit2onnx
