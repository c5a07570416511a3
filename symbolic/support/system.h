#pragma once

// All that the product asks of the operating system beyond the standard library. A port to another
// system rewrites system.cpp, and nothing else.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace jit2onnx::os {

/// Maps the start of a file so that writes stay private to the process. Empty on an error.
std::span<char> mapPrivately(const std::filesystem::path& path, size_t bytes,
                             std::error_code& error);
void unmap(std::span<char> mapped);
/// Stops counting the pages read so far as the process's own. This also undoes any writes.
void releasePages(std::span<char> mapped);

/// Why the process may not write to an existing file, if it may not.
std::error_code checkWritable(const std::filesystem::path& path);
/// The size at which writing a file would end the process.
uint64_t fileSizeLimit();
/// Gives an open file that size on the disk.
std::error_code allocate(std::FILE* file, int64_t bytes);
/// Starts bringing that part of a file into the page cache.
void prefetch(std::FILE* file, int64_t start, int64_t bytes);

bool errorsGoToTerminal();

/// A library stays loaded. These two give null on failure, and `libraryError` then says why.
void* loadLibrary(const std::string& name);
void* findSymbol(void* library, const char* name);
std::string libraryError();

/// The return addresses on this thread's stack, innermost first.
std::vector<void*> nativeStack(int deepest);
struct CodeLocation {
  std::filesystem::path binary;
  uintptr_t offset;
  std::string symbol;  // Empty unless the function is exported.
};
std::optional<CodeLocation> locate(void* address);

}  // namespace jit2onnx::os
