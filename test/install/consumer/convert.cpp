// usage: convert LIBRARY MODEL.pt OUT.onnx

#include <jit2onnx/export.h>
#include <jit2onnx/library.h>
#include <torch/csrc/jit/serialization/import.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  jit2onnx::loadLibrary(argv[1]);
  jit2onnx::ExportOptions options;
  options.inputs = {"x:float32[n,4]"};
  jit2onnx::exportToFile(torch::jit::load(argv[2]), argv[3], options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
