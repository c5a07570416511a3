# The C++ runtime that manylinux_2_28 promises. The compiler's packages would replace it.
channels:
  - conda-forge
dependencies:
  - libstdcxx-ng=7.5
