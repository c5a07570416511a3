cmake_minimum_required(VERSION 3.25)
project(jit2onnx VERSION 0.1.0 LANGUAGES CXX)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(for_pip ON)
endif()
option(JIT2ONNX_BUILD_TESTS "Build the tests, which need GoogleTest and ONNX Runtime" OFF)
option(JIT2ONNX_INSTALL "Add the rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(JIT2ONNX_DOWNLOAD_MISSING "Unpack missing libraries from apt in the build folder" ${for_pip})
set(JIT2ONNX_ONNX_SOURCES "" CACHE PATH "Python's onnx package, to build from if there is no libonnx")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags for release builds" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Folder.cmake)
include(cmake/Families.cmake)
include(cmake/Layout.cmake)

get_property(folders GLOBAL PROPERTY jit2onnx_folders)
list(REMOVE_ITEM folders jit2onnx_plugin_command)
add_library(jit2onnx SHARED)
add_library(jit2onnx::jit2onnx ALIAS jit2onnx)
jit2onnx_link_folders(jit2onnx ${folders})
target_include_directories(jit2onnx PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/passes/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/plugin/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(jit2onnx PUBLIC cxx_std_20)
target_link_libraries(jit2onnx PUBLIC jit2onnx::torch PRIVATE jit2onnx_onnx ${CMAKE_DL_LIBS})
target_link_options(jit2onnx PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)
# Each minor release may change the layout of the option structs. A wheel cannot hold the links.
if(NOT for_pip)
  set_target_properties(jit2onnx PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

add_executable(jit2onnx_command)
add_executable(jit2onnx::command ALIAS jit2onnx_command)
jit2onnx_link_folders(jit2onnx_command jit2onnx_plugin_command)
set_target_properties(jit2onnx_command PROPERTIES OUTPUT_NAME jit2onnx EXPORT_NAME command)
target_link_libraries(jit2onnx_command PRIVATE jit2onnx)
# Starting LibTorch and parsing an archive are a fifth malloc. The library leaves that choice open.
find_package(mimalloc QUIET)
if(mimalloc_FOUND)
  target_link_libraries(jit2onnx_command PRIVATE -Wl,--no-as-needed mimalloc)
endif()

include(cmake/Package.cmake)
include(cmake/Python.cmake)

if(JIT2ONNX_BUILD_TESTS)
  add_subdirectory(test)
  # These belong to projects of their own. The target gives clang-tidy and editors their flags.
  file(GLOB consumer_sources CONFIGURE_DEPENDS docs/examples/*/*.cpp test/install/*/*.cpp)
  if(consumer_sources)
    add_library(jit2onnx_consumers OBJECT EXCLUDE_FROM_ALL ${consumer_sources})
    target_link_libraries(jit2onnx_consumers PRIVATE jit2onnx)
  endif()
endif()
