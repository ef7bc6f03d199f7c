"""Lines for the journal. They never hold a plate or a password, and writing one never waits."""

import contextlib
import logging
import logging.handlers
import os
import queue
import threading
from collections.abc import Iterator

BACKLOG = 1000  # lines; past that they are dropped until the journal takes them again
PATIENCE_S = 1.0


class _DropsWhenFull(logging.handlers.QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            super().enqueue(record)


@contextlib.contextmanager
def journal() -> Iterator[None]:
    """Send the package's log to standard error, from a thread of its own."""
    lines: queue.Queue[logging.LogRecord | None] = queue.Queue(BACKLOG)

    def write() -> None:
        while record := lines.get():
            # Unbuffered: a thread stuck inside sys.stderr would hold its lock, and so the exit.
            with contextlib.suppress(OSError):
                os.write(2, f"{record.getMessage()}\n".encode(errors="backslashreplace"))

    writer = threading.Thread(target=write, name="journal", daemon=True)
    writer.start()
    handler, logger = _DropsWhenFull(lines), logging.getLogger("lpedge")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with contextlib.suppress(queue.Full):
            lines.put(None, timeout=PATIENCE_S)
        writer.join(PATIENCE_S)
