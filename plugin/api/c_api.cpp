#include "jit2onnx/c_api.h"

#include "jit2onnx/library.h"
#include "plugin/api/error_limit.h"
#include "plugin/api/option_table.h"
#include "symbolic/support/refusal.h"

struct jit2onnx_exporter {
  jit2onnx::ExportOptions options;
  jit2onnx::ErrorLimit limit;
  jit2onnx::ExportResult result;
  std::string error;
};

namespace jit2onnx {
namespace {

struct UnknownException : std::exception {
  const char* what() const noexcept override { return "an unknown exception"; }
};

int fail(jit2onnx_exporter& exporter, int status, const std::exception& why) noexcept {
  try {
    exporter.error = messageOf(why);
  } catch (const std::bad_alloc&) {
    exporter.error = "out of memory";  // Short enough to need none.
  }
  return status;
}

/// Turns whatever the action throws into a status and a message.
template <typename Action>
int guarded(jit2onnx_exporter* exporter, Action action) noexcept {
  if (exporter == nullptr) return JIT2ONNX_USAGE_ERROR;
  try {
    action();
    exporter->error.clear();
    return JIT2ONNX_OK;
  } catch (const ConversionError& error) {
    return fail(*exporter, JIT2ONNX_REFUSED, error);
  } catch (const UsageError& error) {
    return fail(*exporter, JIT2ONNX_USAGE_ERROR, error);
  } catch (const FileError& error) {
    return fail(*exporter, JIT2ONNX_FILE_ERROR, error);
  } catch (const InternalError& error) {
    return fail(*exporter, JIT2ONNX_INTERNAL_ERROR, error);
  } catch (const std::exception& error) {
    return fail(*exporter, JIT2ONNX_OTHER_ERROR, error);
  } catch (...) {
    return fail(*exporter, JIT2ONNX_OTHER_ERROR, UnknownException());
  }
}

template <typename T>
const T* given(const T* pointer, const char* what) {
  if (pointer == nullptr) throw UsageError(message(what, " is NULL"));
  return pointer;
}

Destination destinationOf(const char* path) {
  if (path == nullptr) return std::nullopt;
  if (*path == '\0') throw UsageError("the output path is empty; give NULL to export to memory");
  return path;
}

/// A failed export leaves no result of an earlier one behind.
template <typename Export>
int exporting(jit2onnx_exporter* exporter, Export run) noexcept {
  ExportResult result;
  const int status = guarded(exporter, [&] { result = run(); });
  if (exporter != nullptr) exporter->result = std::move(result);
  return status;
}

}  // namespace
}  // namespace jit2onnx

using jit2onnx::given;

const char* jit2onnx_version(void) { return JIT2ONNX_VERSION; }

jit2onnx_exporter* jit2onnx_create(void) { return new (std::nothrow) jit2onnx_exporter; }

void jit2onnx_destroy(jit2onnx_exporter* exporter) { delete exporter; }

int jit2onnx_set_option(jit2onnx_exporter* exporter, const char* name, const char* value) {
  return jit2onnx::guarded(exporter, [&] {
    if (!exporter->limit.set(given(name, "the name"), given(value, "the value")))
      jit2onnx::setOption(exporter->options, name, value);
  });
}

int jit2onnx_load_library(jit2onnx_exporter* exporter, const char* path) {
  return jit2onnx::guarded(exporter, [&] { jit2onnx::loadLibrary(given(path, "the path")); });
}

int jit2onnx_export_archive(jit2onnx_exporter* exporter, const char* archive_path,
                            const char* output_path) {
  return jit2onnx::exporting(exporter, [&] {
    return jit2onnx::exportWithin(exporter->limit,
                                  std::filesystem::path(given(archive_path, "the archive's path")),
                                  jit2onnx::destinationOf(output_path), exporter->options);
  });
}

int jit2onnx_export_module(jit2onnx_exporter* exporter, const void* module,
                           const char* output_path) {
  return jit2onnx::exporting(exporter, [&] {
    return jit2onnx::exportWithin(
        exporter->limit, *given(static_cast<const torch::jit::Module*>(module), "the module"),
        jit2onnx::destinationOf(output_path), exporter->options);
  });
}

const void* jit2onnx_bytes(const jit2onnx_exporter* exporter, size_t* size) {
  const bool hasBytes = exporter != nullptr && !exporter->result.bytes.empty();
  if (size != nullptr) *size = hasBytes ? exporter->result.bytes.size() : 0;
  return hasBytes ? exporter->result.bytes.data() : nullptr;
}

const char* jit2onnx_error(const jit2onnx_exporter* exporter) {
  return exporter == nullptr ? "the exporter is NULL" : exporter->error.c_str();
}

const char* jit2onnx_warning(const jit2onnx_exporter* exporter, size_t index) {
  if (exporter == nullptr || index >= exporter->result.warnings.size()) return nullptr;
  return exporter->result.warnings[index].c_str();
}
