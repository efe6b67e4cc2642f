"""Makes strikes of the text fonts in an unpacked Debian package."""

import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path

from PIL import ImageFont

from training.alphabet import ACCENTED, ALIASES, ASCII, NON_LATIN, SIGNS
from training.fonts.atlas import ALL_SEGMENTS, MASTER_CAP, Strike
from training.fonts.raster import cleaned, has_lower_case, is_bold, rasterise
from training.rng import Rng

EVERYTHING = ASCII + SIGNS + ACCENTED + NON_LATIN + "".join(ALIASES)
# Outline fonts that trace a grid of pixels.
PIXEL_PACKAGES = re.compile(r"fonts-(pc|amiga|sixtyfour|proggy|atarismall|unifont|dotgothic|misaki)")
# The fonts of most desktops, which get more sizes.
DESKTOP_PACKAGES = re.compile(r"fonts-(dejavu-core|liberation2|noto-core|noto-mono|cantarell|wine|roboto-un)")
NOT_TEXT = re.compile(
    r"symb|ding|marlett|D050000L|awesome|emoji|fallback|weather|SEGGCHAN|initials|keys|_csur|_upper|_sample"
    r"|_jp|LinBiolinum_K|LinLibertine_I|^Noto(?!(Sans|Serif|SansMono|Mono)-)",
    re.IGNORECASE,
)
LATIN_BITMAP = re.compile(
    r"(8859-1|8859-1-.*|^spleen.*|^(8x16|12x24))\.pcf\.gz$"
    r"|^(fixedsys|system|courier|ms_sans_serif|small_fonts)\.ttf$"
)
# Faces whose digits are ornaments, or are turned or boxed in.
ILLEGIBLE = set(Path(__file__).with_name("illegible.txt").read_text().split())
MOST_FACES = {"fonts-aenigma": 500, "fonts-pc-extra": 80, "fonts-dseg": 48, "fonts-urw-base35": 20}


def open_font(data: bytes, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(io.BytesIO(data), size, layout_engine=ImageFont.Layout.BASIC)


def make_strike(path: Path, family: str, kind: str, font: ImageFont.FreeTypeFont, chars: str) -> Strike:
    """A strike, which has no glyphs if the font is unfit."""
    glyphs = rasterise(font, chars, antialias=kind not in ("bitmap", "pixelated"))
    glyphs = cleaned(glyphs, has_lower_case(glyphs))
    cap = (glyphs.get("H") or glyphs["8"]).height if glyphs else 0
    return Strike(f"{path.name}/{kind}/{font.size:.0f}", family, kind, cap, font.getlength(" "), glyphs)


def segment_strike(path: Path, font: ImageFont.FreeTypeFont) -> Strike:
    """A DSEG font, without the letters that seven segments cannot tell from digits."""
    seven = path.name.startswith("DSEG7")
    glyphs = rasterise(font, "0123456789.:-" + ("AEFP" if seven else "ABCDEFGHIJKLMNOPQRSTUVWXYZ+/%"))
    glyphs[ALL_SEGMENTS] = glyphs["8"] if seven else rasterise(font, "~")["~"]
    return Strike(path.name, "fonts-dseg", "segment", glyphs["8"].height, glyphs["8"].advance, glyphs)


def outline_strikes(path: Path, package: str) -> Iterator[Strike]:
    data, rng = path.read_bytes(), Rng(path.name)
    sample = rasterise(open_font(data, 64), "8H")
    if "8" not in sample:
        return
    size_per_cap = 64 / max(glyph.height for glyph in sample.values())
    master = open_font(data, MASTER_CAP * size_per_cap)
    if package == "fonts-dseg":
        yield segment_strike(path, master)
        return
    if PIXEL_PACKAGES.match(package):
        for size in range(6, 33):
            font = open_font(data, size)
            if not any(set(glyph.pixels) - {0, 255} for glyph in rasterise(font, "8R%").values()):
                yield make_strike(path, package, "bitmap", font, EVERYTHING)
                return
    if package == "fonts-aenigma":
        # The package has hundreds of families, whose styles share the start of a file name.
        family = f"{package}/{path.name[:4].lower()}"
        yield make_strike(path, family, "display", master, ASCII)
        if is_bold(rasterise(master, "8")["8"]):
            small = open_font(data, round(rng.randint(9, 15) * size_per_cap))
            yield make_strike(path, family, "pixelated", small, ASCII)
        return
    yield make_strike(path, package, "smooth", master, EVERYTHING)
    desktop = DESKTOP_PACKAGES.match(package)
    for kind, caps in (("hinted", range(7, 14)), ("pixelated", range(5 if desktop else 6, 13))):
        for cap in rng.sample(caps, 5 if desktop else 1):
            font = open_font(data, round(cap * size_per_cap))
            yield make_strike(path, package, kind, font, EVERYTHING if desktop else ASCII + SIGNS)


def bitmap_strikes(path: Path, package: str) -> Iterator[Strike]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for size in range(5, 35):
        try:
            font = open_font(data, size)
        except OSError:  # A bitmap font opens at its own sizes only.
            continue
        yield make_strike(path, package, "bitmap", font, ASCII + ACCENTED + "£¥¢°×")


def package_strikes(folder: Path) -> list[Strike]:
    """The strikes of a sample of the faces in a package, which is unpacked in a folder of its name."""
    package, rng = folder.name, Rng(folder.name)
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    files = [path for path in files if not NOT_TEXT.search(path.name) and path.name not in ILLEGIBLE]
    outlines = list({path.stem: path for path in files if path.suffix.lower() in (".ttf", ".otf")}.values())
    outlines = [path for path in outlines if not LATIN_BITMAP.search(path.name)]
    bitmaps = [path for path in files if LATIN_BITMAP.search(path.name)]
    most = MOST_FACES.get(package, 12 if DESKTOP_PACKAGES.match(package) else 6)
    strikes: list[Strike] = []
    for paths, limit, read in ((outlines, most, outline_strikes), (bitmaps, 90, bitmap_strikes)):
        for path in rng.sample(paths, min(len(paths), limit)):
            try:
                strikes += [strike for strike in read(path, package) if strike.cap >= 5]
            except OSError as error:
                print(f"skipped {path.name}: {error}")
    return strikes
