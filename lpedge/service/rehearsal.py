"""The real service with nothing at stake: a state directory that is thrown away, and a gate that is not there."""

import contextlib
import logging
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from lpedge.outputs import SerialSettings
from lpedge.outputs.stand_in import Pulse, StandInGate
from lpedge.service.config import Config
from lpedge.service.service import Service

STAND_IN_BAUD = 115_200
_NO_JOURNAL = logging.NullHandler()  # or Python would print the service's warnings among the command's results


@contextlib.contextmanager
def rehearsal(config: Config, on_pulse: Callable[[Pulse], None] | None = None) -> Iterator[Config]:
    """`config` with an empty list and log, no broker, and the stand-in gate as its one port."""
    logging.getLogger("lpedge").addHandler(_NO_JOURNAL)
    with tempfile.TemporaryDirectory(prefix="lpedge-") as state_dir, StandInGate(on_pulse) as gate:
        port = SerialSettings(gate.port, "lpedge", name="stand-in", baud=STAND_IN_BAUD, pulse=0.1)
        lane = replace(config.lane, loop="none")
        yield replace(config, state_dir=Path(state_dir), serial=(port,), mqtt=None, lane=lane, path=None)


@contextlib.contextmanager
def running(service: Service) -> Iterator[Future[None]]:
    """Run it on a thread for the length of the block. The future is done if it ends sooner; its error is raised."""
    with ThreadPoolExecutor(1, "service") as pool:
        run = pool.submit(service.run)
        try:
            while not service.ready.wait(0.05):
                if run.done():
                    run.result()
            yield run
        finally:
            service.stop()
        run.result()
