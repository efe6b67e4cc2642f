"""Rasterises what is not Latin text: icons, emoji and other scripts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from training.fonts.atlas import MASTER_CAP, Strike
from training.fonts.debian import open_font
from training.fonts.raster import rasterise


def span(first: int, last: int, step: int = 1) -> str:
    return "".join(map(chr, range(first, last + 1, step)))


# These ranges leave out the pictures that contain letters or digits.
PICTURES = span(0x1F300, 0x1F3A6) + span(0x1F400, 0x1F4A3) + span(0x1F680, 0x1F6AA) + span(0x1F950, 0x1F9E6)
PICTURES += "❤⭐⚡⚔⏰⌛⚽💰🔋🔑🔥🔫🔴🔵🔶🛡🏆🏁🪙"
SHAPES = "■▲▶▼◀◆●★☆☀☁☂☎☠☢☺☻♠♣♥♦♡♪♫⚑⚔⚙⚠⚡✈✔✦✿❄❤➤←↑→↓⌂⌛▪▸◉☰♔♚♞"
AWESOME = "".join(
    chr(0xF000 + int(code, 16))
    for code in """2 4 5 6 7 11 12 13 15 17 1e 21 23 24 28 30 41 43 4b 4c 5b 6c 6d 6e 71 72 7a 7b 84 8a 91 c0
    c2 c3 d1 e4 e7 eb f3 fa fb 11b 11e 132 135 140 15b 185 186 1b2 1b9 1c0 1e2 1e3 1eb 219 21e 240 242 244
    251 253 2c7""".split()
)
ICONS = {
    "DejaVuSans.ttf": SHAPES,
    "Symbola_hint.ttf": SHAPES + PICTURES[::3],
    "fontawesome-webfont.ttf": AWESOME,
}

# Letters that are one stroke or a ring, like `1`, `-` and `0`, are left out.
ARABIC = span(0xFE8F, 0xFEE8)
HEBREW = "אבגדהחטכלמעפצקשת"
HAN = span(0x4E50, 0x9F00, 67) + "万亿億得点分数时间時間生命金币円年月日秒"
KANA = "あいうえおかきくけさしすせそたちつてとなにぬねはまみむめもやゆよらりるれわをんアイウオカキクコサシスタチツテネホムラルレン"
HANGUL = span(0xAC00, 0xD7A0, 97)
SCRIPTS = {
    "DejaVuSans.ttf": [ARABIC, HEBREW],
    "DejaVuSans-Bold.ttf": [ARABIC, HEBREW],
    "NotoNaskhArabic-Regular.ttf": [ARABIC, "٢٣٤٦٧٨۴۵۶"],
    "NotoSansDevanagari-Regular.ttf": [span(0x905, 0x939) + "१२४५६७८"],
    "NotoSansBengali-Regular.ttf": [span(0x995, 0x9B9)],
    "NotoSansTamil-Regular.ttf": [span(0xB85, 0xBB9)],
    "NotoSansThai-Regular.ttf": [span(0xE01, 0xE2E)],
    "DroidSansFallbackFull.ttf": [HAN, KANA],
    "DotGothic16-Regular.ttf": [HAN, KANA],
    "RocknRollOne-Regular.ttf": [HAN, KANA],
    "unifont.otf": [HAN, KANA, HANGUL, ARABIC],
    "BMDOHYEON_ttf.ttf": [HANGUL],
}


def symbol_strikes(path: Path) -> Iterator[Strike]:
    """The icons and the other scripts of a font file, if it is one of those named above."""
    wanted = [("foreign", chars) for chars in SCRIPTS.get(path.name, [])]
    wanted += [("icon", ICONS[path.name])] if path.name in ICONS else []
    for kind, chars in wanted:
        if glyphs := rasterise(open_font(path.read_bytes(), 1.25 * MASTER_CAP), chars):
            yield Strike(path.name, "", kind, MASTER_CAP, 10, glyphs)


def emoji(path: Path) -> Iterator[bytes]:
    # The font has this one size.
    font = open_font(path.read_bytes(), 109)
    for char in PICTURES:
        image = Image.new("RGBA", (136, 128))
        ImageDraw.Draw(image).text((0, 0), char, font=font, embedded_color=True)
        if box := image.getbbox():
            yield np.asarray(image.crop(box).resize((32, 32)))[..., [2, 1, 0, 3]].tobytes()
