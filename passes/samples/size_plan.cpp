#include "passes/samples/size_plan.h"

#include <torch/csrc/jit/api/module.h>

#include <charconv>
#include <ranges>

namespace jit2onnx::checking {
namespace {

/// Whether the axis leads an input that has others, as a batch does.
bool isBatch(const Parameters& parameters, const std::string& axis) {
  return std::ranges::any_of(parameters.specs(), [&](const InputSpec& spec) {
    return spec.shape.size() > 1 && spec.shape[0] == Axis(axis);
  });
}

/// Empty unless the axis is named as a sum.
std::vector<Axis> termsOf(const Parameters& parameters, const std::string& axis) {
  std::vector<Axis> terms;
  if (axis.find('+') == std::string::npos) return terms;
  for (const auto part : std::views::split(axis, '+')) {
    std::string word(part.begin(), part.end());
    word.erase(word.find_last_not_of(' ') + 1).erase(0, word.find_first_not_of(' '));
    int32_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc() && end == word.data() + word.size()) {
      terms.emplace_back(number);
    } else if (std::ranges::count(parameters.freeAxes(), word) > 0) {
      terms.emplace_back(word);
    } else {
      return {};
    }
  }
  return terms;
}

}  // namespace

bool isSum(const Parameters& parameters, const std::string& axis) {
  return !termsOf(parameters, axis).empty();
}

Sizes withSums(const Parameters& parameters, Sizes sizes) {
  for (auto& [axis, size] : sizes) {
    const std::vector<Axis> terms = termsOf(parameters, axis);
    if (!terms.empty()) size = 0;
    for (const Axis& term : terms) {
      const auto* name = std::get_if<std::string>(&term);
      size += name == nullptr ? std::get<int64_t>(term) : sizes.at(*name);
    }
  }
  return sizes;
}

std::vector<Sizes> startingSizes(const Parameters& parameters, const Sizes& ofExample) {
  std::vector<Sizes> plans;
  const auto plan = [&](const auto& sizeOf) {
    Sizes sizes;
    for (const std::string& axis : parameters.freeAxes())
      sizes.emplace(axis, sizeOf(axis, std::ssize(sizes)));
    plans.push_back(sizes);
  };
  // Sizes that differ show axes that were mixed up.
  plan([](const std::string&, int64_t position) { return 3 + (2 * position); });
  for (const int64_t size : {4, 2, 1, 3, 8})
    plan([&](const std::string&, int64_t) { return size; });
  for (const int64_t size : {16, 32, 64, 128, 224})
    plan([&](const std::string& axis, int64_t) { return isBatch(parameters, axis) ? 2 : size; });
  for (const int64_t size : {16, 32}) plan([&](const std::string&, int64_t) { return size; });

  std::vector<Sizes> ordered;
  for (const Sizes& known : {ofExample, Sizes()}) {
    for (Sizes sizes : plans) {
      for (const auto& [axis, size] : known) sizes[axis] = size;
      sizes = withSums(parameters, sizes);
      if (std::ranges::count(ordered, sizes) == 0 &&
          (ordered.empty() || isAffordable(parameters, sizes))) {
        ordered.push_back(sizes);
      }
    }
  }
  return ordered;
}

Sizes withRoomyImages(const Parameters& parameters, Sizes sizes) {
  constexpr int64_t kRoomy = 64;
  for (const InputSpec& spec : parameters.specs()) {
    for (size_t axis = 2; spec.shape.size() == 4 && axis < spec.shape.size(); ++axis) {
      if (const auto* name = std::get_if<std::string>(&spec.shape[axis]))
        sizes[*name] = std::max(sizes[*name], kRoomy);
    }
  }
  return sizes;
}

bool isAffordable(const Parameters& parameters, const Sizes& sizes) {
  constexpr double kMostElements = 1e8;
  return std::ranges::all_of(parameters.specs(), [&](const InputSpec& spec) {
    double elements = 1;
    for (const Axis& axis : spec.shape) {
      const auto* name = std::get_if<std::string>(&axis);
      elements *= name == nullptr ? std::get<int64_t>(axis) : sizes.at(*name);
    }
    return elements <= kMostElements;
  });
}

}  // namespace jit2onnx::checking
