include(${CMAKE_CURRENT_LIST_DIR}/LibTorch.cmake)

jit2onnx_locate_torch()
if(NOT JIT2ONNX_TORCH_LIBRARY)
  message(FATAL_ERROR "jit2onnx needs LibTorch. Add its folder, or that of Python's torch "
    "package, to CMAKE_PREFIX_PATH.")
endif()
cmake_path(GET JIT2ONNX_TORCH_LIBRARY PARENT_PATH torch_libraries)
cmake_path(NORMAL_PATH torch_libraries)
if(NOT TARGET torch AND NOT SKBUILD AND NOT EXISTS ${torch_libraries}/libtorch_cuda.so)
  find_package(Torch QUIET PATHS ${torch_libraries}/.. NO_DEFAULT_PATH)
endif()
jit2onnx_import_torch(JIT2ONNX_TORCH_VERSION)

find_package(ONNX REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
