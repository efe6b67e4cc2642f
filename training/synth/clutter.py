"""Things near a line that get no label, and things over it that make glyphs unreadable."""

import itertools

import cv2
import numpy as np

from training.alphabet import UNREADABLE
from training.rng import Rng
from training.synth.colour import Colour, any_colour, blend, overlap, paste
from training.synth.layout import Line
from training.synth.library import Library
from training.synth.paint import placed
from training.synth.sprites import glow, icon


def panel(rng: Rng, picture: np.ndarray, line: Line, x: int, y: int) -> None:
    """A box, a button or a progress bar behind the line."""
    height, width = line.ink.shape
    left, right = (round(line.cap * rng.uniform(0.25, 1.6)) + 1 for _ in range(2))
    top, bottom = (round(line.cap * rng.uniform(0.15, 0.6)) + 1 for _ in range(2))
    corner, far = (x - left, y - top), (x + width + right, y + height + bottom)
    colour = any_colour(rng)
    if rng.chance(0.7):
        cv2.rectangle(picture, corner, far, colour, -1)
        if rng.chance(0.25):
            filled = tuple((2 * a + b) / 3 for a, b in zip(colour, any_colour(rng)))
            cv2.rectangle(picture, corner, (rng.randint(corner[0], far[0]), far[1]), filled, -1)
    for ring in range(rng.choice([0, 1, 1, 2, 3])):
        cv2.rectangle(
            picture, (corner[0] - ring, corner[1] - ring), (far[0] + ring, far[1] + ring), any_colour(rng)
        )


def borders(rng: Rng, picture: np.ndarray, room: tuple[int, int, int, int]) -> None:
    """Rules and the edges of panels, within the room at the left, top, right and bottom."""
    colour = any_colour(rng)
    sides = (picture.swapaxes(0, 1), picture, picture.swapaxes(0, 1)[::-1], picture[::-1])
    for side, free in zip(sides, room):
        if free >= 2 and rng.chance(0.4):
            end = rng.randint(1, free - 1)
            side[rng.choice([0, max(0, end - rng.randint(1, 3))]) : end] = colour


def cells(rng: Rng, picture: np.ndarray, line: Line, x: int, y: int) -> None:
    """A box behind each glyph, as on an odometer or a flip clock."""
    colour, opacity, reach = (
        any_colour(rng),
        rng.uniform(0.1, 0.35),
        max(1, round(line.cap * rng.uniform(0.1, 0.3))),
    )
    boxes, edges = np.zeros(picture.shape[:2], np.uint8), [-reach * 2]
    edges += [round((a.right + b.left) / 2) for a, b in itertools.pairwise(line.marks)]
    for left, right in itertools.pairwise([*edges, line.ink.shape[1] + reach * 2]):
        cv2.rectangle(boxes, (x + left + 1, y - reach), (x + right - 1, y + len(line.ink) + reach), 255, -1)
    blend(picture, colour, boxes, opacity)


def rule(rng: Rng, picture: np.ndarray, line: Line, x: int, y: int, colour: Colour) -> None:
    """An underline, or the thin split across a flip clock."""
    height, width = line.ink.shape
    row = y + height + round(line.cap * rng.uniform(0, 0.15)) + 1
    if line.cap >= 18 and rng.chance(0.4):
        row, colour = y + height // 2, cv2.mean(picture[0])[:3]
    cv2.line(picture, (x, row), (x + width, row), colour)


def select(rng: Rng, picture: np.ndarray, line: Line, x: int, y: int) -> None:
    """Inverts a stretch of the line, as a selection or a terminal's caret does."""
    first, last = sorted(rng.choices(line.marks, k=2), key=lambda mark: mark.left)
    reach = max(1, round(line.cap * 0.25))
    size = len(line.ink) + 2 * reach, round(last.right - first.left) + 2
    area, _ = overlap(picture.shape, size, x + round(first.left) - 1, y - reach)
    picture[area] = 255 - picture[area]


def caret(rng: Rng, picture: np.ndarray, line: Line, x: int, y: int, colour: Colour) -> None:
    """A block, hollow or bar caret after the line, taller than a capital as real ones are."""
    height, width = line.ink.shape
    left = x + width + round(line.cap * rng.choice([0.12, 0.2, 0.9])) + 1
    top, bottom = y - round(line.cap * rng.uniform(0.15, 0.3)), y + max(height, round(line.cap * 1.25))
    across = round(line.cap * rng.choice([0, 0.06, rng.uniform(0.55, 0.9), rng.uniform(0.55, 0.9)]))
    cv2.rectangle(picture, (left, top), (left + across, bottom), colour, 1 if rng.chance(0.2) else -1)


def cover(rng: Rng, picture: np.ndarray, library: Library, line: Line, x: int, y: int) -> None:
    """Draws a sprite or a glow over the line, and relabels the glyphs that it hides."""
    victim = rng.choice(line.marks)
    width, height = (max(3, round(line.cap * rng.uniform(0.7, 2))) for _ in range(2))
    if rng.chance(0.4):
        width, height = round(width * 1.4), round(height * 1.4)
        sprite = glow(rng, width, height)
    else:
        sprite = icon(rng, library, width, height, any_colour(rng))
        if rng.chance(0.2):
            blend(sprite[..., :3], any_colour(rng), 255 - sprite[..., 3])
            sprite[..., 3] = 255
    left = round((victim.left + victim.right - width) / 2 + line.cap * rng.uniform(-0.4, 0.4))
    top = round((victim.top + victim.bottom - height) / 2 + line.cap * rng.uniform(-0.6, 0.6))
    paste(picture, sprite, x + left, y + top)
    hidden = placed(sprite[..., 3], line.ink.shape, left, top) > 190
    for mark in line.marks:
        columns = slice(max(0, round(mark.left)), round(mark.right))
        ink = line.ink[:, columns]
        share = ink[hidden[:, columns]].sum() / max(1, ink.sum())
        if mark.label and share > 0.35:
            # Nothing tells a glyph that is wholly hidden at the end of a line from an icon.
            gone = share > 0.95 and (mark is line.marks[0] or mark is line.marks[-1])
            mark.damage("" if gone else UNREADABLE)
