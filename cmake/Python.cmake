# The Python package. In a wheel, its folder is also the prefix of the C++ installation.

set(python ${PROJECT_BINARY_DIR}/python)
if(torch_shares_protobuf)
  set(shares true)
else()
  set(shares false)
endif()
file(CONFIGURE OUTPUT ${python}/jit2onnx/built_for.json
  CONTENT [[{"release": "@JIT2ONNX_TORCH_VERSION@", "shares_protobuf": @shares@}]] @ONLY)

# Assembled from links, so that it is usable straight from the build folder.
set(sources ${PROJECT_SOURCE_DIR}/plugin/python)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${sources}
  ${sources}/*.py ${sources}/*.typed)
foreach(file ${python_files})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${python}/${folder})
  file(CREATE_LINK ${sources}/${file} ${python}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${python}/jit2onnx/lib SYMBOLIC)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${python}/jit2onnx/bin SYMBOLIC)

if(for_pip)
  install(DIRECTORY ${sources}/ DESTINATION ${SKBUILD_PLATLIB_DIR} PATTERN __pycache__ EXCLUDE)
  install(FILES ${python}/jit2onnx/built_for.json DESTINATION .)
endif()
