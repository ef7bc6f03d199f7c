"""`lpedge run` with the tag recognizer, and a camera and a system clock that obey JSON lines on standard input.

python -m tests.service.puppet CONFIG
"""

import itertools
import json
import os
import sys
import threading
import time

from lpedge.cli.run import serve
from lpedge.service import housekeeping
from lpedge.service.clock import SystemTime
from lpedge.service.config import load_config
from lpedge.service.service import Service
from tests.camera import fake_picamera2
from tests.service import tags

INSPECT_EVERY_S = 0.2  # so that tests do not sit out the service's own second


class Scene:
    """What the fake Pi camera sees: at most one vehicle, which drives up and then waits."""

    def __init__(self):
        self.board = fake_picamera2.Board()
        self.modules = fake_picamera2.modules(self.board)
        self.modules["picamera2"].Picamera2.expose = self._expose
        self._vehicle = None
        self._numbers = itertools.count()

    def arrive(self, text, across=0.5):
        self._vehicle = text, across, itertools.count(0, 1 / 30)  # by frames, so a stalled machine misses none

    def stand(self, text):
        self._vehicle = text, 0.5, itertools.repeat(tags.APPROACH_S)

    def leave(self):
        self._vehicle = None

    def silence(self, silent):
        self.board.silent = silent

    def _expose(self, buffer, amount):
        vehicles = filter(None, [self._vehicle])
        plates = [(text, tags.approaching(next(seconds), across)) for text, across, seconds in vehicles]
        buffer[: tags.WIDTH * tags.HEIGHT] = tags.picture(next(self._numbers), plates).tobytes()


class PuppetTime(SystemTime):
    def __init__(self, synchronised=True):
        super().__init__()
        self.offset, self.synchronised, self.rtc, self.boot = 0.0, synchronised, None, "first boot"

    def jump(self, seconds):
        """As setting the clock does, it ends any synchronisation."""
        self.offset, self.synchronised = self.offset + seconds, False

    def synchronise(self):
        self.offset, self.synchronised = 0.0, True

    def now(self):
        return time.time() + self.offset

    def boot_id(self):
        return self.boot

    def is_synchronised(self):
        return self.synchronised

    def rtc_time(self):
        return self.rtc


class Jammable(tags.TagRecognizer):
    jammed = False

    def jam(self):
        self.jammed = True

    def recognize(self, frame, expected=()):
        while self.jammed:
            os.write(2, b"jammed\n")
            time.sleep(1)
        return super().recognize(frame, expected)


def main(config_path):
    scene, system_time, recognizer = Scene(), PuppetTime(), Jammable()

    def obey():
        for line in open(0, closefd=False):  # noqa: SIM115 - sys.stdin's lock would be held at the exit
            name, *arguments = json.loads(line)
            next(getattr(part, name) for part in (scene, system_time, recognizer) if hasattr(part, name))(*arguments)

    threading.Thread(target=obey, daemon=True).start()
    housekeeping.INSPECT_EVERY_S = INSPECT_EVERY_S
    sys.modules.update(scene.modules)
    serve(Service(load_config(config_path), recognizer=recognizer, system_time=system_time))


if __name__ == "__main__":
    main(sys.argv[1])
