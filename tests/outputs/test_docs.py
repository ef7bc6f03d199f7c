"""Runs the examples in docs/serial.md and docs/mqtt.md."""

import dataclasses
import json
import re
import time
import tomllib
from pathlib import Path

import pytest

from lpedge.outputs import Command, MqttSettings, SerialSettings
from lpedge.outputs.port import make_link
from lpedge.outputs.reference_controller import ReferenceController
from lpedge.records import Opening
from tests.outputs.helpers import make_event, make_opening, wait_until

DOCS = Path(__file__).parents[2] / "docs"
SERIAL, MQTT = ((DOCS / name).read_text(encoding="utf-8") for name in ("serial.md", "mqtt.md"))
CONVERSATIONS = re.findall(r"```toml\n(.*?)```\s+```text\n(.*?)```", SERIAL, re.DOTALL)


def frame_of(line):
    written = line[2:].split("    ")[0]
    return json.loads(written).encode() if written.startswith('"') else bytes.fromhex(written)


def example(heading):
    return re.search(rf"# {heading}\n[^#]*?```\w+\n(.*?)\n```", MQTT, re.DOTALL)[1]


@pytest.mark.parametrize(("page", "settings"), [(SERIAL, SerialSettings), (MQTT, MqttSettings)], ids=["serial", "mqtt"])
def test_every_setting_is_documented(page, settings):
    assert [field.name for field in dataclasses.fields(settings) if f"`{field.name}`" not in page] == []


@pytest.mark.parametrize(("table", "conversation"), CONVERSATIONS, ids=range(len(CONVERSATIONS)))
def test_serial_conversation(table, conversation, monkeypatch):
    assert len(CONVERSATIONS) == SERIAL.count("```toml")
    monkeypatch.setattr("lpedge.outputs.wire.controller._random_session", lambda: "5EC7A1D2")
    now, openings = 0.0, 0
    link = make_link(SerialSettings(**tomllib.loads(table)["serial"][0]), now)
    for line in conversation.splitlines():
        if line.startswith("<"):
            link.receive(frame_of(line), now)
        elif line.startswith(">"):
            data = b""
            while not data:
                while not (frame := link.next_frame(now)):
                    now = link.wake_at(now)
                    assert now < 10
                link.sent(frame, now)
                data = frame.data
            assert data == frame_of(line)
        else:
            openings += 1
            link.submit(make_opening(line.split()[0], decided=line.endswith("granted"), now=now, lasts=2))
    outcomes = [delivery.outcome for delivery in link.take_deliveries()]
    assert len(outcomes) == openings and set(outcomes) <= {"sent", "acknowledged", "refused"}


def test_reference_controller_gives_the_documented_answers():
    [lines] = [conversation.splitlines() for table, conversation in CONVERSATIONS if '"lpedge"' in table]
    frames, pulses = [frame_of(line) for line in lines if line[0] in "<>"], []
    controller = ReferenceController(lambda *pulse: pulses.append(pulse))
    controller.loop = False
    for asked, answer, clock in zip(frames[::2], frames[1::2], (52005, 53014, 53050, 53700), strict=True):
        assert controller.receive(asked, clock) == answer
    assert pulses == [("AB12CDE", 500)]


def test_mqtt_topics(start, broker, reports, monkeypatch):
    event = json.loads(example("event"))
    monkeypatch.setattr(time, "time", lambda: event["timestamp"])
    table = tomllib.loads(re.search(r"```toml\n(.*?)```", MQTT, re.DOTALL)[1])["mqtt"]
    subscriber = broker.subscribe()
    outputs = start(mqtt=MqttSettings(**table | {"url": broker.url, "late_after": 20}), now=time.time)

    outputs.publish_health(True, {})
    for decided in (True, False):
        now = time.monotonic()
        outputs.open(opening := Opening(event["id"], event["passage"], "AB12CDE", decided, now, now + 2))
        [message] = subscriber.json("open" if decided else "ask", 1)
        documented = json.loads(example("open" if decided else "ask"))
        assert message["expires"] - message["timestamp"] == pytest.approx(2, abs=0.01)
        assert message | {key: documented[key] for key in ("time", "timestamp", "expires")} == documented
        if decided:
            outputs.publish_event(make_event(event["id"], passage=event["passage"]), [reports.delivery(opening)])
    for name in ("event", "live", "health", "outbox"):
        assert subscriber.json(name, 1)[0] == json.loads(example(name))
    assert subscriber.payloads("status") == [example("status").encode()]
    [discovery] = [message for message in subscriber.messages if message.topic.endswith("/config")]
    assert f"`{discovery.topic}`" in MQTT and json.loads(discovery.payload) == json.loads(example("Home Assistant"))

    for name in ("command/open", "command/snapshot"):
        subscriber.publish(f"{table['topic']}/{name}", example(name))
    wait_until(lambda: [command.name for command in reports.of(Command)] == ["open", "snapshot"])
    outputs.publish_snapshot(b"\xff\xd8 picture")
    assert wait_until(lambda: subscriber.payloads("snapshot")) == [b"\xff\xd8 picture"]
