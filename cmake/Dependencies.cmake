# Finds LibTorch (jit2onnx::torch), ONNX with its protobuf (jit2onnx_onnx), CLI11 and nlohmann_json.

include(${CMAKE_CURRENT_LIST_DIR}/LibTorch.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Missing.cmake)

if(for_pip)
  execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/pip_build.py
    OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(JSON torch_package GET "${folders}" torch)
  string(JSON JIT2ONNX_ONNX_SOURCES GET "${folders}" onnx)
  # pip's folders have random names, which would defeat compiler caches and incremental builds.
  file(CREATE_LINK ${torch_package} ${PROJECT_BINARY_DIR}/torch SYMBOLIC)
  set(JIT2ONNX_TORCH_LIBRARY ${PROJECT_BINARY_DIR}/torch/lib/libtorch_cpu.so)
else()
  jit2onnx_locate_torch()
endif()
if(NOT JIT2ONNX_TORCH_LIBRARY)
  message(FATAL_ERROR "jit2onnx needs LibTorch. Add its folder, or that of Python's torch "
    "package, to CMAKE_PREFIX_PATH.")
endif()
jit2onnx_torch_prefix(torch_prefix)

# The official builds hide a protobuf inside. conda-forge's links to a shared one, and a process
# can hold only one of those.
file(GLOB torch_shares_protobuf ${torch_prefix}/lib/libprotobuf.so*)
if(torch_shares_protobuf)
  list(APPEND CMAKE_PREFIX_PATH ${torch_prefix})
  if(NOT TARGET torch AND NOT EXISTS ${torch_prefix}/lib/libtorch_cuda.so)
    find_package(Torch QUIET PATHS ${torch_prefix} NO_DEFAULT_PATH)
  endif()
else()
  # The hidden one's headers and compiler are shipped, with no library to match.
  list(APPEND CMAKE_IGNORE_PATH ${torch_prefix}/bin ${torch_prefix}/include ${torch_prefix}/lib)
  # A conda environment that merely is on the PATH has libraries for another C++ runtime.
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
endif()
jit2onnx_import_torch(JIT2ONNX_TORCH_VERSION)
message(STATUS "jit2onnx: building for PyTorch ${JIT2ONNX_TORCH_VERSION} in ${torch_prefix}")
if(NOT JIT2ONNX_TORCH_VERSION MATCHES "^2\\.1[34]\\.")
  message(WARNING "jit2onnx is tested with PyTorch 2.13 and 2.14, not ${JIT2ONNX_TORCH_VERSION}.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Onnx.cmake)

foreach(attempt installed downloaded)
  find_package(CLI11 2.1 CONFIG QUIET)
  find_package(nlohmann_json 3.10 CONFIG QUIET)
  if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
    jit2onnx_missing(${attempt} "CLI11 and nlohmann_json"
      DEBIAN libcli11-dev nlohmann-json3-dev CONDA cli11 nlohmann_json)
  endif()
endforeach()
