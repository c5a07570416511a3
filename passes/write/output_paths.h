#pragma once

#include <filesystem>

namespace jit2onnx {

/// Where writing to the path puts a file: at the end of its symbolic links, even if nothing is
/// there.
std::filesystem::path linkTarget(std::filesystem::path path);

/// Where a model's external data goes: "<model>.data", beside the file itself and not a link to it.
/// If that name would be too long, or one that ONNX rejects, it is a shorter one like it.
std::filesystem::path dataPathOf(const std::filesystem::path& model);

}  // namespace jit2onnx
