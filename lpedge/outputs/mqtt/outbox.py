"""Events waiting for the broker."""

from pathlib import Path


def erase_from_outbox(state_dir: Path, plate: str) -> int:
    """Remove every waiting event of a plate and return how many. Safe from another process while the service runs."""
    raise NotImplementedError
