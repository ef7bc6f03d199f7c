"""What searches of the list and the log share."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from lpedge.plate_text import checked, comparable

Item = TypeVar("Item")

EXPORT_PAGE = 2000  # rows read at a time when all are wanted, so that no writer is kept waiting


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: list[Item]
    next: str | None  # pass it as `after` for the following page; None on the last


def plate_pattern(text: str) -> str:
    """A plate as typed, in which * stands for any characters, as a pattern for GLOB over comparable plates."""
    checked(text.replace("*", ""))
    return comparable(text)
