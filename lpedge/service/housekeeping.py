"""The thread that looks the box over once a second, tells systemd and the broker, and keeps the socket open."""

import itertools
import threading
from pathlib import Path

from lpedge.service.answers import Answers
from lpedge.service.control import ControlServer
from lpedge.service.health import Health
from lpedge.service.loop import Loop
from lpedge.service.notify import Notifier
from lpedge.service.wire import SOCKET_NAME
from lpedge.store import LiveList

INSPECT_EVERY_S = 1.0
PUBLISH_EVERY = 10  # inspections, unless something changes


class Housekeeping:
    """The first inspection is over, and the socket open if it can be, once this is made."""

    def __init__(
        self, state_dir: Path, loop: Loop, health: Health, plates: LiveList, answers: Answers, notifier: Notifier
    ) -> None:
        self._state_dir = state_dir
        self._loop = loop
        self._health = health
        self._plates = plates
        self._answers = answers
        self._notifier = notifier
        self._server: ControlServer | None = None
        self._closing = threading.Event()
        self._inspect()
        self._thread = threading.Thread(target=self._run, name="housekeeping", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(INSPECT_EVERY_S)
        if self._server:
            self._server.close()

    def _run(self) -> None:
        published = None
        for count in itertools.count():
            if self._closing.wait(INSPECT_EVERY_S):
                return
            self._inspect()
            status = self._answers.state()
            self._notifier.status(status["summary"])
            outputs, news = self._loop.outputs, (status["problems"], status["warnings"], status["armed"])
            if outputs and (news != published or count % PUBLISH_EVERY == 0):
                published = news
                outputs.publish_health(status["healthy"], status)

    def _inspect(self) -> None:
        health = self._health
        health.inspect()
        health.set("list", self._plates.fault, quietly=True)
        health.set("log", health.writer.fault, quietly=True)
        if self._server is None:
            try:
                self._server = ControlServer(self._state_dir, self._answers.by_name())
                health.set("socket", None)
            except OSError as error:  # a full disk has no room for it, and the gate does not need it
                health.set("socket", f"{self._state_dir / SOCKET_NAME}: {error.strerror}")
