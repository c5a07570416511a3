cmake_minimum_required(VERSION 3.25)
project(acme LANGUAGES CXX)

find_package(jit2onnx REQUIRED)

add_library(acme SHARED operators.cpp symbolics.cpp)
target_link_libraries(acme PRIVATE jit2onnx::jit2onnx)
