# Links C++20 code so that it runs on the C++ runtime in OLDEST_RUNTIME, as Red Hat's toolsets do.
#
# What that runtime has comes from it, and so is shared with LibTorch: exceptions, locales, streams.
# Only the newer functions are copied in, from the compiler's static library, and hidden.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OLDEST_RUNTIME)
set(CMAKE_CXX_COMPILER_LAUNCHER ccache)
set(CMAKE_CXX_STANDARD_LIBRARIES
  "${OLDEST_RUNTIME}/lib/libstdc++.so.6 -l:libstdc++.a -Wl,--exclude-libs,libstdc++.a -pthread")

# conda-forge's compiler would add its own folder to the run-time search path.
set(plain_specs ${CMAKE_BINARY_DIR}/plain.specs)
execute_process(COMMAND $ENV{CXX} -dumpspecs OUTPUT_FILE ${plain_specs} COMMAND_ERROR_IS_FATAL ANY)
string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -specs=${plain_specs}")
