# What builds the wheel. manylinux_2_28 is the tag of PyTorch's own wheels.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - gxx_linux-64=12  # From 13, <iostream> needs a part of the C++ runtime that cannot be copied.
  - sysroot_linux-64=2.28
  - libprotobuf=3.19.4  # The last that was compiled for so old a C++ runtime.
  - cli11
  - nlohmann_json=3
  - cmake
  - ninja
  - ccache
  - auditwheel
  - patchelf
