"""Draws the detector's samples: parts of screens, with the box of each line."""

from dataclasses import dataclass

import cv2
import numpy as np

from training.rng import Rng
from training.synth import clutter, text
from training.synth.colour import any_colour, contrast, overlap, paste
from training.synth.degrade import degrade
from training.synth.layout import Line, Typesetter
from training.synth.library import Library
from training.synth.paint import Style, placed
from training.synth.scenery import Scenery
from training.synth.sizing import sizer
from training.synth.sprites import icon

# Heights and widths: a part of a screen, and two sizes of padded crop.
SHAPES = ((256, 256), (96, 192), (32, 128))
UNCLIP_RATIO = 1.5

Box = tuple[float, float, float, float]


@dataclass
class Screen:
    pixels: np.ndarray
    boxes: list[Box]


def shrink_distance(width: float, height: float) -> float:
    """How far to shrink a box so that growing it by area × ratio / perimeter gives it back."""
    a, b = 4 * UNCLIP_RATIO + 8, (1 + UNCLIP_RATIO) * (width + height)
    return (b - (b * b - a * UNCLIP_RATIO * width * height) ** 0.5) / a


def target_map(screen: Screen) -> tuple[np.ndarray, np.ndarray]:
    """A map that is 1 inside the shrunk boxes, and each pixel's weight, which is greater at small boxes."""
    target = np.zeros(screen.pixels.shape[:2], np.uint8)
    weight = target + 1
    for left, top, right, bottom in screen.boxes:
        by = shrink_distance(right - left, bottom - top)
        target[round(top + by) : round(bottom - by), round(left + by) : round(right - by)] = 1
        area = (right - left) * (bottom - top)
        weight[round(top) : round(bottom), round(left) : round(right)] = min(5, 1 + int(45 / area**0.5))
    return target, weight


def line_boxes(line: Line, x: int, y: int, shape: tuple[int, ...]) -> list[Box]:
    """A padded box for each column of a line, unless the picture's edge hides most of it."""
    groups: list[list[Box]] = [[]]
    for mark in line.marks:
        if mark.gap == text.TAB or not mark.label:
            groups.append([])
        if mark.label:
            groups[-1].append((mark.left + x, mark.top + y, mark.right + x, mark.bottom + y))
    boxes = []
    for group in filter(None, groups):
        lefts, tops, rights, bottoms = zip(*group)
        left, top, right, bottom = min(lefts), min(tops), max(rights), max(bottoms)
        shown = min(bottom, shape[0]) - max(top, 0)
        if shown < 0.55 * max(line.cap, bottom - top) or min(right, shape[1]) - max(left, 0) < min(
            2, right - left
        ):
            continue
        across, down = 0.25 * line.cap, max(1, 0.15 * line.cap)
        boxes.append(
            (
                max(0, left - across),
                max(0, top - down),
                min(shape[1], right + across),
                min(shape[0], bottom + down),
            )
        )
    return boxes


class ScreenMaker:
    def __init__(self, rng: Rng, library: Library) -> None:
        self.rng, self.library, self.scenery = rng, library, Scenery(rng, library)

    def draw(self) -> Screen:
        rng = self.rng
        shape = rng.choices(SHAPES, (4, 3, 2))[0]
        padded = shape != SHAPES[0] and rng.chance(0.7)
        height, width = (side - rng.randint(0, min(side // 2, 44)) * padded for side in shape)
        zoom = rng.choice([2, 2, 3]) if height > 64 and rng.chance(0.15) else 1
        screen = self.compose(height // zoom, width // zoom)
        pixels = cv2.resize(screen.pixels, None, fx=zoom, fy=zoom, interpolation=rng.randint(0, 1))
        pixels = degrade(rng, pixels, 11)
        spare_y, spare_x = shape[0] - pixels.shape[0], shape[1] - pixels.shape[1]
        y, x = rng.choice([(0, 0), (spare_y // 2, spare_x // 2)])
        border = rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT])
        fill = rng.choice([(0, 0, 0), (128, 128, 128), cv2.mean(pixels)])
        pixels = cv2.copyMakeBorder(pixels, y, spare_y - y, x, spare_x - x, border, value=fill)
        return Screen(
            pixels, [(a * zoom + x, b * zoom + y, c * zoom + x, d * zoom + y) for a, b, c, d in screen.boxes]
        )

    def compose(self, height: int, width: int) -> Screen:
        rng = self.rng
        desktop = rng.chance(0.5)
        if desktop and rng.chance(0.3):
            # A page of text, as in a terminal or an editor.
            screen = Screen(self.scenery.background(height, width, 0.03), [])
            self.add_block(screen, np.zeros((height, width), bool), desktop, page=True)
            return screen
        picture = self.scenery.background(height, width, 0.1 if desktop else 0.75)
        for _ in range(rng.randint(0, 3) if height > 48 else 0):
            x, y = rng.randrange(-20, width), rng.randrange(-20, height)
            window = picture[overlap(picture.shape, (rng.randint(8, height), rng.randint(8, width)), x, y)[0]]
            if window.size:
                window[:] = self.scenery.background(window.shape[0], window.shape[1], 0.25)
                clutter.borders(rng, window, (4, 4, 4, 4))
        for _ in range(rng.randint(0, height // 32)):
            size = round(rng.log_uniform(8, 56))
            sprite, x, y = (
                icon(rng, self.library, size, size, any_colour(rng)),
                rng.randrange(width),
                rng.randrange(height),
            )
            for index in range(rng.choice([1, 1, 1, 3, 6])):
                paste(picture, sprite, x + index * (size + size // 4), y - size // 2)
        screen, taken = Screen(picture, []), np.zeros((height, width), bool)
        for _ in range(0 if rng.chance(0.12) else rng.randint(1, 2 + height // 20)):
            self.add_block(screen, taken, desktop)
        return screen

    def add_block(self, screen: Screen, taken: np.ndarray, desktop: bool, page: bool = False) -> None:
        """Adds lines in one style, one under another, for as long as they find room."""
        rng, library, picture = self.rng, self.library, screen.pixels
        height, width = taken.shape
        strike = library.strike(rng)
        while desktop and strike.kind not in ("hinted", "bitmap", "smooth") and rng.chance(0.9):
            strike = library.strike(rng)
        setter = Typesetter(rng, library, strike)
        size = sizer(rng, strike, setter.zoom, max(13, min(0.7 * height, 20 if desktop else 64)))
        count = rng.choice([1, 2, 4, 9, 16] if desktop else [1, 1, 1, 2, 2, 4])
        x, y = (
            rng.randint(-width // 10, width * 2 // 3),
            rng.randint(-3, height * 2 // 3 if count < 9 else height // 4),
        )
        if page:
            count, x, y = 40, rng.randint(-30, 12), rng.randint(-6, 8)
        framed = desktop and rng.chance(0.15)
        leading, style = rng.choice([rng.uniform(1.15, 1.7), rng.uniform(1.4, 2.6)]), None
        blocked = taken.copy()
        for _ in range(count):
            runs = text.line(rng, library.words, desktop)
            while count > 3 and len(runs) < 12 and rng.chance(0.7 if page else 0.5):
                runs += [rng.choice([" ", " ", text.TAB]), *text.line(rng, library.words, desktop)]
            line = setter.set(runs, 40)
            if line is None:
                continue
            line = size(line)
            area, _ = overlap(taken.shape, line.ink.shape, x, y)
            if not taken[area].size or blocked[area].any():
                return
            if style is None:
                if count == 1 and not taken.any() and rng.chance(0.4):
                    clutter.panel(rng, picture, line, x, y)
                style = Style(
                    rng,
                    picture[area[0].start : y + count * line.ink.shape[0], area[1]],
                    line,
                    0.1 if desktop else 1,
                )
            elif contrast(cv2.mean(picture[area])[:3], style.fill[0]) < 60 and not style.outline:
                return
            before = picture[area].copy()
            style.paint(picture, library, line, x, y)
            if (
                cv2.norm(picture[area], before, cv2.NORM_L1)
                < 0.25 * placed(line.ink, taken.shape, x, y).sum()
            ):
                # The line is all but invisible against what lies behind it.
                picture[area] = before
                return
            if framed and leading > 1.8:
                # A button, a text field or a table's cell.
                corner, down = (
                    (x - round(0.7 * line.cap), y - round(0.3 * line.cap) - 1),
                    round(line.cap * leading),
                )
                far = x + rng.choice([width, line.ink.shape[1] + round(line.cap)]), corner[1] + down
                cv2.rectangle(picture, corner, far, rng.choice([style.fill[0], (128, 128, 128)]))
            elif desktop and rng.chance(0.05):
                rng.choice([clutter.caret, clutter.rule])(rng, picture, line, x, y, style.fill[0])
            elif desktop and rng.chance(0.04):
                clutter.select(rng, picture, line, x, y)
            screen.boxes += line_boxes(line, x, y, taken.shape)
            across, down = round(2.5 * line.cap), round(0.3 * line.cap) + 1
            room = line.ink.shape[0] + 2 * down, line.ink.shape[1] + 2 * across
            taken[overlap(taken.shape, room, x - across, y - down)[0]] = True
            y += max(line.ink.shape[0] + 1, round(line.cap * leading))
