# The package that find_package(jit2onnx) loads, from the build folder or from an installation.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Release 0.1 had the parts of symbolic/rule.h at these paths, where programs may still look.
set(former_headers ${PROJECT_BINARY_DIR}/former_headers)
foreach(name build/arithmetic build/conditions build/control build/indexing build/layers
    build/reduce build/sequences build/shapes build/sizes build/slicing core/call core/constant
    core/op core/promotion core/refusal core/registry)
  file(CONFIGURE OUTPUT ${former_headers}/symbolic/${name}.h
    CONTENT "#pragma once\n\n#include \"symbolic/rule.h\"\n")
endforeach()
target_include_directories(jit2onnx INTERFACE $<BUILD_INTERFACE:${former_headers}>)

set(config ${PROJECT_BINARY_DIR}/lib/cmake/jit2onnx)
if(for_pip)
  # The PyTorch of the build may be gone by the time that the wheel is installed.
  set(torch_hint "\${CMAKE_CURRENT_LIST_DIR}/../../../../torch/lib")
else()
  set(torch_hint ${torch_prefix}/lib)
endif()
configure_file(cmake/jit2onnxConfig.cmake.in ${config}/jit2onnxConfig.cmake @ONLY)
configure_file(cmake/LibTorch.cmake ${config}/LibTorch.cmake COPYONLY)
write_basic_package_version_file(${config}/jit2onnxConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
export(TARGETS jit2onnx jit2onnx_command NAMESPACE jit2onnx:: FILE ${config}/jit2onnxTargets.cmake)

if(NOT JIT2ONNX_INSTALL)
  return()
endif()

# The command finds the library by a relative path, so the installation can move.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE libraries_from_command)
set_property(TARGET jit2onnx_command APPEND PROPERTY INSTALL_RPATH
  "$ORIGIN/${libraries_from_command}")
if(bundled_protobuf)
  file(REAL_PATH ${bundled_protobuf} library)
  cmake_path(GET library FILENAME name)
  string(REGEX MATCH ".*\\.so\\.[0-9]+" soname ${name})
  install(FILES ${library} TYPE LIB RENAME ${soname})
  set_property(TARGET jit2onnx APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()
if(for_pip AND bundled_protobuf)
  set_property(TARGET jit2onnx jit2onnx_command APPEND PROPERTY INSTALL_RPATH
    "$ORIGIN/../../torch/lib")
else()
  set_target_properties(jit2onnx jit2onnx_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Of symbolic/, programs need what rule.h includes, by the paths that it has in the source.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/jit2onnx)
install(TARGETS jit2onnx EXPORT jit2onnx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${headers})
install(TARGETS jit2onnx_command EXPORT jit2onnx)
install(DIRECTORY passes/include/ plugin/include/ TYPE INCLUDE)
set(needed symbolic/rule.h)
set(installed)
while(needed)
  list(POP_FRONT needed header)
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${headers}/${folder})
  file(STRINGS ${header} included REGEX "^#include \"symbolic/")
  list(TRANSFORM included REPLACE ".*\"(.+)\".*" "\\1")
  list(APPEND needed ${included})
  list(REMOVE_ITEM needed ${installed})
endwhile()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${installed})
install(DIRECTORY ${former_headers}/ DESTINATION ${headers})

set(installed_config ${CMAKE_INSTALL_LIBDIR}/cmake/jit2onnx)
install(EXPORT jit2onnx NAMESPACE jit2onnx:: FILE jit2onnxTargets.cmake
  DESTINATION ${installed_config})
install(FILES ${config}/jit2onnxConfig.cmake ${config}/jit2onnxConfigVersion.cmake
  cmake/LibTorch.cmake DESTINATION ${installed_config})
