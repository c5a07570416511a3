#pragma once

#include <memory>

namespace jit2onnx {

class Records;
namespace exported {
class Program;
}

/// The program in an archive of `torch.export.save`. Its weights are the records' own pages.
/// Nothing in the archive is unpickled. Throws FileError.
std::shared_ptr<const exported::Program> programIn(const Records& records);

}  // namespace jit2onnx
