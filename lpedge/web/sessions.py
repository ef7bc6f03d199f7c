"""Who is signed in, and who has guessed too often. No I/O, and no time of day: a Pi may boot without one."""

import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

SESSION_S = 12 * 3600
MOST_SESSIONS = 100
GUESSES, GUESSES_WITHIN_S = 5, 300  # for each address
ALL_GUESSES, ALL_GUESSES_WITHIN_S = 50, 3600  # for all that have never signed in, together


@dataclass(slots=True)
class Session:
    password_hash: str  # that it signed in under
    ends_at: float
    key: str = field(default_factory=secrets.token_urlsafe)  # the cookie
    form_token: str = field(default_factory=secrets.token_urlsafe)
    notices: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=5))  # tone and text, for the next page
    pulse_tickets: dict[str, float] = field(default_factory=dict)  # the confirmation on show, and when it lapses


class Sessions:
    """Kept in memory, so signing out really ends one, and a restart ends all. Thread-safe."""

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._by_key: dict[str, Session] = {}
        self._lock = threading.Lock()

    def begin(self, password_hash: str) -> Session:
        session = Session(password_hash, self._monotonic() + SESSION_S)
        with self._lock:
            self._by_key[session.key] = session
            if len(self._by_key) > MOST_SESSIONS:
                del self._by_key[next(iter(self._by_key))]
        return session

    def find(self, key: str, password_hash: str) -> Session | None:
        session = self._by_key.get(key)
        is_current = session and session.password_hash == password_hash and self._monotonic() < session.ends_at
        return session if is_current else None

    def end(self, session: Session) -> None:
        with self._lock:
            self._by_key.pop(session.key, None)


class Throttle:
    """Limits wrong passwords. Changing address buys few more, and locks out nobody who has signed in before.

    Not thread-safe: hold one lock from `wait_s` to `record`, so that guesses made at once are all counted.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._failures: list[tuple[float, str]] = []
        self._known: deque[str] = deque(maxlen=MOST_SESSIONS)

    def wait_s(self, address: str) -> int:
        """Seconds until this address may try; 0 if it may now."""
        own = [at for at, source in self._failures if source == address]
        free_at = own[-GUESSES] + GUESSES_WITHIN_S if len(own) >= GUESSES else -math.inf
        if address not in self._known and len(self._failures) >= ALL_GUESSES:
            free_at = max(free_at, self._failures[-ALL_GUESSES][0] + ALL_GUESSES_WITHIN_S)
        return math.ceil(max(0, free_at - self._monotonic()))

    def record(self, address: str, right: bool) -> None:
        now = self._monotonic()
        self._failures = [(at, source) for at, source in self._failures if now - at < ALL_GUESSES_WITHIN_S]
        if not right:
            self._failures.append((now, address))
        elif address not in self._known:
            self._known.append(address)
