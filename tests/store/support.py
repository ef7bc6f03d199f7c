import contextlib
import resource
import signal
import time

import numpy as np

from lpedge.records import Event
from lpedge.store import LogWriter, Retention, Snapshot

HOUR, DAY = 3600, 86400
DATE = 1_799_064_000.0


def eventually(condition, timeout=20):
    give_up_at = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)


def event(number, plate="AB12CDE", **changes):
    values = {
        **{"id": f"e{number}", "passage": f"p{number}", "time": DATE + number, "clock_trusted": True, "plate": plate},
        **{"confidence": 0.9, "entry": None, "label": None, "decision": "denied", "reason": "not_listed"},
        **{"direction": "approaching", "box": (1.0, 2.0, 100.0, 25.0), "colour": "light", "latency_ms": 7.0},
    }
    return Event(**values | changes)


def noise(seed=0, size=(90, 160)):
    return Snapshot(np.random.default_rng(seed).integers(0, 255, size, np.uint8))


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


class Box:
    """A LogWriter on clocks that the test sets."""

    def __init__(self, folder, retention=None):
        self.folder, self.retention = folder, retention or Retention()
        self.date, self.uptime, self.trusted, self.alarms = DATE, 0.0, True, []

    def __enter__(self):
        clocks = (lambda: self.date), (lambda: self.uptime)
        self.writer = LogWriter(self.folder, self.retention, lambda: self.trusted, self.alarms.append, *clocks)
        return self.writer

    def __exit__(self, *error):
        self.writer.close(30)

    def passes(self, seconds):
        self.date += seconds
        self.uptime += seconds


@contextlib.contextmanager
def full_disk():
    """No file of this process can be written beyond its first bytes."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
