#include "passes/write/default_attributes.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "symbolic/ir/onnx_schema.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

/// OpenCV 5.1 has other defaults than ONNX for Split, IsInf and Resize.
bool isMistakenWhenAbsent(const std::string& name) {
  static const NameSet kNames("axis detect_negative detect_positive mode");
  return kNames.contains(name);
}

bool isSameScalar(const ::onnx::AttributeProto& a, const ::onnx::AttributeProto& b) {
  if (a.type() != b.type()) return false;
  if (a.type() == ::onnx::AttributeProto::INT) return a.i() == b.i();
  if (a.type() == ::onnx::AttributeProto::FLOAT) return a.f() == b.f();
  return a.type() == ::onnx::AttributeProto::STRING && a.s() == b.s();
}

}  // namespace

void dropDefaultAttributes(::onnx::NodeProto& node, int opset) {
  if (node.attribute().empty() || !node.domain().empty()) return;
  const OnnxSchema* schema = findOnnxSchema(node.op_type(), opset);
  if (schema == nullptr) return;
  const auto& known = schema->definition->attributes();
  const auto isDefault = [&](const ::onnx::AttributeProto& attribute) {
    if (isMistakenWhenAbsent(attribute.name())) return false;
    const auto found = known.find(attribute.name());
    return found != known.end() && isSameScalar(attribute, found->second.default_value);
  };
  auto& attributes = *node.mutable_attribute();
  attributes.erase(std::remove_if(attributes.begin(), attributes.end(), isDefault),
                   attributes.end());
}

}  // namespace jit2onnx
