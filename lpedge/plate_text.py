"""The one normalisation of plate text, for the list, the log and what the camera reads."""

import functools
import re
import unicodedata

from lpedge.errors import LpedgeError

LONGEST = 12

# Cyrillic, then Greek, capitals that share a glyph with a Latin one.
_TO_LATIN = str.maketrans("АВЕКМНОРСТУХІЈЅ", "ABEKMHOPCTYXIJS")  # noqa: RUF001
_TO_LATIN |= str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX")  # noqa: RUF001
_LOOK_ALIKES = str.maketrans("DQIZSGB", "0012568")
_PLAIN = re.compile("[A-Z0-9]*")
_SEPARATORS = frozenset(".:_/·•∙・\N{MINUS SIGN}")


def plain(text: str) -> str:
    """`text` in capitals, without spaces, dashes, dots or accents, and with Cyrillic and Greek look-alikes in Latin.

    Any other character stays as it is, so it matches nothing that a camera reads.
    """
    if text.isascii() and text.isalnum():
        return text.upper()
    return "".join(map(_plain_character, text))


def comparable(text: str) -> str:
    """The form in which two plates are compared: `plain`, and O equals 0. Never shown or sent."""
    return plain(text).replace("O", "0")


def silhouette(text: str) -> str:
    """`comparable`, with the characters that a camera confuses made one: 0 D Q, 1 I, 2 Z, 5 S, 6 G and 8 B."""
    return comparable(text).translate(_LOOK_ALIKES)


def nearly_same(first: str, second: str) -> bool:
    """Whether two comparable texts are the same but for at most one character changed, added or dropped."""
    shorter, longer = sorted((first, second), key=len)
    agreed = next((index for index, character in enumerate(shorter) if character != longer[index]), len(shorter))
    return longer[agreed + 1 :] in (shorter[agreed:], shorter[agreed + 1 :])


def checked(text: str) -> str:
    """`plain(text)` of a plate that someone typed, refusing what no camera could read."""
    plate = plain(text)
    if not plate:
        raise LpedgeError("the plate is empty")
    if len(plate) > LONGEST:
        raise LpedgeError(f"the plate {text[:40]!r} is longer than {LONGEST} characters")
    if not _PLAIN.fullmatch(plate):
        strange = _PLAIN.sub("", plate)
        raise LpedgeError(f"the plate {text!r} holds {strange[0]!r}; only Latin letters and digits can be read")
    return plate


@functools.lru_cache(maxsize=1024)
def _plain_character(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", character).upper().translate(_TO_LATIN)
    return "".join(part for part in decomposed if not _is_decoration(part))


def _is_decoration(character: str) -> bool:
    # The categories are dashes, accents and invisible formatting marks.
    return character.isspace() or character in _SEPARATORS or unicodedata.category(character) in ("Pd", "Mn", "Cf")
