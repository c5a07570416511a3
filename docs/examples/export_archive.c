/* Converts an archive through the C API: export_archive MODEL.pt OUT.onnx [SPEC...] */

#include <jit2onnx/c_api.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc < 3) {
    fputs("usage: export_archive MODEL.pt OUT.onnx [SPEC...]\n", stderr);
    return JIT2ONNX_USAGE_ERROR;
  }
  jit2onnx_exporter* exporter = jit2onnx_create();
  int status = jit2onnx_set_option(exporter, "opset", "17");
  for (int i = 3; i < argc && status == JIT2ONNX_OK; ++i) {
    status = jit2onnx_set_option(exporter, "input", argv[i]);
  }
  if (status == JIT2ONNX_OK) status = jit2onnx_export_archive(exporter, argv[1], argv[2]);

  if (status != JIT2ONNX_OK) fprintf(stderr, "error: %s\n", jit2onnx_error(exporter));
  for (size_t i = 0; jit2onnx_warning(exporter, i) != NULL; ++i) {
    fprintf(stderr, "warning: %s\n", jit2onnx_warning(exporter, i));
  }
  jit2onnx_destroy(exporter);
  return status;
}
