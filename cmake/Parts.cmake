# Compile time is nearly all headers. Sources fall into two kinds, each with its own precompiled
# header: the few that need LibTorch's IR, and the many that need only the standard library.

add_library(jit2onnx_settings INTERFACE)
target_include_directories(jit2onnx_settings INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/passes/include ${PROJECT_SOURCE_DIR}/plugin/include)
target_compile_definitions(jit2onnx_settings INTERFACE JIT2ONNX_VERSION="${PROJECT_VERSION}")
target_compile_options(jit2onnx_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-maybe-uninitialized -fno-semantic-interposition -fPIC)
target_link_libraries(jit2onnx_settings INTERFACE
  jit2onnx_protobuf_headers jit2onnx::torch jit2onnx_onnx CLI11::CLI11 nlohmann_json::nlohmann_json)

# Adds the sources to `target`, each compiled as its kind.
function(jit2onnx_add_sources target)
  foreach(source ${ARGN})
    file(STRINGS ${source} heavy REGEX
      "^#include (<torch/|<ATen/|.*(passes|ivalues|operation|constant_data|lower|model_proto|commit|walk|dispatcher|arguments|primitives|archive|source_map|examples)\\.h)")
    if(heavy)
      list(APPEND sources_torch ${source})
    else()
      list(APPEND sources_light ${source})
    endif()
  endforeach()
  set(headers_light <algorithm> <cmath> <deque> <functional> <map> <memory> <optional> <set> <span>
    <sstream> <string> <unordered_map> <variant> <vector>)
  set(headers_torch <torch/csrc/jit/api/module.h> <torch/csrc/jit/ir/ir.h>)
  foreach(kind light torch)
    if(NOT sources_${kind})
      continue()
    endif()
    set(part ${target}_${kind})
    add_library(${part} OBJECT ${sources_${kind}})
    target_link_libraries(${part} PRIVATE jit2onnx_settings)
    if(kind STREQUAL "torch")
      # LibTorch is built with this, and without it RecordFunction has another layout.
      target_compile_definitions(${part} PRIVATE NDEBUG)
    endif()
    if(target STREQUAL "jit2onnx")
      target_precompile_headers(${part} PRIVATE ${headers_${kind}})
    else()
      target_precompile_headers(${part} REUSE_FROM jit2onnx_${kind})
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
endfunction()
