#pragma once

#include "jit2onnx/errors.h"
#include "passes/report/findings.h"

namespace jit2onnx {

/// Whether the Python file is PyTorch's, or that of the package which traced the model.
bool isLibraryFile(const std::string& file);
/// Groups failures by operator and reason, and finds their source lines.
std::vector<Problem> problemsOf(const Values& failures);
/// `advice` is a closing line, or empty.
ConversionError conversionError(std::vector<Problem> problems, const std::string& advice);
/// For an exception that `isInternalFault`.
InternalError internalError(const std::exception& fault, Site site = {});

}  // namespace jit2onnx
