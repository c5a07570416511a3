# One library for each folder of C++. Compile time is nearly all headers, so there are two
# precompiled ones: LibTorch's IR for the few sources that need it, and the standard library.

add_library(jit2onnx_settings INTERFACE)
target_include_directories(jit2onnx_settings INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/passes/include ${PROJECT_SOURCE_DIR}/plugin/include)
target_compile_definitions(jit2onnx_settings INTERFACE JIT2ONNX_VERSION="${PROJECT_VERSION}")
target_compile_options(jit2onnx_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-maybe-uninitialized -fno-semantic-interposition -fPIC)
target_link_libraries(jit2onnx_settings INTERFACE
  jit2onnx_protobuf_headers jit2onnx::torch jit2onnx_onnx CLI11::CLI11 nlohmann_json::nlohmann_json)

function(jit2onnx_add_objects name kind)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE jit2onnx_settings)
  if(kind STREQUAL "torch")
    # LibTorch is built with this, and without it RecordFunction has another layout.
    target_compile_definitions(${name} PRIVATE NDEBUG)
  endif()
  if(NOT name STREQUAL "jit2onnx_headers_${kind}")
    target_precompile_headers(${name} REUSE_FROM jit2onnx_headers_${kind})
  endif()
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
jit2onnx_add_objects(jit2onnx_headers_light light ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(jit2onnx_headers_light PRIVATE <algorithm> <cmath> <deque> <functional>
  <map> <memory> <optional> <set> <span> <sstream> <string> <unordered_map> <unordered_set>
  <variant> <vector>)
jit2onnx_add_objects(jit2onnx_headers_torch torch ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(jit2onnx_headers_torch PRIVATE
  <torch/csrc/jit/api/module.h> <torch/csrc/jit/ir/ir.h>)

# jit2onnx_folder(some/folder [USES folder...] [TORCH [EXCEPT file...] | TORCH_IN file...]
#                 [GENERATED source...])
#
# Makes the library jit2onnx_some_folder of all the sources under it. USES names the folders that
# it may include, along with those that they may. Each must be declared earlier, which rules out a
# circle. TORCH and TORCH_IN say which sources include LibTorch's headers. test/test_layout.py holds
# the sources to both.
function(jit2onnx_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 given TORCH "" "USES;EXCEPT;TORCH_IN;GENERATED")
  string(REPLACE / _ library jit2onnx_${folder})
  add_library(${library} INTERFACE)
  foreach(used ${given_USES})
    string(REPLACE / _ used_library jit2onnx_${used})
    if(NOT TARGET ${used_library})
      message(FATAL_ERROR "${folder} uses ${used}, which must be declared before it")
    endif()
    target_link_libraries(${library} INTERFACE ${used_library})
  endforeach()

  file(GLOB_RECURSE others CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  set(named ${given_EXCEPT} ${given_TORCH_IN})
  list(TRANSFORM named PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  list(REMOVE_ITEM others ${named} "")
  if(given_TORCH)
    set(sources_torch ${others})
    set(sources_light ${named} ${given_GENERATED})
  else()
    set(sources_torch ${named})
    set(sources_light ${others} ${given_GENERATED})
  endif()
  foreach(kind light torch)
    if(sources_${kind})
      jit2onnx_add_objects(${library}_${kind} ${kind} ${sources_${kind}})
      set_property(TARGET ${library} APPEND PROPERTY OBJECTS $<TARGET_OBJECTS:${library}_${kind}>)
    endif()
  endforeach()
  set_property(GLOBAL APPEND PROPERTY jit2onnx_folders ${library})
endfunction()

# Puts the code of these folders' libraries into a shared library or a program.
function(jit2onnx_link_folders target)
  foreach(library ${ARGN})
    get_property(objects TARGET ${library} PROPERTY OBJECTS)
    target_sources(${target} PRIVATE ${objects})
  endforeach()
endfunction()
