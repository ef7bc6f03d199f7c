"""The zone and direction as drawn on the web page. They live in the state directory, as /etc is read-only."""

import contextlib
import json
import zlib
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from lpedge.errors import LpedgeError
from lpedge.lane import LaneSettings
from lpedge.service.config import Config
from lpedge.service.files import save_json
from lpedge.service.schema import parse_approach, parse_zone, write_approach, write_zone

FILE_NAME = "drawn.json"
_PARSERS = {"zone": parse_zone, "approach": parse_approach}


class Drawn:
    """The lane's settings in force under one configuration.

    The later edit wins: a drawn value is forgotten once the file's value for the same key changes. It is also
    forgotten with its camera, so that a zone drawn on a recording never arms a real lane.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = config.state_dir / FILE_NAME
        self._entries: dict[str, dict[str, Any]] = {}
        self._has_stale_entries = False
        self.fault: str | None = None
        try:
            saved = json.loads(self._file.read_bytes())
            self._entries = {key: entry for key, entry in saved.items() if entry["over"] == self._backdrop(key)}
            self.settings = self._settings_with(self._entries)
        except FileNotFoundError:
            self.settings = config.lane
        except (OSError, ValueError, LookupError, TypeError, AttributeError, LpedgeError):
            # The file's zone may be wider than the one that was lost.
            self._entries, self.settings = {}, replace(config.lane, zone=None)
            self.fault = f"{self._file} is damaged, so nothing opens. Draw the zone again, or delete that file."
        else:
            self._has_stale_entries = self._entries != saved

    def forget_stale(self) -> None:
        """Take them out of the file too, or undoing the edit of the configuration would bring them back."""
        if self._has_stale_entries:
            with contextlib.suppress(OSError):
                save_json(self._file, self._entries)

    @property
    def keys(self) -> list[str]:
        """Which of "zone" and "approach" are drawn ones."""
        return sorted(self._entries)

    def draw(self, zone: Any, approach: Any) -> None:
        """Check and save whichever is not None. If that fails, nothing changes."""
        values = {key: value for key, value in (("zone", zone), ("approach", approach)) if value is not None}
        if not values or (self.fault and zone is None):
            raise LpedgeError(self.fault or "Give a zone, an approach or both.")
        entries = self._entries | {key: {"value": value, "over": self._backdrop(key)} for key, value in values.items()}
        settings = self._settings_with(entries)
        try:
            save_json(self._file, entries)
        except OSError as error:
            raise LpedgeError(f"Not changed, as {self._file} cannot be written: {error.strerror}.") from error
        self._entries, self.settings, self.fault = entries, settings, None

    def _backdrop(self, key: str) -> list[Any]:
        camera, lane = self._config.camera, self._config.lane
        written = {"zone": write_zone(lane.zone), "approach": write_approach(lane.approach)}
        backdrop = [written[key], camera.name, camera.index, camera.upside_down]
        if camera.kind == "stream":
            # A recorder's cameras differ only after the host. That part can hold a password, so it is not written out.
            address = urlsplit(camera.url)
            backdrop.append(zlib.crc32(f"{address.path}?{address.query}".encode()))
        return backdrop

    def _settings_with(self, entries: dict[str, dict[str, Any]]) -> LaneSettings:
        values: dict[str, Any] = {}
        for key, entry in entries.items():
            try:
                values[key] = _PARSERS[key](entry["value"])
            except LpedgeError as error:
                raise LpedgeError(f"{key}: {error}") from None
        return replace(self._config.lane, **values)
