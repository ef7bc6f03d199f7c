"""Files that survive a power cut, and that stay the service's own when root writes them. All of it raises OSError."""

import contextlib
import os
from pathlib import Path


def sync(path: Path) -> None:
    """A file, or a folder: until that is synced, a power cut can undo a renaming in it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hand_over(path: Path, mode: int, folder: Path) -> None:
    """Gives a new file to the folder's owner and group, as far as this user may."""
    owner = folder.stat()
    path.chmod(mode)
    with contextlib.suppress(PermissionError):
        os.chown(path, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid, follow_symlinks=False)


def write_whole(path: Path, content: bytes) -> None:
    """A power cut leaves either the old content or the new. Only the folder's owner and group can read it."""
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            hand_over(draft, 0o640, path.parent)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)
