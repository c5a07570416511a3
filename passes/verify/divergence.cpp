#include "passes/verify/divergence.h"

#include <torch/csrc/jit/ir/ir.h>

#include <numeric>

#include "passes/pipeline/pipeline.h"
#include "passes/verify/open_results.h"
#include "passes/verify/replay.h"
#include "passes/verify/scratch.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;

/// Results that cannot be outputs are found by halving, which must end in good time.
constexpr int kMostExports = 100;

class Search {
 public:
  Search(const Subject& subject, const Expectation& failed, Replay::Record record,
         std::filesystem::path scratch)
      : subject_(subject), failed_(failed), scratch_(std::move(scratch)) {
    const bool bySequence = subject.parameters.isJagged();
    for (const Leaves& call : subject.parameters.denseCalls(failed.sample)) {
      const Replay replay(subject.program, workingCopy(failed.before),
                          subject.parameters.arguments(call), record);
      std::vector<Replay::Probe> probes = replay.probes();
      // The sizes of one sequence are not those of the batch.
      std::erase_if(probes, [&](const Replay::Probe& probe) {
        return bySequence && probe.value->type()->kind() != c10::TypeKind::TensorType;
      });
      if (!graph_) {
        graph_ = replay.graph();
        probes_ = probes;
      }
      // Sequences may take different paths, and only the common start can be compared.
      const auto common =
          std::ranges::mismatch(probes_, probes, {}, &Replay::Probe::node, &Replay::Probe::node);
      probes_.erase(common.in1, probes_.end());
      Leaves& expected = expected_.emplace_back();
      for (const Replay::Probe& probe : probes) expected.push_back(probe.expected);
    }
  }

  std::optional<Divergence> run() {
    return probes_.empty() ? std::nullopt : among(0, probes_.size());
  }

 private:
  std::optional<Divergence> among(size_t first, size_t end) {
    if (++exports_ > kMostExports) return std::nullopt;
    const bool isOne = end - first == 1;
    try {
      return compare(first, end);
    } catch (const ConversionError&) {
      if (isOne) return std::nullopt;
    } catch (const RuntimeFailure& failure) {
      if (isOne)
        return blame(first, message(subject_.runtime.name(), " fails on it: ", failure.what()));
    }
    const size_t middle = std::midpoint(first, end);
    const std::optional<Divergence> early = among(first, middle);
    return early ? early : among(middle, end);
  }

  std::optional<Divergence> compare(size_t first, size_t end) {
    write(first, end);
    const ModelUnderTest model(subject_.runtime, scratch_, factsOf(scratch_), subject_.parameters,
                               subject_.options, /*optimize=*/false);
    Expectation expectation = {failed_.sample, {}, failed_.before};
    for (const Leaves& all : expected_)
      expectation.results.emplace_back(all.begin() + first, all.begin() + end);
    const std::vector<Leaves> got = model.run(expectation);
    if (got.empty()) return std::nullopt;
    const std::vector<Comparison> comparisons = model.compare(got, expectation);
    // A faint difference along the way is often one of two zeros that each rounded otherwise.
    const auto isClear = [](const Comparison& x) { return !x.difference.empty() && !x.isFaint; };
    const auto clear = std::ranges::find_if(comparisons, isClear);
    const Comparison* different =
        clear == comparisons.end() ? firstDifference(comparisons) : &*clear;
    if (different == nullptr || first + different->leaf >= end) return std::nullopt;
    Divergence found = blame(first + different->leaf, different->difference);
    const Replay::Probe& probe = probes_[first + different->leaf];
    if (!subject_.parameters.isJagged() && got[different->output].size() == 1) {
      found.whyOpen = whyOpen(*probe.node, probe.arguments, got[different->output][0],
                              probe.expected, subject_.exported.nanGuards);
    }
    return found;
  }

  void write(size_t first, size_t end) const {
    for (size_t i = first; i < end; ++i) graph_->registerOutput(probes_[i].value);
    const std::shared_ptr<jit::Graph> graph = graph_->copy();
    while (!graph_->outputs().empty()) graph_->eraseOutput(graph_->outputs().size() - 1);

    Options options = subject_.exported;
    options.outputNames.clear();
    options.outputAxes.clear();
    options.dump = nullptr;
    // State that no output of the model shows may well show in a result along the way.
    options.stateAsInputs = true;
    const Lowering lowering =
        convertGraph(*graph, &failed_.before, options, &subject_.method.function().getSchema());
    save(*graph, lowering, scratch_);
  }

  Divergence blame(size_t probe, const std::string& reason) const {
    return {subject_.program.source().describe(*probes_[probe].node, reason)};
  }

  const Subject& subject_;
  const Expectation& failed_;
  std::filesystem::path scratch_;
  std::shared_ptr<jit::Graph> graph_;
  std::vector<Replay::Probe> probes_;
  /// For each sequence, a tensor for each probe.
  std::vector<Leaves> expected_;
  int exports_ = 0;
};

}  // namespace

std::optional<Divergence> firstDivergence(const Subject& subject, const Expectation& failed) {
  const Scratch folder;
  const std::filesystem::path scratch = folder.model();
  if (auto found = Search(subject, failed, Replay::Record::InsideBlocks, scratch).run())
    return found;
  // Each node is right by itself, so a branch or loop may be wrong as a whole.
  const auto hasBlocks = [](const jit::Node* node) { return !node->blocks().empty(); };
  if (std::ranges::none_of(subject.program.source().nodes(), hasBlocks)) return std::nullopt;
  return Search(subject, failed, Replay::Record::WholeBlocks, scratch).run();
}

}  // namespace jit2onnx::checking
