"""Compares glanced's import of a model with the one that llama.cpp's converter made."""

import argparse
import importlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Keys that only one side writes, and that change nothing that glanced computes.
ONE_SIDED = re.compile(
    r"GGUF\..*|glanced\..*"
    r"|general\.(?!architecture|type|file_type|quantization_version).*"
    r"|tokenizer\.ggml\.(add_(bos_token|eos_token|sep_token|space_prefix)|clean_spaces)"
)


def keys(file: Any) -> dict[str, object]:
    fields = file.fields.items()
    return {key: (it.types, it.contents()) for key, it in fields if not ONE_SIDED.fullmatch(key)}


def tensors(file: Any) -> dict[str, object]:
    return {it.name: (it.tensor_type.name, it.shape.tolist(), it.data.tobytes()) for it in file.tensors}


def differences(ours: dict[str, object], theirs: dict[str, object]) -> Iterator[str]:
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            yield f"{name}: ours {str(ours.get(name))[:120]}, theirs {str(theirs.get(name))[:120]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path, help="a source tree of llama.cpp")
    parser.add_argument("ours", type=Path)
    parser.add_argument("theirs", type=Path)
    args = parser.parse_args()
    sys.path.insert(0, str(args.llama_cpp / "gguf-py"))
    reader = importlib.import_module("gguf").GGUFReader
    failed = False
    for name in ["decoder.gguf", "mmproj.gguf"]:
        ours, theirs = reader(args.ours / name), reader(args.theirs / name)
        for part in [keys, tensors]:
            expected = part(theirs)
            found = list(differences(part(ours), expected))
            print(f"{name}: {len(expected)} {part.__name__}, {len(found)} differ", *found, sep="\n  ")
            failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
