#include <ATen/ops/randn.h>
#include <torch/csrc/jit/ir/irparser.h>
#include <torch/csrc/jit/passes/subgraph_rewrite.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <future>
#include <latch>

#include "jit2onnx/export.h"
#include "jit2onnx/passes.h"
#include "jit2onnx/symbolic.h"
#include "jit2onnx/verify.h"
#include "test/plugin/c_api_checks.h"
#include "test/support/runtime.h"

namespace jit2onnx::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;

constexpr auto kModel = R"(
def forward(self, x):
  y = torch.linear(x, self.w, self.b).relu()
  for i in range(x.size(0)):
    y = y * 0.5 + i
  return y
def encode(self, x):
  return x * 2, x.size(0))";

torch::jit::Module model() { return scripted(kModel, {}, {"w:float32[3,4]", "b:float32[3]"}); }

ExportOptions withInput() {
  ExportOptions options;
  options.inputs = {"rows:float32[n,4]"};
  return options;
}

bool onlyOnnxNodes(const torch::jit::Block& block) {
  return std::all_of(block.nodes().begin(), block.nodes().end(), [](const torch::jit::Node* node) {
    return node->kind().is_onnx() && std::ranges::all_of(node->blocks(), [](const auto* inner) {
             return onlyOnnxNodes(*inner);
           });
  });
}

std::string contentOf(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Pipeline, RunsItsOwnPassesAroundLowering) {
  const torch::jit::Module module = model();
  std::shared_ptr<torch::jit::Graph> graph = module.get_method("forward").graph()->copy();
  torch::jit::SubgraphRewriter reluToTanh;
  reluToTanh.RegisterRewritePattern("graph(%x):\n  %y = aten::relu(%x)\n  return (%y)",
                                    "graph(%x):\n  %y = aten::tanh(%x)\n  return (%y)");
  reluToTanh.runOnGraph(graph);

  const Lowering lowering = lower(*graph, &module, withInput());
  graph->lint();
  EXPECT_TRUE(onlyOnnxNodes(*graph->block()));

  // A pass on the lowered graph: negate the result twice over, and leave one unused node behind.
  const auto add = [&](const char* type, c10::ArrayRef<torch::jit::Value*> inputs) {
    return graph->appendNode(graph->create(c10::Symbol::onnx(type), inputs))
        ->output()
        ->setType(inputs[0]->type());
  };
  torch::jit::Value* result = graph->outputs()[0];
  add("Abs", {result});
  graph->return_node()->replaceInput(0, add("Add", {add("Neg", {result}), add("Neg", {result})}));
  eliminateCommonSubexpressions(*graph);
  eliminateDeadCode(*graph);

  const std::string bytes = serialize(*graph, lowering);
  EXPECT_THAT(operatorsOf(bytes),
              testing::AllOf(testing::Contains("Neg").Times(1), testing::Contains("Abs").Times(0)));
  const at::Tensor x = at::randn({1, 4});
  const at::Tensor layer =
      x.matmul(module.attr("w").toTensor().t()).add(module.attr("b").toTensor());
  EXPECT_EQ(difference(Session(bytes).run({x}), {layer.tanh().neg()}), "");
}

TEST(Pipeline, LowersAGraphThatHasNoModule) {
  torch::jit::Graph graph;
  torch::jit::parseIR("graph(%x : Tensor):\n  %y : Tensor = aten::neg(%x)\n  return (%y)", &graph);
  const Lowering lowering = lower(graph, nullptr, withInput());
  EXPECT_THAT(operatorsOf(serialize(graph, lowering)), ElementsAre("Neg"));
}

TEST(Pipeline, TakesOnnxNodesThatAnEarlierPassMade) {
  torch::jit::Graph graph;
  torch::jit::parseIR(R"(graph(%x : Tensor):
    %top : float = prim::Constant[value=0.25]()
    %y : Tensor = aten::neg(%x)
    %z : Tensor = onnx::LeakyRelu[alpha=0.5](%y)
    %written : Tensor = aten::neg_(%y)
    %low : Tensor = onnx::Min(%y, %top)
    %rows : Tensor, %places : Tensor = onnx::Split[axis=1, num_outputs=2](%low)
    return (%z, %rows))",
                      &graph);
  const Lowering lowering = lower(graph, nullptr, withInput());
  const at::Tensor x = at::randn({3, 4});
  EXPECT_EQ(difference(Session(serialize(graph, lowering)).run({x}),
                       {x.neg().maximum(x.mul(-0.5)), x.clamp_max(0.25).narrow(1, 0, 2)}),
            "");
}

TEST(Pipeline, TakesNodesOfACustomDomainIfTheyHaveTypes) {
  const auto lowered = [](const std::string& type) {
    torch::jit::Graph graph;
    torch::jit::parseIR("graph(%x : Tensor):\n  %y : " + type +
                            " = acme::Blur[radius=2](%x)\n  %z : Tensor = aten::neg(%y)\n"
                            "  return (%z)",
                        &graph);
    const Lowering lowering = lower(graph, nullptr, withInput());
    return operatorsOf(serialize(graph, lowering));
  };
  EXPECT_THAT(lowered("Float(*, 4)"), ElementsAre("Blur", "Neg"));
  EXPECT_THAT([&] { lowered("Tensor"); }, ThrowsMessage<ConversionError>(HasSubstr("setType")));
}

TEST(Pipeline, LeavesTheGraphAsItWasOnFailure) {
  const torch::jit::Module module = scripted("torch.geqrf(x.relu())[0]", {"x:float32[n,4]"});
  const auto graph = module.get_method("forward").graph()->copy();
  const std::string before = graph->toString();
  try {
    lower(*graph, &module, withInput());
    ADD_FAILURE() << "it was not refused";
  } catch (const ConversionError& error) {
    ASSERT_EQ(error.problems().size(), 1);
    EXPECT_EQ(error.problems()[0].op, "aten::geqrf");
  }
  EXPECT_EQ(graph->toString(), before);
  EXPECT_THROW(serialize(*graph, {.opset = 18, .inputNames = {"a", "b"}, .outputNames = {"c"}}),
               UsageError);
}

TEST(Dispatcher, RefusesAnArgumentThatTheRuleDidNotRead) {
  const Registration forgetful = registerSymbolic("aten::add", [](Call& call) {
    call.ignore({"other"});
    return call.tensor("self");
  });
  const auto lowerWith = [&](const char* source) {
    const torch::jit::Module module = scripted(source, {"x:float32[n,4]"});
    lower(*module.get_method("forward").graph()->copy(), &module, withInput());
  };
  EXPECT_NO_THROW(lowerWith("torch.add(x, x, alpha=1)"));
  EXPECT_THAT([&] { lowerWith("torch.add(x, x, alpha=2)"); },
              ThrowsMessage<ConversionError>(HasSubstr("'alpha'")));
}

TEST(Export, KeepsNamesAndTakesAnyMethod) {
  ExportOptions options = withInput();
  options.outputNames = {"scores"};
  const Session session(exportToMemory(model(), options).bytes);
  EXPECT_THAT(session.inputNames, ElementsAre("rows"));
  EXPECT_THAT(session.outputNames, ElementsAre("scores"));
  EXPECT_THAT(session.weightNames, IsSupersetOf({"w", "b"}));
  options.method = "encode";
  EXPECT_THAT(Session(exportToMemory(model(), options).bytes).outputNames,
              ElementsAre("scores", "output.1"));
  options.method = "decode";
  EXPECT_THAT([&] { exportToMemory(model(), options); },
              ThrowsMessage<UsageError>(HasSubstr("forward, encode")));
}

/// The threads start together, and before any export of these modules has warmed anything up.
void expectSameBytesOnThreads(const std::vector<torch::jit::Module>& modules) {
  std::latch start(std::ssize(modules));
  std::vector<std::future<Strings>> runs;
  for (const torch::jit::Module& module : modules) {
    runs.push_back(std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      Strings results(4);
      for (std::string& bytes : results) bytes = exportToMemory(module, withInput()).bytes;
      return results;
    }));
  }
  for (const auto& run : runs) run.wait();
  for (size_t i = 0; i < runs.size(); ++i)
    EXPECT_THAT(runs[i].get(), testing::Each(exportToMemory(modules[i], withInput()).bytes));
}

TEST(Export, GivesTheSameBytesOnEightThreadsAsOnOne) {
  expectSameBytesOnThreads(std::vector(8, model()));
}

TEST(Export, GivesTheSameBytesWhileOtherThreadsExportOtherModules) {
  std::vector<torch::jit::Module> modules = {model()};
  for (const char* source :
       {"x @ self.w.t()", "torch.softmax(x, 1).sort(0)", "x.relu() if x.size(0) > 2 else x[:, :2]",
        "torch.cat([x, self.w]).cumsum(0)", "torch.layer_norm(x, [4], self.w[0])",
        "x.clone().view(-1).add_(1)[::2]", "torch.einsum('ab,cb->ac', [x, self.w.exp()])"}) {
    modules.push_back(scripted(source, {"x:float32[n,4]"}, {"w:float32[3,4]"}));
  }
  expectSameBytesOnThreads(modules);
}

TEST(Export, ThatFailsLeavesAnExistingFileAlone) {
  const fs::path folder =
      fs::path(testing::TempDir()) / ("jit2onnx_test_" + std::to_string(getpid()));
  fs::create_directories(folder);
  exportToFile(model(), folder / "model.onnx", withInput());
  const std::string before = contentOf(folder / "model.onnx");
  EXPECT_EQ(before, exportToMemory(model(), withInput()).bytes);

  ExportOptions interrupted = withInput();
  interrupted.opset = 13;
  interrupted.progress = [](int64_t, int64_t) { throw std::runtime_error("stopped halfway"); };
  EXPECT_THROW(exportToFile(model(), folder / "model.onnx", interrupted), std::runtime_error);
  EXPECT_THROW(exportToFile(model(), folder / "missing" / "model.onnx", withInput()), FileError);
  EXPECT_EQ(contentOf(folder / "model.onnx"), before);
  EXPECT_EQ(fs::remove_all(folder), 2);
}

class CApi : public testing::Test {
 protected:
  CApi() {
    fs::create_directories(folder);
    module.train();
    module.save(archive);
  }
  ~CApi() override {
    jit2onnx_destroy(exporter);
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  std::string bytes() const {
    size_t size = 0;
    const void* data = jit2onnx_bytes(exporter, &size);
    return {static_cast<const char*>(data), size};
  }

  torch::jit::Module module = scripted(R"(
def forward(self, x):
  return torch.dropout(torch.linear(x, self.w), 0.5, self.training).relu()
def factor(self, x):
  return torch.geqrf(x))",
                                       {}, {"w:float32[3,4]"});
  fs::path folder = fs::path(testing::TempDir()) / ("jit2onnx_c_" + std::to_string(getpid()));
  fs::path archive = folder / "modèle.pt";
  jit2onnx_exporter* exporter = jit2onnx_create();
};

TEST_F(CApi, ExportsArchivesAndModulesToFilesAndMemory) {
  const fs::path output = folder / "model.onnx";
  ASSERT_STREQ(checkExports(exporter, &module, archive.c_str(), output.c_str()), "");
  EXPECT_EQ(contentOf(output), bytes());
  Session session(bytes());
  EXPECT_THAT(session.outputNames, ElementsAre("scores"));
  const at::Tensor x = at::randn({5, 4});
  EXPECT_EQ(difference(session.run({x}), {x.matmul(module.attr("w").toTensor().t()).relu()}), "");
  EXPECT_STREQ(jit2onnx_version(), JIT2ONNX_VERSION);
}

TEST_F(CApi, OptionsMeanWhatTheyDoInCpp) {
  ExportOptions options = withInput();
  options.weights = Weights::Inputs;
  options.nanGuards = true;
  options.target = Target::Onnx;
  options.customOpsets = {{"mine", 2}};
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"input", "rows:float32[n,4]"},
                                          {"weights", "inputs"},
                                          {"nan-guards", "true"},
                                          {"target", "onnx"},
                                          {"custom-opset", "mine=2"}}) {
    ASSERT_EQ(jit2onnx_set_option(exporter, name.c_str(), value.c_str()), JIT2ONNX_OK) << name;
  }
  ASSERT_EQ(jit2onnx_export_module(exporter, &module, nullptr), JIT2ONNX_OK);
  EXPECT_EQ(bytes(), exportToMemory(module, options).bytes);
}

TEST_F(CApi, KeepsACompressedModelWithinAnError) {
  const torch::jit::Module layers = scripted(R"(
def forward(self, x):
  return torch.linear(x, self.loud) + torch.linear(x, self.quiet) * 0.001)",
                                             {}, {"loud:float32[64,64]", "quiet:float32[64,64]"});
  const at::Tensor x = at::randn({8, 64});
  const std::vector<char> saved = torch::jit::pickle_save(x);
  std::ofstream(folder / "x.pt", std::ios::binary).write(saved.data(), std::ssize(saved));
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"input", "x:float32[n,64]"},
                                          {"opset", "21"},
                                          {"quantize", "int4-weights"},
                                          {"max-error", "0.01"},
                                          {"verify-input", folder / "x.pt"}}) {
    ASSERT_EQ(jit2onnx_set_option(exporter, name.c_str(), value.c_str()), JIT2ONNX_OK) << name;
  }
  EXPECT_EQ(jit2onnx_set_option(exporter, "max-error", "1%"), JIT2ONNX_USAGE_ERROR);
  ASSERT_EQ(jit2onnx_export_module(exporter, &layers, nullptr), JIT2ONNX_OK)
      << jit2onnx_error(exporter);
  EXPECT_THAT(jit2onnx_warning(exporter, 0), HasSubstr("not compressed: loud"));

  ExportOptions options;
  options.inputs = {"x:float32[n,64]"};
  options.opset = 21;
  options.quantize = Quantize::Int4Weights;
  options.excluded = layersToExclude(layers, options, {.inputs = {{x}}, .maxError = 0.01});
  EXPECT_THAT(options.excluded, ElementsAre("loud"));
  EXPECT_EQ(bytes(), exportToMemory(layers, options).bytes);
}

TEST_F(CApi, ReportsFailuresAsStatusAndText) {
  const fs::path missing = folder / "missing" / "file";
  EXPECT_STREQ(checkFailures(exporter, &module, archive.c_str(), missing.c_str()), "");
  EXPECT_STREQ(checkNulls(exporter), "");
}

}  // namespace
}  // namespace jit2onnx::test
