/* The C API, used from C. c_api_test.cpp supplies the models. */

#include "test/plugin/c_api_checks.h"

#include <string.h>

#define CHECK(condition)                 \
  do {                                   \
    if (!(condition)) return #condition; \
  } while (0)

static int says(const jit2onnx_exporter* exporter, const char* text) {
  return strstr(jit2onnx_error(exporter), text) != NULL;
}

const char* checkExports(jit2onnx_exporter* e, const void* module, const char* archive,
                         const char* output) {
  size_t size = 0;
  CHECK(jit2onnx_set_option(e, "input", "rows:float32[n,4]") == JIT2ONNX_OK);
  CHECK(jit2onnx_set_option(e, "output", "scores") == JIT2ONNX_OK);
  CHECK(jit2onnx_set_option(e, "opset", "13") == JIT2ONNX_OK);
  CHECK(jit2onnx_export_archive(e, archive, output) == JIT2ONNX_OK);
  CHECK(jit2onnx_bytes(e, &size) == NULL && size == 0);
  CHECK(jit2onnx_export_module(e, module, NULL) == JIT2ONNX_OK);
  CHECK(jit2onnx_bytes(e, &size) != NULL && size > 0);
  CHECK(strcmp(jit2onnx_error(e), "") == 0);
  CHECK(strstr(jit2onnx_warning(e, 0), "training mode") != NULL);
  CHECK(jit2onnx_warning(e, 1) == NULL);
  return "";
}

const char* checkFailures(jit2onnx_exporter* e, const void* module, const char* archive,
                          const char* missing) {
  CHECK(jit2onnx_set_option(e, "colour", "red") == JIT2ONNX_USAGE_ERROR && says(e, "'colour'"));
  CHECK(jit2onnx_set_option(e, "opset", "17.5") == JIT2ONNX_USAGE_ERROR && says(e, "'17.5'"));
  CHECK(jit2onnx_set_option(e, "nan-guards", "yes") == JIT2ONNX_USAGE_ERROR && says(e, "'yes'"));
  CHECK(jit2onnx_set_option(e, "custom-opset", "mine") == JIT2ONNX_USAGE_ERROR);
  CHECK(jit2onnx_set_option(e, "input", "x:real[") == JIT2ONNX_USAGE_ERROR && says(e, "spec"));
  CHECK(jit2onnx_export_module(e, module, NULL) == JIT2ONNX_USAGE_ERROR && says(e, "input spec"));

  CHECK(jit2onnx_set_option(e, "input", "x:float32[n,4]") == JIT2ONNX_OK && !says(e, "spec"));
  CHECK(jit2onnx_export_archive(e, missing, NULL) == JIT2ONNX_FILE_ERROR && says(e, missing));
  CHECK(jit2onnx_export_module(e, module, missing) == JIT2ONNX_FILE_ERROR);
  CHECK(jit2onnx_load_library(e, missing) == JIT2ONNX_FILE_ERROR);
  CHECK(jit2onnx_export_archive(e, archive, archive) == JIT2ONNX_USAGE_ERROR && says(e, "replace"));

  CHECK(jit2onnx_export_module(e, module, NULL) == JIT2ONNX_OK);
  CHECK(jit2onnx_set_option(e, "method", "factor") == JIT2ONNX_OK);
  CHECK(jit2onnx_export_module(e, module, NULL) == JIT2ONNX_REFUSED && says(e, "aten::geqrf"));
  CHECK(jit2onnx_bytes(e, NULL) == NULL && jit2onnx_warning(e, 0) == NULL);
  return "";
}

const char* checkNulls(jit2onnx_exporter* e) {
  CHECK(jit2onnx_set_option(e, NULL, "1") == JIT2ONNX_USAGE_ERROR);
  CHECK(jit2onnx_set_option(e, "opset", NULL) == JIT2ONNX_USAGE_ERROR);
  CHECK(jit2onnx_load_library(e, NULL) == JIT2ONNX_USAGE_ERROR);
  CHECK(jit2onnx_export_archive(e, NULL, NULL) == JIT2ONNX_USAGE_ERROR);
  CHECK(jit2onnx_export_module(e, NULL, NULL) == JIT2ONNX_USAGE_ERROR && says(e, "NULL"));
  CHECK(jit2onnx_export_module(NULL, NULL, NULL) == JIT2ONNX_USAGE_ERROR && says(NULL, "NULL"));
  CHECK(jit2onnx_bytes(NULL, NULL) == NULL && jit2onnx_warning(NULL, 0) == NULL);
  jit2onnx_destroy(NULL);
  return "";
}
