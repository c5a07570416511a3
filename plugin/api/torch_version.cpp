// LibTorch's C++ interface changes with every release, so the library runs only in the one that
// it was built for.

#include <torch/version.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

// Weak, because older releases lack it.
extern "C" [[gnu::weak]] uint64_t aoti_torch_abi_version();

namespace jit2onnx {
namespace {

std::string releaseOf(uint64_t abi) {
  const auto part = [abi](unsigned shift) { return std::to_string((abi >> shift) & 0xffU); };
  return part(56) + "." + part(48) + "." + part(40);
}

/// Runs before the library's other initializers, which call into LibTorch. An initializer has no
/// way to make loading fail, and going on would corrupt memory, so this ends the process.
[[gnu::constructor(101)]] void requireMatchingTorch() {
  const std::string built = releaseOf(TORCH_ABI_VERSION);
  const std::string loaded =
      aoti_torch_abi_version != nullptr ? releaseOf(aoti_torch_abi_version()) : "an older release";
  if (loaded == built) return;
  std::fprintf(stderr,
               "jit2onnx: this library was built for PyTorch %s, but was loaded into %s; build it "
               "again for the PyTorch in use\n",
               built.c_str(), loaded.c_str());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace jit2onnx
