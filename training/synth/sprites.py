"""Small BGRA pictures that are not text: icons, creatures, glows and explosions."""

import cv2
import numpy as np

from training.rng import Rng
from training.synth.colour import BLACK, WHITE, Colour, any_colour, gradient
from training.synth.library import Library


def coloured(mask: np.ndarray, colours: list[Colour]) -> np.ndarray:
    return np.dstack([gradient(colours, *mask.shape), mask])


def pixel_art(rng: Rng, colour: Colour) -> np.ndarray:
    """A symmetric creature of a few colours."""
    half = rng.arrays.random((rng.randint(6, 12), rng.randint(4, 6)))
    half[:, -2:] += 0.25
    levels = np.digitize(np.hstack([half, half[:, ::-1]]), [0.4, 0.75, 0.95])
    others = [colour, colour] if rng.chance(0.4) else [any_colour(rng), any_colour(rng)]
    return np.array([(*BLACK, 0), *((*c, 255) for c in [colour, *others])], np.uint8)[levels]


def token(rng: Rng, colour: Colour) -> np.ndarray:
    """A coin, a gem or a ship's outline."""
    sprite = np.zeros((32, 32, 4), np.uint8)
    kind = rng.random()
    if kind < 0.45:
        cv2.circle(sprite, (16, 16), 15, (*any_colour(rng), 255), -1)
        cv2.circle(sprite, (16, 16), rng.randint(11, 15), (*colour, 255), -1)
        cv2.circle(sprite, (11, 10), rng.randint(0, 4), (*WHITE, 255), -1)
    elif kind < 0.8:
        angles = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 5, 6, 10]), endpoint=False)
        radii = np.resize([15, 7 if len(angles) == 10 else 15], len(angles))
        points = np.stack([np.sin(angles), -np.cos(angles)], 1) * radii[:, None] + 16
        cv2.fillPoly(sprite, [points.astype(np.int32)], (*colour, 255))
    else:
        points = np.array([[16, 1], [28, 30], [16, rng.randint(20, 30)], [4, 30]], np.int32)
        cv2.polylines(
            sprite, [np.ascontiguousarray(points[:, :: rng.choice([1, -1])])], True, (*colour, 255), 2
        )
    return sprite


def icon(rng: Rng, library: Library, width: int, height: int, colour: Colour) -> np.ndarray:
    kind = rng.random()
    if kind < 0.35 and library.emoji:
        sprite = rng.choice(library.emoji)
        if rng.chance(0.3):
            sprite = cv2.resize(sprite, (rng.randint(8, 16),) * 2, interpolation=cv2.INTER_NEAREST)
    elif kind < 0.7:
        sprite = coloured(rng.choice(rng.choice(library.icons)).mask, [colour])
    else:
        sprite = pixel_art(rng, colour) if kind < 0.84 else token(rng, colour)
    return cv2.resize(sprite, (max(1, width), max(1, height)), interpolation=cv2.INTER_AREA)


def glow(rng: Rng, width: int, height: int) -> np.ndarray:
    """A ball of light or fire, opaque at its centre."""
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
    ragged = cv2.resize(rng.arrays.uniform(-1, 1, (6, 6)), (width, height)) * rng.uniform(0, 0.35)
    heat = np.clip((0.9 - np.hypot(x, y) + ragged) * rng.uniform(2, 6), 0, 2)[..., None]
    edge, centre = (
        np.array(rng.choice([(0, 90, 255), WHITE, any_colour(rng)])),
        rng.choice([WHITE, (90, 240, 255)]),
    )
    return np.dstack([edge + (centre - edge) * heat / 2, np.minimum(heat, 1) * 255]).astype(np.uint8)
