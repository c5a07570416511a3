#include "plugin/trace/call_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iomanip>
#include <sstream>

namespace jit2onnx::tracing {
namespace {

constexpr int kDeepestFrame = 24;
// Without optimization, the first few are LibTorch's inline wrappers.
constexpr int kFramesShown = 4;

bool isOursOrLibTorch(const std::filesystem::path& binary) {
  const std::string name = binary.filename().string();
  return name.starts_with("libtorch") || name.starts_with("libc10") ||
         name.starts_with("libjit2onnx") || name.starts_with("libasan");
}

}  // namespace

CallSite CallSite::here() {
  std::array<void*, kDeepestFrame> frames{};
  CallSite site;
  site.frames_.assign(frames.begin(), frames.begin() + backtrace(frames.data(), kDeepestFrame));
  return site;
}

bool CallSite::isInside(std::string_view name) const {
  return std::ranges::any_of(frames_, [&](void* frame) {
    Dl_info info;
    return dladdr(frame, &info) != 0 && info.dli_sname != nullptr &&
           std::string_view(info.dli_sname).find(name) != std::string_view::npos;
  });
}

std::string CallSite::lookUpCommand() const {
  std::ostringstream command;
  const link_map* caller = nullptr;
  int shown = 0;
  for (void* frame : frames_) {
    Dl_info info;
    void* found = nullptr;
    if (dladdr1(frame, &info, &found, RTLD_DL_LINKMAP) == 0) continue;
    const auto* binary = static_cast<const link_map*>(found);
    if (caller == nullptr) {
      if (isOursOrLibTorch(binary->l_name)) continue;
      caller = binary;
      std::error_code ignored;
      const std::string path = *binary->l_name != '\0'
                                   ? binary->l_name
                                   : std::filesystem::read_symlink("/proc/self/exe", ignored);
      command << "addr2line -Cfipe " << std::quoted(path);
    }
    if (binary != caller) continue;
    // A frame holds the address after its call.
    command << " 0x" << std::hex << reinterpret_cast<uintptr_t>(frame) - binary->l_addr - 1;
    if (++shown == kFramesShown) break;
  }
  return command.str();
}

}  // namespace jit2onnx::tracing
