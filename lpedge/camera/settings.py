"""What an installer can say about the camera."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, urlsplit

from lpedge.errors import LpedgeError

Kind = Literal["picamera2", "stream", "usb", "simulated", "file"]

STREAM_PORTS = {"rtsp": 554, "rtsps": 322}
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
        if self.kind == "stream" and not _is_stream_url(self.url):
            raise LpedgeError(f"camera.source is {self.name}: a stream is written rtsp://user:password@host:port/path")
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
        if _SCHEME.search(self.source) or self.source.lower().startswith("rtsp:"):
            return "stream"
        return "usb" if self.source.startswith("/dev/") and not self.source.startswith("/dev/shm/") else "file"

    @property
    def live(self) -> bool:
        """Whether a real lane is in view, so that nothing may open until its zone is set."""
        return self.kind not in ("simulated", "file")

    @property
    def name(self) -> str:
        """The source, safe to log. Of a URL only the host is kept, as cameras take passwords in the path too."""
        if self.kind != "stream":
            # A stream typed without its scheme is taken for a file, and its password must not be quoted back.
            shown = self.source.rpartition("@")[2] if re.search(r":.*@", self.source) else self.source
            return re.sub(r"(?i)(pass|pwd|token|key|auth)(\w*)=.*", r"\1\2=...", shown)
        scheme, login, rest = _split_url(self.source)
        # An "@" left in the rest may or may not end a password, so what precedes it may not be a host.
        host = _HOST.match(rest) if login or "@" not in rest else None
        return f"{scheme}{host[0] if host else '...'}"

    @property
    def url(self) -> str:
        """A stream's URL with its password, which may have been typed with "@", "#" or "/" in it, escaped."""
        scheme, login, rest = _split_url(self.source)
        escaped = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", quote(login, safe=":%"))
        return f"{scheme}{escaped}@{rest}" if login else scheme + rest


def _split_url(url: str) -> tuple[str, str, str]:
    """The scheme with its slashes, the login, and the rest."""
    scheme = _SCHEME.search(url)
    if not scheme:
        return "", "", ""
    after = url[scheme.end() :].strip()
    # Once a path has parameters, an "@" is part of one of them.
    parameters = re.search(r"/[^@]*=", after)
    login = after[: parameters.start() if parameters else None].rpartition("@")[0]
    return scheme[0].lower(), login, after[len(login) :].removeprefix("@")


def _is_stream_url(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in STREAM_PORTS and bool(address.hostname) and address.port != 0
    except ValueError:  # whose message may quote the password
        return False
