"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    """It holds no plate and no password, so it can be pasted into a request for help."""

    part: str
    verdict: Literal["ok", "warning", "failure"]
    text: str
    fix: str | None = None


def good(part: str, text: str) -> Finding:
    return Finding(part, "ok", text)


def warning(part: str, text: str, fix: str) -> Finding:
    return Finding(part, "warning", text, fix)


def failure(part: str, text: str, fix: str) -> Finding:
    return Finding(part, "failure", text, fix)
