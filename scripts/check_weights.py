"""Compares glanced with transformers on a real model: the prompt's token ids, and the value read.

`make check-weights` runs `prepare`, then glanced on the folder, then `compare`.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import torch
from PIL import Image, ImageDraw, ImageFont
from transformers import AutoModelForImageTextToText, AutoProcessor

QUESTION = "What number is shown?"
CASES = 10


def recorded(traces: Path) -> list[Image.Image]:
    """Crops of numbers from recordings, spread over their regions."""
    regions = [
        (path.parent, region)
        for path in sorted(traces.glob("*/trace.json"))
        for region in json.loads(path.read_text())["regions"]
        if region["type"] == "integer"
    ]
    crops = []
    for index in range(CASES if regions else 0):
        folder, region = regions[index % len(regions)]
        x, y, width, height = region["rect"]
        frame = Image.open(folder / f"{20 + 2 * index:03}.png").convert("RGB")
        crops.append(frame.crop((x, y, x + width, y + height)))
    return crops


def drawn(size: tuple[int, int], number: int) -> Image.Image:
    image = Image.new("RGB", size, (24, 28, 40))
    font = ImageFont.load_default(size[1] // 2)
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), str(number), "white", font, anchor="mm")
    return image


def prepare(folder: Path, traces: Path, tiled: bool) -> None:
    images = recorded(traces)
    if not images:
        print(f"no recordings in {traces}: using drawn numbers")
        images = [drawn((120, 70), 7 + 53 * index) for index in range(CASES)]
    if tiled:
        images.append(drawn((1280, 720), 4096))
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        image.save(folder / f"{index}.png")
    (folder / "cases.json").write_text(json.dumps([[f"{i}.png", QUESTION] for i in range(len(images))]))


def compare(folder: Path, name: str, padded: bool) -> None:
    processor = AutoProcessor.from_pretrained(name)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    cases = json.loads((folder / "cases.json").read_text())
    answers = json.loads((folder / "answers.json").read_text())
    agreed = 0
    for (file, question), ours in zip(cases, answers, strict=True):
        content = [{"type": "image"}, {"type": "text", "text": question}]
        text = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        image = Image.open(folder / (f"view-{file}" if padded else file)).convert("RGB")
        options = {"do_image_splitting": False, "do_resize": False} if padded else {}
        inputs = processor(
            text=text, images=[[image]], return_tensors="pt", add_special_tokens=False, **options
        )
        ids = inputs["input_ids"][0].tolist()
        output = model.generate(**inputs, max_new_tokens=24, do_sample=False, repetition_penalty=1.0)
        theirs = processor.decode(output[0, len(ids) :], skip_special_tokens=True).strip()
        same_value = re.findall(r"\d+", theirs) == re.findall(r"\d+", ours["text"])
        agreed += same_value and ids == ours["ids"]
        print(
            f"{file}: ids {'equal' if ids == ours['ids'] else 'DIFFER'}; {ours['text']!r} beside {theirs!r}"
        )
    print(f"{agreed} of {len(cases)} agree")
    sys.exit(agreed != len(cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "compare"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--traces", type=Path, default=Path("../shared/traces"))
    args = parser.parse_args()
    # glanced pads a crop for SmolVLM where transformers would stretch and tile it.
    padded = "smolvlm" in args.model.lower()
    if args.step == "prepare":
        prepare(args.folder, args.traces, tiled=not padded)
    else:
        compare(args.folder, args.model, padded)


if __name__ == "__main__":
    main()
