"""One serial output."""

from __future__ import annotations

from collections.abc import Sequence

from lpedge.outputs.settings import SerialSettings


def send_off(ports: Sequence[SerialSettings]) -> list[str]:
    """Send "off" to every port, for use once the service has died. Returns one line per port that failed."""
    raise NotImplementedError
