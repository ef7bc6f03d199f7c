"""One box under test: its configuration, its state, a relay on a pty, and the service as a process or a thread."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import tomlkit

from lpedge.errors import LpedgeError
from lpedge.service import housekeeping
from lpedge.service.client import Client
from lpedge.service.config import load_config
from lpedge.service.rehearsal import running
from lpedge.service.service import Service
from lpedge.store import Entry, EventLog, PlateList, Query
from tests.outputs.cable import LCUS_OFF, LCUS_ON, Cable
from tests.outputs.helpers import PATIENCE, wait_until
from tests.service import tags
from tests.service.puppet import INSPECT_EVERY_S, PuppetTime, Scene

ROOT = Path(__file__).parents[2]
CAMERA = {"source": "picamera2", "width": tags.WIDTH, "height": tags.HEIGHT, "tuning": "default"}


def lpedge(*arguments, **options):
    """Run the command to its end."""
    command = [sys.executable, "-m", "lpedge", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=10 * PATIENCE, **options)


class Box(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.state_dir, self.path = folder, folder / "state", folder / "lpedge.toml"
        self.state_dir.mkdir()
        self.relay = self.enter_context(Cable(folder / "relay"))
        self.port = {"port": self.relay.port, "protocol": "lcus", "pulse": 0.1}
        self.client = Client(self.state_dir)
        self.plates = PlateList(self.state_dir)
        self.plates.add(map(Entry, tags.LISTED), origin="test")
        self.journal = []
        self.configure()

    def configure(self, **tables):
        """Write the file: an armed live camera and the relay, but for `tables`."""
        usual = {"state_dir": "state", "camera": CAMERA, "lane": {"zone": "all"}, "serial": [self.port]}
        self.path.write_text(
            tomlkit.dumps({key: value for key, value in (usual | tables).items() if value is not None})
        )

    def start(self, wait=True, **environment):
        """As a process, which `tell` commands."""
        self.process = process = subprocess.Popen(
            [sys.executable, "-m", "tests.service.puppet", self.path],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | environment,
        )
        reader = threading.Thread(target=lambda: [self.journal.append(line) for line in process.stderr], daemon=True)
        self.enter_context(process)
        self.callback(reader.join)
        self.callback(process.kill)
        reader.start()
        self._reader = reader
        if wait:
            wait_until(self._sees)

    def tell(self, *command):
        print(json.dumps(command), file=self.process.stdin, flush=True)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, "".join(self.journal)
        self._reader.join()
        assert not [line for line in self.journal if "Traceback" in line or any(text in line for text in tags.LEVELS)]

    @contextlib.contextmanager
    def in_thread(self, system_time=None, plugged_in=True, standing=None):
        """In this process, which starts faster. `scene` is the lane."""
        self.scene, self.recognizer = Scene(), tags.TagRecognizer()
        self.scene.board.plugged_in = plugged_in
        if standing:
            self.scene.stand(standing)
        service = Service(
            load_config(self.path),
            recognizer=self.recognizer,
            system_time=system_time or PuppetTime(),
        )
        with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
            patch.setattr(housekeeping, "INSPECT_EVERY_S", INSPECT_EVERY_S)
            for name, module in self.scene.modules.items():
                patch.setitem(sys.modules, name, module)
            stack.enter_context(running(service))
            wait_until(lambda: service.loop.sight or not plugged_in)
            yield service

    @property
    def pulses(self):
        return self.relay.received.count(LCUS_ON)

    def wait_for_pulses(self, count):
        """Until there have been exactly that many, and the relay is off again."""
        wait_until(lambda: self.pulses >= count and self.relay.received.endswith(LCUS_OFF))
        assert self.pulses == count

    def wait_for_frames(self, count):
        """For showing that something does not happen, however slow the machine is."""
        goal = self.client.status()["camera"]["frames"] + count
        wait_until(lambda: self.client.status()["camera"]["frames"] >= goal)

    def wait_for_problem(self, part, present=True):
        wait_until(lambda: (part in self.client.status()["problems"]) == present)

    def log(self, kind="passage", at_least=0):
        log, query = EventLog(self.state_dir), Query(kind=kind)
        return wait_until(lambda: len(records := list(log.records(query))) >= at_least and [records])[0]

    def decisions(self, at_least=0):
        return [(record.plate, record.decision, record.reason) for record in self.log(at_least=at_least)]

    def _sees(self):
        assert self.process.poll() is None, "".join(self.journal)
        with contextlib.suppress(LpedgeError):
            return self.client.status()["camera"]["frames"]
