"""The page's one password, kept as a salted scrypt hash in the state directory."""

import os
import unicodedata
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from lpedge.errors import LpedgeError
from lpedge.store import database

FILE_NAME = "web-password"
SHORTEST, LONGEST = 8, 200


class Password:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME

    def stored(self) -> str | None:
        """The hash, or None if no password is set. It is read every time, so a change applies at once."""
        with database.explained(self._path):
            try:
                return self._path.read_text("ascii", "replace").strip() or None
            except FileNotFoundError:
                return None

    def set(self, text: str) -> None:
        if not (SHORTEST <= len(text) <= LONGEST and text.isprintable()):
            raise LpedgeError(f"the password must be one line of {SHORTEST} to {LONGEST} characters")
        draft = self._path.with_name(FILE_NAME + ".new")
        with database.explained(self._path):
            draft.unlink(missing_ok=True)
            database.touch(draft)  # which gives it to the service's user, even when root runs the command
            draft.chmod(0o640)
            with draft.open("w", encoding="ascii") as file:
                file.write(generate_password_hash(_composed(text), "scrypt") + "\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            database.sync_folder(self._path.parent)


def matches(stored: str, text: str) -> bool:
    try:
        return check_password_hash(stored, _composed(text))
    except ValueError:
        raise LpedgeError("the stored password is damaged; set it again with `lpedge web set-password`") from None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFKC", text)  # a phone and a terminal may spell an accent differently
