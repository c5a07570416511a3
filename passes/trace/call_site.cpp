#include "passes/trace/call_site.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "symbolic/support/system.h"

namespace jit2onnx::tracing {
namespace {

constexpr int kDeepestFrame = 25;
// Without optimization, the first few are LibTorch's inline wrappers.
constexpr int kFramesShown = 4;

bool isOursOrLibTorch(const std::filesystem::path& binary) {
  const std::string name = binary.filename().string();
  return name.starts_with("libtorch") || name.starts_with("libc10") ||
         name.starts_with("libjit2onnx") || name.starts_with("libasan");
}

}  // namespace

CallSite CallSite::here() {
  CallSite site;
  site.frames_ = os::nativeStack(kDeepestFrame);
  return site;
}

bool CallSite::isInside(std::string_view name) const {
  return std::ranges::any_of(frames_, [&](void* frame) {
    const std::optional<os::CodeLocation> location = os::locate(frame);
    return location && location->symbol.find(name) != std::string::npos;
  });
}

std::string CallSite::lookUpCommand() const {
  std::ostringstream command;
  std::filesystem::path caller;
  int shown = 0;
  for (void* frame : frames_) {
    const std::optional<os::CodeLocation> location = os::locate(frame);
    if (!location) continue;
    if (caller.empty()) {
      if (isOursOrLibTorch(location->binary)) continue;
      caller = location->binary;
      command << "addr2line -Cfipe " << std::quoted(caller.string());
    }
    if (location->binary != caller) continue;
    // A frame holds the address after its call.
    command << " 0x" << std::hex << location->offset - 1;
    if (++shown == kFramesShown) break;
  }
  return command.str();
}

}  // namespace jit2onnx::tracing
