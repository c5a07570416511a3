#include "passes/read/source_map.h"

#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/csrc/jit/serialization/source_range_serialization.h>

#include "passes/read/records.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

/// A `.debug_pkl` record lists (offset in the code, (source, start, end)), by offset. A source is
/// (text, file name, first line). Since PyTorch 1.12 its strings are indices into a table.
class SourceMap final : public jit::SourceRangeUnpickler {
 public:
  SourceMap(std::shared_ptr<const Records> records, std::string record)
      : records_(std::move(records)), record_(std::move(record)) {}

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
    const std::string bytes = records_->read(record_);
    entries_ = jit::unpickle(bytes.data(), bytes.size());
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

  std::shared_ptr<const Records> records_;
  std::string record_;
  c10::IValue entries_;
  c10::IValue strings_;
};

}  // namespace

std::shared_ptr<jit::Source> sourceIn(const std::shared_ptr<const Records>& records,
                                      const std::string& qualifier) {
  std::string record = "code/" + qualifier;
  std::ranges::replace(record, '.', '/');
  record += ".py";
  if (!records->has(record)) return nullptr;
  const std::string debug = record + ".debug_pkl";
  return std::make_shared<jit::Source>(
      records->read(record), record, 1,
      records->has(debug) ? std::make_shared<SourceMap>(records, debug) : nullptr);
}

}  // namespace jit2onnx
