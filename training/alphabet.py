"""The characters that the recogniser reads, and the order of its classes."""

ASCII = "".join(map(chr, range(0x21, 0x7F)))
ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
SIGNS = "€£¥¢°×"
# The label of a glyph that is there but cannot be read.
UNREADABLE = "\ufffd"
ALPHABET = ASCII + ACCENTED + SIGNS + UNREADABLE

# Class 0 is CTC's blank.
CLASSES = ["", *ALPHABET, " "]
CLASS_OF = {char: index for index, char in enumerate(CLASSES)}

# Characters that are drawn as themselves and labelled as another.
ALIASES = {"–": "-", "—": "-", "−": "-", "’": "'"}
# Cyrillic and Greek letters that look like no Latin letter or digit.
NON_LATIN = "БГДЖИЛПФЦШЩЫЭЮЯджзлфцшщыэюяΔΛΞΣΨΩδζλξπφψω"


def label_of(char: str) -> str:
    """What the recogniser should say for a character that is drawn whole."""
    return char if char in CLASS_OF else ALIASES.get(char, UNREADABLE)
