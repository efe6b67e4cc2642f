"""Turns Debian's fonts, and fonts made up here, into one atlas of glyph bitmaps."""
