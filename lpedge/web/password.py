"""The page's one password, kept as a salted scrypt hash in the state directory."""

import unicodedata
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from lpedge import disk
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
        with database.explained(self._path):
            self._path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
            disk.write_whole(self._path, f"{generate_password_hash(_composed(text), 'scrypt')}\n".encode())


def matches(stored: str, text: str) -> bool:
    try:
        return check_password_hash(stored, _composed(text))
    except ValueError:
        raise LpedgeError("the stored password is damaged; set it again with `lpedge web set-password`") from None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFKC", text)  # a phone and a terminal may spell an accent differently
