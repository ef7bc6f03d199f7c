"""One entry of the plate list."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from lpedge.errors import LpedgeError
from lpedge.plate_text import checked
from lpedge.store.dates import DateOrder, format_end, format_start, parse_end, parse_start
from lpedge.store.hours import Hours, format_hours, parse_hours

Kind: TypeAlias = Literal["allow", "block"]

FIELDS = ("plate", "kind", "label", "valid_from", "valid_until", "hours")
LONGEST_LABEL = 200
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("", "allow", "allowed", "allowlist", "whitelist", "white", "permit", "permitted"), "allow"),
    **dict.fromkeys(("block", "blocked", "blocklist", "blacklist", "black", "deny", "denied", "banned"), "block"),
}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Entry:
    """A plate may have one entry of each kind. The plate and the label are tidied on the way in."""

    plate: str
    kind: Kind = "allow"
    label: str = ""
    valid_from: datetime | None = None  # in the site's local time, with no zone
    valid_until: datetime | None = None  # likewise: the first instant at which it no longer holds
    hours: Hours = ()  # empty: at any time

    def __post_init__(self) -> None:
        object.__setattr__(self, "plate", checked(self.plate))
        object.__setattr__(self, "label", " ".join(_UNPRINTABLE.sub(" ", self.label).split()))
        if self.kind not in ("allow", "block"):
            raise LpedgeError(f"the kind {self.kind[:40]!r} is neither 'allow' nor 'block'")
        if len(self.label) > LONGEST_LABEL:
            raise LpedgeError(f"the label is longer than {LONGEST_LABEL} characters")
        if self.valid_from and self.valid_until and self.valid_until <= self.valid_from:
            raise LpedgeError(
                f"the entry ends ({format_end(self.valid_until)}) before it starts ({format_start(self.valid_from)})"
            )

    @classmethod
    def parse(
        cls,
        plate: str,
        kind: str = "",
        label: str = "",
        valid_from: str = "",
        valid_until: str = "",
        hours: str = "",
        date_order: DateOrder | None = None,
    ) -> Entry:
        """From text as typed into a command, a form or a spreadsheet."""
        return cls(
            plate,
            KINDS.get("".join(kind.lower().split()), kind),  # type: ignore[arg-type]  # the constructor checks it
            label,
            parse_start(valid_from, date_order),
            parse_end(valid_until, date_order),
            parse_hours(hours),
        )

    def has_ended(self, now: datetime) -> bool:
        """`now` is the site's local time, with no zone."""
        return self.valid_until is not None and self.valid_until <= now

    def as_text(self) -> tuple[str, str, str, str, str, str]:
        """The `FIELDS`, such that `parse` gives this entry back."""
        dates = format_start(self.valid_from), format_end(self.valid_until)
        return self.plate, self.kind, self.label, *dates, format_hours(self.hours)
