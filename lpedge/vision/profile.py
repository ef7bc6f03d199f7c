"""What each stage of the last frame cost, and what it saw."""

import time
from collections.abc import Callable

from lpedge.records import Image


class Profile:
    """Seconds per named stage, and on request a picture of each."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.pictures: dict[str, Image] = {}
        self.keep_pictures = False
        self._since = 0.0

    def start(self) -> None:
        self.seconds = {}
        self.pictures = {}
        self._since = time.perf_counter()

    def stage(self, name: str, draw: Callable[[], Image] | None = None) -> None:
        """Charge the time since the last call to `name`. Drawing is charged to no stage."""
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - self._since
        if draw and self.keep_pictures:
            self.pictures[name] = draw()
        self._since = time.perf_counter()
