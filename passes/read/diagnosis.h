#pragma once

// Why a file does not load, each time as one line: "the cause; the next step".

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "jit2onnx/errors.h"

namespace jit2onnx {

/// Whether the file starts as a zip file does. It may still be cut short.
bool startsAsZip(std::string_view bytes);
FileError notAZip(std::string_view bytes);
/// For a zip file on which LibTorch's reader threw `error`.
FileError unreadableZip(std::string_view bytes, const std::exception& error);
/// For a zip file that PyTorch wrote, but not with `torch.jit.save`.
FileError notTorchScript(const std::vector<std::string>& records);
/// For an archive on whose code or data LibTorch threw `error`.
FileError unloadable(const std::exception& error);
FileError damaged(const std::string& how);

}  // namespace jit2onnx
