"""The parameters of a method: dataclass fields that know their range, and their checks."""

import dataclasses
import difflib
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from lpedge.errors import LpedgeError


def setting(default: float, least: float, most: float) -> Any:
    """A dataclass field for `check_settings`. It takes only whole numbers if its default is one."""
    return dataclasses.field(default=default, metadata={"range": (least, most)})


def settings_from(kind: type, method: str, parameters: Mapping[str, Any]) -> Any:
    names = [field.name for field in dataclasses.fields(kind)]
    for name in parameters:
        if name not in names:
            nearest = "".join(f"did you mean {other}? " for other in difflib.get_close_matches(str(name), names, 1))
            raise LpedgeError(f"{method} has no parameter {name!r}: {nearest}It has {', '.join(names)}")
    return kind(**parameters)


def check_number(name: str, value: Any, least: float, most: float, whole: bool = True) -> None:
    kind: type = Integral if whole else Real
    fits = isinstance(value, kind) and not isinstance(value, bool)
    if not fits or not least <= value <= most:
        raise LpedgeError(f"{name} must be a {'whole ' * whole}number from {least} to {most}, not {value!r}")


def check_settings(settings: Any) -> None:
    for field in dataclasses.fields(settings):
        least, most = field.metadata["range"]
        check_number(field.name, getattr(settings, field.name), least, most, isinstance(field.default, int))


def check_order(settings: Any, lower: str, higher: str) -> None:
    if getattr(settings, lower) > getattr(settings, higher):
        raise LpedgeError(f"{lower} must not be above {higher}")
