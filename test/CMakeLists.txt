enable_language(C)
find_package(GTest REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(jit2onnx_test_support STATIC ${support})
target_include_directories(jit2onnx_test_support SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(jit2onnx_test_support
  PUBLIC jit2onnx_protobuf_headers jit2onnx jit2onnx_settings GTest::gmock
  PRIVATE ${ONNXRUNTIME_LIBRARY})
target_compile_options(jit2onnx_test_support PUBLIC -O0)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS symbolic/*.cpp passes/*.cpp plugin/*.cpp)
add_executable(jit2onnx_test ${tests})
target_link_libraries(jit2onnx_test PRIVATE jit2onnx_test_support GTest::gmock_main)
target_precompile_headers(jit2onnx_test PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
set_source_files_properties(passes/exported/program_test.cpp PROPERTIES
  COMPILE_DEFINITIONS JIT2ONNX_TEST_ARCHIVES="${CMAKE_CURRENT_SOURCE_DIR}/python/archives")

# Strict C, so that nothing of C++ slips into the C API's header.
add_library(jit2onnx_c_checks OBJECT plugin/c_api_checks.c)
target_link_libraries(jit2onnx_test PRIVATE jit2onnx_c_checks)
add_executable(export_archive ${PROJECT_SOURCE_DIR}/docs/examples/export_archive.c)
foreach(target jit2onnx_c_checks export_archive)
  target_link_libraries(${target} PRIVATE jit2onnx)
  target_compile_options(${target} PRIVATE -std=c99 -pedantic-errors -Wall -Wextra)
endforeach()

add_executable(train_and_export ${PROJECT_SOURCE_DIR}/docs/examples/train_and_export.cpp)
target_link_libraries(train_and_export PRIVATE jit2onnx)
target_compile_options(train_and_export PRIVATE -O0)
