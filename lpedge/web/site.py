"""What every page shares: the box behind it, and the request in hand."""

import threading
import time
from dataclasses import dataclass

from flask import current_app, g, request

from lpedge.errors import LpedgeError
from lpedge.service.client import Client
from lpedge.service.config import Config
from lpedge.service.upkeep import plate_list
from lpedge.service.wire import Message
from lpedge.store import EventLog
from lpedge.web.live import LiveView
from lpedge.web.password import Password
from lpedge.web.sessions import Session, Sessions, Throttle

GLANCE_TIMEOUT_S = 2.0  # no page waits longer for a service that hangs
STATUS_LASTS_S = 0.5


@dataclass(frozen=True, slots=True)
class Upload:
    """A list that waits for its preview to be confirmed."""

    key: str
    name: str
    content: bytes


class Site:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.client = Client(config.state_dir)
        self.plates = plate_list(config.state_dir)
        self.log = EventLog(config.state_dir)
        self.password = Password(config.state_dir)
        self.sessions = Sessions()
        self.throttle = Throttle()
        self.guessing = threading.Lock()  # also bounds memory: a hash takes 32 MB
        self.bulk = threading.Lock()  # imports, exports and backups take turns, for the same reason
        self.upload: Upload | None = None
        self.glance = Client(config.state_dir, GLANCE_TIMEOUT_S)
        self.live = LiveView(self.glance)
        self._status: tuple[float, Message | LpedgeError] = (0.0, {})

    def status_or_why_not(self) -> Message | LpedgeError:
        """The service's. All viewers share one for half a second."""
        good_until, status = self._status
        if time.monotonic() >= good_until:
            try:
                status = self.glance.status()
            except LpedgeError as error:
                status = error.with_traceback(None)
            self._status = time.monotonic() + STATUS_LASTS_S, status
        return status

    def status(self) -> Message | None:
        status = self.status_or_why_not()
        return None if isinstance(status, LpedgeError) else status

    def now(self) -> float:
        """The time that the gate goes by, to within the age of the status."""
        status = self.status()
        return status["clock"]["time"] if status else time.time()

    def forget_status(self) -> None:
        self._status = (0.0, {})


def site() -> Site:
    return current_app.extensions["lpedge"]


def session() -> Session:
    return g.session


def origin() -> str:
    """Who is asking, for the log and the record of changes."""
    return f"web:{request.remote_addr}"


def notify(text: str, tone: str = "good") -> None:
    """Show a line at the top of the next page. `tone` is "good", "warn" or "bad"."""
    session().notices.append((tone, text))
