#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "symbolic/ir/draft.h"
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
  /// For the operators that `kernels` does not list. Empty stands for all that ONNX allows.
  std::optional<DTypeSet> otherKernels = std::nullopt;
  /// Whether it runs float16 through each float32 kernel by itself.
  bool widensFloat16 = false;
  /// The opset from which it has no kernel for an operator, or 0 if it has none at all.
  NameTable<int> missingFrom = {};
  int newestOpset = kNewestOpset;
  /// Whether a rule may branch at run time to skip work, or should do the work always.
  bool likesBranches = true;
  /// Each with the version of the runtime in which it was seen.
  std::map<Fault, std::string_view> faults = {};
  /// Where it goes beyond the specification, and does as PyTorch does.
  std::set<OpenPoint> settled = {};

  bool has(Fault fault) const { return faults.contains(fault); }
  bool settles(OpenPoint point) const { return settled.contains(point); }
  bool hasOperator(std::string_view type, int opset) const;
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

/// A letter for each: `b`ool, `h`alf, `B`float16, `f`loat, `d`ouble, `c`har, `s`hort, `i`nt and
/// `l`ong, and unsigned `u` (8 bits), `U` (32) and `L` (64).
DTypeSet dtypes(std::string_view letters);

const TargetProfile& specificationTarget();
const TargetProfile& onnxRuntimeTarget();
const TargetProfile& openVinoTarget();
const TargetProfile& openCvTarget();
const TargetProfile& tensorRtTarget();

}  // namespace jit2onnx
