"""The JSON that goes to the broker and the commands that come back. No I/O and no clock."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeAlias

from lpedge.outputs.reports import Delivery
from lpedge.records import Event, Opening

Message: TypeAlias = dict[str, Any]

PRESS = "PRESS"  # what a Home Assistant button sends
_LONGEST_COMMAND = 256
_PERSONAL = ("plate", "entry", "label")


def encode(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message, default=float).encode()  # `default` takes numpy's scalars


def _times(seconds: float) -> Message:
    return {"time": datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds"), "timestamp": seconds}


def event_message(event: Event, deliveries: Sequence[Delivery]) -> Message:
    outputs = [
        {"output": delivery.output, "outcome": delivery.outcome, "left_box": delivery.left_box}
        for delivery in deliveries
    ]
    return dataclasses.asdict(event) | _times(event.time) | {"outputs": outputs}


def is_personal(message: Message) -> bool:
    return any(message.get(key) for key in _PERSONAL)


def anonymous(message: Message) -> Message:
    return message | dict.fromkeys(_PERSONAL) | {"plate_expired": True}


def live_message(event: Message) -> Message:
    """An event as Home Assistant's event entity takes it."""
    keys = ("id", "passage", "time", "plate", "label", "reason", "direction")
    return {"event_type": event["decision"]} | {key: event[key] for key in keys}


def opening_message(opening: Opening, clock_offset: float) -> Message:
    """`clock_offset` turns monotonic seconds into seconds since 1970."""
    return {
        "id": opening.id,
        "passage": opening.passage,
        "plate": opening.plate,
        **_times(round(opening.exposed_at + clock_offset, 3)),
        "expires": round(opening.deadline + clock_offset, 3),
    }


def is_live_command(payload: bytes, now: float) -> bool:
    """True for PRESS, or for JSON whose "expires" is less than a minute ahead of `now`, in seconds since 1970.

    An empty payload is no command: it is how a retained message is deleted.
    """
    if len(payload) > _LONGEST_COMMAND:
        return False
    if payload.strip() == PRESS.encode():
        return True
    try:
        return bool(now < json.loads(payload)["expires"] <= now + 60)
    except (ValueError, TypeError, KeyError):
        return False
