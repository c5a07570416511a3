# A user's project, which gets jit2onnx in the way that ROUTE names.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory(${CHECKOUT} ${CHECKOUT}/build)
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  # The folders are chosen for ccache's sake. Cloning removes the inner one.
  FetchContent_Declare(jit2onnx GIT_REPOSITORY ${REPOSITORY} GIT_TAG main
    SOURCE_DIR ${CHECKOUT} BINARY_DIR ${CHECKOUT}/build
    PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build)
  FetchContent_MakeAvailable(jit2onnx)
else()
  find_package(jit2onnx 0.1 REQUIRED)
endif()

add_library(rules SHARED rules.cpp)
target_link_libraries(rules PRIVATE jit2onnx::jit2onnx)
add_executable(convert convert.cpp)
target_link_libraries(convert PRIVATE jit2onnx::jit2onnx)
add_executable(released released.cpp)
target_link_libraries(released PRIVATE jit2onnx::jit2onnx)
add_custom_target(version ALL COMMAND jit2onnx::command --version)
