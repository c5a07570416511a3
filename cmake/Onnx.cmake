# Defines jit2onnx_onnx: an installed libonnx, or else the part that is needed, built from the
# sources in Python's onnx package. Sets `bundled_protobuf` to a library that must be shipped.

set(oldest_onnx 1.22)

# Sets `protobuf`, the library to link, and `protoc`, the command that runs its compiler.
macro(jit2onnx_find_protobuf)
  # Torch's CMake package defines an empty protobuf::libprotobuf for its hidden protobuf.
  if(NOT TARGET protobuf::libprotobuf)
    find_package(Protobuf CONFIG QUIET)
  endif()
  if(TARGET protobuf::libprotobuf AND TARGET protobuf::protoc)
    set(protobuf protobuf::libprotobuf)
    set(protoc $<TARGET_FILE:protobuf::protoc>)
  else()
    # Debian's has no CMake package, and its static library cannot go into a shared one.
    foreach(attempt installed downloaded)
      find_library(JIT2ONNX_PROTOBUF_LIBRARY libprotobuf-lite.so)
      find_path(JIT2ONNX_PROTOBUF_HEADERS google/protobuf/message_lite.h)
      find_program(JIT2ONNX_PROTOC protoc)
      if(NOT (JIT2ONNX_PROTOBUF_LIBRARY AND JIT2ONNX_PROTOBUF_HEADERS AND JIT2ONNX_PROTOC))
        jit2onnx_missing(${attempt} "protobuf's C++ library and compiler"
          DEBIAN libprotobuf-dev protobuf-compiler CONDA libprotobuf)
      endif()
    endforeach()
    set(protobuf ${JIT2ONNX_PROTOBUF_LIBRARY})
    set(bundled_protobuf ${JIT2ONNX_PROTOBUF_LIBRARY})
    set(protoc ${CMAKE_COMMAND} -E env
      --modify LD_LIBRARY_PATH=path_list_prepend:${downloaded_libraries} ${JIT2ONNX_PROTOC})
  endif()
endmacro()

function(jit2onnx_build_onnx package)
  # Only this folder of site-packages may be on the include path.
  set(headers ${PROJECT_BINARY_DIR}/onnx/headers)
  set(generated ${PROJECT_BINARY_DIR}/onnx/generated)
  file(MAKE_DIRECTORY ${headers} ${generated})
  file(CREATE_LINK ${package} ${headers}/onnx SYMBOLIC)

  foreach(name onnx-ml onnx-operators-ml onnx-data)
    set(stem ${generated}/onnx/${name})
    add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h
      COMMAND ${protoc} -I ${headers} --cpp_out ${generated} onnx/${name}.proto
      DEPENDS ${package}/${name}.proto VERBATIM)
    list(APPEND messages ${stem}.pb.cc)
  endforeach()
  add_library(jit2onnx_onnx_messages STATIC ${messages})
  target_include_directories(jit2onnx_onnx_messages SYSTEM PUBLIC ${generated} ${headers})
  target_compile_definitions(jit2onnx_onnx_messages PUBLIC
    ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO=1 __ONNX_NO_DOC_STRINGS)
  target_link_libraries(jit2onnx_onnx_messages PUBLIC jit2onnx_protobuf_headers ${protobuf})

  set(patterns common defs inliner shape_inference version_converter)
  list(TRANSFORM patterns REPLACE ".+" "${headers}/onnx/\\0/*.cc")
  file(GLOB_RECURSE sources ${patterns})
  add_library(jit2onnx_onnx_schemas STATIC ${sources} ${headers}/onnx/checker.cc)
  target_link_libraries(jit2onnx_onnx_schemas PUBLIC jit2onnx_onnx_messages)
  target_precompile_headers(jit2onnx_onnx_schemas PRIVATE <onnx/defs/schema.h>)
  # These are long tables that run once. Optimizing them would add minutes to the build.
  target_compile_options(jit2onnx_onnx_schemas PRIVATE -O0 -w)
endfunction()

add_library(jit2onnx_onnx INTERFACE)
add_library(jit2onnx_protobuf_headers INTERFACE)
find_package(ONNX ${oldest_onnx} CONFIG QUIET)
jit2onnx_find_protobuf()
if(ONNX_FOUND)
  target_link_libraries(jit2onnx_onnx INTERFACE ONNX::onnx ${protobuf})
elseif(EXISTS ${JIT2ONNX_ONNX_SOURCES}/defs/schema.cc)
  jit2onnx_build_onnx(${JIT2ONNX_ONNX_SOURCES})
  target_link_libraries(jit2onnx_onnx INTERFACE jit2onnx_onnx_schemas)
  target_link_options(jit2onnx_onnx INTERFACE
    LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/hide_onnx.map)
else()
  message(FATAL_ERROR "jit2onnx needs ONNX ${oldest_onnx}. Add libonnx's folder to "
    "CMAKE_PREFIX_PATH, or set JIT2ONNX_ONNX_SOURCES to the folder of Python's onnx package.")
endif()

# The headers of LibTorch's hidden protobuf would shadow the real ones, so those get a folder of
# their own, which comes first.
if(TARGET ${protobuf})
  get_target_property(hints ${protobuf} INTERFACE_INCLUDE_DIRECTORIES)
  find_path(JIT2ONNX_PROTOBUF_HEADERS google/protobuf/message_lite.h
    PATHS ${hints} REQUIRED NO_DEFAULT_PATH)
endif()
if(NOT JIT2ONNX_PROTOBUF_HEADERS PATH_EQUAL ${torch_prefix}/include)
  set(folder ${PROJECT_BINARY_DIR}/protobuf)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${JIT2ONNX_PROTOBUF_HEADERS}/google ${folder}/google SYMBOLIC)
  target_include_directories(jit2onnx_protobuf_headers SYSTEM INTERFACE ${folder})
endif()
