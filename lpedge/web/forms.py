"""Putting each of a parser's complaints beside the field that caused it."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from lpedge.errors import LpedgeError

T = TypeVar("T")


def parsed(parse: Callable[..., T], texts: Mapping[str, str], clash: str) -> tuple[T | None, dict[str, str]]:
    """`parse(**texts)` and no mistakes, or None and the mistakes by field.

    `parse` must take any field alone. Fields that are wrong only together are the mistake of the field `clash`.
    """
    try:
        return parse(**texts), {}
    except LpedgeError as whole:
        mistakes = {}
        for name, text in texts.items():
            try:
                parse(**{name: text})
            except LpedgeError as error:
                mistakes[name] = str(error)
        return None, mistakes or {clash: str(whole)}
