"""Makes up seven-segment fonts."""

import cv2
import numpy as np

from training.fonts.atlas import ALL_SEGMENTS, MASTER_CAP, Glyph, Strike, trimmed
from training.rng import Rng

# The lit segments, from `a` at the top clockwise to `f`, and `g` in the middle. Spaces part alternatives.
LIT = {
    "0": "abcdef",
    "1": "bc",
    "2": "abged",
    "3": "abgcd",
    "4": "fgbc",
    "5": "afgcd",
    "6": "afgedc afgedc fgedc",
    "7": "abc abc fabc",
    "8": "abcdefg",
    "9": "abcdfg abcdfg abcfg",
    "-": "g",
    "A": "abcefg",
    "E": "adefg",
    "F": "aefg",
    "P": "abefg",
}
# The ends of each segment, in widths and half heights.
ENDS = {
    "a": ((0, 0), (1, 0)),
    "b": ((1, 0), (1, 1)),
    "c": ((1, 1), (1, 2)),
    "d": ((0, 2), (1, 2)),
    "e": ((0, 1), (0, 2)),
    "f": ((0, 0), (0, 1)),
    "g": ((0, 1), (1, 1)),
}
ZOOM = 4


def segment_strike(name: str) -> Strike:
    rng = Rng(name)
    cap = MASTER_CAP * ZOOM
    thickness = cap * rng.uniform(0.05, 0.19)
    width, height = cap * rng.uniform(0.38, 0.62), cap - thickness
    # How far a segment stops short of its corner, and how long its pointed tip is.
    inset, tip = rng.choice([(rng.uniform(0, 0.3), 0.5), (rng.uniform(0.1, 0.3), 0.5), (0.55, 0), (-0.5, 0)])
    slant = rng.choice([0, rng.uniform(0.04, 0.2)])
    gap = cap * rng.uniform(0.1, 0.35)
    dot = max(thickness * rng.uniform(0.7, 1.2), 0.07 * cap)

    def segment(letter: str) -> np.ndarray:
        start, end = (np.array(point) * (width, height / 2) + thickness / 2 for point in ENDS[letter])
        along = (end - start) / np.hypot(*(end - start)) * thickness
        across = along[::-1] / 2
        start, end = start + along * inset, end - along * inset
        near, far = start + along * tip, end - along * tip
        return np.array([start, near + across, far + across, end, far - across, near - across])

    def square(x: float, y: float) -> np.ndarray:
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * dot / 2 + (x, y)

    def glyph(polygons: list[np.ndarray], advance: float) -> Glyph:
        mask = np.zeros((2 * cap, 2 * cap), np.uint8)
        for polygon in polygons:
            polygon[:, 0] += (cap - polygon[:, 1]) * slant
            cv2.fillConvexPoly(mask, np.round(polygon + cap / 2).astype(np.int32), 255)
        mask = cv2.resize(mask, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)
        result = trimmed(mask, -MASTER_CAP // 2, -3 * MASTER_CAP // 2, advance / ZOOM)
        assert result
        return result

    cell = width + thickness + gap
    glyphs = {char: glyph(list(map(segment, rng.choice(lit.split()))), cell) for char, lit in LIT.items()}
    glyphs[ALL_SEGMENTS] = glyphs["8"]
    colon = rng.choice([dot + gap, dot + gap, cell])
    spread = rng.uniform(0.15, 0.25)
    glyphs[":"] = glyph([square((colon - gap) / 2, cap * (0.5 + side * spread)) for side in (-1, 1)], colon)
    # The point sits in the gap between two digits where it fits.
    point = 0 if gap > 1.2 * dot and rng.chance(0.8) else dot + gap
    glyphs["."] = glyph([square((point - gap) / 2, cap - dot * rng.uniform(0, 0.5))], point)
    return Strike(name, name, "segment", MASTER_CAP, cell / ZOOM, glyphs)
