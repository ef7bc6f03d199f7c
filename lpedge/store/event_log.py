"""The event log."""

from pathlib import Path


class EventLog:
    def __init__(self, state_dir: Path) -> None:
        raise NotImplementedError
