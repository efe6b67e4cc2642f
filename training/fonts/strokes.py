"""Makes up fonts from skeletons: thin ones as on vector displays, squarish ones, and blocky pixel fonts."""

import cv2
import numpy as np

from training.fonts.atlas import MASTER_CAP, Glyph, Strike, trimmed
from training.rng import Rng

# A point is two digits, x from 0 to 4 and y from 0 at the top to 8 at the baseline. `r` marks a corner
# that a font may round, and `c` one that it must. Commas part strokes, and bars part alternative designs.
RING = "04 00r 40r 48r 08r 04"
SKELETONS = {
    "0": f"{RING}|{RING}|{RING}|{RING},07 41|{RING},24 24|{RING},23 25|{RING},01 47",
    "1": "20 28|20 28|11 20 28|10 20 28,08 48|02 20 28,08 48|10 20 28|11 20 28,18 38|00 20 28,08 48 45",
    "2": "00 40r 44r 04r 08 48|02 00r 40r 44r 04r 08 48|02 00r 40r 43 07 08 48|00 40r 43 08 48",
    "3": "00 40r 44r 14,14 44r 48r 08|00 40r 48r 08,04 44|02 00r 40r 44r 24,24 44r 48r 08r 06"
    "|00 40 23 43r 48r 08r 07|00 40r 48r 08,24 44",
    "4": "00 04r 44,40 48|00 05 45,30 38|38 30 05 06 46|00 06 46,32 38|10 05 45,40 48|48 40 30 05 06 46",
    "5": "40 00 04 44r 48r 08|40 00 03 43r 48r 08r 06|40 00 03 43c 48c 08",
    "6": "40 00r 08r 48r 44r 04|00 08r 48r 44r 04|30 00r 08r 48r 44r 04|41 40r 00r 08r 48r 43r 03"
    "|30 20 03 08r 48r 44r 04",
    "7": "00 40 48|00 40 18|02 00 40 48|00 40 42 25 28|02 00 40 42 25 28|00 40 41 28",
    "8": "24 04r 00r 40r 44r 24,24 04r 08r 48r 44r 24|04 00r 40r 48r 08r 04,04 44",
    "9": "08 48r 40r 00r 04r 44|48 40r 00r 04r 44|18 48r 40r 00r 04r 44|07 08r 48r 40r 00r 05r 45"
    "|18 28 45 40r 00r 04r 44",
    "A": "08 00r 40r 48,04 44|08 03 20 43 48,05 45",
    "B": "00 08,00 40c 44c 04,04 44c 48c 08",
    "C": "40 00r 08r 48|42 40r 00r 08r 48r 46",
    "D": "00 08,00 40c 48c 08|00 20 43 45 28 08 00",
    "E": "40 00 08 48,04 34|40 00r 08r 48,04 44",
    "F": "40 00 08,04 34",
    "G": "40 00r 08r 48r 44 24|41 40r 00r 08r 48 45 25",
    "H": "00 08,40 48,04 44",
    "I": "00 40,20 28,08 48|10 30,20 28,18 38|20 28",
    "J": "40 48r 08r 06|20 40 48r 08r 05",
    "K": "00 08,40 14 48,04 14|00 08,40 04 48",
    "L": "00 08 48",
    "M": "08 00 24 40 48|08 00 40r 48,20 26",
    "N": "08 00 48 40|00 08,40 48,01 46",
    "O": RING,
    "P": "08 00 40r 44r 04",
    "Q": f"{RING},26 49",
    "R": "08 00 40r 44r 04,14 48|08 00 40c 44c 04,04 44c 48",
    "S": "40 00r 04r 44r 48r 08|41 40r 00r 04r 44r 48r 08r 07",
    "T": "00 40,20 28",
    "U": "00 08r 48r 40",
    "V": "00 28 40|00 04 28 44 40",
    "W": "00 08 24 48 40|00 08r 48r 40,22 28",
    "X": "00 48,40 08",
    "Y": "00 24 40,24 28|00 04r 44r 40,24 28",
    "Z": "00 40 08 48",
    "x": "03 48,43 08",
    ".": "28 28",
    ",": "27 28 19",
    ":": "22 22,26 26|23 23,28 28|22 22,27 27",
    "-": "04 44|14 34",
    "+": "04 44,22 26",
    "/": "08 40|18 30",
    "%": "08 40,00 01,47 48",
    "!": "20 25,28 28",
    "=": "03 43,06 46",
    "'": "20 22",
}


def polyline(stroke: str, width: float, height: float, radius: float, curved: bool) -> np.ndarray:
    """The points of a stroke in a box of that size, with its corners cut or rounded."""
    tokens = stroke.split()
    corners = [np.array([int(token[0]) * width / 4, int(token[1]) * height / 8]) for token in tokens]
    points = []
    for index, (token, corner) in enumerate(zip(tokens, corners)):
        cut = {"": 0, "r": radius, "c": max(radius, width / 4, 1)}[token[2:]]
        if not cut:
            points.append(corner)
            continue
        legs = [corners[index + step] - corner for step in (-1, 1)]
        before, after = (leg * min(0.5, cut / np.hypot(*leg)) for leg in legs)
        points += [
            corner + before * (1 - t) ** 2 + after * t**2 for t in np.linspace(0, 1, 7 if curved else 2)
        ]
    return np.array(points)


def skeleton_strike(name: str, blocky: bool) -> Strike:
    rng = Rng(name)
    if blocky:
        pen_height = rng.choice([1, 1, 1, 2, 2, 3])
        pen_width = pen_height + rng.choice([0, 0, 1, 1, 2])
        height = 2 * (pen_height + rng.choice([1, 1, 2, 2, 3, 4]))
        width = pen_width + rng.randint(1, height)
        radius = rng.choice([0, 1, 1, 2]) if min(width, height / 2) > 3 else rng.choice([0, 0, 1])
        gap, zoom = rng.choice([1, 1, 2]), 1
    else:
        zoom = 3
        pen_height = round(zoom * rng.log_uniform(1.2, 7))
        pen_width = round(pen_height * rng.choice([1, 1, 1.3]))
        height = MASTER_CAP * zoom - pen_height
        width = max(round(height * rng.uniform(0.4, 1)), round(1.6 * pen_width))
        radius = round(rng.choice([0, rng.uniform(0.1, 0.5)]) * width)
        gap = round(zoom * rng.uniform(2.5, 10))
    shape = cv2.MORPH_RECT if blocky or rng.chance(0.5) else cv2.MORPH_ELLIPSE
    pen = cv2.getStructuringElement(shape, (pen_width, pen_height))
    curved, monospaced = not blocky and rng.chance(0.6), rng.chance(0.6)
    pad = pen_width + zoom
    glyphs: dict[str, Glyph] = {}
    for char, designs in SKELETONS.items():
        # A design with a middle stroke needs room for two counters.
        crowded = width < 2 * pen_width + 2
        design = rng.choice(designs.split("|")[: 3 if char == "0" and crowded else None])
        across = max(width, 2 * pen_width + 2) if char in "MWNXx%+" else width
        mask = np.zeros((2 * height + 2 * pad, across + 2 * pad), np.uint8)
        for stroke in design.split(","):
            points = polyline(stroke, across, height, radius, curved) + pad
            cv2.polylines(mask, [np.round(points).astype(np.int32)], False, 255)
        mask = cv2.dilate(mask, pen)
        mask = cv2.resize(mask, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
        glyph = trimmed(mask, 0, -round((pad + height + pen_height // 2 + 1) / zoom), 0)
        assert glyph
        cell = max(glyph.width, (width + pen_width) // zoom if monospaced and char.isalnum() else 0)
        glyphs[char] = glyph._replace(left=(cell - glyph.width) // 2, advance=cell + gap / zoom)
    kind = "blocky" if blocky else "stroke"
    return Strike(name, name, kind, glyphs["H"].height, glyphs["0"].advance * rng.uniform(0.6, 1), glyphs)
