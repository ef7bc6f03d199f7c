"""How long the log keeps what."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Retention:
    image_hours: float = 72
    unknown_plate_hours: float = 72
    listed_plate_days: float = 30
    event_days: float = 90
    max_megabytes: float = 500
