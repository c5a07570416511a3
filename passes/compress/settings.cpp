#include "passes/compress/settings.h"

#include <algorithm>

#include "jit2onnx/errors.h"
#include "symbolic/support/message.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

constexpr auto kPrecisionKey = "jit2onnx.precision";
constexpr auto kQuantizeKey = "jit2onnx.quantize";
constexpr auto kExcludedKey = "jit2onnx.excluded";

template <typename Choice>
using Names = std::vector<std::pair<std::string, Choice>>;

template <typename Choice>
std::string nameIn(const Names<Choice>& names, Choice choice) {
  const auto found = std::ranges::find(names, choice, &Names<Choice>::value_type::second);
  if (found == names.end())
    throw UsageError(message("there is no compression number ", static_cast<int>(choice)));
  return found->first;
}

/// The first name is the choice that loses nothing.
template <typename Choice>
Choice recorded(const Names<Choice>& names, const Metadata& metadata, const char* key) {
  const auto entry = metadata.find(key);
  for (const auto& [name, choice] : names) {
    if (entry != metadata.end() && entry->second == name) return choice;
  }
  return names[0].second;
}

}  // namespace

const Names<Precision>& precisionNames() {
  static const Names<Precision> kNames = {{"unchanged", Precision::Unchanged},
                                          {"float16", Precision::Float16},
                                          {"bfloat16", Precision::BFloat16}};
  return kNames;
}

const Names<Quantize>& quantizeNames() {
  static const Names<Quantize> kNames = {{"none", Quantize::None},
                                         {"int8-weights", Quantize::Int8Weights},
                                         {"int4-weights", Quantize::Int4Weights},
                                         {"int8-dynamic", Quantize::Int8Dynamic}};
  return kNames;
}

Options withoutLoss(Options options) {
  options.precision = Precision::Unchanged;
  options.quantize = Quantize::None;
  options.excluded.clear();
  return options;
}

std::string describeLoss(const Options& options) {
  std::string precision = nameIn(precisionNames(), options.precision);
  if (options.quantize == Quantize::None) return precision;
  return nameIn(quantizeNames(), options.quantize) +
         (options.precision == Precision::Unchanged ? "" : " in " + precision);
}

void recordLoss(const Options& options, Metadata& metadata) {
  if (options.precision != Precision::Unchanged)
    metadata[kPrecisionKey] = nameIn(precisionNames(), options.precision);
  if (options.quantize != Quantize::None)
    metadata[kQuantizeKey] = nameIn(quantizeNames(), options.quantize);
  for (const std::string& path : options.excluded) {
    std::string& listed = metadata[kExcludedKey];
    listed += (listed.empty() ? "" : "\n") + path;
  }
}

Options withRecordedLoss(Options options, const Metadata& metadata) {
  options.precision = recorded(precisionNames(), metadata, kPrecisionKey);
  options.quantize = recorded(quantizeNames(), metadata, kQuantizeKey);
  options.excluded.clear();
  if (const auto listed = metadata.find(kExcludedKey); listed != metadata.end()) {
    for (const std::string_view path : splitAt(listed->second, '\n'))
      options.excluded.emplace_back(path);
  }
  return options;
}

}  // namespace jit2onnx
