# MLX links a C library that also defines gguf_get_key, with another signature. The Makefile names
# this file in CMAKE_PROJECT_INCLUDE, which llama.cpp's build passes to CMake and MLX's does not.
add_compile_definitions(gguf_get_key=ggml_gguf_get_key)
