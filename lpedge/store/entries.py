"""One entry of the plate list."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, slots=True)
class Entry:
    plate: str
    kind: Literal["allow", "block"] = "allow"
    label: str = ""
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    hours: tuple[tuple[int, int], ...] = ()
