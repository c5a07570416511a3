#include "plugin/torch_ops/model.h"

#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

std::unique_ptr<const exported::Program> programOf(const c10::IValue& given) try {
  if (given.isModule()) return nullptr;
  if (!given.isTuple() || given.toTupleRef().size() != 3)
    throw UsageError("the model must be a ScriptModule");
  const auto& parts = given.toTupleRef().elements();
  const auto& names = parts[1].toTupleRef().elements();
  exported::Program::Tensors weights;
  for (size_t i = 0; i < names.size(); ++i)
    weights[names[i].toStringRef()] = parts[2].toTupleRef().elements().at(i).toTensor();
  return std::make_unique<const exported::Program>(parts[0].toStringRef(), weights);
} catch (const FileError& error) {
  throw UsageError(message("cannot read the program: ", error.what()));
}

}  // namespace

Model::Model(const c10::IValue& given)
    : program(programOf(given)), module(program ? program->module() : given.toModule()) {}

}  // namespace jit2onnx
