"""What every source of frames offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from lpedge.records import Box, Frame


class Source(ABC):
    """Frames from a camera or a recording. One thread reads; any thread may look at the attributes."""

    name: str  # safe to log
    live: bool = False  # a real camera, as opposed to a file or the simulated lane
    from_receipt: bool = False  # `exposed_at` is when the frame arrived, so latency leaves out camera and network
    fault: str | None = None  # why no frames come at present, in one line that is safe to log
    faults: int = 0  # how often `fault` has gone from None to something
    ended: bool = False  # a recording has given its last frame

    @abstractmethod
    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet given, or None if none comes within `timeout` seconds or the source has ended.

        A live source never raises: it sets `fault` and retries by itself. A recording that turns out to be damaged
        raises LpedgeError. The pixels stay valid for as long as they are held, and must not be written to.
        """

    def expose_for(self, frame: Frame, plates: Sequence[Box]) -> None:  # noqa: B027
        """Say where the lane's plates are (or that there are none) in a frame that was searched."""

    def details(self) -> dict[str, float]:
        """Figures for the installer: a Pi camera gives shutter_ms, gain, plate_level and plate_clipped."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """Let go of the camera. Returns within a few seconds, even if the driver hangs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
