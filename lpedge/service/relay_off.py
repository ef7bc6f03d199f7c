"""Switching every relay off after the service has died. It imports little, as a relay may be holding the gate open."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.outputs import SerialSettings, send_off
from lpedge.service.document import DEFAULT_STATE_DIR, ConfigError, read_document, state_dir_of
from lpedge.service.files import save_json

FILE_NAME = "ports.json"


def remember_ports(state_dir: Path, ports: Sequence[SerialSettings]) -> None:
    """Note the ports in use: by the time the service dies, the configuration may have been edited or broken."""
    tables = [dataclasses.asdict(port) for port in ports]
    if tables != _remembered(state_dir):
        with contextlib.suppress(OSError):
            save_json(state_dir / FILE_NAME, tables)


def switch_off(config_path: Path) -> list[str]:
    """Send "off" to the ports last in use and to those configured. Returns a line for each thing that failed."""
    problems = []
    try:
        document = read_document(config_path)
    except ConfigError as error:
        problems.append(str(error))
        document = {"state_dir": os.environ.get("STATE_DIRECTORY", DEFAULT_STATE_DIR)}
    state_dir = state_dir_of(config_path, document)
    ports: dict[str, SerialSettings] = {}
    for table in (*_remembered(state_dir), *_as_list(document.get("serial", []))):
        try:
            port = SerialSettings(**table)
            ports.setdefault(os.path.realpath(port.port), port)
        except (LpedgeError, TypeError, AttributeError):
            problems.append(f"{config_path}: a [[serial]] table was passed over; `lpedge run --check` says why")
    return send_off(list(ports.values())) + problems


def _remembered(state_dir: Path) -> list[Any]:
    try:
        return _as_list(json.loads((state_dir / FILE_NAME).read_bytes()))
    except (OSError, ValueError):
        return []


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
