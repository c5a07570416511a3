# What builds the wheel. manylinux_2_28 is the tag of PyTorch's own wheels.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - gxx_linux-64=12  # A newer one needs more of a newer C++ runtime.
  - sysroot_linux-64=2.28
  - libprotobuf=3.19.4  # This build needs nothing that the oldest C++ runtime lacks.
  - cli11
  - nlohmann_json=3
  - cmake
  - ninja
  - ccache
  - auditwheel
  - patchelf
