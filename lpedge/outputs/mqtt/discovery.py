"""Home Assistant's discovery message."""

from __future__ import annotations

import hashlib
import re
from typing import get_args

from lpedge.outputs.mqtt.messages import Message
from lpedge.outputs.settings import MqttSettings
from lpedge.records import Decision


def device_id(settings: MqttSettings) -> str:
    """Letters, digits and underscores. The hash keeps `a/b` and `a_b` apart."""
    digest = hashlib.sha256(settings.topic.encode()).hexdigest()[:6]
    return f"{re.sub('[^A-Za-z0-9]+', '_', settings.topic)[:40]}_{digest}"


def discovery_topic(settings: MqttSettings) -> str:
    return f"{settings.discovery_prefix}/device/{device_id(settings)}/config"


def discovery_message(settings: MqttSettings) -> Message:
    topic, device = settings.topic, device_id(settings)
    entities: dict[str, Message] = {
        # Not <topic>/event: an event entity fires on every message, however old.
        "passage": {"platform": "event", "state_topic": f"{topic}/live", "event_types": list(get_args(Decision))},
        "problem": {
            "platform": "binary_sensor",
            "device_class": "problem",
            "state_topic": f"{topic}/health",
            "value_template": "{{ 'OFF' if value_json.healthy else 'ON' }}",
        },
        "dropped_events": {
            "platform": "sensor",
            "entity_category": "diagnostic",
            "state_topic": f"{topic}/outbox",
            "value_template": "{{ value_json.dropped }}",
        },
    }
    if "open" in settings.commands:
        entities["open"] = {"platform": "button", "command_topic": f"{topic}/command/open"}
    if "snapshot" in settings.commands:
        entities["take_snapshot"] = {"platform": "button", "command_topic": f"{topic}/command/snapshot"}
        entities["snapshot"] = {"platform": "image", "image_topic": f"{topic}/snapshot", "content_type": "image/jpeg"}
    return {
        "device": {"identifiers": [device], "name": topic.replace("/", " ")},
        "origin": {"name": "lpedge"},
        "availability_topic": f"{topic}/status",
        "components": {
            key: entity | {"unique_id": f"{device}_{key}", "name": key.replace("_", " ").capitalize()}
            for key, entity in entities.items()
        },
    }
