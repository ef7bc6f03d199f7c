"""The configuration's keys and their types, and the wording of a refusal.

[camera], [[serial]] and [mqtt] take their keys from their packages' settings classes, which check the values too.
"""

import difflib
import json
import math
import types
import typing
import zoneinfo
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import voluptuous as vol

from lpedge.camera import CameraSettings
from lpedge.errors import LpedgeError
from lpedge.lane import APPROACHES, WHOLE_FRAME, Approach, Zone
from lpedge.outputs import MqttSettings, SerialSettings
from lpedge.records import Point
from lpedge.service.document import ConfigError
from lpedge.vision.formats import Formats

Check = Callable[[Any], Any]

SECRET_KEYS = ("url", "username", "password", "source")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63 and math.isfinite(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _must(holds: Callable[[Any], object], fix: str, convert: Check = lambda value: value) -> Check:
    def check(value: Any) -> Any:
        if not holds(value):
            raise vol.Invalid(fix)
        return convert(value)

    return check


_BY_TYPE: dict[Any, Check] = {
    str: _must(_is_text, "write text in quotes"),
    bool: _must(lambda value: isinstance(value, bool), "write true or false, without quotes"),
    int: _must(lambda value: _is_number(value) and value == int(value), "write a whole number, without quotes", int),
    float: _must(_is_number, "write a number, without quotes or unit"),
    tuple[str, ...]: _must(
        lambda value: isinstance(value, list) and all(map(_is_text, value)), 'write a list such as ["a", "b"]', tuple
    ),
}
_FILLED = vol.All(_BY_TYPE[str], _must(str.strip, "it must not be empty"))


def _one_of(*choices: str) -> Check:
    return _must(lambda value: value in choices, f"use one of {', '.join(map(json.dumps, choices))}")


def _between(kind: type, least: float, most: float) -> Check:
    return vol.All(_BY_TYPE[kind], vol.Range(least, most, msg=f"use a value from {least} to {most}"))


def _fields_of(settings: type) -> dict[str, Check]:
    checks = {}
    for name, hint in typing.get_type_hints(settings).items():
        is_optional = isinstance(hint, types.UnionType)
        checks[name] = _BY_TYPE[typing.get_args(hint)[0] if is_optional else hint]
    return checks


def _points(value: Any, fix: str) -> tuple[Point, ...]:
    def is_point(point: Any) -> bool:
        return isinstance(point, list) and len(point) == 2 and all(map(_is_number, point))

    if not (isinstance(value, list) and all(map(is_point, value))):
        raise LpedgeError(fix)
    return tuple((float(x), float(y)) for x, y in value)


def parse_zone(value: Any) -> Zone:
    if value == "all":
        return WHOLE_FRAME
    return Zone(_points(value, 'use "all", or corners in fractions of the picture: [[0, 0.4], [1, 0.4], [0.5, 1]]'))


def parse_approach(value: Any) -> Approach:
    if isinstance(value, str) and value in APPROACHES:
        return APPROACHES[value]
    fix = f"use one of {', '.join(map(json.dumps, APPROACHES))}, or an arrow's tail and head: [[0.5, 0.2], [0.5, 0.9]]"
    points = _points(value, fix)
    if len(points) != 2:
        raise LpedgeError(fix)
    return Approach(arrow=(points[0], points[1]))


def write_zone(zone: Zone | None) -> Any:
    """The reverse of `parse_zone`."""
    return zone and ("all" if zone == WHOLE_FRAME else [list(corner) for corner in zone.corners])


def write_approach(approach: Approach) -> Any:
    """The reverse of `parse_approach`."""
    names = [name for name, named in APPROACHES.items() if named == approach]
    return names[0] if names else [list(point) for point in approach.arrow or ()]


def _parsed_by(parse: Check) -> Check:
    def check(value: Any) -> Any:
        try:
            return parse(value)
        except LpedgeError as error:
            raise vol.Invalid(str(error)) from None

    return check


def _formats(names: tuple[str, ...]) -> tuple[str, ...]:
    Formats(names)
    return names


def _timezone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        by_city = {known.rpartition("/")[2].lower(): known for known in sorted(zoneinfo.available_timezones())}
        near = difflib.get_close_matches(name.rpartition("/")[2].lower(), by_city, 1)
        raise vol.Invalid(f'use a name such as "{by_city[near[0]] if near else "Europe/Berlin"}"') from None


def _is_address(text: str) -> bool:
    host, _, port = text.rpartition(":")
    is_host = host.startswith("[") and host.endswith("]") if ":" in host else bool(host)
    return is_host and not set(host) & set("/@ ") and len(port) <= 5 and port.isdecimal() and 0 < int(port) < 65536


TABLES: dict[str, dict[str, Check]] = {
    "camera": _fields_of(CameraSettings),
    "vision": {
        "method": _one_of("cascade", "negentropy", "mcmc"),
        "budget": _between(int, 1, 100_000),
        "narrowest": _between(int, 48, 1000),
        "formats": vol.All(_BY_TYPE[tuple[str, ...]], _parsed_by(_formats)),
    },
    "lane": {
        "zone": _parsed_by(parse_zone),
        "approach": _parsed_by(parse_approach),
        "loop": _one_of("none", "evidence", "condition"),
    },
    "access": {
        "mode": _one_of("list", "any", "report"),
        "timezone": vol.All(_FILLED, _timezone),
        "look_alikes": _BY_TYPE[bool],
        "deadline": _between(float, 0.1, 10),
    },
    "serial": _fields_of(SerialSettings),
    "mqtt": _fields_of(MqttSettings),
    "retention": {
        "image_hours": _between(float, 0, 100_000),
        "unknown_plate_hours": _between(float, 0, 100_000),
        "listed_plate_days": _between(float, 0, 4000),
        "event_days": _between(float, 1, 4000),
        "max_megabytes": _between(float, 1, 1_000_000),
    },
    "web": {
        "listen": vol.All(_BY_TYPE[str], _must(_is_address, 'write host:port, such as "127.0.0.1:8080"')),
        "cert_file": _FILLED,
        "key_file": _FILLED,
    },
}
_TOP: dict[str, Check] = {
    "state_dir": _FILLED,
    **{name: _must(lambda value: isinstance(value, dict), f"write it as a table: [{name}]") for name in TABLES},
    "serial": _must(
        lambda value: isinstance(value, list) and all(isinstance(table, dict) for table in value),
        "write each port as a table with double brackets: [[serial]]",
    ),
}
_REQUIRED = {
    "": {"camera": 'add [camera], with a line such as source = "picamera2"'},
    "serial": {
        "port": 'add a line such as port = "/dev/serial/by-id/..."',
        "protocol": 'name the relay board, as in protocol = "lcus"',
    },
    "mqtt": {"url": 'add a line such as url = "mqtt://127.0.0.1:1883"'},
}


def check_document(document: Mapping[str, Any]) -> dict[str, Any]:
    """The document with every value in its final type. Raises ConfigError with one line for each mistake."""
    mistakes: list[str] = []
    checked = _check_table("", _TOP, document, mistakes)
    for name in TABLES:
        if name == "serial" and name in checked:
            checked[name] = [_check_table(name, TABLES[name], table, mistakes) for table in checked[name]]
        elif name in checked:
            checked[name] = _check_table(name, TABLES[name], checked[name], mistakes)
    if mistakes:
        raise ConfigError("\n".join(mistakes))
    return checked


def _check_table(name: str, checks: dict[str, Check], table: Mapping[str, Any], mistakes: list[str]) -> dict[str, Any]:
    prefix = f"[{name}] " if name else ""
    unknown = [key for key in table if key not in checks]
    mistakes += (f"{prefix}{_clipped(key)} is not a setting: {_suggestion(name, key)}" for key in unknown[:10])
    if not unknown:  # otherwise a missing key is probably the misspelt one
        required = _REQUIRED.get(name, {})
        mistakes += (f"{prefix}{key} is missing: {fix}" for key, fix in required.items() if key not in table)
    known = {key: value for key, value in table.items() if key in checks}
    try:
        return vol.Schema(checks)(known)
    except vol.MultipleInvalid as invalid:
        for error in invalid.errors:
            key = str(error.path[0])
            mistakes.append(f"{prefix}{key} = {_shown(key, table[key])}: {error.msg}")
        return {}


def _suggestion(table: str, key: str) -> str:
    own = list(TABLES[table] if table else _TOP)
    elsewhere = dict(_keys_outside(table))
    key = key.lower()
    if key in elsewhere and key not in own:
        return f"it belongs {elsewhere[key]}"
    if near := _nearest(key, own):
        return f"did you mean {near}?"
    if near := _nearest(key, list(elsewhere)):
        return f"did you mean {near}, {elsewhere[near]}?"
    return f"the settings here are {', '.join(own)}"


def _nearest(key: str, names: Sequence[str]) -> str | None:
    near = difflib.get_close_matches(key[:40], names, 1) or [name for name in names if key in name or name in key]
    return near[0] if near else None


def _keys_outside(table: str) -> Iterator[tuple[str, str]]:
    yield "state_dir", "at the top of the file, before any table"
    for name, checks in TABLES.items():
        if name != table:
            yield from ((key, "under [[serial]]" if name == "serial" else f"under [{name}]") for key in checks)


def _shown(key: str, value: Any) -> str:
    text = json.dumps(value, default=str, ensure_ascii=False)
    may_be_secret = key in SECRET_KEYS or any(sign in text for sign in ("{", "@", "://"))
    return "..." if may_be_secret else _clipped(text)


def _clipped(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."
