"""The atlas: every bitmap and word that the generator draws with, in one file."""

import gzip
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

# The height of a capital, in pixels, in strikes that are drawn to be scaled.
MASTER_CAP = 30
# The key of a segment font's glyph with every segment lit.
ALL_SEGMENTS = "all"


class Glyph(NamedTuple):
    """A bitmap of coverage. `left` and `top` lead from the pen on the baseline to its corner."""

    pixels: bytes
    width: int
    height: int
    left: int
    top: int
    advance: float

    @property
    def mask(self) -> np.ndarray:
        return np.frombuffer(self.pixels, np.uint8).reshape(self.height, self.width)


def trimmed(mask: np.ndarray, left: int, top: int, advance: float) -> Glyph | None:
    """The glyph of a mask without its empty border, or None if it has no ink."""
    rows, columns = mask.any(1).nonzero()[0], mask.any(0).nonzero()[0]
    if not len(rows):
        return None
    y, x = int(rows[0]), int(columns[0])
    mask = mask[y : rows[-1] + 1, x : columns[-1] + 1]
    return Glyph(mask.tobytes(), mask.shape[1], mask.shape[0], left + x, top + y, advance)


@dataclass
class Strike:
    """One font at one size. `kind` is a key of `library.KIND_SHARES`, or "icon" or "foreign"."""

    name: str
    family: str
    kind: str
    cap: int
    space: float
    glyphs: dict[str, Glyph]

    @property
    def is_pixel_font(self) -> bool:
        return self.kind in ("bitmap", "pixelated", "blocky")


@dataclass
class Atlas:
    strikes: list[Strike]
    # Colour pictures of 32 × 32 × BGRA bytes.
    emoji: list[bytes]
    words: list[str]

    def save(self, path: Path) -> None:
        path.write_bytes(gzip.compress(pickle.dumps(self), compresslevel=5, mtime=0))

    @staticmethod
    def load(path: Path) -> "Atlas":
        """Reads a file that `save` wrote. It is a pickle, so it must be one's own."""
        return pickle.loads(gzip.decompress(path.read_bytes()))
