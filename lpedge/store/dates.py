"""Dates as people and spreadsheets write them. All are in the site's local time, and so carry no zone."""

import functools
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta, tzinfo
from typing import Literal, TypeAlias

from lpedge.errors import LpedgeError

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NO_DATE = ("", "-", "never", "none", "n/a")
_TIME = re.compile(r"[ t,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?$")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,})\.?", r"(?P<year>\d{4}|\d\d)"
_NAMED = [re.compile(f"{_WEEKDAY}{a}[- ]{b},?[- ]{_YEAR}") for a, b in ((_DAY, _MONTH), (_MONTH, _DAY))]
_FOR_EVER = 9999
_SECONDS = {"m": 60, "h": 3600, "d": 86400}


@functools.lru_cache(maxsize=4096)
def parse_start(text: str, order: DateOrder | None = None) -> datetime | None:
    """The first instant meant by a date, or by a date and time."""
    return _parse(text, order)[0]


@functools.lru_cache(maxsize=4096)
def parse_end(text: str, order: DateOrder | None = None) -> datetime | None:
    """The first instant no longer meant. A date alone includes the whole of that day."""
    moment, has_time = _parse(text, order)
    if moment is None or moment.year == _FOR_EVER:
        return None
    if has_time and moment.time() == time():
        raise LpedgeError(f"{text!r} could end before or after that day; give only the last day, with no time")
    return moment if has_time else moment + timedelta(days=1)


def parse_instant(
    text: str, parse: Callable[[str], datetime | None], timezone: tzinfo, now: Callable[[], float]
) -> float | None:
    """Seconds since 1970, of an age such as 12h, a time as an export writes it, or what `parse` reads."""
    if age := re.fullmatch(r"(\d{1,6}) ?([mhd])", text.strip()):
        return now() - int(age[1]) * _SECONDS[age[2]]
    if re.fullmatch(r"[\d-]{10}[T ][\d:.]+(Z|[+-][\d:]+)", text):
        try:
            return datetime.fromisoformat(text).timestamp()
        except ValueError:
            raise LpedgeError(f"the date {text!r} does not exist") from None
    moment = parse(text)
    return moment.replace(tzinfo=timezone).timestamp() if moment else None


def format_start(moment: datetime | None) -> str:
    return "" if moment is None else moment.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")


def format_end(moment: datetime | None) -> str:
    return format_start(moment - timedelta(days=1) if moment and moment.time() == time() else moment)


def evident_order(text: str) -> DateOrder | None:
    """The order that a date such as 25/03/2027 gives away."""
    match = _YEAR_LAST.match(text.strip())
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return "dmy" if int(match[1]) > 12 else "mdy"


def _parse(text: str, order: DateOrder | None) -> tuple[datetime | None, bool]:
    tidy = " ".join(text[:60].lower().split())
    if tidy in _NO_DATE:
        return None, False
    clock = _TIME.search(tidy)
    year, month, day = _day(text, tidy[: clock.start()] if clock else tidy, order)
    hour, minute, second = (int(part or 0) for part in clock.group(1, 2, 3)) if clock else (0, 0, 0)
    if clock and clock[4] and hour <= 12:
        hour = hour % 12 + 12 * (clock[4] == "pm")
    try:
        moment = datetime(year + 2000 * (year < 100), month, day, hour, minute, second)
    except ValueError:
        raise LpedgeError(f"the date {text!r} does not exist") from None
    if moment.year < 1900:
        raise LpedgeError(f"the date {text!r} is before 1900")
    return moment, clock is not None


def _day(text: str, day: str, order: DateOrder | None) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(day):
        year, month, day_number = (int(part) for part in match.groups() if part)
        return year, month, day_number
    if match := _YEAR_LAST.fullmatch(day):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        order = order or evident_order(day) or ("dmy" if match[2] == "." or first == second else None)
        if order is None and max(first, second) <= 12:
            raise LpedgeError(
                f"the date {text!r} could have the day or the month first; write it like 2027-03-25, "
                "or give the import a date order (--date-order dmy or mdy)"
            )
        return (year, second, first) if order == "dmy" else (year, first, second)
    for match in filter(None, (pattern.fullmatch(day) for pattern in _NAMED)):
        for month, name in enumerate(_MONTHS, 1):
            if name.startswith(match["month"]):
                return int(match["year"]), month, int(match["day"])
    raise LpedgeError(f"{text[:40]!r} is not a date; write it like 2027-03-25 or 2027-03-25 18:00, in the site's time")
