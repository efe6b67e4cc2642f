"""Backgrounds with no text in them."""

import cv2
import numpy as np

from training.rng import Rng
from training.synth.colour import BLACK, any_colour, gradient, paste
from training.synth.library import Library
from training.synth.sprites import icon

SIZE = 256
BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) / 16


def tiled(tile: np.ndarray, height: int = SIZE, width: int = SIZE) -> np.ndarray:
    repeats = (height // tile.shape[0] + 1, width // tile.shape[1] + 1, 1)[: tile.ndim]
    return np.ascontiguousarray(np.tile(tile, repeats)[:height, :width])


def clouds(rng: Rng, _: Library) -> np.ndarray:
    """Fractal noise through a palette, for sky, stone, grass and water."""
    field = np.zeros((2, 2), np.float32)
    roughness, stretch = rng.uniform(0.45, 1), rng.choice([1, 1, 1, 4])
    for octave in range(2, rng.randint(5, 9)):
        shape = 2**octave, max(2, 2**octave // stretch)
        field = cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC)
        field += rng.arrays.standard_normal(shape, np.float32) * roughness**octave
    field = cv2.resize(field, (SIZE, SIZE), interpolation=rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    levels = cv2.normalize(field, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.applyColorMap(levels, gradient([any_colour(rng) for _ in range(rng.randint(2, 5))], 256, 1))


def shapes(rng: Rng, library: Library) -> np.ndarray:
    picture = clouds(rng, library) if rng.chance(0.5) else gradient([any_colour(rng)], SIZE, SIZE)
    for _ in range(rng.randint(10, 120)):
        x, y, reach = rng.randrange(SIZE), rng.randrange(SIZE), int(rng.log_uniform(3, 90))
        kind, colour = rng.random(), any_colour(rng)
        if kind < 0.4:
            cv2.rectangle(picture, (x, y), (x + reach, y + int(rng.log_uniform(2, 90))), colour, -1)
        elif kind < 0.6:
            cv2.circle(picture, (x, y), reach // 2, colour, -1, cv2.LINE_AA)
        else:
            points = rng.arrays.integers(-reach, reach, (rng.randint(3, 5), 2)) + (x, y)
            cv2.fillPoly(picture, [points.astype(np.int32)], colour, cv2.LINE_AA)
    return picture


def wireframe(rng: Rng, _: Library) -> np.ndarray:
    picture = gradient([rng.choice([BLACK, any_colour(rng)])], SIZE, SIZE)
    colours, style = [any_colour(rng) for _ in range(3)], rng.choice([cv2.LINE_8, cv2.LINE_AA])
    for _index in range(rng.randint(4, 30)):
        count = rng.randint(2, 11)
        angles = np.sort(rng.arrays.uniform(0, 2 * np.pi, count))
        radii = rng.log_uniform(22, 150) * rng.arrays.uniform(0.5, 1, (count, 1))
        points = np.stack([np.sin(angles), np.cos(angles)], 1) * radii + rng.arrays.integers(0, SIZE, 2)
        cv2.polylines(
            picture, [points.astype(np.int32)], True, rng.choice(colours), rng.choice([1, 1, 2]), style
        )
    return picture


def tiles(rng: Rng, _: Library) -> np.ndarray:
    """Bricks, checks, stripes, grids and repeated pixel art."""
    height, width = rng.randint(2, 20), rng.randint(2, 32)
    levels = np.zeros((height, width), int)
    kind = rng.randrange(5)
    if kind == 0:
        levels[0], levels[:, 0], levels[1, 1:] = 1, 1, rng.choice([0, 2])
        levels = np.vstack([levels, np.roll(levels, rng.choice([0, width // 2]), 1)])
    elif kind == 1:
        levels = np.block([[levels, levels + 1], [levels + 1, levels]])
    elif kind == 2:
        y, x = np.mgrid[:width, :width]
        levels = 2 * ((x * rng.randint(0, 1) + y * rng.randint(-1, 1)) % width) // width
    else:
        levels = rng.arrays.choice(3, (height, width), p=rng.arrays.dirichlet([4, 2, 1]))
    base = np.array(any_colour(rng))
    spread = rng.uniform(0.15, 1)
    palette = np.array([base + (np.array(any_colour(rng)) - base) * spread * (i > 0) for i in range(3)])
    zoom = rng.randint(1, 3)
    return tiled(palette.astype(np.uint8)[levels].repeat(zoom, 0).repeat(zoom, 1))


def dithered(rng: Rng, library: Library) -> np.ndarray:
    step = rng.choice([32, 64, 128])
    levels = np.floor(clouds(rng, library) / step + tiled(BAYER)[..., None])
    return np.clip(levels * step, 0, 255).astype(np.uint8)


def stars(rng: Rng, library: Library) -> np.ndarray:
    picture = clouds(rng, library) // rng.choice([3, 8, 255])
    for _ in range(rng.randint(20, 250)):
        centre = rng.randrange(SIZE), rng.randrange(SIZE)
        cv2.circle(picture, centre, rng.choice([0, 0, 0, 1]), (rng.uniform(80, 255),) * 3, -1)
    return picture


def crowd(rng: Rng, library: Library) -> np.ndarray:
    picture = rng.choice([clouds, tiles, stars])(rng, library)
    for _ in range(rng.randint(10, 50)):
        size = int(rng.log_uniform(10, 110))
        sprite = icon(rng, library, size, size, any_colour(rng))
        paste(picture, sprite, rng.randint(-20, SIZE), rng.randint(-20, SIZE))
    return picture


def perspective(rng: Rng, library: Library) -> np.ndarray:
    """A texture on the floor or wall of a 3D scene."""
    matrix = np.eye(3) + rng.arrays.uniform(-1, 1, (3, 3)) * [[0.5, 0.5, 0], [0.5, 0.5, 0], [1e-3, 2e-3, 0]]
    texture = rng.choice([tiles, shapes, crowd])(rng, library)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(texture, matrix, (SIZE, SIZE), flags=flags, borderMode=cv2.BORDER_WRAP)
    return cv2.addWeighted(warped, 0.7, clouds(rng, library), 0.3, 0)


PAINTERS = [clouds, clouds, clouds, shapes, wireframe, tiles, tiles, dithered, stars, crowd, perspective]


class Scenery:
    """Cuts backgrounds from a stock of textures, which it keeps renewing."""

    def __init__(self, rng: Rng, library: Library) -> None:
        self.rng, self.library = rng, library
        self.stock = [painter(rng, library) for painter in PAINTERS * 2]

    def texture(self, height: int, width: int) -> np.ndarray:
        rng = self.rng
        if rng.chance(0.02):
            self.stock[rng.randrange(len(self.stock))] = rng.choice(PAINTERS)(rng, self.library)
        zoom = rng.choice([1, 1, rng.log_uniform(0.6, 3)])
        matrix = np.array(
            [[rng.choice([1, -1]) / zoom, 0, rng.randrange(SIZE)], [0, 1 / zoom, rng.randrange(SIZE)]]
        )
        flags = rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]) | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(
            rng.choice(self.stock), matrix, (width, height), flags=flags, borderMode=cv2.BORDER_WRAP
        )
        if rng.chance(0.5):
            # A translucent panel lies over the scene.
            opacity = rng.uniform(0.3, 0.85)
            return cv2.addWeighted(
                picture, 1 - opacity, gradient([any_colour(rng)], height, width), opacity, 0
            )
        return picture

    def background(self, height: int, width: int, textured: float = 0.48) -> np.ndarray:
        rng = self.rng
        if rng.chance(textured):
            return self.texture(height, width)
        colours = [any_colour(rng)]
        if rng.chance(0.25):
            mix = rng.uniform(0.1, 0.7)
            colours.append(tuple(a + (b - a) * mix for a, b in zip(colours[0], any_colour(rng))))
        return gradient(colours, height, width, vertical=rng.chance(0.7))
