"""Draws training pictures, and trains and exports the built-in OCR models. See docs/ocr.md."""
