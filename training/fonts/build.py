"""Builds the atlas from a folder of unpacked Debian packages."""

import argparse
from collections import Counter
from pathlib import Path

from training.fonts.atlas import Atlas
from training.fonts.debian import package_strikes
from training.fonts.segments import segment_strike
from training.fonts.strokes import skeleton_strike
from training.fonts.symbols import emoji, symbol_strikes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="a folder with a folder for each package")
    parser.add_argument("atlas", type=Path, help="the file to write")
    parser.add_argument("--made-up", type=int, default=200, help="how many fonts of each kind to make up")
    args = parser.parse_args()

    words = (args.packages / "wamerican/usr/share/dict/american-english").read_text().split()
    atlas = Atlas([], [], [word for word in words if "'" not in word])
    for folder in sorted(args.packages.iterdir()):
        atlas.strikes += package_strikes(folder)
    for path in sorted(args.packages.rglob("*.[ot]tf")):
        if not path.is_symlink():
            atlas.strikes += symbol_strikes(path)
        if path.name == "NotoColorEmoji.ttf":
            atlas.emoji += emoji(path)
    for index in range(args.made_up):
        atlas.strikes.append(segment_strike(f"segment-{index}"))
        atlas.strikes.append(skeleton_strike(f"stroke-{index}", blocky=False))
        atlas.strikes += [skeleton_strike(f"blocky-{index}{side}", blocky=True) for side in "ab"]
    atlas.save(args.atlas)
    print("strikes:", dict(Counter(strike.kind for strike in atlas.strikes)))


if __name__ == "__main__":
    main()
