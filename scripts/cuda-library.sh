#!/bin/sh
# Builds llama.cpp's CUDA back end alone, for GGML_BACKEND_PATH. Needs cmake and nvcc, but no Rust.
# usage: cuda-library.sh LLAMA_CPP_SOURCE INTO [CMAKE_FLAG...]
set -eu

source=$1 into=$2
shift 2
cmake -S "$source" -B "$into" -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON \
    -DBUILD_SHARED_LIBS=ON -DGGML_BACKEND_DL=ON -DGGML_CPU=OFF -DGGML_CUDA=ON -DGGML_CUDA_NCCL=OFF \
    -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TOOLS=OFF -DLLAMA_BUILD_APP=OFF "$@"
cmake --build "$into" --parallel "$(getconf _NPROCESSORS_ONLN)" --target ggml-cuda
echo "Run glanced with GGML_BACKEND_PATH=$into/bin/libggml-cuda.so"
