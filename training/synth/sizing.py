"""Brings a line to the size at which a program would draw it."""

from collections.abc import Callable

import cv2
import numpy as np

from training.fonts.atlas import Strike
from training.rng import Rng
from training.synth.layout import Line

Sizer = Callable[[Line], Line]


def dot_matrix(rng: Rng) -> Sizer:
    """Draws each pixel as a separate dot, perhaps over a grid of unlit ones."""
    pitch = rng.randint(3, 5)
    dot = np.zeros((32, 32), np.uint8)
    if rng.chance(0.6):
        cv2.circle(dot, (16, 16), rng.randint(9, 16), 255, -1)
    else:
        dot[: rng.randint(19, 27), : rng.choice([rng.randint(19, 27), 24, 32])] = 255
    dot = cv2.resize(dot, (pitch, pitch), interpolation=cv2.INTER_AREA)
    unlit = rng.chance(0.5)

    def size(line: Line) -> Line:
        grid = np.tile(dot, line.ink.shape)
        line = line.scaled(pitch, pitch, cv2.INTER_NEAREST)
        return Line(np.minimum(line.ink, grid), grid if unlit else None, line.marks, line.cap, 0)

    return size


def pixel_sizer(rng: Rng, cap: int, zoom: int, largest: float) -> Sizer:
    if zoom == 1 and cap <= 10 and largest >= 30 and rng.chance(0.14):
        return dot_matrix(rng)
    most = max(1.0, largest / cap)
    down = rng.choice([1, rng.randint(1, int(most)), rng.uniform(min(1.3, most), most)]) if zoom == 1 else 1
    across = down * rng.weighted({1.0: 16, 2.0: 1.5, 1.5: 1, 0.83: 1 if down >= 2 else 0, 1.2: 0.7})
    interpolation = rng.choice([cv2.INTER_NEAREST_EXACT] * 3 + [cv2.INTER_LINEAR])
    thicken = across >= 2 and zoom == 1 and rng.chance(0.12)

    def size(line: Line) -> Line:
        line = line.scaled(across, down, interpolation)
        if thicken:
            line.ink = cv2.dilate(line.ink, np.ones((1, 1 + int(across / 2)), np.uint8))
        return line

    return size


def smooth_sizer(rng: Rng, strike: Strike, largest: float) -> Sizer:
    smallest = {"display": 12, "segment": 10, "stroke": 9}.get(strike.kind, 7)
    down = rng.log_uniform(smallest, largest) / strike.cap
    across = down * (rng.log_uniform(0.78, 1.5) if rng.chance(0.25) else 1)
    slope = rng.uniform(-0.05, 0.3) if rng.chance(0.1) else 0
    thicken = rng.randint(2, 3) if strike.kind == "smooth" and rng.chance(0.12) else 0
    aliased = down * strike.cap >= 13 and rng.chance(0.08)

    def size(line: Line) -> Line:
        if thicken:
            line.ink = cv2.dilate(line.ink, np.ones((2, thicken), np.uint8))
        line = line.slanted(slope) if slope else line
        line = line.scaled(across, down, cv2.INTER_AREA if down < 1 else cv2.INTER_LINEAR)
        # Hairlines would otherwise fade when they shrink.
        line.ink = cv2.convertScaleAbs(line.ink, alpha=255 / max(1, int(line.ink.max())))
        if aliased:
            line.ink = cv2.threshold(line.ink, 80, 255, cv2.THRESH_BINARY)[1]
        return line

    return size


def sizer(rng: Rng, strike: Strike, zoom: int, largest: float = 30) -> Sizer:
    """A way of sizing, chosen once so that several lines can share it."""
    if strike.is_pixel_font:
        return pixel_sizer(rng, strike.cap, zoom, largest)
    if strike.kind == "hinted":
        return lambda line: line
    return smooth_sizer(rng, strike, largest)
