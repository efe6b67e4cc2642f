"""Chooses strikes from the atlas, keeping whole font families apart for validation."""

import itertools
import zlib
from collections import Counter

import numpy as np

from training.fonts.atlas import Atlas, Strike
from training.rng import Rng

# The share of the lines that each kind of strike draws.
KIND_SHARES = {
    "smooth": 0.27,  # outline fonts, scaled from one size
    "display": 0.10,  # decorative outline fonts
    "hinted": 0.13,  # outline fonts at small sizes, as desktops draw them
    "bitmap": 0.15,  # fonts that were designed as pixels
    "pixelated": 0.12,  # outline fonts at small sizes without antialiasing
    "blocky": 0.09,  # made-up pixel fonts
    "stroke": 0.06,  # made-up fonts of even strokes
    "segment": 0.08,
}
HELD_OUT_PACKAGES = {
    "fonts-amiga",
    "fonts-b612",
    "fonts-cabin",
    "fonts-dosis",
    "fonts-hermit",
    "fonts-leckerli-one",
    "fonts-mononoki",
    "fonts-paratype",
    "fonts-play",
    "fonts-spleen",
    "fonts-vollkorn",
    "xfonts-jmk",
}


def is_held_out(strike: Strike) -> bool:
    """Whether a strike is in the packages above, or in a tenth of the decorative and made-up families."""
    if strike.family.startswith(("fonts-aenigma", "segment", "stroke", "blocky")):
        return zlib.crc32(strike.family.encode()) % 10 == 0
    return strike.family in HELD_OUT_PACKAGES


class Library:
    """The training or the validation part of an atlas."""

    def __init__(self, atlas: Atlas, held_out: bool = False) -> None:
        self.words = atlas.words
        self.emoji = [np.frombuffer(pixels, np.uint8).reshape(32, 32, 4) for pixels in atlas.emoji]
        self.icons, self.scripts = (
            [list(strike.glyphs.values()) for strike in atlas.strikes if strike.kind == kind]
            for kind in ("icon", "foreign")
        )
        text = [strike for strike in atlas.strikes if strike.kind in KIND_SHARES]
        # A small atlas may have no family to hold out.
        self.strikes = [strike for strike in text if is_held_out(strike) == held_out] or text

        # A family's share grows slowly with its number of strikes.
        sizes = Counter((strike.kind, strike.family) for strike in self.strikes)
        totals: dict[str, float] = dict.fromkeys(KIND_SHARES, 0)
        for (kind, _), size in sizes.items():
            totals[kind] += size**0.7
        shares = (
            KIND_SHARES[s.kind] * sizes[s.kind, s.family] ** -0.3 / totals[s.kind] for s in self.strikes
        )
        self.cumulative = list(itertools.accumulate(shares))
        self.complete = [
            strike
            for strike in self.strikes
            if strike.kind in ("smooth", "bitmap") and all(char in strike.glyphs for char in "a€£%é")
        ] or self.strikes

    def strike(self, rng: Rng) -> Strike:
        return rng.choices(self.strikes, cum_weights=self.cumulative)[0]

    def fallback(self, rng: Rng) -> Strike:
        """A strike with nearly every character, for those that another lacks."""
        return rng.choice(self.complete)
