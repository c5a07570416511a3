#include "passes/legalize/expansions/expansions.h"

#include "passes/legalize/expansions/remedy.h"
#include "symbolic/emit/op.h"

namespace jit2onnx {
namespace {

using RemediesByType = std::multimap<std::string_view, const Remedy*, std::less<>>;

const RemediesByType& allRemedies() {
  static const RemediesByType kRemedies = [] {
    RemediesByType byType;
    for (const std::span<const Remedy> family :
         {remediesForNumbers(), remediesForMoves(), remediesForLayers(), remediesForBlocks()}) {
      for (const Remedy& remedy : family) {
        for (const std::string_view type : splitAt(remedy.types, ' '))
          byType.emplace(type, &remedy);
      }
    }
    return byType;
  }();
  return kRemedies;
}

Tensors expand(const Node& node, const std::vector<TensorType>& types) {
  const auto [first, end] = allRemedies().equal_range(node.type);
  for (auto entry = first; entry != end; ++entry) {
    if (!hasFault(entry->second->fault)) continue;
    Tensors results = entry->second->apply({node, types});
    if (!results.empty()) return results;
  }
  return {};
}

}  // namespace

Tensors Candidate::with(Tensors others) const {
  return multiOp(type, std::move(others), attributes, results.size());
}

Tensors Candidate::unchanged(Tensors mended) const {
  Node& stored = draft().append({type, std::move(mended), attributes});
  for (const TensorType& result : results) draft().addOutput(stored, result);
  return stored.outputs;
}

Shape Candidate::shape(size_t output) const {
  const std::optional<TensorType::Dims>& dims = results.at(output).dims;
  requireOfTarget(dims && std::ranges::all_of(*dims, &std::optional<Size>::has_value),
                  " needs to know more of the shape that this ", type, " gives");
  Shape sizes;
  for (const std::optional<Size>& size : *dims) sizes.push_back(*size);
  return sizes;
}

int64_t Candidate::integer(std::string_view name, int64_t otherwise) const {
  const auto* given = find<int64_t>(name);
  return given == nullptr ? otherwise : *given;
}

Expander expanderFor(const TargetProfile& target) {
  const auto isNeeded = [&](const auto& entry) { return target.has(entry.second->fault); };
  return std::ranges::any_of(allRemedies(), isNeeded) ? expand : nullptr;
}

}  // namespace jit2onnx
