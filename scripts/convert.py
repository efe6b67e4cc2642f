"""Runs llama.cpp's own converter on a checkpoint, as the reference for GGUF files."""

import argparse
import importlib
import runpy
import sys
from pathlib import Path


def convert(llama_cpp: Path, model: Path, outputs: list[list[str]], rule: str | None) -> None:
    """Each of `outputs` holds the converter's arguments for one file."""
    sys.path[:0] = [str(llama_cpp), str(llama_cpp / "gguf-py")]
    if rule:
        # The converter knows tokenizers by a hash, which a made-up one does not have.
        text_model = importlib.import_module("conversion.base").TextModel
        text_model.get_vocab_base_pre = lambda _self, _tokenizer: rule
    # The llama.cpp that glanced links predates the fused tensors of Qwen3.5's delta nets.
    qwen = importlib.import_module("conversion.qwen").Qwen3_5TextModel
    qwen._SHARED_INPUT_MERGES = ()
    # transformers saves no layers for predicting further tokens, and the converter expects them.
    qwen.no_mtp = True
    for arguments in outputs:
        sys.argv = ["convert_hf_to_gguf.py", str(model), *arguments]
        runpy.run_path(str(llama_cpp / "convert_hf_to_gguf.py"), run_name="__main__")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path, help="a source tree of llama.cpp")
    parser.add_argument("model", help="a folder or a hub name")
    parser.add_argument("into", type=Path)
    parser.add_argument("--decoder", default="q8_0")
    parser.add_argument("--projector", default="f16")
    parser.add_argument("--rule", help="llama.cpp's name for the tokenizer's splitting rule")
    args = parser.parse_args()
    model = Path(args.model)
    if not model.is_dir():
        hub = importlib.import_module("huggingface_hub")
        model = Path(hub.snapshot_download(args.model, ignore_patterns=["onnx/*"]))
    args.into.mkdir(parents=True, exist_ok=True)
    decoder = ["--outtype", args.decoder, "--outfile", str(args.into / "decoder.gguf")]
    projector = ["--mmproj", "--outtype", args.projector, "--outfile", str(args.into / "mmproj.gguf")]
    convert(args.llama_cpp, model, [decoder, projector], args.rule)


if __name__ == "__main__":
    main()
