#include "passes/custom/source_resolver.h"

#include <torch/csrc/jit/frontend/sugared_value.h>

#include "symbolic/ir/dtype.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
using Sugared = std::shared_ptr<jit::SugaredValue>;

struct Namespaces : jit::SugaredValue {
  std::string kind() const override { return "torch.ops"; }
  Sugared attr(const jit::SourceRange& /*at*/, jit::GraphFunction& /*in*/,
               const std::string& field) override {
    return std::make_shared<jit::BuiltinModule>(field);
  }
};

struct Torch : jit::BuiltinModule {
  Torch() : BuiltinModule("aten") {}
  Sugared attr(const jit::SourceRange& at, jit::GraphFunction& in,
               const std::string& field) override {
    if (field == "ops") return std::make_shared<Namespaces>();
    const std::optional<DType> dtype = dtypeNamed(field);
    if (!dtype) return BuiltinModule::attr(at, in, field);
    return std::make_shared<jit::SimpleValue>(
        in.graph()->insertConstant(static_cast<int64_t>(*dtype), at));
  }
};

struct SourceResolver : jit::Resolver {
  Sugared resolveValue(const std::string& name, jit::GraphFunction& /*in*/,
                       const jit::SourceRange& /*at*/) override {
    return name == "torch" ? std::make_shared<Torch>() : nullptr;
  }
};

}  // namespace

jit::ResolverPtr sourceResolver() { return std::make_shared<SourceResolver>(); }

}  // namespace jit2onnx
