#pragma once

#include <jit2onnx/c_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each gives the first check that failed, or "". */

/* Exports the archive to `output`, and then the module to memory. */
const char* checkExports(jit2onnx_exporter* e, const void* module, const char* archive,
                         const char* output);
/* `missing` is a path in a folder that does not exist. */
const char* checkFailures(jit2onnx_exporter* e, const void* module, const char* archive,
                          const char* missing);
const char* checkNulls(jit2onnx_exporter* e);

#ifdef __cplusplus
}
#endif
