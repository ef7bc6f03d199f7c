"""What an installer can say about the camera."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from lpedge.errors import LpedgeError

Kind = Literal["picamera2", "stream", "usb", "simulated", "file"]

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
# The lowest and highest value of each number.
LIMITS: dict[str, tuple[float, float]] = {
    "width": (64, 4096),
    "height": (64, 4096),
    "fps": (1, 120),
    "index": (0, 7),
    "focus_m": (0.1, 100),
    "max_shutter_ms": (0.05, 20),
    "max_gain": (1, 64),
}

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d+)?(?=[/?#]|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CameraSettings:
    """The `[camera]` table. A value that cannot work raises LpedgeError, naming its key."""

    # "picamera2", a stream's URL, /dev/video0, "simulated", a video file, or a folder of pictures.
    # It may hold a password: show `name` instead.
    source: str = field(default="picamera2", repr=False)
    width: int = 1280  # asked of Pi, USB and simulated cameras; streams and files keep their own size
    height: int = 720
    fps: float | None = None  # 30, or 10 for a folder; streams and videos keep their own
    upside_down: bool = False  # the camera is mounted that way
    # The rest is for Pi cameras.
    index: int = 0  # which one, on a board with several
    tuning: str = "auto"  # "auto" (the sensor's NoIR or mono file), "default", or a tuning file's name or path
    focus_m: float = 5.0  # metres to the plate, for a lens with a motor
    max_shutter_ms: float = 2.0  # sharp up to 45 km/h
    max_gain: float = 16.0

    def __post_init__(self) -> None:
        if not self.source.strip():
            raise LpedgeError('camera.source is empty: use "picamera2", rtsp://..., /dev/video0, a file or "simulated"')
        if (scheme := _SCHEME.match(self.source)) and scheme[1].lower() not in STREAM_SCHEMES:
            raise LpedgeError(f"camera.source is {self.name}: a stream must be {', '.join(STREAM_SCHEMES)}")
        for key, (low, high) in LIMITS.items():
            value = getattr(self, key)
            if value is not None and not low <= value <= high:
                raise LpedgeError(f"camera.{key} is {value}: it must be from {low} to {high}")
        for key in ("width", "height"):
            if getattr(self, key) % 2:
                raise LpedgeError(f"camera.{key} is {getattr(self, key)}: it must be an even number")

    @property
    def kind(self) -> Kind:
        if self.source == "picamera2":
            return "picamera2"
        if self.source == "simulated":
            return "simulated"
        if _SCHEME.match(self.source):
            return "stream"
        return "usb" if self.source.startswith("/dev/") and not self.source.startswith("/dev/shm/") else "file"

    @property
    def live(self) -> bool:
        """Whether a real lane is in view, so that nothing may open until its zone is set."""
        return self.kind not in ("simulated", "file")

    @property
    def name(self) -> str:
        """The source, safe to log. Of a URL only the host is kept, as cameras take passwords in the path too."""
        scheme = _SCHEME.search(self.source)
        if not scheme:
            return self.source.rpartition("@")[2] if re.search(r":.*@", self.source) else self.source
        login, _, rest = self.source[scheme.end() :].rpartition("@")
        # After "?" or "=" an "@" may be inside a password given as a parameter, and what follows is no host.
        host = None if re.search(r"/.*[?=]", login) else _HOST.match(rest)
        return f"{scheme[0]}{host[0] if host else '...'}"
