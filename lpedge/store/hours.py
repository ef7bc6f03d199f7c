"""Weekly hours as people write them, such as "Mon-Fri 07:00-19:00; Sat 22:00-02:00"."""

import functools
import re
from itertools import groupby
from typing import TypeAlias

from lpedge.errors import LpedgeError

# Spans in minutes from Monday 00:00. One that runs overnight ends in the next day, Sunday's beyond the week.
Hours: TypeAlias = tuple[tuple[int, int], ...]

_DAY = 24 * 60
_LONGEST_TEXT = 1000
_MOST_SPANS = 42
_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"daily": range(7), "weekday": range(5), "weekdays": range(5), "weekend": (5, 6), "weekends": (5, 6)}
_ALWAYS = ("", "always", "any", "anytime", "24/7", "-")
_TIME = r"(\d{1,2})(?:[:.](\d\d)(?::00)?)? ?([ap]m)?"
_PART = re.compile(rf"{_TIME}-{_TIME}|([a-z]+)(?:-([a-z]+))?|(;)|[ ,:&/]")


@functools.lru_cache(maxsize=256)
def parse_hours(text: str) -> Hours:
    """Days without times mean the whole day, and times without days every day. Empty means at any time."""
    tidy = " ".join(text.lower().replace("\n", ";").split())
    tidy = re.sub(r" ?[-\u2010-\u2015\u2212] ?| to ", "-", tidy).replace(" and ", ",").replace("every day", "daily")
    if tidy in _ALWAYS:
        return ()
    if len(tidy) > _LONGEST_TEXT or _PART.sub("", tidy):
        raise _refusal(text, "cannot be understood")
    spans: set[tuple[int, int]] = set()
    days: list[int] = []
    times: list[tuple[int, int]] = []
    days_alone = times_alone = False
    for part in _PART.finditer(tidy + ";"):
        if part[9] or (part[7] and times):
            if not part[9] and not days:
                raise _refusal(text, "must have the days before their times")
            if days or times:
                spans.update(_spans(days, times))
                days_alone, times_alone = days_alone or not times, times_alone or not days
                days, times = [], []
        if part[7]:
            days += _days(text, part[7], part[8])
        elif part[1]:
            times.append(_span(text, part))
    if days_alone and times_alone:  # "Mon-Fri; 08:00-18:00" would admit on weekday nights and at weekends
        raise _refusal(text, "give days apart from times")
    if not 0 < len(spans) <= _MOST_SPANS:
        raise _refusal(text, f"must have 1 to {_MOST_SPANS} spans in a week")
    return tuple(sorted(spans))


@functools.lru_cache(maxsize=256)
def format_hours(hours: Hours) -> str:
    days_of: dict[tuple[int, int], list[int]] = {}
    for start, end in sorted(hours):
        days_of.setdefault((start % _DAY, (end - 1) % _DAY + 1), []).append(start // _DAY)
    return "; ".join(f"{_runs(days)} {_clock(start)}-{_clock(end)}" for (start, end), days in days_of.items())


def _spans(days: list[int], times: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(day * _DAY + start, day * _DAY + end) for day in days or range(7) for start, end in times or [(0, _DAY)]]


def _days(text: str, first: str, last: str | None) -> list[int]:
    if first in _GROUPS and not last:
        return list(_GROUPS[first])
    start, end = _day(text, first), _day(text, last or first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(text: str, name: str) -> int:
    for day, full in enumerate(_NAMES):
        if len(name) >= 2 and full.startswith(name):
            return day
    raise _refusal(text, f"hold {name!r}, which is no day")


def _span(text: str, part: re.Match[str]) -> tuple[int, int]:
    start, end = _minute(text, *part.group(1, 2, 3)), _minute(text, *part.group(4, 5, 6))
    # "9-5" is probably a working day, but would be read as a night.
    twelve_hour = 0 < end < start <= 12 * 60 + 59 and len(part[4]) == 1 and not part[6]
    if twelve_hour or bool(part[3]) != bool(part[6]):
        raise _refusal(text, "do not say which times are in the afternoon")
    if start in (end, _DAY):
        raise _refusal(text, "have a span of no length; a whole day is 00:00-24:00")
    return start, end if end > start else end + _DAY


def _minute(text: str, hour_text: str, minute_text: str | None, half: str | None) -> int:
    hour, minute = int(hour_text), int(minute_text or 0)
    if minute > 59 or hour * 60 + minute > _DAY or (half and not 1 <= hour <= 12):
        raise _refusal(text, "hold a time that does not exist")
    return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute


def _refusal(text: str, problem: str) -> LpedgeError:
    return LpedgeError(f"the hours {text[:80]!r} {problem}. Write them like 'Mon-Fri 07:00-19:00; Sat 22:00-02:00'")


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _runs(days: list[int]) -> str:
    runs = ([day for _, day in run] for _, run in groupby(enumerate(days), lambda pair: pair[1] - pair[0]))
    return ",".join("-".join(_NAMES[day][:3].title() for day in sorted({run[0], run[-1]})) for run in runs)
