"""Replacing several files so that either all change or none does."""

import os
import tempfile
from pathlib import Path
from typing import Self

from lpedge import disk


class Swap:
    """A context manager: if its block fails, every file is put back. New files belong to their folder's owner."""

    def __init__(self) -> None:
        self._kept: dict[Path, Path | None] = {}  # the old content of each path, if it had any

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        for path, kept in reversed(self._kept.items()):
            if failure and kept:
                kept.replace(path)
            elif failure:
                path.unlink(missing_ok=True)
            if kept:
                kept.unlink(missing_ok=True)
        for folder in {path.parent for path in self._kept}:
            disk.sync(folder)

    def write(self, path: Path, content: bytes, mode: int) -> None:
        path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
            self.move(Path(draft), path, mode)
        finally:
            Path(draft).unlink(missing_ok=True)

    def move(self, draft: Path, path: Path, mode: int) -> None:
        """`draft` must be on the same file system."""
        disk.hand_over(draft, mode, path.parent)
        disk.sync(draft)
        self._keep(path)
        draft.replace(path)

    def remove(self, path: Path) -> None:
        self._keep(path)
        path.unlink(missing_ok=True)

    def _keep(self, path: Path) -> None:
        """Under a second name, so that `path` is never missing, even for a moment."""
        if path in self._kept:
            return
        kept = path.with_name(f".{path.name}.replaced")
        kept.unlink(missing_ok=True)
        try:
            os.link(path, kept, follow_symlinks=False)
        except FileNotFoundError:
            self._kept[path] = None
        else:
            self._kept[path] = kept
