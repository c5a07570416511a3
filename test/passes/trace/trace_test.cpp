// All in one file, as LibTorch's C++ frontend takes long to compile.

#include "jit2onnx/trace.h"

#include <ATen/Parallel.h>
#include <torch/nn/modules.h>
#include <torch/utils.h>

#include <future>

#include "test/support/runtime.h"

namespace jit2onnx::test {
namespace {

namespace nn = torch::nn;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;
using torch::Tensor;
using torch::indexing::Slice;
using Tensors = std::vector<Tensor>;
using In = const Tensor&;
using Unary = Tensor (*)(In);

TraceOptions taking(const Strings& inputs) {
  TraceOptions options;
  options.inputs.assign(inputs.begin(), inputs.end());
  return options;
}

/// Compares at sizes that are not probed, and at 1. `unit` multiplies them all.
testing::AssertionResult tracesRight(const Traceable& model, const TraceOptions& options,
                                     int64_t unit = 1) try {
  at::set_num_threads(1);  // On a busy machine, small kernels spend their time waiting.
  Session session(traceToMemory(model, options).bytes);
  if (model.module != nullptr) model.module->eval();
  const torch::NoGradGuard noGrad;
  int compared = 0;
  for (const auto& choice : {std::array{1, 1, 1}, {70, 3, 9}, {2, 77, 13}, {11, 6, 83}}) {
    std::map<std::string, int64_t> sizes;
    Tensors inputs;
    for (const InputSpec& spec : options.inputs) {
      std::vector<int64_t> shape;
      for (const Axis& axis : spec.shape) {
        const auto* name = std::get_if<std::string>(&axis);
        shape.push_back(name == nullptr
                            ? std::get<int64_t>(axis)
                            : sizes.emplace(*name, choice[sizes.size() % 3] * unit).first->second);
      }
      inputs.push_back(spec.dtype == at::kLong ? torch::randint(20, shape, at::kLong)
                                               : torch::randn(shape).to(spec.dtype));
    }
    Tensors wanted;
    try {
      wanted = model.function(inputs);
    } catch (const c10::Error&) {
      continue;
    }
    const std::string how = difference(session.run(inputs), wanted);
    if (!how.empty()) return testing::AssertionFailure() << how.substr(0, 600);
    ++compared;
  }
  return compared > 1 ? testing::AssertionSuccess()
                      : testing::AssertionFailure() << "it hardly ran";
} catch (const Error& error) {
  return testing::AssertionFailure() << error.what();
}

std::string refusalOf(const Traceable& model,
                      const TraceOptions& options = taking({"x:float32[n,4]"})) {
  try {
    traceToMemory(model, options);
    return "it was not refused";
  } catch (const ConversionError& error) {
    return error.what();
  }
}

struct ConvNet : nn::Module {
  nn::Conv2d conv =
      register_module("conv", nn::Conv2d(nn::Conv2dOptions(2, 3, 3).stride(2).padding(1)));
  nn::BatchNorm2d norm = register_module("norm", nn::BatchNorm2d(3));
  nn::Sequential head = register_module("head", nn::Sequential(nn::Dropout(), nn::Linear(3, 2)));

  std::tuple<Tensor, Tensor> forward(Tensor x) {
    x = norm(conv(x)).relu_();
    const Tensor pixels = x.view({x.size(0), 3, x.size(2) * x.size(3)});
    return {head->forward(pixels.mean(2)), x.view({x.size(0), -1})};
  }
};

TEST(Trace, FreesEveryAxisOfAConvolutionalNetwork) {
  ConvNet net;
  net.forward(torch::randn({4, 2, 5, 5}) + 1);
  EXPECT_TRUE(tracesRight(net, taking({"x:float32[n,2,h,w]"})));
}

TEST(Trace, KeepsNamesAndLeavesTheModuleAsItWas) {
  const auto net = std::make_shared<ConvNet>();
  net->head->eval();
  net->conv->bias.set_requires_grad(false);
  TraceOptions options = taking({"images:float32[n,2,4,4]"});
  options.outputNames = {"scores"};
  options.weights = Weights::Unfolded;
  const Session session(traceToMemory(net, options).bytes);
  EXPECT_THAT(session.inputNames, ElementsAre("images"));
  EXPECT_THAT(session.outputNames, ElementsAre("scores", "output.1"));
  EXPECT_THAT(session.weightNames,
              IsSupersetOf({"conv.weight", "norm.running_var", "head.1.bias"}));

  EXPECT_THROW(traceToMemory(net, taking({"x:float32[n,7]"})), UsageError);
  EXPECT_TRUE(net->is_training() && net->norm->is_training());
  EXPECT_FALSE(net->head->is_training() || net->head[0]->is_training());
  EXPECT_TRUE(net->conv->weight.requires_grad() && !net->conv->bias.requires_grad());
  EXPECT_TRUE(net->norm->running_mean.equal(torch::zeros(3)));
  EXPECT_TRUE(torch::GradMode::is_enabled());
}

TEST(Trace, UndoesWritesToAModuleThatItWasNotGiven) {
  nn::BatchNorm1d norm(4);
  EXPECT_THAT(traceToMemory([&](In x) { return norm(x); }, taking({"x:float32[n,4]"})).warnings,
              testing::Contains(HasSubstr("aten::batch_norm ran in training mode")));
  EXPECT_TRUE(norm->running_var.equal(torch::ones(4)));
  EXPECT_EQ(norm->num_batches_tracked.item<int64_t>(), 0);
}

TEST(Trace, ExportsStateAsInputs) {
  struct Counter : nn::Module {
    Tensor total = register_buffer("total", torch::zeros(4));
    Tensor forward(In x) { return x + total.add_(x.sum(0)); }
  } counter;
  TraceOptions options = taking({"x:float32[n,4]"});
  EXPECT_THAT(refusalOf(counter, options), HasSubstr("total"));
  options.stateAsInputs = true;
  const Tensor x = torch::randn({70, 4});
  const Tensor total = x.sum(0) + 1;
  EXPECT_EQ(difference(Session(traceToMemory(counter, options).bytes).run({x, torch::ones(4)}),
                       {x + total, total}),
            "");
  EXPECT_TRUE(counter.total.equal(torch::zeros(4)));
}

TEST(Trace, RecurrentLayersWithTheirDefaultState) {
  nn::LSTM lstm(nn::LSTMOptions(4, 3).num_layers(2).bidirectional(true).batch_first(true));
  EXPECT_TRUE(tracesRight(lstm, taking({"x:float32[batch,seq,4]"})));

  struct Tagger : nn::Module {
    nn::Embedding embed = register_module("embed", nn::Embedding(20, 4));
    nn::GRU gru = register_module("gru", nn::GRU(4, 3));
    Tensor forward(In ids) { return std::get<0>(gru(embed(ids)))[ids.size(0) - 1]; }
  } tagger;
  EXPECT_TRUE(tracesRight(tagger, taking({"ids:int64[seq,batch]"})));
}

TEST(Trace, Attention) {
  nn::MultiheadAttention attention(8, 2);
  EXPECT_TRUE(tracesRight({attention, [&](In x) { return attention(x, x, x); }},
                          taking({"x:float32[seq,batch,8]"})));
  EXPECT_TRUE(tracesRight(
      attention, taking({"q:float32[m,batch,8]", "k:float32[n,batch,8]", "v:float32[n,batch,8]"})));
}

TEST(Trace, TransformerEncoderWithACausalMask) {
  nn::TransformerEncoder encoder(nn::TransformerEncoderOptions(
      nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16), 2));
  const auto causal = [&](In x) {
    return encoder(x, nn::TransformerImpl::generate_square_subsequent_mask(x.size(0)));
  };
  EXPECT_TRUE(tracesRight({encoder, causal}, taking({"x:float32[seq,batch,8]"})));
}

TEST(Trace, TakesAnyCallableOverTensors) {
  nn::Sequential layers(nn::Linear(4, 3), nn::Tanh());
  const TraceOptions one = taking({"x:float32[n,4]"});
  const TraceOptions two = taking({"a:float32[n,4]", "b.0:float32[n,4]"});
  EXPECT_TRUE(tracesRight(layers, one));
  EXPECT_TRUE(tracesRight([&](const auto& x) { return layers->forward(x).softmax(1); }, one));
  EXPECT_TRUE(tracesRight(&torch::relu, one));
  EXPECT_TRUE(tracesRight([](const Tensors& xs) { return Tensors{xs[0] - xs[1], xs[1]}; }, two));
  EXPECT_TRUE(tracesRight(
      [](In a, In b) { return std::pair(std::optional<Tensor>(), std::tuple(Tensor(), a * b)); },
      two));
  EXPECT_TRUE(tracesRight([](In x) { return x.t(); }, taking({"x:float32[2,3]"})));
}

TEST(Trace, RecoversIntegers) {
  const auto numbers = [](In x) {
    const int64_t n = x.size(0);
    const int64_t m = x.size(1);
    Tensors results;
    for (const int64_t number :
         {n, n * m, 3 * n * n * m, 2 * n + 5, 100 - m, n + m, 2 * n - 3 * m, n / 2, (n + 6) / 7,
          2 * n / 3, n * m / 4, n % 8, (m + 3) / 4 * 4, (n / 2) * (m / 2), (n + m) / 2, n / m,
          (n - 1) * m, std::min<int64_t>(n, 5), std::max(n, m)}) {
      results.push_back(torch::full({}, number, at::kLong));
    }
    return results;
  };
  EXPECT_TRUE(tracesRight(numbers, taking({"x:float32[n,m]"})));
}

TEST(Trace, RecoversFloats) {
  const auto numbers = [](In x) {
    const auto n = static_cast<double>(x.size(0));
    const auto m = static_cast<double>(x.size(1));
    Tensors results;
    for (const double number : {n, 1 / n, 0.1 * n + 0.5, 1 / std::sqrt(m), 3 / (n * m), n / m,
                                1 / (n + 1), std::log(n), double{1.0F / static_cast<float>(m)}}) {
      results.push_back(x.abs() * number);
    }
    return results;
  };
  EXPECT_TRUE(tracesRight(numbers, taking({"x:float32[n,m]"})));
}

TEST(Trace, FollowsWhatLibTorchSkipsAtSomeSizes) {
  const Tensor table = torch::randn({128, 4});
  EXPECT_TRUE(tracesRight([&](In x) { return x + table.index({Slice(0, x.size(0))}); },
                          taking({"x:float32[n,4]"})));
  for (const Unary function : std::vector<Unary>{
           [](In x) { return x.t().contiguous().view({x.numel()}); },
           [](In x) { return x.index({Slice(0, 4), Slice(0, 2)}) * 2; },
           [](In x) { return x.index({Slice(0, 512)}); },
           [](In x) { return x * torch::tensor(x.size(0)); },
           [](In x) {
             Tensor y = x.clone();
             y.index_put_({Slice(0, 3)}, 0.0);
             return y;
           },
           [](In x) { return torch::tensor({1.0F, 2.0F, 3.0F, 4.0F}).add_(x.sum(0)); },
           [](In x) {
             std::array<float, 4> scales = {1, 2, 3, 4};
             return x * torch::from_blob(scales.data(), {4});
           },
           [](In x) {
             const Tensor kept = x.masked_select(x > 0.5);
             return torch::ones({kept.size(0) + 1});
           }}) {
    EXPECT_TRUE(tracesRight(function, taking({"x:float32[n,4]"})));
  }
}

TEST(Trace, FindsSizesAtWhichTheModelRuns) {
  const auto patches = [](In x) { return x.view({x.size(0) / 16, 16}).sum(1); };
  EXPECT_TRUE(tracesRight(patches, taking({"x:float32[n]"}), 16));

  const auto odd = [](In x) { return x.view({x.size(0) / 37, 37}); };
  TraceOptions options = taking({"x:float32[n]"});
  EXPECT_THAT([&] { traceToMemory(odd, options); },
              ThrowsMessage<UsageError>(HasSubstr("TraceOptions::sizes")));
  options.sizes["n"] = {37};
  EXPECT_TRUE(tracesRight(odd, options, 37));
  options.sizes["n"] = {37, 38};
  EXPECT_THAT([&] { traceToMemory(odd, options); }, ThrowsMessage<UsageError>(HasSubstr("n=38")));
}

TEST(Trace, RefusesAModelThatRunsAtOneSize) {
  EXPECT_THAT(refusalOf([](In x) { return x.view({12}); }),
              HasSubstr("only 1 of the sizes tried for axis 'n'"));
}

TEST(Trace, RefusesBranchesAndLoopsOnASize) {
  for (const Unary function :
       std::vector<Unary>{[](In x) { return x.size(0) == 1 ? x.relu() : x.tanh(); },
                          [](In x) { return x.size(0) > 20000 ? x.relu() : x.tanh(); },
                          [](In x) { return x.size(0) % 32 == 0 ? x : x.tanh(); },
                          [](In x) { return x.size(0) > 9 ? x - x.relu() : x.relu() - x; },
                          [](In x) { return torch::stack(x.unbind(0), 1); },
                          [](In x) { return x.size(0) > 1000 ? x.slice(0, 0, 700) : x; },
                          [](In x) {
                            Tensor sum = x[0];
                            for (int64_t i = 1; i < x.size(0); ++i) sum = sum.tanh() + x[i];
                            return sum;
                          }}) {
    EXPECT_THAT(refusalOf(function), HasSubstr("the model does this at n="));
  }
  EXPECT_THAT(refusalOf([](In x) { return x.size(0) == x.size(1) ? x.t() : x; },
                        taking({"x:float32[h,w]"})),
              HasSubstr("aten::t"));
}

TEST(Trace, PassesOverSizesAtWhichTheModelThrows) {
  const auto guarded = [](In x) {
    TORCH_CHECK(x.size(0) > 1);
    return x.size(0) == 1 ? x.relu() : x.tanh();
  };
  EXPECT_TRUE(tracesRight(guarded, taking({"x:float32[n,4]"})));
}

TEST(Trace, SeesARareSizeOnlyIfItIsListed) {
  const auto rare = [](In x) { return x * (x.size(0) == 777 ? 2 : 3); };
  TraceOptions options = taking({"x:float32[n,4]"});
  options.sizes["n"] = {5, 777};
  EXPECT_THAT(refusalOf(rare, options), HasSubstr("2 at n=777"));
}

TEST(Trace, RefusesNumbersThatFollowNoFormula) {
  for (const Unary function :
       std::vector<Unary>{[](In x) { return x * (x.size(0) == 1 ? 0 : x.size(0)); },
                          [](In x) { return x * (x.size(0) > 3000 ? 1 : 2); },
                          [](In x) { return x * (x.size(0) > 900 ? 700 : x.size(0)); },
                          [](In x) { return x * std::sin(x.size(0)); },
                          [](In x) { return x * static_cast<int64_t>(std::sqrt(x.size(0))); },
                          [](In x) { return x.sum(0, x.size(0) > 4); }}) {
    EXPECT_THAT(refusalOf(function), HasSubstr("no formula"));
  }
}

TEST(Trace, RefusalSaysWhere) {
  nn::Sequential layers(nn::Linear(4, 4));
  const auto model = [&](In x) {
    return layers->forward(x).relu().repeat({1, x.size(0) > 6 ? 2 : 1});
  };
  EXPECT_THAT(refusalOf({layers, model}),
              AllOf(HasSubstr("aten::repeat: item 1 of 'repeats' is 1 at n=3; 2 at n="),
                    HasSubstr("operator 4 of the trace; the last weight used is 0.bias"),
                    testing::ContainsRegex("addr2line .*jit2onnx_test\" 0x")));
}

TEST(Trace, RefusesValuesReadFromData) {
  for (const Unary function :
       std::vector<Unary>{[](In x) { return x / x.max().item<float>(); },
                          [](In x) { return x.isnan().any().item<bool>() ? x * 0 : x; },
                          [](In x) { return x.equal(x.round()) ? x * 0 : x; },
                          [](In x) { return x * (torch::rand({}).item<float>() < 1e-9 ? 1 : 2); },
                          [](In x) {
                            const Tensor slots = torch::zeros(2);
                            slots[1].copy_(x.sum() > 1e9);
                            return x + slots.sum().item<float>();
                          }}) {
    EXPECT_THAT(refusalOf(function), HasSubstr("reads a tensor's values into C++"));
  }
  EXPECT_THAT(refusalOf([](In x) { return *x.data_ptr<float>() < -1 ? x.relu() : x.tanh(); }),
              HasSubstr("on other data"));
  EXPECT_THAT(refusalOf([](In x) { return x * *x.data_ptr<float>(); }, taking({"x:float32[2]"})),
              HasSubstr("on other data"));
}

TEST(Trace, ReadsAWeightsValueUnlessThatMayBeReplaced) {
  nn::Linear layer(4, 1);
  const auto scaled = [&](In x) { return x * layer->bias.abs().item<float>(); };
  TraceOptions options = taking({"x:float32[n,4]"});
  EXPECT_TRUE(tracesRight({layer, scaled}, options));
  options.weights = Weights::Overridable;
  EXPECT_THAT(refusalOf({layer, scaled}, options), HasSubstr("aten::item"));
}

TEST(Trace, RefusesWhatHappensOutOfItsSight) {
  EXPECT_THAT(refusalOf([](In x) { return x * torch::tensor({x.size(0)}); }),
              HasSubstr("made outside the trace"));
  EXPECT_THAT(refusalOf([](In x) { return std::async([&] { return x * 2; }).get() + 1; }),
              HasSubstr("made outside the trace"));
  for (const Unary function : std::vector<Unary>{[](In x) {
                                                   const Tensor scales = torch::empty(4);
                                                   for (int i = 0; i < 4; ++i)
                                                     scales.data_ptr<float>()[i] = 2;
                                                   return x * scales;
                                                 },
                                                 [](In x) {
                                                   Tensor y = x.clone();
                                                   *y.data_ptr<float>() =
                                                       std::max(*y.data_ptr<float>(), 0.0F);
                                                   return y;
                                                 }}) {
    EXPECT_THAT(refusalOf(function), HasSubstr("does not give what the model gives"));
  }
  int calls = 0;
  EXPECT_THAT(refusalOf([&](In x) { return x + ++calls; }), HasSubstr("no formula"));
}

TEST(Trace, ExportsRandomOperators) {
  const auto noisy = [](In x) { return x + torch::randn({x.size(0), 4}); };
  EXPECT_THAT(operatorsOf(traceToMemory(noisy, taking({"x:float32[n,4]"})).bytes),
              testing::Contains(testing::StartsWith("RandomNormal")));
}

TEST(Trace, WarnsIfCostKeptTheSizesSmall) {
  const auto costly = [](In x) { return x.expand({-1, 1 << 22}).slice(1, 0, 2); };
  EXPECT_THAT(traceToMemory(costly, taking({"x:float32[n,1]"})).warnings,
              ElementsAre(HasSubstr("axis 'n' was traced only up to size 17")));
}

TEST(Trace, RejectsInputsThatDoNotFit) {
  nn::Linear layer(4, 2);
  const auto rejects = [&](const TraceOptions& options, const char* why) {
    EXPECT_THAT([&] { traceToMemory(layer, options); }, ThrowsMessage<UsageError>(HasSubstr(why)));
  };
  rejects(taking({}), "input spec");
  rejects(taking({"x:float32[n,4]", "y:float32[n]"}), "cannot be called with 2");
  rejects(taking({"k:int"}), "'k' is not a tensor");
  rejects(taking({"x:float32[n,5]"}), "shapes cannot be multiplied");
  TraceOptions options = taking({"x:float32[n,4]"});
  options.sizes["batch"] = {2};
  rejects(options, "'batch'");
}

TEST(Trace, GivesTheSameBytesOnEightThreadsAsOnOne) {
  ConvNet net;
  net.eval();
  TraceOptions options = taking({"x:float32[2,2,h,3]"});
  const auto bytes = [&] { return traceToMemory(net, options).bytes; };
  std::vector<std::future<std::string>> runs(8);
  for (auto& run : runs) run = std::async(std::launch::async, bytes);
  for (const auto& run : runs) run.wait();
  const std::string alone = bytes();
  for (auto& run : runs) EXPECT_EQ(run.get(), alone);
}

}  // namespace
}  // namespace jit2onnx::test
