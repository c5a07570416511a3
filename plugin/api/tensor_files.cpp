#include "plugin/api/tensor_files.h"

#include <ATen/ops/empty.h>
#include <c10/util/safe_numerics.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <regex>

#include "jit2onnx/errors.h"
#include "passes/read/mapped_file.h"
#include "passes/samples/samples.h"
#include "passes/verify/program.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

/// The name is empty where the position says which input it is.
using NamedTensors = std::vector<std::pair<std::string, at::Tensor>>;

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// From a kind and a size in bytes, such as 'f' and 4.
c10::ScalarType npyDtype(char kind, int bytes) {
  if (kind == 'b' && bytes == 1) return at::kBool;
  const char* family = kind == 'f' ? "float" : (kind == 'u' ? "uint" : "int");
  const std::optional<DType> dtype = dtypeNamed(message(family, 8 * bytes));
  if (kind == 'b' || !dtype) throw FileError("its dtype is not one that ONNX has");
  return toTorch(*dtype);
}

/// The magic, a version, the length of the header, the header as a Python dict, and the data.
at::Tensor readNpy(std::string_view bytes) {
  constexpr size_t kLongestHeader = 4096;
  const size_t headerEnd = bytes.substr(0, kLongestHeader).find('\n', kNpyMagic.size() + 4);
  const std::string header(bytes.substr(0, headerEnd == std::string_view::npos ? 0 : headerEnd));
  std::smatch type;
  std::smatch sizes;
  if (!std::regex_search(header, sizes, std::regex(R"('shape':\s*\(([\d,\s]*)\))")))
    throw FileError("its .npy header is damaged");
  if (!std::regex_search(header, type, std::regex(R"('descr':\s*'([<>|=])([bfiu])(\d)')")))
    throw FileError("it does not hold plain floats, integers or bools");
  const int itemSize = std::stoi(type[3]);
  const c10::ScalarType dtype = npyDtype(type.str(2)[0], itemSize);

  std::vector<int64_t> shape;
  std::istringstream list(std::regex_replace(sizes.str(1), std::regex(","), " "));
  for (int64_t size = 0; list >> size;) shape.push_back(size);
  const std::string_view data = bytes.substr(headerEnd + 1);
  uint64_t count = 0;
  if (c10::safe_multiplies_u64(shape, &count) || count > data.size() / itemSize)
    throw FileError("it is truncated");

  at::Tensor raw = at::empty({static_cast<int64_t>(count), itemSize}, at::kByte);
  data.copy(static_cast<char*>(raw.data_ptr()), raw.nbytes());
  if (type[1] == ">") raw = raw.flip(1);
  const at::Tensor flat = raw.flatten().view(dtype);
  if (!std::regex_search(header, std::regex(R"('fortran_order':\s*True)"))) return flat.view(shape);
  std::ranges::reverse(shape);
  std::vector<int64_t> axes(shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return flat.view(shape).permute(axes);
}

/// Python's torch.save writes a pickle. That of C++ writes a module with the tensors as parameters.
c10::IValue readSaved(const std::filesystem::path& path, std::string_view bytes) {
  if (!caffe2::serialize::PyTorchStreamReader(path.string()).hasRecord("constants.pkl"))
    return torch::jit::pickle_load({bytes.begin(), bytes.end()});
  c10::List<at::Tensor> tensors;
  for (const at::Tensor& tensor : torch::jit::load(path.string(), at::kCPU).parameters())
    tensors.push_back(tensor);
  return tensors;
}

NamedTensors readTensors(const std::filesystem::path& path, const std::vector<std::string>& names) {
  const MappedFile file(path);
  c10::IValue content;
  try {
    if (file.bytes().starts_with(kNpyMagic)) return {{"", readNpy(file.bytes())}};
    if (!file.bytes().starts_with("PK")) throw FileError("it is of another kind");
    content = readSaved(path, file.bytes());
  } catch (const std::exception& error) {
    throw FileError(
        message("cannot read '", path.string(),
                "' as a file from numpy.save or torch.save: ", checking::causeOf(error)));
  }
  NamedTensors tensors;
  if (content.isGenericDict()) {
    for (const auto& entry : content.toGenericDict()) {
      const std::string key = entry.key().isString() ? entry.key().toStringRef() : "";
      const checking::Leaves leaves = checking::leavesOf(entry.value());
      const bool isInput = leaves.size() == 1 && std::ranges::count(names, key) > 0;
      for (const at::Tensor& leaf : leaves) tensors.emplace_back(isInput ? key : "", leaf);
    }
  } else {
    for (const at::Tensor& leaf : checking::leavesOf(content)) tensors.emplace_back("", leaf);
  }
  if (tensors.empty()) throw FileError(message("'", path.string(), "' holds no tensor"));
  return tensors;
}

NamedTensors readArgument(const std::string& argument, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!argument.starts_with(name + "=")) continue;
    const NamedTensors tensors = readTensors(argument.substr(name.size() + 1), {});
    if (tensors.size() == 1) return {{name, tensors[0].second}};
    throw UsageError(message("'", argument, "' gives ", tensors.size(), " tensors for one input"));
  }
  return readTensors(argument, names);
}

}  // namespace

std::vector<std::vector<at::Tensor>> readCalls(const std::vector<std::string>& files,
                                               const std::vector<std::string>& names) {
  std::vector<std::vector<at::Tensor>> calls;
  const auto firstGap = [&] {
    return std::ranges::find(calls.back(), false, &at::Tensor::defined) - calls.back().begin();
  };
  const auto isComplete = [&] { return calls.empty() || firstGap() == std::ssize(names); };
  const auto incomplete = [&] {
    return UsageError(message("call ", calls.size(), " to verify lacks the input '",
                              names[firstGap()], "'; each call needs: ", c10::Join(", ", names)));
  };
  if (names.empty() && !files.empty()) throw UsageError("the model takes no input to verify it on");
  for (const std::string& file : files) {
    for (const auto& [name, tensor] : readArgument(file, names)) {
      if (isComplete()) calls.emplace_back(names.size());
      at::Tensor& place =
          calls.back()[name.empty() ? firstGap() : std::ranges::find(names, name) - names.begin()];
      if (place.defined()) throw incomplete();
      place = tensor;
    }
  }
  if (!isComplete()) throw incomplete();
  return calls;
}

}  // namespace jit2onnx
