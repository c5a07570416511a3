#include "passes/exported/program.h"

#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>

#include "jit2onnx/verify.h"
#include "passes/exported/guard_search.h"
#include "passes/read/records.h"
#include "plugin/api/export_module.h"

namespace jit2onnx::exported {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

const std::filesystem::path kArchive = JIT2ONNX_TEST_ARCHIVES "/2.9/program.pt2";

/// Changes values of a JSON document for others of its own, or for awkward ones.
class Mutator {
 public:
  explicit Mutator(const std::string& text) : original_(Json::parse(text)) {
    list(Json::json_pointer(), "", original_);
  }

  std::string mutated(unsigned seed) const {
    static const Json kAwkward = Json::parse(
        R"json([null, true, -1, 0, 1, 7, 64, 4294967296, 9223372036854775807, -9223372036854775808, 1e300,
            "", "NaN", "Integer(-3)", "Mod(Symbol('q'), Integer(0))", "torch.ops.prim.If", [], {}])json");
    std::mt19937 random(seed);
    Json json = original_;
    for (size_t count = 1 + (random() % 2); count > 0; --count) {
      const auto& [place, key] = places_[random() % places_.size()];
      if (!json.contains(place)) continue;
      const std::vector<Json::json_pointer>& alike = byKey_.at(key);
      Json& parent = json[place.parent_pointer()];
      const unsigned how = random() % 8;
      if (how == 0 && parent.is_array()) {
        parent.erase(std::stoul(place.back()));
      } else if (how == 0) {
        parent.erase(place.back());
      } else {
        json[place] = how < 3 ? kAwkward[random() % kAwkward.size()]
                              : original_[alike[random() % alike.size()]];
      }
    }
    return json.dump();
  }

 private:
  void list(const Json::json_pointer& place, const std::string& key, const Json& value) {
    if (!place.empty()) {
      places_.emplace_back(place, key);
      byKey_[key].push_back(place);
    }
    // An export reads next to nothing of these, and they are most of the document.
    if (!value.is_structured() || key == "metadata" || key == "device") return;
    for (const auto& [name, item] : value.items())
      list(place / name, value.is_array() ? key + "[]" : name, item);
  }

  Json original_;
  std::vector<std::pair<Json::json_pointer, std::string>> places_;
  std::map<std::string, std::vector<Json::json_pointer>> byKey_;
};

std::string recordOf(const std::string& name) { return Records(kArchive).read(name); }

unsigned trials() {
  const char* wanted = std::getenv("JIT2ONNX_FUZZ_TRIALS");
  return wanted == nullptr ? 400 : std::stoul(wanted);
}

TEST(ExportedProgram, ConvertsAndVerifiesThroughTheApi) {
  const std::filesystem::path path = testing::TempDir() + "jit2onnx-program.onnx";
  const ExportResult result = exportArchiveToFile(kArchive, path);
  EXPECT_THAT(result.warnings, testing::Contains(HasSubstr("x.size(0) % 2 == 0")));
  EXPECT_EQ(exportArchiveToMemory(kArchive).bytes.size(), std::filesystem::file_size(path));
  const Verification verification = verifyArchive(kArchive, path);
  EXPECT_EQ(verification.outcome, Verification::Outcome::Agrees) << verification.report;
  std::filesystem::remove(path);
}

TEST(ExportedProgram, ThatIsMutatedConvertsOrGetsAnErrorOfOurs) {
  const Mutator mutator(recordOf("models/model.json"));
  Program::Tensors weights;
  for (const char* table :
       {"data/weights/model_weights_config.json", "data/constants/model_constants_config.json"}) {
    for (const auto& [name, payload] : decodePayloads(recordOf(table)))
      weights[name] = at::zeros(payload.sizes, payload.dtype);
  }
  std::map<std::string, unsigned> outcomes;
  for (unsigned seed = 0; seed < trials(); ++seed) {
    try {
      const Program program(mutator.mutated(seed), weights);
      ExportOptions options;
      program.complete(options);
      const GuardSearch search(program.guards(), program.inputs(), options.inputs);
      search.beyondOperators([](const Point&) { return true; });
      search.pointsWithin();
      exportModule(program.module(), std::nullopt, options);
      ++outcomes["converted"];
    } catch (const FileError&) {
      ++outcomes["unreadable"];
    } catch (const ConversionError&) {
      ++outcomes["refused"];
    } catch (const UsageError&) {
      ++outcomes["refused"];
    } catch (const std::exception& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
    }
  }
  EXPECT_EQ(outcomes.size(), 3);
}

TEST(ExportedProgram, HasNoWeightThatReachesOutsideItsRecord) {
  const Mutator mutator(recordOf("data/weights/model_weights_config.json"));
  const at::Tensor record = at::zeros({16});
  unsigned read = 0;
  for (unsigned seed = 0; seed < trials(); ++seed) {
    try {
      for (const auto& [name, payload] : decodePayloads(mutator.mutated(seed))) {
        const at::Tensor weight = weightIn(record.storage(), payload, name);
        ASSERT_EQ(record.storage().nbytes(), 64) << seed;
        int64_t last = weight.storage_offset();
        for (int64_t axis = 0; axis < weight.dim(); ++axis)
          last += (weight.size(axis) - 1) * weight.stride(axis);
        ASSERT_TRUE(weight.numel() == 0 || (last + 1) * weight.element_size() <= 64) << seed;
        ++read;
      }
    } catch (const FileError& error) {
      ASSERT_THAT(error.what(), HasSubstr("; ")) << seed;
    }
  }
  EXPECT_GT(read, 0);
}

TEST(ExportedProgram, HasLimitsOnItsJson) {
  EXPECT_THAT([] { decodeProgram(std::string(1000000, '[')); },
              testing::ThrowsMessage<FileError>(HasSubstr("nested more than 256 deep")));
  EXPECT_THAT([] { checkJsonSize(kLargestJsonBytes + 1); },
              testing::ThrowsMessage<FileError>(HasSubstr("larger than 256 MiB")));
}

}  // namespace
}  // namespace jit2onnx::exported
