"""Times transformers in bf16 on a GPU, on the work of the ladder benchmark's `reads` suite."""

import argparse
import statistics
import time

import torch
from PIL import Image, ImageDraw
from transformers import AutoModelForImageTextToText, AutoProcessor

WARM_UPS = 2


def crop(number: int) -> Image.Image:
    image = Image.new("RGB", (120, 70), (24, 28, 40))
    ImageDraw.Draw(image).text((6, 12), str(number), font_size=44)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    processor = AutoProcessor.from_pretrained(args.model)
    model = AutoModelForImageTextToText.from_pretrained(args.model, dtype=torch.bfloat16).to(args.device)

    def read(numbers: range, tokens: int) -> float:
        question = {"type": "text", "text": "What number is shown?"}
        chats = [
            [{"role": "user", "content": [{"type": "image", "image": crop(n)}, question]}] for n in numbers
        ]
        began = time.perf_counter()
        inputs = processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(args.device)
        model.generate(**inputs, do_sample=False, min_new_tokens=tokens, max_new_tokens=tokens).tolist()
        return 1000 * (time.perf_counter() - began)

    print("| Work | transformers |\n|---|---|")
    for count, tokens in [(1, 4), (1, 24), (16, 4)]:
        starts = range(1000, 1000 + count * (WARM_UPS + args.repeats), count)
        times = [read(range(start, start + count), tokens) for start in starts]
        crops = "a new crop" if count == 1 else f"{count} new crops at once"
        print(f"| {crops}, {tokens} tokens | {statistics.median(times[WARM_UPS:]):.0f} ms |")


if __name__ == "__main__":
    main()
