"""Paints a line on a picture: fills, outlines, shadows, bevels and glows."""

import cv2
import numpy as np

from training.rng import Rng
from training.synth.colour import (
    BLACK,
    WHITE,
    Colour,
    any_colour,
    blend,
    contrasting,
    gradient,
    overlap,
    paste,
)
from training.synth.layout import Line
from training.synth.library import Library
from training.synth.sprites import icon


def shifted(mask: np.ndarray, x: int, y: int) -> np.ndarray:
    return placed(mask, mask.shape, x, y)


def placed(mask: np.ndarray, shape: tuple[int, ...], x: int, y: int) -> np.ndarray:
    """A mask with its corner at (x, y) of an empty one of that shape."""
    result = np.zeros(shape[:2], np.uint8)
    target, source = overlap(shape, mask.shape, x, y)
    result[target] = mask[source]
    return result


class Style:
    """A look for text that stays legible on `backdrop`. `effects` scales the chance of each effect."""

    def __init__(self, rng: Rng, backdrop: np.ndarray, line: Line, effects: float = 1) -> None:
        self.rng = rng
        mean, deviation = cv2.meanStdDev(backdrop)
        behind, busy = tuple(mean[:, 0].tolist()), float(np.linalg.norm(deviation))
        self.unit = max(1, round(line.pixel or line.cap * rng.uniform(0.04, 0.11)))
        self.outline: Colour | None = None
        self.shadow: Colour | None = None
        self.avoid, self.distance = [behind], rng.uniform(65, 190) + 2 * busy
        self.distance += 70 * (line.ghost is not None)
        if rng.chance(effects * 0.22 + (0.5 if busy > 60 else 0)):
            self.outline = rng.choice([BLACK, BLACK, any_colour(rng)])
            # The fill of large outlined text may be as the background is.
            hollow = line.cap >= 14 and rng.chance(0.3)
            self.outline = contrasting(rng, [behind], self.distance) if hollow else self.outline
            self.avoid = [self.outline] if hollow or busy > 40 else [self.outline, behind]
            self.distance = rng.uniform(150, 240)
        if rng.chance(effects * 0.24):
            self.shadow = rng.choice([BLACK, BLACK, tuple(channel / 3 for channel in any_colour(rng))])
            self.avoid.append(self.shadow)
            self.distance = max(self.distance, 130)
        self.fill = [self.colour()]
        if rng.chance(effects * 0.22):
            self.fill += [self.colour() for _ in range(rng.choice([1, 1, 2, 3]))]
        self.glow = rng.chance(effects * 0.06)
        self.bevel = line.cap >= 11 and rng.chance(effects * 0.1)
        self.grain = line.cap >= 11 and rng.chance(effects * 0.07)
        self.recolour = rng.weighted({"": 1, "runs": 0.2, "glyphs": effects * 0.03})
        self.opacity = rng.uniform(0.45, 0.9) if busy < 35 and rng.chance(effects * 0.12) else 1

    def colour(self) -> Colour:
        return contrasting(self.rng, self.avoid, self.distance)

    def paint(self, picture: np.ndarray, library: Library, line: Line, x: int, y: int) -> None:
        """Paints the line with its corner at (x, y)."""
        rng, pad = self.rng, 3 * self.unit + 2
        height, width = line.ink.shape
        target, _ = overlap(picture.shape, (height + 2 * pad, width + 2 * pad), x - pad, y - pad)
        area = picture[target]
        if not area.size:
            return
        x, y = x - target[1].start, y - target[0].start
        ink = placed(line.ink, area.shape, x, y)
        if line.ghost is not None:
            blend(
                area,
                self.fill[0],
                placed(line.ghost, area.shape, x, y),
                rng.uniform(0.04, 0.24) * self.opacity,
            )
        else:
            self.paint_behind(area, ink, line.pixel > 0)
        blend(area, self.face(ink, line, x), ink, self.opacity)
        for mark in line.marks:
            if not mark.label:
                size = round(mark.right - mark.left), round(mark.bottom - mark.top)
                sprite = icon(rng, library, *size, rng.choice([self.fill[0], self.colour()]))
                paste(area, sprite, x + round(mark.left), y + round(mark.top))

    def paint_behind(self, area: np.ndarray, ink: np.ndarray, crisp: bool) -> None:
        rng, unit, body = self.rng, self.unit, ink
        if self.glow:
            halo = cv2.GaussianBlur(ink, (0, 0), unit * rng.uniform(0.8, 1.6))
            blend(area, self.fill[0], halo, rng.uniform(0.4, 0.9))
        if self.outline:
            shape = rng.choice([cv2.MORPH_RECT, cv2.MORPH_ELLIPSE])
            body = cv2.dilate(ink, cv2.getStructuringElement(shape, (2 * unit + 1,) * 2))
            body = body if crisp else cv2.convertScaleAbs(body, alpha=1.4)
        if self.shadow:
            x, y = rng.choice([(1, 1)] * 6 + [(0, 1), (1, 0), (-1, 1)])
            shadow = shifted(body, x * unit, y * unit)
            if rng.chance(0.2):
                shadow = np.maximum(shadow, shifted(body, 2 * x * unit, 2 * y * unit))
            if not crisp and rng.chance(0.3):
                shadow = cv2.GaussianBlur(shadow, (0, 0), unit)
            blend(area, self.shadow, shadow, rng.choice([1, rng.uniform(0.4, 1)]) * self.opacity)
        if self.outline:
            blend(area, self.outline, body, self.opacity)

    def face(self, ink: np.ndarray, line: Line, x: int) -> np.ndarray:
        """The colours of the glyphs themselves."""
        rng = self.rng
        face = gradient(self.fill, ink.shape[0], ink.shape[1], vertical=rng.chance(0.9))
        if self.recolour:
            for before, mark in zip(line.marks, line.marks[1:]):
                if self.recolour == "glyphs" or before.run != mark.run:
                    face[:, max(0, x + round(mark.left)) :] = self.colour()
        if self.grain:
            shape = max(1, ink.shape[0] // self.unit), rng.choice([1, max(1, ink.shape[1] // self.unit)])
            grain = cv2.resize(rng.arrays.integers(0, 255, shape, np.uint8), ink.shape[::-1])
            blend(face, rng.choice([BLACK, WHITE]), grain, rng.uniform(0.2, 0.45))
        if self.bevel:
            step = max(1, self.unit // 2)
            blend(face, WHITE, cv2.subtract(ink, shifted(ink, step, step)), rng.uniform(0.2, 0.6))
            blend(face, BLACK, cv2.subtract(ink, shifted(ink, -step, -step)), rng.uniform(0.2, 0.55))
        return face
