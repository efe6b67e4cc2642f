"""Rasterises a font file with FreeType, and drops the glyphs that would be mislabelled."""

import string
import unicodedata
from collections import Counter

import cv2
import numpy as np
from PIL import ImageFont

from training.alphabet import ACCENTED
from training.fonts.atlas import Glyph, trimmed

UNASSIGNED = "\u0378"


def rasterise(font: ImageFont.FreeTypeFont, chars: str, antialias: bool = True) -> dict[str, Glyph]:
    """The glyphs that a font has for these characters, without its missing-glyph box."""
    mode = "L" if antialias else "1"

    def draw(char: str) -> Glyph | None:
        image, (left, top) = font.getmask2(char, mode, anchor="ls")
        width, height = image.size
        if not width or not height:
            return None
        mask = np.frombuffer(bytes(image), np.uint8).reshape(height, width)
        # Sixteen levels of grey halve the size of the compressed atlas.
        return trimmed((mask >> 4) * 17, left, top, font.getlength(char, mode))

    missing = draw(UNASSIGNED)
    return {char: glyph for char in chars if (glyph := draw(char)) and glyph != missing}


def likeness(first: Glyph, second: Glyph) -> float:
    """The overlap of two glyphs at one size, from 0 to 1."""
    a, b = (cv2.resize(glyph.mask, (12, 12), interpolation=cv2.INTER_AREA) for glyph in (first, second))
    return float(np.minimum(a, b).sum() / max(1, np.maximum(a, b).sum()))


def is_bold(glyph: Glyph) -> bool:
    """Whether a large glyph's strokes would survive being drawn small without antialiasing."""
    return cv2.erode(np.pad(glyph.mask, 1), np.ones((3, 3), np.uint8)).sum() > 0.35 * glyph.mask.sum()


def has_lower_case(glyphs: dict[str, Glyph]) -> bool:
    """Whether the small letters are more than capitals or small capitals."""
    pairs = [(glyphs[char], glyphs[char.upper()]) for char in "aegrdh" if {char, char.upper()} <= set(glyphs)]
    if not pairs or np.median([likeness(*pair) for pair in pairs]) > 0.62:
        return False
    return pairs[0][0].height < 0.93 * pairs[0][1].height


def cleaned(glyphs: dict[str, Glyph], lower_case: bool) -> dict[str, Glyph]:
    """The glyphs without placeholders and false accents, or none if two digits look the same."""
    if len({glyphs[digit].pixels for digit in string.digits if digit in glyphs}) < 10:
        return {}
    uses = Counter((glyph.pixels, glyph.width) for glyph in glyphs.values())

    def is_true(char: str, glyph: Glyph) -> bool:
        if char.islower() and not lower_case:
            return False
        if char in ACCENTED:
            base = glyphs.get(unicodedata.normalize("NFD", char)[0])
            if base is not glyph and base and base.height >= glyph.height and char not in "ìíîï":
                return False
        if char in ".,'" and glyph.height > 0.7 * glyphs["8"].height:
            return False
        return char in string.digits + "Il|-–—−_" or uses[glyph.pixels, glyph.width] < 4

    return {char: glyph for char, glyph in glyphs.items() if is_true(char, glyph)}
