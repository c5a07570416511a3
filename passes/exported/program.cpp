#include "passes/exported/program.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <c10/util/safe_numerics.h>

#include "passes/bridge/examples.h"
#include "passes/exported/translator.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::exported {
namespace {

namespace jit = torch::jit;

c10::TypePtr typeOf(const InputSpec& spec) {
  if (spec.kind == InputSpec::Kind::Tensor) return c10::TensorType::get();
  if (spec.dtype == at::kLong) return c10::IntType::get();
  return spec.dtype == at::kBool ? c10::TypePtr(c10::BoolType::get()) : c10::FloatType::get();
}

/// Writes `forward`. The module has no submodules: each weight is an attribute with a dotted name.
class Forward {
 public:
  Forward(const Description& program, jit::Module& module)
      : program_(program), module_(module), emit_(*graph_) {
    graph_->addInput("self")->setType(module.type());
    parameters_.emplace_back("self", module.type());
  }

  void addInputs(const Inputs& inputs) {
    arguments_.resize(program_.inputs.size());
    for (size_t i = 0; i < inputs.specs().size(); ++i) {
      const InputSpec& spec = inputs.specs()[i];
      arguments_[inputs.positionOf(i)] = graph_->addInput()->setType(typeOf(spec));
      parameters_.emplace_back(spec.name, typeOf(spec));
    }
  }

  void addGuards(const Guards& guards, const Inputs& inputs) {
    JitValues sizes;
    for (const Inputs::FreeSize& size : inputs.freeSizes()) {
      JitValue input = arguments_[inputs.positionOf(size.input)];
      sizes.push_back(
          size.axis ? emit_.call("aten::size", {input, static_cast<int64_t>(*size.axis)}) : input);
    }
    const std::vector<std::string> labels = inputs.labels(inputs.specs());
    for (const Expression& condition : guards.conditions) {
      emit_.raiseUnless(emit_.compute(condition, sizes),
                        "the program requires " + spelled(condition, labels));
    }
  }

  void addWeights(const Program::Tensors& weights) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const auto& [kind, name] = program_.inputs[i];
      if (kind == Role::Kind::User || kind == Role::Kind::Token) {
        if (kind == Role::Kind::Token) arguments_[i] = emit_.constant(at::empty({0}));
        // The nodes have the value of a constant argument in them.
        if (arguments_[i] == nullptr) arguments_[i] = emit_.constant({});
        written_[{Role::Kind::InputWrite, program_.graph.inputs[i].text}] = arguments_[i];
        continue;
      }
      const auto weight = weights.find(name);
      if (weight == weights.end()) throw malformed("it lacks its weight '" + name + "'");
      checkRecorded(weight->second, program_.graph.inputs[i], name);
      if (!module_.hasattr(name)) {
        module_.register_attribute(name, c10::TensorType::get(), weight->second,
                                   kind == Role::Kind::Parameter, kind == Role::Kind::Buffer);
      }
      jit::Node* read =
          graph_->insertNode(graph_->create(c10::prim::GetAttr, {graph_->inputs()[0]}));
      written_[{kind, name}] = arguments_[i] = read->s_(c10::attr::name, name)->output();
    }
  }

  /// Gives the names of the outputs.
  std::vector<std::string> addBody() {
    Translator translator(emit_, *module_._ivalue()->compilation_unit());
    const JitValues outputs = translator.inlined(program_.graph, arguments_);
    JitValues results;
    std::vector<std::string> names;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto& [kind, name] = program_.outputs[i];
      if (kind == Role::Kind::Token || outputs[i]->mustBeNone()) continue;
      if (kind == Role::Kind::User) {
        results.push_back(outputs[i]);
        names.push_back(name);
      } else if (written_.contains({kind, name})) {
        emit_.call("aten::copy_", {written_.at({kind, name}), outputs[i]});
      } else {
        throw malformed("it writes to '" + name + "', which it does not have");
      }
    }
    graph_->registerOutput(graph_->insertNode(graph_->createTuple(results))->output());
    return distinctNames(std::move(names));
  }

  void define() {
    jit::Function* method = module_._ivalue()->compilation_unit()->create_function(
        c10::QualifiedName(*module_.type()->name(), "forward"), graph_);
    method->setSchema({"forward", "", parameters_, {{"", graph_->outputs()[0]->type()}}});
    module_.type()->addMethod(method);
  }

 private:
  void checkRecorded(const at::Tensor& weight, const Argument& input,
                     const std::string& name) const {
    const auto meta = program_.graph.tensors.find(input.text);
    const auto fits = [](int64_t size, const SymbolicInt& recorded) {
      return size == recorded.value;
    };
    if (meta == program_.graph.tensors.end() ||
        !std::ranges::equal(weight.sizes(), meta->second.sizes, fits)) {
      throw malformed("its weight '" + name + "' does not have the shape that its graph takes");
    }
  }

  const Description& program_;
  jit::Module& module_;
  std::shared_ptr<jit::Graph> graph_ = std::make_shared<jit::Graph>();
  Emitter emit_;
  std::vector<c10::Argument> parameters_;
  /// One for each input of the program's graph.
  JitValues arguments_;
  /// What an output that is a write may name.
  std::map<std::pair<Role::Kind, std::string>, JitValue> written_;
};

bool isAssertion(jit::Node& node) {
  return node.kind() == c10::prim::If && node.outputs().empty() &&
         node.blocks()[1]->return_node()->prev()->kind() == c10::prim::RaiseException;
}

}  // namespace

Program::Program(const Description& program, const Tensors& weights) try
    : inputs_(program), guards_(program, inputs_), module_("__torch__.ExportedProgram") {
  Forward forward(program, module_);
  forward.addInputs(inputs_);
  forward.addGuards(guards_, inputs_);
  forward.addWeights(weights);
  outputNames_ = forward.addBody();
  forward.define();
} catch (const Refusal& refusal) {
  throw malformed(message("its inputs, guards or results make no sense: ", refusal.what()));
}

void Program::complete(Options& given) const {
  given.inputs = inputs_.completed(given.inputs);
  for (size_t i = given.outputNames.size(); i < outputNames_.size(); ++i)
    given.outputNames.push_back(outputNames_[i]);
}

std::shared_ptr<jit::Graph> Program::unguarded() const {
  std::shared_ptr<jit::Graph> graph = module_.get_method("forward").graph()->copy();
  for (auto node = graph->nodes().begin(); node != graph->nodes().end(); ++node) {
    if (isAssertion(**node)) node.destroyCurrent();
  }
  return graph;
}

std::vector<c10::IValue> Program::examplesAt(const Point& sizes,
                                             const std::vector<InputSpec>& specs) const {
  const std::vector<InputSpec> fixed = inputs_.specsAt(sizes);
  std::vector<c10::IValue> examples;
  for (size_t i = 0; i < fixed.size(); ++i) {
    const InputSpec& spec = fixed[i];
    if (specs[i].kind == InputSpec::Kind::Fixed) continue;
    if (spec.kind == InputSpec::Kind::Tensor) {
      std::vector<int64_t> shape;
      for (const Axis& axis : spec.shape) shape.push_back(std::get<int64_t>(axis));
      examples.emplace_back(at::detail::empty_meta(shape, spec.dtype));
    } else {
      examples.push_back(spec.value ? *spec.value : c10::IValue(1));
    }
  }
  return examples;
}

at::Tensor weightIn(c10::Storage storage, const Payload& payload, const std::string& name) {
  // An expanded tensor may have far more elements than it stores.
  constexpr uint64_t kMostElements = uint64_t{1} << 40U;
  const auto isModest = [](int64_t number) {
    return number >= 0 && std::cmp_less(number, kMostElements);
  };
  uint64_t count = 1;
  uint64_t last = payload.offset;
  bool isSane = payload.sizes.size() == payload.strides.size() && isModest(payload.offset);
  for (size_t i = 0; isSane && i < payload.sizes.size(); ++i) {
    const uint64_t size = std::max<int64_t>(payload.sizes[i], 1);
    uint64_t reach = 0;
    isSane = isModest(payload.sizes[i]) && isModest(payload.strides[i]) &&
             !c10::mul_overflows(count, size, &count) && count < kMostElements &&
             !c10::mul_overflows(size - 1, static_cast<uint64_t>(payload.strides[i]), &reach) &&
             reach < kMostElements;
    last += reach;
  }
  if (!isSane) throw malformed("its weight '" + name + "' has an impossible shape");
  if (std::ranges::count(payload.sizes, 0) > 0) return at::empty(payload.sizes, payload.dtype);
  if (storage.nbytes() == 0) {
    throw FileError("its weight '" + name +
                    "' was saved without content; export a model whose weights are real tensors");
  }
  if (last >= storage.nbytes() / c10::elementSize(payload.dtype))
    throw malformed("its weight '" + name + "' is larger than its record");
  return at::empty({0}, payload.dtype)
      .set_(std::move(storage), payload.offset, payload.sizes, payload.strides);
}

}  // namespace jit2onnx::exported
