cmake_minimum_required(VERSION 3.25)
project(jit2onnx VERSION 0.1.0 LANGUAGES CXX)

option(JIT2ONNX_BUILD_TESTS "Build the tests, which need GoogleTest and ONNX Runtime" OFF)
option(JIT2ONNX_INSTALL "Add the rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags for release builds" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)
include(cmake/Families.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS symbolic/*.cpp passes/*.cpp plugin/*.cpp)
list(FILTER sources EXCLUDE REGEX "/plugin/command/")
jit2onnx_list_families(families)
add_library(jit2onnx SHARED)
add_library(jit2onnx::jit2onnx ALIAS jit2onnx)
jit2onnx_add_sources(jit2onnx ${sources} ${families})
target_include_directories(jit2onnx PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/passes/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/plugin/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(jit2onnx PUBLIC cxx_std_20)
target_link_libraries(jit2onnx
  PUBLIC jit2onnx::torch PRIVATE ONNX::onnx protobuf::libprotobuf ${CMAKE_DL_LIBS})
target_link_options(jit2onnx PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)

file(GLOB command_sources CONFIGURE_DEPENDS plugin/command/*.cpp)
add_executable(jit2onnx_command)
add_executable(jit2onnx::command ALIAS jit2onnx_command)
jit2onnx_add_sources(jit2onnx_command ${command_sources})
set_target_properties(jit2onnx_command PROPERTIES OUTPUT_NAME jit2onnx EXPORT_NAME command)
target_link_libraries(jit2onnx_command PRIVATE jit2onnx)
# Starting LibTorch and parsing an archive are a fifth malloc. The library leaves that choice open.
find_package(mimalloc QUIET)
if(mimalloc_FOUND)
  target_link_libraries(jit2onnx_command PRIVATE -Wl,--no-as-needed mimalloc)
endif()

include(cmake/Package.cmake)

# The Python package, assembled from links so that it is usable straight from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/jit2onnx)
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS plugin/python/jit2onnx/*.py plugin/python/jit2onnx/*.typed)
foreach(file ${python_files} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libjit2onnx.so)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(JIT2ONNX_BUILD_TESTS)
  add_subdirectory(test)
  # These belong to projects of their own. The target gives clang-tidy and editors their flags.
  file(GLOB consumer_sources CONFIGURE_DEPENDS docs/examples/*/*.cpp test/install/*/*.cpp)
  if(consumer_sources)
    add_library(jit2onnx_consumers OBJECT EXCLUDE_FROM_ALL ${consumer_sources})
    target_link_libraries(jit2onnx_consumers PRIVATE jit2onnx)
  endif()
endif()
