#include "passes/read/program_records.h"

#include "passes/exported/program.h"
#include "passes/read/diagnosis.h"
#include "passes/read/records.h"

namespace jit2onnx {
namespace {

using exported::Payload;
using exported::Program;

std::string textIn(const Records& records, const std::string& record) {
  if (!records.has(record)) throw damaged("it has no record '" + record + "'");
  exported::checkJsonSize(records.sizeOf(record));
  return records.read(record);
}

/// `torch.export.save` calls its program "model". A package may hold others.
std::string programName(const Records& records) {
  constexpr std::string_view kFolder = "models/";
  constexpr std::string_view kSuffix = ".json";
  std::vector<std::string> names;
  bool isCompiled = false;
  for (const std::string& record : records.names()) {
    isCompiled |= record.starts_with("data/aotinductor/");
    if (!record.starts_with(kFolder) || !record.ends_with(kSuffix)) continue;
    names.push_back(record.substr(kFolder.size(), record.size() - kFolder.size() - kSuffix.size()));
  }
  if (names.size() == 1) return names[0];
  if (std::ranges::count(names, "model") > 0) return "model";
  if (!names.empty()) {
    throw FileError("it holds several programs (" + c10::Join(", ", names) +
                    "); save the one to convert with torch.export.save");
  }
  if (!isCompiled) throw damaged("it has no record 'models/model.json'");
  throw FileError(
      "it is an AOTInductor package, with compiled code and no graph; save the program that it "
      "was compiled from with torch.export.save");
}

bool isSameView(const Payload& a, const Payload& b) {
  return std::tie(a.dtype, a.offset, a.sizes, a.strides) ==
         std::tie(b.dtype, b.offset, b.sizes, b.strides);
}

/// Weights with one record share their storage, and tied ones are one tensor.
void addWeights(const Records& records, const std::string& folder, const std::string& table,
                Program::Tensors& weights) {
  std::map<std::string, c10::Storage> storages;
  std::multimap<std::string, std::pair<Payload, at::Tensor>> views;
  for (const auto& [name, payload] : exported::decodePayloads(textIn(records, folder + table))) {
    const std::string record = folder + payload.record;
    if (!records.has(record)) throw damaged("it has no record '" + record + "'");
    if (!storages.contains(record)) storages.emplace(record, records.storage(record));
    const auto [first, end] = views.equal_range(record);
    auto view = std::find_if(
        first, end, [&](const auto& earlier) { return isSameView(earlier.second.first, payload); });
    if (view == end) {
      view = views.emplace(
          record, std::pair(payload, exported::weightIn(storages.at(record), payload, name)));
    }
    weights.emplace(name, view->second.second);
  }
}

}  // namespace

std::shared_ptr<const Program> programIn(const Records& records) {
  const std::string name = programName(records);
  if (records.has("data/weights/" + name + ".pt")) throw exported::fromOlderPyTorch();
  if (textIn(records, "archive_version") != "0")
    throw exported::fromNewerPyTorch("another layout of its archive");
  Program::Tensors weights;
  addWeights(records, "data/weights/", name + "_weights_config.json", weights);
  addWeights(records, "data/constants/", name + "_constants_config.json", weights);
  return std::make_shared<const Program>(textIn(records, "models/" + name + ".json"), weights);
}

}  // namespace jit2onnx
