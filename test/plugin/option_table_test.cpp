#include "plugin/api/option_table.h"

#include <gtest/gtest.h>

namespace jit2onnx::test {
namespace {

TEST(OptionTable, SaysOfEveryOptionHowTheFileRecordsIt) {
  for (const OptionRow& row : optionTable()) EXPECT_TRUE(row.recorded) << row.name;
}

TEST(OptionTable, RecordsWhatDiffersFromTheDefaults) {
  ExportOptions options;
  EXPECT_EQ(recordOf(options), "");
  setOption(options, "input", "x:float32[n]");
  setOption(options, "input", "dims=[0, 1]");
  setOption(options, "target", "onnx");
  setOption(options, "custom-opset", "it's=2");
  EXPECT_EQ(recordOf(options), R"(--input 'dims=[0, 1]' --target onnx --custom-opset 'it'\''s=2')");
}

}  // namespace
}  // namespace jit2onnx::test
