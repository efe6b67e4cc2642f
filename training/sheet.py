"""Writes a sheet of samples, to see what the generator draws."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from training.fonts.atlas import Atlas
from training.rng import Rng
from training.synth.crops import CropMaker
from training.synth.library import Library
from training.synth.screens import ScreenMaker, target_map

WIDTH = 1536


def arrange(pictures: list[np.ndarray], captions: list[str]) -> np.ndarray:
    """Pictures of one height in rows, each over its caption. `¿` stands for what is not ASCII."""
    pitch = pictures[0].shape[0] + 20
    rows, x = [], WIDTH
    for picture, caption in zip(pictures, captions):
        caption = "".join(char if char.isascii() else "¿" for char in caption)
        width = max(picture.shape[1], 8 * len(caption))
        if x + width > WIDTH:
            rows.append(np.full((pitch, WIDTH, 3), 200, np.uint8))
            x = 0
        rows[-1][: picture.shape[0], x : x + picture.shape[1]] = picture
        cv2.putText(rows[-1], caption, (x, pitch - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0))
        x += width + 10
    return np.vstack(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["recognizer", "detector"])
    parser.add_argument("atlas", type=Path)
    parser.add_argument("sheet", type=Path, help="the PNG file to write")
    parser.add_argument("--seed", default="0")
    args = parser.parse_args()

    rng, library = Rng(args.seed), Library(Atlas.load(args.atlas))
    if args.model == "recognizer":
        crop_maker = CropMaker(rng, library)
        crops = [crop_maker.draw() for _ in range(200)]
        sheet = arrange([crop.pixels for crop in crops], [crop.text for crop in crops])
    else:
        screen_maker, pictures = ScreenMaker(rng, library), []
        for _ in range(25):
            screen = screen_maker.draw()
            outlines = cv2.morphologyEx(target_map(screen)[0], cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
            screen.pixels[outlines > 0] = (255, 0, 255)
            pictures.append(np.pad(screen.pixels, ((0, 256 - len(screen.pixels)), (0, 0), (0, 0))))
        sheet = arrange(pictures, [""] * len(pictures))
    cv2.imwrite(str(args.sheet), sheet)


if __name__ == "__main__":
    main()
