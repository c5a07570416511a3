#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "symbolic/ir/onnx_schema.h"
#include "symbolic/support/names.h"

namespace jit2onnx {

enum class Fault : uint8_t;      // In fault.h.
enum class OpenPoint : uint8_t;  // In open_point.h.

/// Where a runtime falls short of ONNX's specification. One that says nothing runs all of it.
struct TargetProfile {
  /// The dtypes that an operator's data may have.
  struct Kernels {
    DTypeSet dtypes;
    /// From this opset on, `laterDtypes` apply instead.
    int later = 0;
    DTypeSet laterDtypes = {};
  };

  /// As messages name it.
  std::string_view title;
  NameTable<Kernels> kernels = {};
  /// Whether it runs float16 through each float32 kernel by itself.
  bool widensFloat16 = false;
  /// The opset from which it has no kernel for an operator.
  NameTable<int> missingFrom = {};
  /// Each with the version of the runtime in which it was seen.
  std::map<Fault, std::string_view> faults = {};
  /// Where it goes beyond the specification, and does as PyTorch does.
  std::set<OpenPoint> settled = {};

  bool has(Fault fault) const { return faults.contains(fault); }
  bool settles(OpenPoint point) const { return settled.contains(point); }
  /// Refuses an operator whose version at this opset it has no kernel for.
  void requireOperator(std::string_view type, int opset) const;
  /// The dtype in which to run the operator on a `parameter` of `dtype`: `dtype` itself if the
  /// runtime takes it, else one that gives the same results after a cast back, else nothing.
  std::optional<DType> dtypeToRunIn(std::string_view type, const OnnxSchema& schema,
                                    const OnnxSchema::Parameter& parameter, DType dtype,
                                    int opset) const;
};

/// The parameter whose dtype picks the operator's kernel.
const OnnxSchema::Parameter& dataParameter(std::string_view type, const OnnxSchema& schema);

const TargetProfile& specificationTarget();
const TargetProfile& onnxRuntimeTarget();

}  // namespace jit2onnx
