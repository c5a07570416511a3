// Trains a network to tell horizontal stripes from vertical ones, and exports it.

#include <jit2onnx/trace.h>
#include <torch/torch.h>

#include <iostream>

namespace {

struct NetImpl : torch::nn::Module {
  torch::nn::Conv2d conv = register_module("conv", torch::nn::Conv2d(1, 4, 3));
  torch::nn::BatchNorm2d norm = register_module("norm", torch::nn::BatchNorm2d(4));
  torch::nn::Dropout dropout = register_module("dropout", torch::nn::Dropout(0.2));
  torch::nn::Linear classify = register_module("classify", torch::nn::Linear(4 * 6 * 6, 2));

  torch::Tensor forward(torch::Tensor x) {
    x = norm(conv(x)).relu();
    return classify(dropout(x.view({x.size(0), -1})));
  }
};
TORCH_MODULE(Net);

/// Noisy 8x8 images, whose stripes are vertical where the label is 1.
torch::Tensor stripes(const torch::Tensor& labels) {
  const torch::Tensor rows = torch::randn({labels.size(0), 1, 8, 1}).expand({-1, 1, 8, 8});
  const torch::Tensor isVertical = labels.view({-1, 1, 1, 1}) == 1;
  return torch::where(isVertical, rows.transpose(2, 3), rows) + 0.1 * torch::randn_like(rows);
}

}  // namespace

int main(int argc, char** argv) try {
  torch::manual_seed(0);
  Net net;
  torch::optim::Adam optimizer(net->parameters(), 0.02);
  for (int step = 0; step < 150; ++step) {
    const torch::Tensor labels = torch::randint(2, {64}, torch::kLong);
    optimizer.zero_grad();
    torch::nn::functional::cross_entropy(net(stripes(labels)), labels).backward();
    optimizer.step();
  }

  jit2onnx::TraceOptions options;
  options.inputs = {"images:float32[batch,1,8,8]"};
  options.outputNames = {"logits"};
  const char* path = argc > 1 ? argv[1] : "stripes.onnx";
  for (const std::string& warning : jit2onnx::traceToFile(net, path, options).warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
  std::cout << "wrote " << path << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
