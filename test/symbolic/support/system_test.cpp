#include "symbolic/support/system.h"

#include <c10/util/tempfile.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace jit2onnx::test {
namespace {

using Handler = void (*)(int);

Handler handlerOf(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

void hostsHandler(int /*signal*/) {}

TEST(HeldSignalsDeathTest, EndTheProcessOnceTheyAreLetGo) {
  // The other style runs the program again by its name, and does not search the PATH for it.
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto run = [] {
    const os::HeldSignals held;
    static_cast<void>(std::raise(SIGTERM));
    if (os::HeldSignals::haveArrived()) std::cerr << "tidied up";
  };
  EXPECT_EXIT(run(), testing::KilledBySignal(SIGTERM), "tidied up");
}

TEST(HeldSignals, LeaveTheHostsHandlingAsItWas) {
  const Handler before = std::signal(SIGINT, hostsHandler);
  {
    const os::HeldSignals held;
    EXPECT_EQ(handlerOf(SIGINT), hostsHandler);
    EXPECT_NE(handlerOf(SIGTERM), SIG_DFL);
  }
  EXPECT_EQ(handlerOf(SIGTERM), SIG_DFL);
  EXPECT_EQ(std::signal(SIGINT, before), hostsHandler);
}

TEST(Mapping, ReadsZerosWhereTheFileWasCutAndGivesTheSignalBack) {
  constexpr size_t kBytes = size_t{1} << 20U;
  const c10::TempFile file = c10::make_tempfile("jit2onnx-");
  std::ofstream(file.name) << std::string(kBytes, 'x');
  const Handler before = handlerOf(SIGBUS);
  {
    os::Mapping mapping;
    ASSERT_FALSE(mapping.open(file.name));
    EXPECT_EQ(mapping.bytes()[0], 'x');
    std::filesystem::permissions(file.name, std::filesystem::perms::owner_all);
    EXPECT_FALSE(mapping.fileHasChanged());
    std::filesystem::resize_file(file.name, 1);
    EXPECT_EQ(mapping.bytes()[kBytes - 1], 0);
    EXPECT_TRUE(mapping.fileHasChanged());
  }
  EXPECT_EQ(handlerOf(SIGBUS), before);
}

}  // namespace
}  // namespace jit2onnx::test
