"""The labels of a line that has been drawn."""

from typing import NamedTuple

import cv2
import numpy as np

from training.synth.layout import Line, Mark
from training.synth.paint import placed

# The width and height of the picture of a glyph that the recogniser's features must keep.
SHAPE_SIZE = (8, 12)


class Char(NamedTuple):
    """A character with its ends in the crop. A space or a damaged glyph has no `shape`."""

    label: str
    left: float
    right: float
    shape: np.ndarray | None


def shape_of(line: Line, mark: Mark) -> np.ndarray | None:
    """A glyph's ink, centred in a box that is at least as large as a narrow capital."""
    ink = line.ink[round(mark.top) : round(mark.bottom), max(0, round(mark.left)) : round(mark.right)]
    if mark.damaged or not ink.size:
        return None
    height, width = max(ink.shape[0], round(line.cap)), max(ink.shape[1], round(0.5 * line.cap))
    box = placed(ink, (height, width), (width - ink.shape[1]) // 2, (height - ink.shape[0]) // 2)
    return cv2.resize(box, SHAPE_SIZE, interpolation=cv2.INTER_AREA if height > 20 else cv2.INTER_LINEAR)


def transcript(line: Line, x: int, zoom: float) -> list[Char]:
    """The characters of a line that starts at `x` in a picture which is then scaled by `zoom`."""
    chars: list[Char] = []
    spaced = False
    for mark in line.marks:
        spaced = spaced or bool(mark.gap)
        if mark.label:
            left, right = (mark.left + x) * zoom, (mark.right + x) * zoom
            if spaced and chars:
                chars.append(Char(" ", chars[-1].right, left, None))
            chars.append(Char(mark.label, left, right, shape_of(line, mark)))
            spaced = False
    return chars
