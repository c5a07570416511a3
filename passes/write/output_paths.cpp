#include "passes/write/output_paths.h"

#include <string>

#include "symbolic/support/message.h"

namespace jit2onnx {

namespace fs = std::filesystem;

namespace {

constexpr int kMostLinks = 40;
constexpr size_t kLongestName = 255;
constexpr size_t kLongestShortenedName = 200;

bool continuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

std::string dataNameOf(const std::string& model) {
  // ONNX takes two dots anywhere for a way out of the folder.
  std::string usual = model + ".data";
  if (usual.size() <= kLongestName && usual.find("..") == std::string::npos) return usual;
  std::string name;
  for (const char byte : model) {
    if (name.size() >= kLongestShortenedName && !continuesCharacter(byte)) break;
    if (byte != '.' || !name.ends_with('.')) name += byte;
  }
  // The hash keeps it apart from the data of a model with a similar name.
  return message(name, "-", std::hex, std::hash<std::string>()(model), ".data");
}

}  // namespace

fs::path linkTarget(fs::path path) {
  std::error_code error;
  // A link to a pipe, such as /dev/stdout, may have a target that is no path.
  if (fs::is_other(path, error)) return path;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    const fs::path target = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / target;
  }
  return path;
}

fs::path dataPathOf(const fs::path& model) {
  fs::path path = linkTarget(model);
  return path.replace_filename(dataNameOf(path.filename().string()));
}

}  // namespace jit2onnx
