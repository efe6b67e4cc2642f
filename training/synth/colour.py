"""Colours, and the two ways of putting them on a picture. Pictures are BGR bytes."""

import colorsys
import math

import cv2
import numpy as np

from training.rng import Rng

Colour = tuple[float, ...]
BLACK, WHITE = (0.0, 0.0, 0.0), (255.0, 255.0, 255.0)


def any_colour(rng: Rng) -> Colour:
    kind = rng.random()
    if kind < 0.2:
        return rng.choice([BLACK, WHITE])
    if kind < 0.4:
        grey = rng.choice([rng.uniform(0, 50), rng.uniform(200, 255), rng.uniform(0, 255)])
        return grey, grey, grey
    if kind < 0.7:
        rgb = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.6, 1), rng.uniform(0.6, 1))
        return tuple(255 * channel for channel in rgb)
    most = rng.choice([90, 255, 255])
    return rng.uniform(0, most), rng.uniform(0, most), rng.uniform(0, most)


def contrast(first: Colour, second: Colour) -> float:
    """The distance between two colours, in which brightness counts for more than hue."""
    brightness = sum(weight * (a - b) for weight, a, b in zip((0.15, 0.55, 0.3), first, second))
    return math.hypot(1.45 * brightness, 0.55 * math.dist(first, second))


def contrasting(rng: Rng, others: list[Colour], distance: float) -> Colour:
    """A colour that far from each of the others, or the best of some tries."""
    best, best_distance = BLACK, -1.0
    for _ in range(16):
        colour = any_colour(rng)
        nearest = min(contrast(colour, other) for other in others)
        if nearest >= distance:
            return colour
        if nearest > best_distance:
            best, best_distance = (colour[0], colour[1], colour[2]), nearest
    return best


def gradient(colours: list[Colour], height: int, width: int, vertical: bool = True) -> np.ndarray:
    """A picture that runs through the colours, which is flat if there is one."""
    stops = np.array(colours, np.uint8).reshape((-1, 1, 3) if vertical else (1, -1, 3))
    return cv2.resize(stops, (width, height))


def blend(picture: np.ndarray, paint: np.ndarray | Colour, mask: np.ndarray, opacity: float = 1) -> None:
    """Paints through a mask of bytes, in place."""
    if isinstance(paint, tuple):
        paint = gradient([paint], *mask.shape)
    weight = mask * np.float32(opacity / 255)
    picture[:] = cv2.blendLinear(paint, picture, weight, 1 - weight)


def overlap(shape: tuple[int, ...], part: tuple[int, ...], x: int, y: int) -> tuple[tuple[slice, slice], ...]:
    """Where a part with its corner at (x, y) meets a picture, as slices of the picture and of the part."""
    left, top = max(x, 0), max(y, 0)
    right, bottom = max(left, min(x + part[1], shape[1])), max(top, min(y + part[0], shape[0]))
    return (slice(top, bottom), slice(left, right)), (slice(top - y, bottom - y), slice(left - x, right - x))


def paste(picture: np.ndarray, sprite: np.ndarray, x: int, y: int) -> None:
    """Draws a BGRA sprite, which may reach outside the picture."""
    target, source = overlap(picture.shape, sprite.shape, x, y)
    if picture[target].size:
        blend(picture[target], cv2.cvtColor(sprite[source], cv2.COLOR_BGRA2BGR), sprite[source][..., 3])
