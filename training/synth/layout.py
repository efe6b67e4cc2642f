"""Sets a line of text as a mask of coverage, and records where each glyph lies."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from training.alphabet import UNREADABLE, label_of
from training.fonts.atlas import ALL_SEGMENTS, MASTER_CAP, Glyph, Strike
from training.rng import Rng
from training.synth.library import Library
from training.synth.text import FOREIGN, ICON, TAB


@dataclass(slots=True)
class Mark:
    """The box of a glyph or an icon, whose label is empty. `gap` is the white space before it, if any."""

    label: str
    gap: str
    run: int
    left: float
    top: float
    right: float
    bottom: float
    damaged: bool = False

    def damage(self, label: str = UNREADABLE) -> None:
        """Relabels a glyph that is cut or covered. An icon keeps its empty label."""
        self.label, self.damaged = self.label and label, True


@dataclass(slots=True)
class Line:
    """`ink` covers the glyphs, and `ghost` the unlit segments or dots. An icon has a mark but no ink."""

    ink: np.ndarray
    ghost: np.ndarray | None
    marks: list[Mark]
    cap: float
    # The size of one of a pixel font's pixels, or 0 for a smooth font.
    pixel: float

    def scaled(self, across: float, down: float, interpolation: int) -> "Line":
        height, width = self.ink.shape
        size = max(1, round(width * across)), max(1, round(height * down))
        x, y = size[0] / width, size[1] / height
        return Line(
            cv2.resize(self.ink, size, interpolation=interpolation),
            None if self.ghost is None else cv2.resize(self.ghost, size, interpolation=interpolation),
            [
                Mark(m.label, m.gap, m.run, m.left * x, m.top * y, m.right * x, m.bottom * y)
                for m in self.marks
            ],
            self.cap * y,
            self.pixel * y,
        )

    def slanted(self, slope: float) -> "Line":
        height, width = self.ink.shape
        shift = abs(slope) * height
        matrix = np.array([[1, -slope, shift if slope > 0 else 0], [0, 1, 0]])
        size = width + int(shift) + 1, height
        marks = []
        for mark in self.marks:
            moved = matrix[0, 2] - slope * (mark.top + mark.bottom) / 2
            marks.append(replace(mark, left=mark.left + moved, right=mark.right + moved))
        ghost = None if self.ghost is None else cv2.warpAffine(self.ghost, matrix, size)
        return Line(cv2.warpAffine(self.ink, matrix, size), ghost, marks, self.cap, self.pixel)


def resized(glyph: Glyph, scale: float) -> Glyph:
    if scale == 1:
        return glyph
    width, height = max(1, round(glyph.width * scale)), max(1, round(glyph.height * scale))
    mask = cv2.resize(glyph.mask, (width, height), interpolation=cv2.INTER_AREA)
    top = round((glyph.top + glyph.height) * scale) - height
    return Glyph(mask.tobytes(), width, height, round(glyph.left * scale), top, glyph.advance * scale)


def marked_zero(rng: Rng, zero: Glyph) -> Glyph:
    """A zero with a slash or a dot added."""
    mask, width, height = zero.mask.copy(), zero.width, zero.height
    if rng.chance(0.6):
        cv2.line(mask, (width * 4 // 5, height // 5), (width // 5, height * 4 // 5), 255, 2, cv2.LINE_AA)
    else:
        cv2.circle(mask, (width // 2, height // 2), 2, 255, -1, cv2.LINE_AA)
    return zero._replace(pixels=mask.tobytes())


def stamp(placed: list[tuple[Glyph, int, int]], box: tuple[int, int, int, int]) -> np.ndarray:
    left, top, right, bottom = box
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for glyph, x, y in placed:
        area = mask[y - top : y - top + glyph.height, x - left : x - left + glyph.width]
        np.maximum(area, glyph.mask, out=area)
    return mask


class Typesetter:
    """Sets lines in one strike, with spacing that is chosen once."""

    def __init__(self, rng: Rng, library: Library, strike: Strike) -> None:
        self.rng, self.library, self.strike = rng, library, strike
        self.fallback = library.fallback(rng)
        # A small strike is enlarged first if other fonts are to be drawn beside it.
        self.mixed = rng.chance(0.5 if strike.kind == "segment" else 0.14)
        self.zoom = 3 if self.mixed and strike.is_pixel_font else 1
        self.cap = strike.cap * self.zoom
        spacing = rng.random()
        tracking = rng.uniform(0.05, 0.3) if spacing > 0.83 else 0
        tracking = rng.uniform(0.3, 0.9) if spacing > 0.95 else tracking
        tracking = -rng.uniform(0, 0.07) if 0.76 < spacing < 0.83 else tracking
        self.tracking = round(tracking * strike.cap) * self.zoom
        self.space = max(strike.space * self.zoom, 0.36 * self.cap) + 1.3 * max(0, self.tracking)
        self.space *= rng.uniform(1, 1.6) if rng.chance(0.2) else 1
        # Games often put the glyphs of any font in cells of one width.
        fixed = strike.kind != "segment" and rng.chance(0.1)
        self.cell = strike.glyphs["0"].advance * self.zoom if fixed else 0
        self.glyphs = strike.glyphs
        # How far each glyph may stray from the baseline.
        self.bounce = round(0.08 * self.cap) if rng.chance(0.02) else 0
        if strike.kind == "smooth" and rng.chance(0.07):
            self.glyphs = strike.glyphs | {"0": marked_zero(rng, strike.glyphs["0"])}

    def shape(self, run: str, is_label: bool) -> list[tuple[str, Glyph | None]]:
        """The characters of a run with their glyphs. White space has none."""
        rng = self.rng
        if run == ICON:
            height = max(3, round(self.cap * rng.uniform(0.8, 1.5)))
            width = round(height * rng.uniform(0.75, 1.25))
            before, after = (round(self.cap * rng.uniform(0.08, 0.6)) for _ in range(2))
            return [
                (ICON, Glyph(b"", width, height, before, -(self.cap + height) // 2, before + width + after))
            ]
        if run == FOREIGN:
            glyphs = rng.choices(rng.choice(self.library.scripts), k=rng.randint(1, 6))
            return [(UNREADABLE, resized(glyph, self.cap / MASTER_CAP)) for glyph in glyphs]
        glyphs_of, scale = self.glyphs, float(self.zoom)
        if is_label and self.mixed:
            if rng.chance(0.5) or self.strike.kind == "segment":
                glyphs_of, scale = self.fallback.glyphs, self.cap / self.fallback.cap
            scale *= rng.uniform(0.5, 0.9) if self.cap >= 18 else 1
        elif run[:1] in (".", ":") and self.cap >= 16 and rng.chance(0.5):
            # Seconds and decimals are often smaller.
            scale *= rng.uniform(0.55, 0.8)
        shaped: list[tuple[str, Glyph | None]] = []
        for char in run:
            char = char if char in glyphs_of or char.upper() not in glyphs_of else char.upper()
            if char in glyphs_of:
                shaped.append((char, resized(glyphs_of[char], scale)))
            elif char in self.fallback.glyphs:
                shaped.append((char, resized(self.fallback.glyphs[char], self.cap / self.fallback.cap)))
            elif char in (" ", TAB):
                shaped.append((char, None))
        return shaped

    def set(self, runs: list[str], most_caps: float = 24) -> Line | None:
        """Sets as much as fits in a width of `most_caps` times a capital's height. None if that is no text."""
        rng, pen, gap = self.rng, 0.0, ""
        placed, unlit, marks = [], [], []
        all_segments = None if rng.chance(0.45) else self.glyphs.get(ALL_SEGMENTS)
        if all_segments and rng.chance(0.4):
            for _ in range(rng.randint(1, 3)):
                unlit.append((all_segments, round(pen) + all_segments.left, all_segments.top))
                pen += all_segments.advance + self.tracking
        has_digits = any(char.isdigit() for run in runs for char in run)
        for index, run in enumerate(runs):
            is_label = has_digits and not any(map(str.isdigit, run)) and run.strip() not in "-:"
            for char, glyph in self.shape(run, is_label):
                if glyph is None:
                    gap = max(gap, char, key=["", " ", TAB].index)
                    pen += self.space if char == " " else 2 * self.space + self.cap * rng.uniform(1, 2.5)
                    continue
                if pen > most_caps * self.cap:
                    break
                advance = max(glyph.advance, self.cell) if char.isalnum() else glyph.advance
                x, y = round(pen + (advance - glyph.advance) / 2) + glyph.left, glyph.top
                y += rng.randint(-self.bounce, self.bounce) if self.bounce else 0
                label = "" if char == ICON else label_of(char)
                marks.append(Mark(label, gap, index, x, y, x + glyph.width, y + glyph.height))
                if label:
                    placed.append((glyph, x, y))
                if all_segments and glyph is self.glyphs.get(char) and char not in ".:":
                    unlit.append((all_segments, round(pen) + all_segments.left, all_segments.top))
                pen += advance + (self.tracking if advance else 0)
                gap = "" if label else " "
        if not placed:
            return None
        boxes = [(m.left, m.top, m.right, m.bottom) for m in marks]
        boxes += [(x, y, x + glyph.width, y + glyph.height) for glyph, x, y in unlit]
        lefts, tops, rights, bottoms = zip(*boxes)
        # A line of dashes or small letters still takes the room of a capital.
        box = int(min(lefts)), int(min(*tops, -self.cap)), int(max(rights)), int(max(*bottoms, 0))
        for mark in marks:
            mark.left, mark.right = mark.left - box[0], mark.right - box[0]
            mark.top, mark.bottom = mark.top - box[1], mark.bottom - box[1]
        pixel = self.zoom if self.strike.is_pixel_font else 0
        return Line(stamp(placed, box), stamp(unlit, box) if unlit else None, marks, self.cap, pixel)
