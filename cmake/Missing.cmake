# What to do about a library that was not found. PyPI has no C++ protobuf and no CLI11, so a pip
# build takes them from the distribution, into its own folder. Nothing is installed.

set(downloads ${PROJECT_BINARY_DIR}/downloads)
set(downloaded_libraries ${downloads}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
list(APPEND CMAKE_PREFIX_PATH ${downloads}/usr)

# Unpacks the packages, and those of their dependencies that are not installed, in `downloads`.
function(jit2onnx_download)
  find_program(JIT2ONNX_APT apt-get)
  if(NOT JIT2ONNX_APT)
    return()
  endif()
  list(JOIN ARGN ", " names)
  message(STATUS "jit2onnx: downloading ${names}")
  file(MAKE_DIRECTORY ${downloads}/apt/archives/partial ${downloads}/apt/lists/partial)
  set(apt ${JIT2ONNX_APT} -qq -o Debug::NoLocking=1 -o Dir::Cache=${downloads}/apt)
  set(download install --download-only --no-install-recommends ${ARGN})
  execute_process(COMMAND ${apt} ${download} RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    # The system's package lists may be stale, and containers have none.
    list(APPEND apt -o Dir::State::Lists=${downloads}/apt/lists)
    execute_process(COMMAND ${apt} update)
    execute_process(COMMAND ${apt} ${download})
  endif()

  file(GLOB packages ${downloads}/apt/archives/*.deb)
  foreach(package ${packages})
    execute_process(COMMAND dpkg-deb --extract ${package} ${downloads} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  # A -dev package has links to libraries, which were not downloaded if they are installed.
  file(GLOB links ${downloaded_libraries}/*.so)
  foreach(link ${links})
    if(NOT EXISTS ${link})
      file(READ_SYMLINK ${link} name)
      file(CREATE_LINK /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/${name} ${link} SYMBOLIC)
    endif()
  endforeach()
endfunction()

# Call this when a search has failed: the first `attempt` is "installed", the second "downloaded".
function(jit2onnx_missing attempt what)
  cmake_parse_arguments(PARSE_ARGV 2 packages "" "" "DEBIAN;CONDA")
  if(JIT2ONNX_DOWNLOAD_MISSING AND attempt STREQUAL "installed")
    jit2onnx_download(${packages_DEBIAN})
    return()
  endif()
  list(JOIN packages_DEBIAN " " debian)
  list(JOIN packages_CONDA " " conda)
  message(FATAL_ERROR "jit2onnx needs ${what}. Add the folder to CMAKE_PREFIX_PATH, or run one of:\n"
    "  apt-get install ${debian}\n  conda install ${conda}\n")
endfunction()
