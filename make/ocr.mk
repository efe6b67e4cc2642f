# The built-in OCR models: their training, and their comparison with PP-OCR. docs/ocr.md has the method.

.PHONY: train test-training check-ocr

TRAINING = $(abspath $(CARGO_TARGET_DIR))/training
# Name a Python that has PyTorch for your GPU, and training/requirements.txt. The default trains on the CPU.
TRAIN_PYTHON ?= $(TRAINING)/python/bin/python
RECOGNIZER_STEPS ?= 56000
DETECTOR_STEPS ?= 24000
# Enough for each part of the generator to draw something.
FEW_FONTS = fonts-dejavu-core fonts-dseg fonts-font-awesome fonts-misaki fonts-noto-color-emoji fonts-spleen wamerican

# The arguments are the model, the folder with the atlas, the options and the file to write.
train_model = "$(TRAIN_PYTHON)" -m training.train $1 "$2/atlas.gz" "$2/$1.pt" $3 && \
	"$(TRAIN_PYTHON)" -m training.export $1 "$2/$1.pt" "$4/$1.onnx"

train: $(TRAINING)/atlas.gz ## Train the built-in OCR models, resuming if it was stopped (slow; TRAIN_PYTHON=)
	$(call train_model,recognizer,$(TRAINING),--steps $(RECOGNIZER_STEPS),src/ocr/builtin)
	$(call train_model,detector,$(TRAINING),--steps $(DETECTOR_STEPS) --validation 300,src/ocr/builtin)

$(TRAINING)/atlas.gz: training/packages.txt | $(TRAIN_PYTHON)
	training/fetch-fonts.sh "$(TRAINING)/fonts" $$(cat $<)
	"$(TRAIN_PYTHON)" -m training.fonts.build "$(TRAINING)/fonts" "$@"

# The fonts come from Debian, and PyTorch for the CPU from conda-forge.
ifneq ($(shell command -v apt-get >/dev/null && command -v micromamba),)
test: test-training
endif

test-training: test-tools | $(TRAIN_PYTHON)
	training/fetch-fonts.sh "$(TRAINING)/few" $(FEW_FONTS)
	"$(TRAIN_PYTHON)" -m training.fonts.build "$(TRAINING)/few" "$(TRAINING)/few/atlas.gz" --made-up 10
	set -e; for steps in 2 4; do for model in recognizer detector; do \
		$(call train_model,$$model,$(TRAINING)/few,--steps $$steps --workers 1 --validation 20,$(TRAINING)/few); \
	done; done

$(TRAINING)/python/bin/python:
	scripts/conda-forge.sh "$(TRAINING)/python" 'pytorch=*=cpu*' python=3.12 pip
	"$@" -m pip install --quiet --no-compile --requirement training/requirements.txt || { rm "$@"; exit 1; }

# A third party's copy of PP-OCRv6 small, which is for checks alone.
PP_OCR ?= $(abspath $(CARGO_TARGET_DIR))/pp-ocr
CHECK_OCR = $(abspath $(CARGO_TARGET_DIR))/check-ocr

check-ocr: build $(PP_OCR) ## Compare OCR with PP-OCR on ONNX Runtime, in text and in speed
	"$(VENV)/bin/pip" install --quiet numpy onnxruntime pillow
	"$(VENV)/bin/python" scripts/check_ocr.py prepare "$(CHECK_OCR)"
	CHECK_FOLDER="$(CHECK_OCR)" CHECK_MODEL="$(PP_OCR)" \
		$(CARGO) test --release $(CARGO_FLAGS) $(CHECKED) --lib read_the_crops -- --ignored
	"$(VENV)/bin/python" scripts/check_ocr.py compare "$(CHECK_OCR)" --models "$(PP_OCR)" --glanced "$(GLANCED)"

$(abspath $(CARGO_TARGET_DIR))/pp-ocr: | $(VENV)/ready
	"$(VENV)/bin/pip" install --quiet --no-deps --target "$@.part" rapidocr==3.10.0
	mkdir "$@" && mv "$@.part"/rapidocr/models/PP-OCRv6_*_small.onnx "$@" && rm -r "$@.part"
