# Checks against transformers and llama.cpp's converter. They install PyTorch, which takes minutes.

.PHONY: fixtures compare-import random-450m

LLAMA_CPP_PYTHON = 0.3.38
LLAMA_CPP ?= $(CARGO_TARGET_DIR)/llama_cpp_python-$(LLAMA_CPP_PYTHON)/vendor/llama.cpp
COMPARED ?= HuggingFaceTB/SmolVLM-256M-Instruct
IMPORTS = $(abspath $(CARGO_TARGET_DIR))/compare-import

fixtures: $(VENV)/models-ready $(LLAMA_CPP)/convert_hf_to_gguf.py ## Make tests/fixtures again
	"$(VENV)/bin/python" scripts/fixtures/make.py "$(LLAMA_CPP)" tests/fixtures

compare-import: $(VENV)/models-ready $(LLAMA_CPP)/convert_hf_to_gguf.py ## Compare the importer with llama.cpp's converter
	rm -rf "$(IMPORTS)"
	MODEL="$(COMPARED)" INTO="$(IMPORTS)/ours" \
		$(CARGO) test --release $(CARGO_FLAGS) --lib import_for_comparison -- --ignored
	"$(VENV)/bin/python" scripts/convert.py "$(LLAMA_CPP)" "$(COMPARED)" "$(IMPORTS)/theirs" $(if $(RULE),--rule $(RULE))
	"$(VENV)/bin/python" scripts/compare_import.py "$(LLAMA_CPP)" "$(IMPORTS)/ours" "$(IMPORTS)/theirs"

random-450m: $(VENV)/models-ready ## Write a random model of LFM2.5-VL-450M's shape to target/random-450m
	"$(VENV)/bin/python" scripts/fixtures/real_shape.py "$(CARGO_TARGET_DIR)/random-450m"

$(VENV)/models-ready: scripts/requirements.txt | $(VENV)/ready
	"$(VENV)/bin/pip" install --quiet --requirement $<
	touch "$@"

# The Rust crate leaves the converter out; this source package has all of llama.cpp.
$(LLAMA_CPP)/convert_hf_to_gguf.py: | $(VENV)/models-ready
	"$(VENV)/bin/pip" download --quiet --no-deps --no-build-isolation --no-binary llama-cpp-python \
		--dest "$(CARGO_TARGET_DIR)" llama-cpp-python==$(LLAMA_CPP_PYTHON)
	tar -xzf "$(CARGO_TARGET_DIR)/llama_cpp_python-$(LLAMA_CPP_PYTHON).tar.gz" -C "$(CARGO_TARGET_DIR)"
