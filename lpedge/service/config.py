"""The configuration: one TOML file, checked whole, as frozen settings. Loading it imports no picture library."""

import os
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any

from lpedge.camera import CameraSettings
from lpedge.errors import LpedgeError
from lpedge.lane import WHOLE_FRAME, LaneSettings
from lpedge.outputs import MqttSettings, SerialSettings, check_ports
from lpedge.service.document import DEFAULT_PATH, ConfigError, beside, read_document, state_dir_of
from lpedge.service.schema import check_document
from lpedge.store import Retention


@dataclass(frozen=True, slots=True)
class VisionSettings:
    method: str = "cascade"
    budget: int | None = None  # None: the method's own
    formats: tuple[str, ...] = ()
    narrowest: int | None = None  # pixels; None: any plate that can be read

    def __post_init__(self) -> None:
        if self.narrowest and self.method != "cascade":
            raise LpedgeError(f'[vision] narrowest = {self.narrowest}: only method = "cascade" has it; remove it')


@dataclass(frozen=True, slots=True)
class WebSettings:
    listen: str = "127.0.0.1:8080"
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if bool(self.cert_file) != bool(self.key_file):
            raise LpedgeError("[web] has only one of cert_file and key_file: set both for TLS, or neither")

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])


@dataclass(frozen=True, slots=True)
class Config:
    state_dir: Path
    camera: CameraSettings
    lane: LaneSettings  # [lane] and [access] together, as the file has them: the service may hold a drawn zone
    vision: VisionSettings = field(default_factory=VisionSettings)
    serial: tuple[SerialSettings, ...] = ()
    mqtt: MqttSettings | None = None
    retention: Retention = field(default_factory=Retention)
    web: WebSettings = field(default_factory=WebSettings)
    path: Path | None = None  # of the file, for reloading

    @property
    def keep_plates_s(self) -> float:
        """For which a plate may wait in the broker's outbox: the shorter of its two possible lives in the log."""
        return 3600 * min(self.retention.unknown_plate_hours, 24 * self.retention.listed_plate_days)

    @property
    def longest_pulse_s(self) -> float:
        return max((port.pulse for port in self.serial), default=0.0)


def load_config(path: str | Path) -> Config:
    """Raises ConfigError, with a line for each mistake that names the key, the value and the fix."""
    path = Path(path)
    document = read_document(path)
    try:
        return replace(make_config(document, path), path=path.absolute())
    except LpedgeError as error:
        raise ConfigError("\n".join(f"{path}: {line}" for line in str(error).splitlines())) from None


def check_files(config: Config) -> None:
    """For a reload and an upgrade. A start goes on without them, as the gate must not wait for the broker."""
    for key in ("password_file", "ca_file", "cert_file", "key_file"):
        path = getattr(config.mqtt, key, None)
        if path and "$CREDENTIALS_DIRECTORY" not in path and not os.access(path, os.R_OK):  # which only systemd sets
            raise LpedgeError(f'[mqtt] {key} = "{path}": name a file that the service\'s user can read')


def make_config(document: Mapping[str, Any], path: Path = DEFAULT_PATH) -> Config:
    """The configuration that a file at `path` with these tables would give."""
    tables = check_document(document)
    camera = CameraSettings(**tables["camera"])
    # What looks like an address with a login is left alone, so that `camera.name` can hide it.
    if camera.kind == "file" and camera.name == camera.source:
        camera = replace(camera, source=str(beside(path, camera.source)))
    serial = tuple(SerialSettings(**table) for table in tables.get("serial", ()))
    check_ports(serial)
    return Config(
        state_dir=state_dir_of(path, tables),
        camera=camera,
        lane=_lane(tables, camera, serial),
        vision=VisionSettings(**tables.get("vision", {})),
        serial=serial,
        mqtt=MqttSettings(**_with_full_paths(tables["mqtt"], path)) if "mqtt" in tables else None,
        retention=Retention(**tables.get("retention", {})),
        web=WebSettings(**_with_full_paths(tables.get("web", {}), path)),
    )


def _lane(tables: Mapping[str, Any], camera: CameraSettings, serial: tuple[SerialSettings, ...]) -> LaneSettings:
    has_detector = any(port.loop != "none" for port in serial)
    defaults = {
        "zone": None if camera.live else WHOLE_FRAME,
        "loop": "evidence" if has_detector else "none",
        "timezone": _system_timezone(),
    }
    lane = LaneSettings(**{**defaults, **tables.get("lane", {}), **tables.get("access", {})})
    if lane.loop != "none" and not has_detector:
        raise LpedgeError(f'[lane] loop = "{lane.loop}": no port reads a detector; set loop under [[serial]] too')
    return lane


def _with_full_paths(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    return {key: str(beside(path, value)) if key.endswith("_file") and value else value for key, value in table.items()}


def _system_timezone() -> tzinfo:
    try:
        with open("/etc/localtime", "rb") as file:
            return zoneinfo.ZoneInfo.from_file(file, os.path.realpath(file.name).rpartition("zoneinfo/")[2])
    except (OSError, ValueError):
        return UTC
