# By itself, llama.cpp is built for AVX2. This adds what else the machine has, unless PORTABLE is set.
# AMX stays off: GCC 12 optimises away ggml's tile configuration, and the first product then crashes.

cpu_lists = $(shell grep -sqw $1 /proc/cpuinfo && echo found)
cpu_has = $(if $(PORTABLE),OFF,$(if $(call cpu_lists,$1),ON,OFF))

ifeq ($(shell uname -sm),Linux x86_64)
export GGML_AVX_VNNI := $(call cpu_has,avx_vnni)
export GGML_AVX512 := $(call cpu_has,avx512bw)
export GGML_AVX512_VNNI := $(call cpu_has,avx512_vnni)
export GGML_AVX512_VBMI := $(call cpu_has,avx512vbmi)
export GGML_AVX512_BF16 := $(call cpu_has,avx512_bf16)
endif
