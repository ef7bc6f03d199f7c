"""The service's codes in the words of someone who runs a gate."""

from typing import NamedTuple

from lpedge.errors import LpedgeError
from lpedge.lane import NOT_HERE, NOT_READ
from lpedge.service.client import NotRunning
from lpedge.service.wire import Message
from lpedge.store import Record

REASONS = {
    "departing": "Driving away from the gate",
    "crossing": "Crossing the lane",
    "loop_unknown": "The loop detector does not answer",
    "not_on_loop": "Not on the loop",
    "not_arrived": "Not seen driving up",
    "unread": "The plate could not be read",
    "uncertain_read": "The reading was too uncertain",
    "blocked": "On the block list",
    "not_listed": "Not on the list",
    "ambiguous": "Two entries look like this plate",
    "clock_not_set": "Its entry has dates or hours, and the clock is not set",
    "not_yet_valid": "Its entry has not begun",
    "expired": "Its entry has expired",
    "outside_hours": "Outside its hours",
    "queued": "Another vehicle waits ahead",
    "zone_not_set": "It would have been let in, but there is no zone",
    "too_late": "The decision came too late",
    "listed": "On the list",
    "listed_look_alike": "Looks like a plate on the list",
    "any_plate": "Any plate is let through",
    "sent_to_controller": "Sent to the controller to decide",
}
MAY_BE_A_GUESS = NOT_READ + NOT_HERE  # with these reasons, somebody should compare the text with the picture
# The title and tone of each decision, and of each kind of record that has none.
HEADINGS = {
    "granted": ("Granted", "good"),
    "denied": ("Refused", "bad"),
    "reported": ("Reported", "plain"),
    "manual": ("Opened by hand", "warn"),
    "fault": ("Fault", "bad"),
    "recovery": ("Recovered", "good"),
    "start": ("Service started", "plain"),
    "stop": ("Service stopped", "warn"),
    "reload": ("Settings reloaded", "plain"),
    "zone": ("Lane redrawn", "plain"),
    "clock": ("Clock changed", "plain"),
}
CLOCK_SOURCES = {
    "synchronised": "Network time",
    "set by hand": "Set by hand",
    "rtc": "Battery clock",
    "unset": "Not set",
}
_MODES = {"list": "Opens for plates on the list", "any": "Opens for every plate that is not blocked"}


class GateState(NamedTuple):
    tone: str
    title: str
    detail: str


def gate_state(status: Message | LpedgeError) -> GateState:
    if isinstance(status, NotRunning):
        return GateState("bad", "Not armed", "The service is not running")
    if isinstance(status, LpedgeError):  # it may be opening the gate all the same
        return GateState("bad", "State unknown", "The service is not answering")
    if not status["armed"]:
        return GateState("warn", "Not armed", sentence(status["why_not_armed"]).rstrip("."))
    if status["problems"]:
        return GateState("bad", "Armed, with a fault", sentence(", ".join(status["problems"])).rstrip("."))
    if not status["clock"]["trusted"]:
        return GateState("warn", "Armed", "The clock is not set: see Health")
    return GateState("good", "Armed", _MODES[status["mode"]])


def heading(record: Record) -> tuple[str, str]:
    name = record.decision or record.kind
    return HEADINGS.get(name, (name, "plain"))


def outcome_tone(outcome: str) -> str:
    """Of what an output did with an opening."""
    return "good" if outcome in ("sent", "acknowledged") else "bad"


def sentence(text: str) -> str:
    """Errors are worded to follow "Error: ". On a page they stand alone."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) or not text else ".")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"
