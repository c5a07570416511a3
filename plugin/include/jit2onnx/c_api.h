#ifndef JIT2ONNX_C_API_H
#define JIT2ONNX_C_API_H

/* jit2onnx for C, and for other languages' bindings of LibTorch.
 *
 * No function throws or aborts. Text is UTF-8 and ends with a null. What a function returns belongs
 * to the exporter, and lasts until that exporter's next export or its end. One exporter serves one
 * thread at a time, and several may work at once. */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Options, and the results of the last export. */
typedef struct jit2onnx_exporter jit2onnx_exporter;

/* What the functions that return an int give. Take any other value as a failure too. */
enum {
  JIT2ONNX_OK = 0,
  JIT2ONNX_REFUSED = 1,     /* The model cannot be converted. */
  JIT2ONNX_USAGE_ERROR = 2, /* An argument or option is wrong, or does not fit the model. */
  JIT2ONNX_FILE_ERROR = 3,  /* A file cannot be read or written. */
  JIT2ONNX_OTHER_ERROR = 4,
  JIT2ONNX_INTERNAL_ERROR = 5 /* A bug in jit2onnx. Please report it. */
};

const char* jit2onnx_version(void);

/* Gives NULL if memory runs out. */
jit2onnx_exporter* jit2onnx_create(void);
/* Takes NULL too. */
void jit2onnx_destroy(jit2onnx_exporter* exporter);

/* Sets an option of the export, by the name and value that the command's flag has, such as "opset"
 * and "17". A flag with no value takes "true" or "false". For a flag that may be repeated, such as
 * "input", each call adds one. Of the flags that check a file, it takes "max-error", with
 * "verify-input" and "runtime-library" to measure by. */
int jit2onnx_set_option(jit2onnx_exporter* exporter, const char* name, const char* value);

/* Loads a shared library with custom operators or their symbolics, for the whole process. */
int jit2onnx_load_library(jit2onnx_exporter* exporter, const char* path);

/* Both write to `output_path`, or keep the model for jit2onnx_bytes if that is NULL. A failure
 * leaves an existing file as it was. `module` points to a torch::jit::Module, which is only read.
 */
int jit2onnx_export_archive(jit2onnx_exporter* exporter, const char* archive_path,
                            const char* output_path);
int jit2onnx_export_module(jit2onnx_exporter* exporter, const void* module,
                           const char* output_path);

/* The model that the last export kept, or NULL and a size of 0. */
const void* jit2onnx_bytes(const jit2onnx_exporter* exporter, size_t* size);
/* Why the last call that returns an int failed, or "". It lasts until the next such call. */
const char* jit2onnx_error(const jit2onnx_exporter* exporter);
/* A warning of the last export, counting from 0, or NULL past the last. */
const char* jit2onnx_warning(const jit2onnx_exporter* exporter, size_t index);

#ifdef __cplusplus
}
#endif

#endif
