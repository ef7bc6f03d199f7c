"""Records and waiting, for any test that drives the outputs."""

import itertools
import time

from lpedge.outputs import Delivery, Fault
from lpedge.records import Event, Opening

PATIENCE = 20.0
_numbers = itertools.count()


def wait_until(condition, timeout=PATIENCE):
    """The first true value of `condition()`."""
    give_up_at = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.01)
    return value


def make_opening(plate="AB12CDE", *, decided=True, now=None, lasts=PATIENCE):
    now = time.monotonic() if now is None else now
    number = next(_numbers)
    return Opening(f"event-{number}", f"passage-{number}", plate, decided, now, now + lasts)


def make_event(id="event", plate="AB12CDE", *, age=0.0, **changes):
    fields = {
        "id": id,
        "passage": f"passage-of-{id}",
        "time": time.time() - age,
        "clock_trusted": True,
        "plate": plate,
        "confidence": 0.99,
        "entry": plate,
        "label": "Delivery van",
        "decision": "granted",
        "reason": "listed",
        "direction": "approaching",
        "box": (512.0, 430.0, 180.0, 40.0),
        "colour": "light",
        "latency_ms": 6.5,
    }
    return Event(**fields | changes)


class Reports(list):
    """A listener for `Outputs`."""

    def __call__(self, report):
        self.append(report)

    def of(self, kind):
        return [report for report in self if isinstance(report, kind)]

    def delivery(self, opening, output=None):
        """Waits for it."""
        [delivery] = wait_until(
            lambda: [d for d in self.of(Delivery) if d.opening == opening.id and output in (None, d.output)]
        )
        return delivery

    def fault(self, containing="", *, recovered=False):
        """Waits for it."""
        return wait_until(lambda: [f for f in self.of(Fault) if f.recovered == recovered and containing in f.message])[
            0
        ]
