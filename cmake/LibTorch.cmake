# Finds LibTorch, both for this build and for projects that use the installed package.
#
# Torch's own CMake package is not needed. In a CUDA build, such as the official wheel, it demands
# the CUDA toolkit, although only the CPU libraries are linked here.

# Sets JIT2ONNX_TORCH_LIBRARY. The search path comes first, and then the folders given.
function(jit2onnx_locate_torch)
  set(hints)
  if(TARGET torch_cpu)
    get_target_property(library torch_cpu LOCATION)
    set(JIT2ONNX_TORCH_LIBRARY ${library} PARENT_SCOPE)
    return()
  endif()
  if(Torch_DIR)
    set(hints ${Torch_DIR}/../../../lib)
  endif()
  # torch.utils.cmake_prefix_path ends in share/cmake.
  find_library(JIT2ONNX_TORCH_LIBRARY torch_cpu HINTS ${hints} ${ARGN} PATH_SUFFIXES ../../lib
    DOC "LibTorch's libtorch_cpu.so")
endfunction()

# Sets `result` to the folder with the include/ and lib/ of JIT2ONNX_TORCH_LIBRARY.
function(jit2onnx_torch_prefix result)
  get_filename_component(prefix ${JIT2ONNX_TORCH_LIBRARY}/../.. ABSOLUTE)
  if(NOT EXISTS ${prefix}/include/torch)
    # conda-forge's Python package has only links to the libraries, and no headers.
    file(REAL_PATH ${JIT2ONNX_TORCH_LIBRARY} library)
    get_filename_component(prefix ${library}/../.. ABSOLUTE)
  endif()
  set(${result} ${prefix} PARENT_SCOPE)
endfunction()

# Defines jit2onnx::torch from JIT2ONNX_TORCH_LIBRARY, and sets `version` to its release.
function(jit2onnx_import_torch version)
  jit2onnx_torch_prefix(prefix)
  set(headers ${prefix}/include)
  set(libraries ${prefix}/lib)

  set(numbers)
  foreach(header ${headers}/torch/headeronly/version.h
      ${headers}/torch/csrc/api/include/torch/version.h)
    if(NOT numbers AND EXISTS ${header})
      file(STRINGS ${header} numbers REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
    endif()
  endforeach()
  if(NOT numbers)
    message(FATAL_ERROR "${JIT2ONNX_TORCH_LIBRARY} has no headers in ${headers}")
  endif()
  list(TRANSFORM numbers REPLACE ".* " "")
  list(JOIN numbers . numbers)
  set(${version} ${numbers} PARENT_SCOPE)

  if(TARGET jit2onnx::torch)
    return()
  endif()
  add_library(jit2onnx::torch INTERFACE IMPORTED)
  if(TARGET torch)
    target_link_libraries(jit2onnx::torch INTERFACE torch)
  else()
    target_include_directories(jit2onnx::torch INTERFACE
      ${headers} ${headers}/torch/csrc/api/include)
    target_link_libraries(jit2onnx::torch INTERFACE
      ${libraries}/libtorch_cpu.so ${libraries}/libc10.so)
  endif()
  # What LibTorch itself depends on, such as a newer C++ runtime, is for the loader to find.
  target_link_options(jit2onnx::torch INTERFACE
    LINKER:-rpath-link,${libraries} LINKER:--allow-shlib-undefined)
endfunction()
