#include "symbolic/registry/registry.h"

#include <algorithm>
#include <ranges>

#include "symbolic/support/internal_fault.h"

namespace jit2onnx {

Rule& Rule::since(int opset) {
  lowestOpset = opset;
  return *this;
}

Rule& Rule::promote(std::vector<std::string> arguments) {
  promoted = std::move(arguments);
  return *this;
}

Rule& Rule::promoteToFloat(std::vector<std::string> arguments) {
  promotesToFloat = true;
  return promote(std::move(arguments));
}

Rule& Rule::aliases(Aliasing kind, WriteBack cheaperWriteBack) {
  aliasing = kind;
  writeBack = std::move(cheaperWriteBack);
  return *this;
}

Rule& Rule::pointwise() {
  layout = ResultLayout::LikeInputs;
  return *this;
}

Rule& Rule::contiguous() {
  layout = ResultLayout::Contiguous;
  return *this;
}

Rule& Rule::readsTypeOf(std::vector<std::string> arguments) {
  typeOnly = std::move(arguments);
  return *this;
}

Rule& Rule::takes(const std::vector<FormAdapter>& more) {
  for (const FormAdapter& adapter : more) {
    ensure(adapterFor(adapter.form) == nullptr, "a rule has two adapters for one form of tensor");
    adapters.push_back(adapter);
  }
  return *this;
}

Rule& Rule::makesJagged() {
  makesJaggedTensor = true;
  return *this;
}

Rule& Rule::impure() {
  isImpure = true;
  return *this;
}

Rule& Rule::seesStorage() {
  readsStorage = true;
  return impure();
}

const FormAdapter* Rule::adapterFor(TensorForm form) const {
  const auto found = std::ranges::find(adapters, form, &FormAdapter::form);
  return found == adapters.end() ? nullptr : &*found;
}

Rule& Registry::add(const std::string& name, Symbolic symbolic) {
  return tensorRules_[name].emplace_back(Rule{std::move(symbolic)});
}

Rule& Registry::addForNumbers(const std::string& name, Symbolic symbolic) {
  return numberRules_[name].emplace_back(Rule{std::move(symbolic)});
}

const Rule* Registry::find(const std::string& name, const std::string& overload, bool onNumbers,
                           int opset) const {
  const Rules& rules = onNumbers ? numberRules_ : tensorRules_;
  auto found = rules.find(name + "." + overload);
  if (found == rules.end()) found = rules.find(name);
  if (found == rules.end()) return nullptr;
  const auto latestFirst = found->second | std::views::reverse;
  return &*std::ranges::max_element(latestFirst, {}, [&](const Rule& rule) {
    return rule.lowestOpset <= opset ? rule.lowestOpset : -rule.lowestOpset;
  });
}

}  // namespace jit2onnx
