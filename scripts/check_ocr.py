"""Compares glanced's OCR with PP-OCR's recogniser on ONNX Runtime: what it reads, and how fast."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageDraw, ImageFont

TEXTS = [
    "87",
    "0005450",
    "12:30:05",
    "-318.42",
    "HP 87 MP 30",
    "94 km/h",
    "12.5K",
    "Build failed",
    "$1,250",
    "3/97",
]
# The two sides scale a crop with different code, which rounds differently.
TOLERANCE = 0.02
TIMED_VALUES = range(100, 400)
# Both sides wait this long between values, as they would between frames, and so start on a cold core.
PAUSE_MS = 20


def draw(text: str, width: int, size: int) -> Image.Image:
    picture = Image.new("RGB", (width, size * 3 // 2), (24, 28, 40))
    ImageDraw.Draw(picture).text((8, size // 8), text, (250, 220, 120), ImageFont.load_default(size))
    return picture


class Peer:
    """PP-OCR's recogniser on one core."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(next(folder.glob("*rec*.onnx")), options)
        alphabet = self.session.get_modelmeta().custom_metadata_map["character"].splitlines()
        self.classes = ["", *alphabet, " "]

    def read(self, picture: Image.Image) -> list[tuple[str, float]]:
        width = round(picture.width * 48 / picture.height / 8) * 8
        pixels = np.asarray(picture.resize((width, 48), Image.Resampling.BILINEAR), np.float32)
        steps = self.session.run(None, {"x": pixels[None, :, :, ::-1].transpose(0, 3, 1, 2) / 127.5 - 1})[0][
            0
        ]
        runs = itertools.groupby(zip(steps.argmax(1), steps.max(1)), lambda step: step[0])
        return [(self.classes[index], float(max(p for _, p in run))) for index, run in runs if index]


def prepare(folder: Path) -> None:
    (folder / "timed").mkdir(parents=True, exist_ok=True)
    for index, text in enumerate(TEXTS):
        size = 14 + 3 * index
        draw(text, 16 + len(text) * size * 2 // 3, size).save(folder / f"{index}.png")
    for value in TIMED_VALUES:
        draw(str(value), 114, 30).save(folder / "timed" / f"{value}.png")


def compare_readings(folder: Path, peer: Peer) -> None:
    worst = 0.0
    for index, ours in enumerate(json.loads((folder / "readings.json").read_text())):
        theirs = peer.read(Image.open(folder / f"{index}.png"))
        texts = ["".join(char for char, _ in side).strip() for side in (ours, theirs)]
        if texts[0] != texts[1]:
            sys.exit(f"crop {index}: glanced read {texts[0]!r}, and ONNX Runtime {texts[1]!r}")
        confidences = ([p for char, p in side if char != " "] for side in (ours, theirs))
        worst = max(worst, *(abs(a - b) for a, b in zip(*confidences)))
    print(f"{len(TEXTS)} texts are equal, and confidences differ by at most {worst:.4f}")
    if worst > TOLERANCE:
        sys.exit(f"that is more than {TOLERANCE}")


def compare_speed(folder: Path, peer: Peer, glanced: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    config = folder / "config.toml"
    config.write_text('[[watch]]\nname = "n"\nask = "What number is shown?"\ntype = "integer"\n')
    command: list[str | Path] = [
        glanced,
        "replay",
        "--json",
        "--realtime",
        "--every",
        f"{PAUSE_MS}ms",
        "--config",
        config,
        folder / "timed",
    ]
    lines = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    ours = statistics.median(line["latency_ms"] for line in lines if line.get("served_by") == "ocr")
    times = []
    for value in TIMED_VALUES:
        picture = Image.open(folder / "timed" / f"{value}.png").convert("RGB")
        time.sleep(PAUSE_MS / 1000)
        began = time.perf_counter()
        peer.read(picture)
        times.append(1000 * (time.perf_counter() - began))
    theirs = statistics.median(times)
    print(f"a new value takes {ours:.2f} ms from capture to reading, and {theirs:.2f} ms on ONNX Runtime")
    print(f"glanced is {theirs / ours:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "compare"])
    parser.add_argument("folder", type=Path, help="where the crops and glanced's readings of them go")
    parser.add_argument("--models", type=Path, help="a folder with PP-OCR's models")
    parser.add_argument("--glanced", type=Path, help="the binary to time")
    args = parser.parse_args()
    if args.step == "prepare":
        prepare(args.folder)
    else:
        peer = Peer(args.models)
        compare_readings(args.folder, peer)
        compare_speed(args.folder, peer, args.glanced)


if __name__ == "__main__":
    main()
