context:
  version: 0.1.0
  pytorch: 2.13.0

package:
  name: jit2onnx
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DCMAKE_INSTALL_LIBDIR=lib
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build
    - cp -r plugin/python/. "$SP_DIR"
    - cp build/python/jit2onnx/built_for.json "$SP_DIR/jit2onnx"
    - mkdir "$SP_DIR/jit2onnx/lib"
    - ln -sr "$PREFIX/lib/libjit2onnx.so" "$SP_DIR/jit2onnx/lib"

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
  host:
    - python
    - pytorch ==${{ pytorch }} cpu*
    - libonnx 1.22.*
    - libprotobuf
    - libabseil
    - mimalloc
    - cli11
    - nlohmann_json 3.*
  run:
    - python
    - numpy
    # LibTorch's C++ interface changes even in a patch release.
    - pytorch ==${{ pytorch }}

tests:
  - script:
      - jit2onnx --version | grep -F "jit2onnx ${{ version }}"
      - python -c "import torch; torch.jit.script(torch.nn.Linear(4, 3).eval()).save('model.pt')"
      - jit2onnx model.pt --input 'x:float32[n,4]' --verify
      - python test/install/use_package.py
      - cmake -S test/install/consumer -B consumer -G Ninja
        -DCMAKE_PREFIX_PATH="$(python -c 'import jit2onnx; print(jit2onnx.cmake_prefix_path)')"
      - cmake --build consumer
      - consumer/released model.pt released.onnx
    files:
      source:
        - test/install/
    requirements:
      run:
        - onnx
        - onnxruntime * *cpu
        - onnxruntime-cpp * *cpu
        - cxx-compiler
        - cmake
        - ninja

about:
  summary: Exports PyTorch models to ONNX, or says why it cannot
