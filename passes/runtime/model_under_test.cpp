#include "passes/runtime/model_under_test.h"

#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/jit/api/module.h>

#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::checking {
namespace {

constexpr std::string_view kNext = ".next";
/// A state is none of a call's results.
constexpr size_t kNoLeaf = std::numeric_limits<size_t>::max();

/// The parts of a value, labelled as an export labels them in the names of weights and state.
std::vector<std::pair<std::string, c10::IValue>> partsOf(const c10::IValue& value) {
  std::vector<std::pair<std::string, c10::IValue>> parts;
  const auto addByIndex = [&](c10::ArrayRef<c10::IValue> items) {
    for (size_t i = 0; i < items.size(); ++i) parts.emplace_back(std::to_string(i), items[i]);
  };
  if (value.isTuple()) addByIndex(value.toTupleRef().elements());
  if (value.isList()) addByIndex(value.toListRef());
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      const c10::IValue& key = entry.key();
      parts.emplace_back(key.isString() ? key.toStringRef() : std::to_string(parts.size()),
                         entry.value());
    }
  }
  if (value.isObject()) {
    const c10::ivalue::Object& object = value.toObjectRef();
    for (size_t slot = 0; slot < object.slots().size(); ++slot)
      parts.emplace_back(object.type()->getAttributeName(slot), object.getSlot(slot));
    addByIndex(object.slots());
  }
  return parts;
}

/// The value at a dotted path. It is None inside an optional that is.
std::optional<c10::IValue> valueAt(const c10::IValue& value, const std::string& path) {
  for (const auto& [label, part] : partsOf(value)) {
    if (path == label) return part;
    if (!path.starts_with(label + ".")) continue;
    if (auto found = valueAt(part, path.substr(label.size() + 1))) return found;
  }
  if (path == "present" || (value.isNone() && path.ends_with(".present"))) return !value.isNone();
  return value.isNone() ? std::optional(value) : std::nullopt;
}

/// The tensors that stand for a weight or a state. An absent one has none.
Leaves stateOf(const torch::jit::Module& module, const ModelFacts::Input& input,
               const ModelFacts& facts) {
  std::optional<c10::IValue> value = valueAt(module._ivalue(), input.name);
  // An empty tensor of another rank than its input's is a placeholder, and counts as absent.
  for (const ModelFacts::Input& state : facts.inputs) {
    const bool isFlag = input.name == state.name + ".present";
    if (!isFlag && input.name != state.name) continue;
    const std::optional<c10::IValue> held = valueAt(module._ivalue(), state.name);
    if (held && held->isTensor() && held->toTensor().numel() == 0 &&
        held->toTensor().dim() != std::ssize(state.shape)) {
      value = isFlag ? c10::IValue(false) : c10::IValue();
    }
  }
  const Leaves leaves = value ? leavesOf(*value) : Leaves();
  if (!value || (leaves.empty() && !value->isNone() && !value->isList())) {
    throw UsageError(message("the file's input '", input.name,
                             "' is neither among the input specs nor a tensor or number in the "
                             "module; give the options that the file was written with"));
  }
  return value->isList() && !input.isSequence && !leaves.empty() ? Leaves{at::stack(leaves)}
                                                                 : leaves;
}

at::Tensor placeholderFor(const ModelFacts::Input& input) {
  std::vector<int64_t> shape;
  for (const Axis& axis : input.shape)
    shape.push_back(std::holds_alternative<int64_t>(axis) ? std::get<int64_t>(axis) : 0);
  return at::zeros(shape, toTorch(input.dtype));
}

const ModelFacts::Input* stateGivenBy(const ModelFacts& facts, size_t output) {
  const auto found = std::ranges::find_if(facts.inputs, [&](const ModelFacts::Input& input) {
    return facts.outputs[output].name == message(input.name, kNext);
  });
  return found == facts.inputs.end() ? nullptr : &*found;
}

}  // namespace

ModelUnderTest::ModelUnderTest(const Runtime& runtime, const std::filesystem::path& path,
                               ModelFacts facts, const Parameters& parameters,
                               const VerifyOptions& options, bool optimize)
    : facts_(std::move(facts)),
      parameters_(parameters),
      comparer_(facts_, options.rtol, options.atol),
      session_(runtime.open(path, facts_, optimize)),
      resultCount_(facts_.outputs.size()) {
  const std::vector<InputSpec>& specs = parameters.specs();
  for (const std::string& name : parameters.inputNames()) {
    if (std::ranges::count(facts_.inputs, name, &ModelFacts::Input::name) > 0) continue;
    throw UsageError(message("the file has no input '", name,
                             "'; give the options that the file was written with"));
  }
  while (resultCount_ > 1) {
    const ModelFacts::Input* state = stateGivenBy(facts_, resultCount_ - 1);
    if (state == nullptr || std::ranges::count(specs, state->name, &InputSpec::name) > 0) break;
    --resultCount_;
  }
}

std::vector<Leaves> ModelUnderTest::run(const Expectation& expectation) const {
  const std::map<std::string, c10::IValue> given = parameters_.feeds(expectation.sample);
  std::vector<c10::IValue> feeds;
  for (const ModelFacts::Input& input : facts_.inputs) {
    if (given.contains(input.name)) {
      feeds.push_back(given.at(input.name));
      continue;
    }
    const Leaves state = stateOf(expectation.before, input, facts_);
    if (input.isSequence && state.empty()) return {};
    feeds.push_back(input.isSequence ? c10::IValue(state)
                                     : (state.empty() ? placeholderFor(input) : state[0]));
  }
  return session_->run(feeds);
}

std::vector<Comparison> ModelUnderTest::compare(std::vector<Leaves> got,
                                                const Expectation& expectation) const {
  const std::vector<Leaves> states(got.begin() + resultCount_, got.end());
  got.resize(resultCount_);
  const Comparer comparer = comparer_.atScale(expectation.sample.scale);
  std::vector<Comparison> results =
      comparer.compare(got, expectation.results, parameters_.isJagged());
  for (size_t i = 0; expectation.after && i < states.size(); ++i) {
    const size_t output = resultCount_ + i;
    const ModelFacts::Input& input = *stateGivenBy(facts_, output);
    const Leaves wanted = stateOf(*expectation.after, input, facts_);
    if (input.isSequence && wanted.size() != states[i].size()) {
      results.push_back({output, kNoLeaf, std::numeric_limits<double>::infinity(),
                         message("the file gives ", states[i].size(), " tensors and PyTorch gives ",
                                 wanted.size())});
      continue;
    }
    for (size_t item = 0; item < wanted.size(); ++item) {
      results.push_back(comparer.compare(output, states[i].at(item), wanted[item]));
      results.back().leaf = kNoLeaf;
    }
  }
  return results;
}

}  // namespace jit2onnx::checking
