"""Country formats: which positions of a registration hold letters and which digits."""

from collections.abc import Iterable, Sequence
from itertools import product

from lpedge.errors import LpedgeError

# In a pattern, @ is a letter, # a digit and ? either. Capitals and digits stand for themselves.
PRESETS: dict[str, tuple[str, ...]] = {
    "br": ("@@@####", "@@@#@##"),
    "ca-on": ("@@@@###", "@@@###"),
    "de": tuple("@" * letters + "#" * digits for letters in range(2, 6) for digits in range(1, min(5, 9 - letters))),
    "es": ("####@@@",),
    "fr": ("@@###@@",),
    "in": ("@@##@####", "@@##@@####", "@@#@@####", "@@#@@@####"),
    "it": ("@@###@@",),
    "nl": ("@@##@@", "##@@@#", "#@@@##", "@@###@", "@###@@", "@@@##@", "##@@@@", "@@@@##"),
    "pl": ("@@#####", "@@####@", "@@###@@", "@@@####", "@@@#####", "@@@##@@", "@@@@###"),
    "ro": ("@@##@@@", "@##@@@", "@###@@@"),
    "ru": ("@###@@##", "@###@@###"),
    "uk": ("@@##@@@", "@###@@@", "@@@###@"),
    "us-ca": ("#@@@###", "#####@#", "###@@@#"),
    "vn": ("##@#####", "##@####", "##@######", "##@@#####"),
}
_SEPARATORS = str.maketrans("", "", " -.")


class Formats:
    def __init__(self, formats: Iterable[str]) -> None:
        self._patterns: list[str] = []
        for name in [formats] if isinstance(formats, str) else formats:
            self._patterns += PRESETS.get(str(name).strip().lower()) or [_checked(name)]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def allowed(self, choices: Sequence[str]) -> set[str]:
        """The registrations that fit a format and take, at each position, one of that position's `choices`."""
        texts: set[str] = set()
        for pattern in self._patterns:
            if len(pattern) == len(choices):
                fitting = [
                    [c for c in choice if _fits(c, symbol)] for choice, symbol in zip(choices, pattern, strict=True)
                ]
                texts.update(map("".join, product(*fitting)))
        return texts


def _fits(character: str, symbol: str) -> bool:
    return symbol in ("?", character, "#" if character.isdigit() else "@")


def _checked(name: object) -> str:
    pattern = str(name).translate(_SEPARATORS).upper()
    literal = pattern.translate(str.maketrans("", "", "@#?"))
    if literal == pattern or not (literal.isascii() and (literal.isalnum() or not literal)):
        raise LpedgeError(
            f"the plate format {name!r} is neither a preset ({', '.join(PRESETS)}) nor a pattern such as "
            "'@@##@@@', where @ is a letter, # a digit and ? either"
        )
    return pattern
