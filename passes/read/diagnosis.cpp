#include "passes/read/diagnosis.h"

#include <c10/util/Exception.h>

#include <algorithm>

#include "passes/exported/description.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

constexpr auto kScriptIt =
    "build the model in Python, and save it with torch.export.save, or with "
    "torch.jit.save(torch.jit.script(model), path)";
constexpr auto kOldProgram = "serialized_exported_program.json";
constexpr auto kCopyAgain = "copy, download or save it again";
constexpr auto kUnpack = "unpack it, and give the archive inside";
constexpr auto kRebuild = "build jit2onnx against the PyTorch that saved it";

FileError because(const std::string& cause, std::string_view nextStep) {
  return FileError(message(cause, "; ", nextStep));
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool hasAt(std::string_view bytes, size_t position, std::string_view mark) {
  return position < bytes.size() && bytes.substr(position).starts_with(mark);
}

/// The first sentence. LibTorch goes on with guesses, source listings and stack traces.
std::string briefly(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\n'), text.size()));
  text = text.substr(0, std::min(text.find('\n'), text.find(". ")));
  return std::string(text.substr(0, text.find_last_not_of(".: ") + 1));
}

}  // namespace

bool startsAsZip(std::string_view bytes) {
  constexpr std::string_view kMark = "PK\3\4";
  return !bytes.empty() && kMark.starts_with(bytes.substr(0, kMark.size()));
}

FileError notAZip(std::string_view bytes) {
  if (bytes.empty()) return because("it is empty", kCopyAgain);
  if (bytes.starts_with("version https://git-lfs"))
    return because("it is a Git LFS pointer", "run 'git lfs pull'");
  if (hasAt(bytes, 4, "PTMF")) {
    return because("it is a flatbuffer for the mobile interpreter, with no TorchScript code",
                   "save the module with torch.jit.save");
  }
  if (hasAt(bytes, 7, std::string_view("\0{", 2)))
    return because("it is a safetensors file, with weights but no code", kScriptIt);
  if (bytes.starts_with('\x80'))
    return because("it is a state_dict or a pickled model from torch.save", kScriptIt);
  if (bytes.starts_with('\x08'))
    return because("it looks like an ONNX model already", "give the TorchScript archive");
  if (bytes.starts_with("\x1f\x8b") || hasAt(bytes, 257, "ustar"))
    return because("it is a compressed or tar file", kUnpack);
  if (hasAt(bytes, bytes.find_first_not_of(" \r\n"), "<"))
    return because("it looks like a web page", "download the raw file that the page links to");
  return because("it is not a TorchScript archive", kScriptIt);
}

FileError unreadableZip(std::string_view bytes, const std::exception& error) {
  const std::string text = messageOf(error);
  if (contains(text, "maximum supported version"))
    return because("it is in the format of a newer PyTorch", kRebuild);
  constexpr size_t kEndSize = 22;
  constexpr size_t kFirstRecordName = 128;
  const bool hasEnd = bytes.size() >= kEndSize && hasAt(bytes, bytes.size() - kEndSize, "PK\5\6");
  if (!hasEnd) return because("it is truncated", kCopyAgain);
  if (contains(bytes.substr(0, kFirstRecordName), kOldProgram)) return exported::fromOlderPyTorch();
  if (contains(text, "subdirectory") || contains(text, "version"))
    return because("it is a zip file that PyTorch did not write, or a damaged one", kUnpack);
  return damaged("its zip directory cannot be read");
}

FileError notTorchScript(const std::vector<std::string>& records) {
  const auto has = [&](const char* name) { return std::ranges::count(records, name) > 0; };
  if (has(kOldProgram)) return exported::fromOlderPyTorch();
  if (has("model.json")) {
    return because("it is in the format of PyTorch 1.2 and earlier, which LibTorch no longer reads",
                   "load it and save it again with PyTorch 1.4");
  }
  if (std::ranges::any_of(records, [](const auto& name) { return name.starts_with("code/"); }))
    return damaged("it has no record 'constants.pkl'");
  return because("it is a state_dict or a pickled model from torch.save", kScriptIt);
}

FileError unloadable(const std::exception& error) {
  const std::string text = messageOf(error);
  const std::string first = briefly(text);
  if (contains(first, "prepacked::") || contains(first, "_prepack::") ||
      contains(first, "classes.xnnpack")) {
    return because("it holds kernels for mobile devices",
                   "save the module as it is before optimize_for_mobile");
  }
  // The code says ConstantMKLDNNTensor, without the tensor.
  if (first == "required keyword attribute 'value' is undefined") {
    return because("its MKLDNN weights were not saved, so PyTorch cannot load it either",
                   "save the module as it is before torch.jit.optimize_for_inference");
  }
  constexpr std::string_view kUnknownOperator = "Unknown builtin op: ";
  if (first.starts_with(kUnknownOperator)) {
    const std::string name = first.substr(kUnknownOperator.size());
    if (name.starts_with("aten::") || name.starts_with("prim::"))
      return because("it uses " + name + ", which this LibTorch does not have", kRebuild);
    return because("it uses " + name + ", which is not registered", "give its library with --load");
  }
  if (first.starts_with("Unknown type name") && contains(first, "torch.classes."))
    return because("it uses a class that is not registered (" + first + ")",
                   "give its library with --load");
  if (first.starts_with("Tensor: ") && contains(first, "storage"))
    return damaged("a weight's record is shorter than its tensor");
  if (contains(first, "PytorchStreamReader")) return damaged(first);
  return because("LibTorch cannot read it (" + first + ")",
                 "check that torch.jit.load can, and save it again from there");
}

FileError damaged(const std::string& how) { return because("it is damaged: " + how, kCopyAgain); }

}  // namespace jit2onnx
