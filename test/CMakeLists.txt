find_package(GTest REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(jit2onnx_test_support STATIC ${support})
target_include_directories(jit2onnx_test_support SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(jit2onnx_test_support
  PUBLIC jit2onnx jit2onnx_settings GTest::gmock PRIVATE ${ONNXRUNTIME_LIBRARY})
target_compile_options(jit2onnx_test_support PUBLIC -O0)

file(GLOB tests CONFIGURE_DEPENDS symbolic/*.cpp passes/*.cpp plugin/*.cpp)
add_executable(jit2onnx_test ${tests})
target_link_libraries(jit2onnx_test PRIVATE jit2onnx_test_support GTest::gmock_main)
target_precompile_headers(jit2onnx_test PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
