#include "passes/read/archive.h"

#include <ATen/ops/arange.h>
#include <unistd.h>

#include <fstream>

#include "jit2onnx/export.h"
#include "symbolic/support/refusal.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;

class DamagedArchive : public testing::Test {
 protected:
  DamagedArchive() {
    torch::jit::Module module("Small");
    module.register_buffer("w", at::arange(12).view({3, 4}));
    module.define("def forward(self, x):\n  return x * self.w + 2\n");
    std::ostringstream saved;
    module.save(saved);
    intact_ = saved.str();
  }
  ~DamagedArchive() override { std::filesystem::remove(path_); }

  const std::string& intact() const { return intact_; }

  std::string converted(const std::string& bytes) const {
    std::ofstream(path_, std::ios::binary) << bytes;
    const Archive archive(path_);
    ExportOptions options;
    options.inputs = {"x:int64[4]"};
    return exportToMemory(archive.module(), options).bytes;
  }

 private:
  std::string intact_;
  std::filesystem::path path_ = message(testing::TempDir(), "jit2onnx-", getpid(), ".pt");
};

TEST_F(DamagedArchive, IsCalledTruncatedWhereverItIsCut) {
  for (size_t length = 1; length < intact().size(); ++length) {
    ASSERT_THAT([&] { converted(intact().substr(0, length)); },
                testing::ThrowsMessage<FileError>(HasSubstr("it is truncated")))
        << length;
  }
}

TEST_F(DamagedArchive, IsRejectedOrGivesTheSameFileWhicheverByteChanges) {
  const std::string right = converted(intact());
  for (size_t position = 0; position < intact().size(); ++position) {
    std::string bytes = intact();
    bytes[position] = static_cast<char>(bytes[position] ^ (1 << (position % 8)));
    try {
      ASSERT_EQ(converted(bytes), right) << position;
    } catch (const FileError& error) {
      ASSERT_THAT(error.what(), testing::Not(HasSubstr("\n"))) << position;
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
