"""The ways out of the box: relay boards and controllers on serial ports, and MQTT. Start at `Outputs`."""

import importlib
from typing import TYPE_CHECKING, Any

from lpedge.outputs.reports import Command, Delivery, Fault, OutputStatus, Report
from lpedge.outputs.settings import MqttSettings, SerialSettings, check_ports

if TYPE_CHECKING:
    from lpedge.outputs.hub import Outputs
    from lpedge.outputs.mqtt.outbox import erase_from_outbox
    from lpedge.outputs.port import send_off

__all__ = [
    "Command",
    "Delivery",
    "Fault",
    "MqttSettings",
    "OutputStatus",
    "Outputs",
    "Report",
    "SerialSettings",
    "check_ports",
    "erase_from_outbox",
    "send_off",
]

# Loaded on first use: while `send_off` waits for imports, a relay may be holding the gate open.
_LAZY = {"Outputs": "hub", "erase_from_outbox": "mqtt.outbox", "send_off": "port"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
