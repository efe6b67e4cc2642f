"""Draws the recogniser's samples: the rect that a user might put round one line, scaled as glanced does."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from training.alphabet import UNREADABLE
from training.rng import Rng
from training.synth import clutter, text
from training.synth.colour import any_colour, paste
from training.synth.degrade import degrade
from training.synth.labels import Char, transcript
from training.synth.layout import Line, Typesetter
from training.synth.library import Library
from training.synth.paint import Style
from training.synth.scenery import Scenery
from training.synth.sizing import sizer
from training.synth.sprites import glow, icon

HEIGHT = 32
# The pixels of width to each step of the recogniser's output.
STRIDE = 4
# A crop is stretched to the nearest of these, so that crops form batches.
WIDTHS = (20, 32, 48, 64, 88, 120, 160, 216, 288, 384)


@dataclass
class Crop:
    pixels: np.ndarray
    chars: list[Char]
    kind: str

    @property
    def text(self) -> str:
        return "".join(char.label for char in self.chars)


def scaled(rng: Rng, picture: np.ndarray, width: int) -> np.ndarray:
    """The picture at the recogniser's height, by one of several common filters."""
    if rng.chance(0.45):
        filters = (
            [cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA] if len(picture) < 48 else [cv2.INTER_AREA]
        )
        return cv2.resize(picture, (width, HEIGHT), interpolation=rng.choice(filters))
    return np.asarray(Image.fromarray(picture).resize((width, HEIGHT), Image.Resampling.BILINEAR))


def nearest_width(width: float) -> int:
    return min(WIDTHS, key=lambda candidate: abs(math.log(candidate / width)))


class CropMaker:
    def __init__(self, rng: Rng, library: Library) -> None:
        self.rng, self.library, self.scenery = rng, library, Scenery(rng, library)

    def draw(self) -> Crop:
        if self.rng.chance(0.075):
            return self.without_text()
        while True:
            if crop := self.with_text():
                return crop

    def without_text(self) -> Crop:
        rng = self.rng
        height, width = round(rng.log_uniform(10, 64)), rng.choice(WIDTHS[:8])
        across = max(4, width * height // HEIGHT)
        picture = self.scenery.background(height, across, textured=0.7)
        kind = rng.random()
        if kind < 0.35:
            size = round(height * rng.uniform(0.4, 1))
            sprite = (
                glow(rng, size, size)
                if rng.chance(0.1)
                else icon(rng, self.library, size, size, any_colour(rng))
            )
            left, top = rng.randint(-size // 2, across // 2), rng.randint(0, height - size)
            for index in range(rng.choice([1, 1, 2, 3, 5])):
                paste(picture, sprite, left + index * (size + size // 6), top)
        elif kind < 0.42:
            # A bar, whole or in segments.
            top, pitch, colour = rng.randint(1, height // 3), rng.randint(4, height + 4), any_colour(rng)
            gap = rng.choice([0, 2, 3])
            for left in range(rng.randint(0, 6), rng.randint(across // 2, across), pitch):
                cv2.rectangle(picture, (left, top), (left + pitch - gap, height - top), colour, -1)
        if rng.chance(0.25):
            clutter.borders(rng, picture, (across // 3, height // 2, across // 3, height // 2))
        return Crop(scaled(rng, degrade(rng, picture, height / 2), width), [], "no text")

    def cut(self, line: Line, at_left: bool) -> int | None:
        """Chooses where an edge crosses one of the line's outer glyphs, and relabels the line to match."""
        rng, marks = self.rng, line.marks if at_left else line.marks[::-1]
        index = rng.randrange(min(3, max(1, len(marks) - 1)))
        mark = marks[index]
        width = mark.right - mark.left
        if width < max(3, 0.35 * line.cap):
            return None
        # A glyph that loses little is still read, and one of which a sliver is left is no glyph.
        share = rng.weighted(
            {rng.uniform(0.3, 0.78): 6, rng.uniform(0.03, 0.13): 2, rng.uniform(0.86, 0.97): 2}
        )
        lost = min(round(width * share), round(width) - 1)
        if share > 0.2:
            mark.damage(UNREADABLE if share < 0.8 else "")
        for outside in marks[:index]:
            outside.label = ""
        return round(mark.left + lost if at_left else mark.right - lost)

    def margin(self, line: Line, tight: bool) -> int:
        if tight:
            return round(line.cap * self.rng.choice([0, self.rng.uniform(0, 0.3), self.rng.uniform(0, 0.3)]))
        return round(line.cap * self.rng.log_uniform(0.15, 2 if self.rng.chance(0.75) else 8))

    def with_text(self) -> Crop | None:
        rng, library = self.rng, self.library
        strike = library.strike(rng)
        setter = Typesetter(rng, library, strike)
        size = sizer(rng, strike, setter.zoom)
        desktop = strike.kind == "hinted" or rng.chance(0.3 if strike.kind in ("bitmap", "smooth") else 0.1)
        digits_only = strike.kind == "segment" and rng.chance(0.75)
        line = setter.set(
            [text.number(rng)] if digits_only else text.line(rng, library.words, desktop), rng.uniform(9, 21)
        )
        if line is None:
            return None
        line = size(line)
        ink_height, ink_width = line.ink.shape

        # The rect, as the place of the line's corner in it and its size.
        fill = rng.choice([rng.uniform(0.36, 1), rng.uniform(0.5, 0.9), rng.uniform(0.6, 1.04)])
        height = max(6, round(ink_height / max(fill, min(0.9, 0.3 * ink_height / line.cap))))
        y = round((height - ink_height) * rng.choice([rng.random(), rng.triangular(0, 1)]))
        tight = rng.chance(0.2)
        left, right = -self.margin(line, tight), ink_width + self.margin(line, tight)
        trouble = rng.weighted(
            {"": 87, "left": 2.5, "right": 3.5, "cover": 4.5, "halved": 1.2, "two lines": 1.3}
        )
        if trouble in ("left", "right") and (edge := self.cut(line, trouble == "left")) is not None:
            left, right = (edge, right) if trouble == "left" else (left, edge)
        if trouble == "halved":
            lost = round(ink_height * rng.uniform(0.4, 0.55))
            y = rng.choice([-lost, height - ink_height + lost])
        if trouble == "two lines":
            height, y = round(ink_height * rng.uniform(2.3, 3)), round(ink_height * rng.uniform(0, 0.2))
        x, width = -left, max(3, right - left)

        stretch = rng.log_uniform(0.64, 1.35) if rng.chance(0.4) else 1
        wanted = width * HEIGHT / height * stretch
        final_width = nearest_width(wanted)
        zoom = final_width / width
        count = sum(1 + bool(mark.gap) for mark in line.marks if mark.label)
        if wanted > 1.2 * WIDTHS[-1] or ink_width * zoom < 1.15 * STRIDE * (count - 1):
            return None
        # Long lines would otherwise take most of the training time.
        if rng.random() > 135 / final_width:
            return None

        picture = self.scenery.background(height, width, 0.12 if desktop else 0.55)
        if rng.chance(0.13):
            clutter.panel(rng, picture, line, x, y)
        elif rng.chance(0.14):
            clutter.borders(rng, picture, (x - 1, y, right - ink_width - 1, height - y - ink_height))
        backdrop = picture[max(0, y) : y + ink_height, max(0, x) : x + ink_width]
        if not backdrop.size:
            return None
        style = Style(rng, backdrop, line, 0.2 if desktop else 1.15)
        if trouble == "two lines" or (trouble != "halved" and rng.chance(0.17)):
            for below in [True] if trouble == "two lines" else rng.choice([[True], [False], [True, False]]):
                if other := setter.set(text.line(rng, library.words), 1 + width / line.cap):
                    self.paint_neighbour(
                        picture, style, size(other), line, (x, y), below, trouble == "two lines"
                    )
        if rng.chance(0.04):
            clutter.cells(rng, picture, line, x, y)
        if line.ghost is not None and not trouble and rng.chance(0.05):
            # The display is off, and shows only its unlit segments.
            line.ink, line.marks = np.zeros_like(line.ink), []
        style.paint(picture, library, line, x, y)
        if rng.chance(0.025):
            clutter.rule(rng, picture, line, x, y, style.fill[0])
        if desktop and line.marks and rng.chance(0.04):
            clutter.select(rng, picture, line, x, y)
        if rng.chance(0.05):
            clutter.caret(rng, picture, line, x, y, style.fill[0])
        if trouble == "cover":
            clutter.cover(rng, picture, library, line, x, y)
        if trouble in ("halved", "two lines"):
            for mark in line.marks:
                mark.damage(UNREADABLE if mark.label.isalnum() else "")
                mark.gap = ""

        picture = degrade(rng, picture, line.cap / max(1, line.pixel / 2))
        if height < 20 and rng.chance(0.45):
            # The program draws small, and the window shows it enlarged.
            factor = rng.choice([2, 3, 4, rng.uniform(1.5, 4)])
            picture = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST_EXACT)
        return Crop(scaled(rng, picture, final_width), transcript(line, x, zoom), strike.kind)

    def paint_neighbour(
        self,
        picture: np.ndarray,
        style: Style,
        other: Line,
        line: Line,
        at: tuple[int, int],
        below: bool,
        whole: bool,
    ) -> None:
        """Paints the line above or below, of which only a sliver shows unless it is to be whole."""
        rng, (x, y) = self.rng, at
        gap = max(1, round(line.cap * rng.uniform(0.12, 0.3 if whole else 0.7)))
        sliver = round(other.cap * rng.uniform(0.1, 0.45))
        if below:
            top = max(y + line.ink.shape[0] + gap, 0 if whole else picture.shape[0] - sliver)
        else:
            top = min(y - gap, sliver) - other.ink.shape[0]
        shift = 0 if whole or rng.chance(0.5) else round(line.cap * rng.uniform(-3, 2))
        style.paint(picture, self.library, other, x + shift, top)
