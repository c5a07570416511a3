#include "symbolic/target/integer_kernels.h"

#include <algorithm>
#include <cmath>

#include "symbolic/ir/constant.h"

namespace jit2onnx {

bool suitsIntegerBias(Tensor bias, Tensor inputScale, Tensor weightScale, Tensor outputScale) {
  constexpr double kLargest = 1 << 30;  // Leaves room for the sum of products.
  if (!std::ranges::all_of(Tensors{bias, inputScale, weightScale, outputScale},
                           &Tensor::isConstant) ||
      inputScale.rank() > 0 || outputScale.rank() > 0 ||
      (weightScale.rank() > 0 && weightScale.shape() != bias.shape())) {
    return false;
  }
  const std::vector<double> values = knownReals(bias);
  const std::vector<double> weightSteps = knownReals(weightScale);
  const double inputStep = knownReals(inputScale)[0];
  const double outputStep = knownReals(outputScale)[0];
  for (size_t i = 0; i < values.size(); ++i) {
    const double step = inputStep * weightSteps[i % weightSteps.size()];
    const bool fits = std::abs(values[i] / step) < kLargest;
    if (!fits || (step > outputStep && values[i] != 0)) return false;
  }
  return true;
}

}  // namespace jit2onnx
