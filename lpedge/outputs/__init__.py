"""The ways out of the box: relay boards and controllers on serial ports, and MQTT. Start at `Outputs`."""

from lpedge.outputs.hub import Outputs
from lpedge.outputs.mqtt.outbox import erase_from_outbox
from lpedge.outputs.port import send_off
from lpedge.outputs.reports import Command, Delivery, Fault, OutputStatus, Report
from lpedge.outputs.settings import MqttSettings, SerialSettings, check_ports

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
