"""What a restarted service reads from the log, so that a vehicle still at the gate gets no second pulse."""

from pathlib import Path

from lpedge.lane import Served, Thresholds
from lpedge.service.clock import JUMP_S, TimeOfDay
from lpedge.store import EventLog, Query, Record
from lpedge.store.database import StoreError


def just_served(state_dir: Path, time_of_day: TimeOfDay) -> list[Served]:
    """Oldest first."""
    now = time_of_day.now()
    query = Query(since=now - Thresholds().memory, until=now + JUMP_S, kind="passage")
    try:
        records = EventLog(state_dir).search(query).items
    except StoreError:  # the log's writer raises the alarm
        return []
    return [
        Served(record.plate, record.passage, record.id, record.reason)
        for record in reversed(records)
        if record.plate and record.passage and record.reason and _had_its_pulse(record)
    ]


def _had_its_pulse(record: Record) -> bool:
    """With no outcome logged, the service died just after the opening, which goes out before its record."""
    is_opening = record.decision == "granted" or record.reason == "sent_to_controller"
    outcomes = {output.result for output in record.outputs}
    return is_opening and not (outcomes and outcomes <= {"failed", "expired"})
