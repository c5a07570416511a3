#pragma once

// The lossy options by name, and as a file's metadata records them.

#include <map>
#include <string>
#include <vector>

#include "jit2onnx/options.h"

namespace jit2onnx {

const std::vector<std::pair<std::string, Precision>>& precisionNames();
const std::vector<std::pair<std::string, Quantize>>& quantizeNames();

inline bool isLossy(const Options& options) {
  return options.precision != Precision::Unchanged || options.quantize != Quantize::None;
}
/// The same export, with nothing lost.
Options withoutLoss(Options options);
/// Such as "int8-weights in float16".
std::string describeLoss(const Options& options);

using Metadata = std::map<std::string, std::string>;
void recordLoss(const Options& options, Metadata& metadata);
/// The options, with the lossy ones as the file was written.
Options withRecordedLoss(Options options, const Metadata& metadata);

}  // namespace jit2onnx
