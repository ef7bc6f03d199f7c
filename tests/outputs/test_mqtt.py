import dataclasses
import gc
import json
import logging
import os
import random
import subprocess
import sys
import time

import pytest

from lpedge.outputs import Command, Fault, MqttSettings, SerialSettings
from lpedge.outputs.mqtt.connection import Connection
from lpedge.outputs.mqtt.messages import is_live_command
from tests.outputs.broker import Broker, write_passwords
from tests.outputs.cable import LCUS_ON
from tests.outputs.helpers import make_event, make_opening, wait_until

TOPIC = "lpedge/gate1"
versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def flush(outputs, subscriber):
    """Once this event has arrived, so has anything published before it."""
    outputs.publish_event(make_event("flush"))
    wait_until(lambda: any(event["id"] == "flush" for event in subscriber.json("event")))


@versions
def test_opening_travels_apart_and_nothing_retained_holds_a_plate(start, broker, reports, version):
    subscriber = broker.subscribe()
    outputs = start(mqtt=MqttSettings(broker.url, version=version, home_assistant=True, late_after=20))
    opening, reported = make_opening(), make_opening("XY99ZZZ", decided=False)
    assert outputs.open(opening) == outputs.open(reported) == ("mqtt",)
    assert reports.delivery(opening).outcome == reports.delivery(reported).outcome == "sent"
    outputs.publish_health(True, {"fps": 30})
    outputs.publish_snapshot(b"picture of AB12CDE")
    flush(outputs, subscriber)

    [message] = subscriber.json("open")
    assert (message["id"], message["plate"]) == (opening.id, "AB12CDE")
    assert message["expires"] - message["timestamp"] == pytest.approx(20, abs=0.01)
    assert [message["plate"] for message in subscriber.json("ask")] == ["XY99ZZZ"]
    assert {message.qos for message in subscriber.messages if message.topic.endswith(("/open", "/ask"))} == {0}

    newcomer = broker.subscribe()
    newcomer.publish("test/end", "")
    wait_until(lambda: newcomer.payloads("end"))
    assert sorted(m.topic.split("/")[-1] for m in newcomer.messages if m.retain) == ["config", "outbox", "status"]
    assert not any(b"AB12CDE" in message.payload for message in newcomer.messages)


def test_beside_a_serial_output_mqtt_opens_only_when_asked_to(start, broker, cable):
    relay = SerialSettings(cable.port, "lcus", pulse=0.1)
    for send_opens, names in ((None, ("relay",)), (True, ("relay", "mqtt"))):
        outputs = start(relay, mqtt=MqttSettings(broker.url, send_opens=send_opens))
        assert outputs.open(make_opening()) == names
        outputs.stop()


def test_broker_down_across_a_thousand_passages_and_a_restart(start, broker, cable, reports):
    subscriber = broker.subscribe(session="watcher")
    settings = MqttSettings(broker.url, send_opens=True, home_assistant=True)
    relay = SerialSettings(cable.port, "lcus", pulse=0.1)
    outputs = start(relay, mqtt=settings)
    broker.stop()
    reports.fault("broker")
    events = [make_event(f"e{number}") for number in range(1000)]
    for event in events[:500]:
        outputs.publish_event(event)
    outputs.open(opening := make_opening())
    assert reports.delivery(opening, "relay").outcome == "sent" and not reports.delivery(opening, "mqtt").left_box
    outputs.stop()

    outputs = start(relay, mqtt=dataclasses.replace(settings, late_after=0.1), connected=False)
    for event in events[500:]:
        outputs.publish_event(event)
    wait_until(lambda: outputs.status()[1].waiting == 1000 and time.time() > events[-1].time + 0.1)
    broker.start()
    arrived = {event["id"]: event for event in subscriber.json("event", 1000)}
    assert [(e["id"], e["timestamp"], e["late"]) for e in arrived.values()] == [(e.id, e.time, True) for e in events]
    assert subscriber.payloads("open") == subscriber.payloads("live") == [] and cable.received.count(LCUS_ON) == 1
    wait_until(lambda: outputs.status()[1].waiting == 0)
    reports.fault("broker", recovered=True)


def test_stalled_broker_passes_on_no_opening_and_no_fresh_event(start, broker, reports):
    subscriber = broker.subscribe()
    outputs = start(mqtt=MqttSettings(broker.url, home_assistant=True, late_after=0.3))
    broker.freeze()
    outputs.publish_event(make_event())
    outputs.open(opening := make_opening(lasts=0.5))
    assert (reports.delivery(opening).outcome, reports.delivery(opening).left_box) == ("expired", False)
    broker.thaw()
    assert subscriber.json("event", 1)[0]["late"] is True
    assert subscriber.payloads("live") == subscriber.payloads("open") == []


def test_broker_that_stalls_as_the_opening_leaves_is_cut_off(start, broker, reports, monkeypatch):
    publish, published = Connection.publish, []

    def stall_first(self, name, payload, **options):
        if name == "open":
            published.append(payload)
            broker.freeze()
        return publish(self, name, payload, **options)

    monkeypatch.setattr(Connection, "publish", stall_first)
    start(mqtt=MqttSettings(broker.url)).open(opening := make_opening(lasts=2))
    assert (reports.delivery(opening).outcome, reports.delivery(opening).left_box) == ("failed", True)
    reports.fault("connection was lost")
    broker.thaw()
    reports.fault(recovered=True)
    assert len(published) == 1


def test_event_still_unacknowledged_at_a_stop_is_sent_again(start, broker, reports):
    outputs = start(mqtt=MqttSettings(broker.url))
    broker.freeze()
    outputs.publish_event(make_event(age=60))
    outputs.stop()
    broker.stop()
    broker.start()
    subscriber = broker.subscribe()
    start(mqtt=MqttSettings(broker.url))
    assert subscriber.json("event", 1)[0]["late"] is True


def test_status_is_offline_after_a_stop_and_after_a_kill(start, broker, tmp_path):
    subscriber = broker.subscribe()
    start(mqtt=MqttSettings(broker.url)).stop()
    wait_until(lambda: subscriber.payloads("status")[:2] == [b"online", b"offline"])
    script = f"""
import pathlib, time
from lpedge.outputs import MqttSettings, Outputs
Outputs([], MqttSettings({broker.url!r}), pathlib.Path({str(tmp_path)!r}), print).start()
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as service:
        try:
            wait_until(lambda: subscriber.payloads("status")[-1] == b"online")
        finally:
            service.kill()
    wait_until(lambda: subscriber.payloads("status")[-1] == b"offline")


def test_commands_are_off_by_default(start, broker, reports):
    subscriber = broker.subscribe()
    outputs = start(mqtt=MqttSettings(broker.url, home_assistant=True))
    flush(outputs, subscriber)
    for name in ("open", "snapshot"):
        subscriber.publish(f"{TOPIC}/command/{name}", "PRESS")
    outputs.stop()
    assert reports.of(Command) == [] and "command_topic" not in subscriber.payloads("config")[0].decode()


@versions
def test_retained_stale_and_repeated_commands_are_ignored(start, broker, reports, version, monkeypatch):
    monkeypatch.setattr("lpedge.outputs.mqtt.publisher._COMMAND_INTERVAL", 1000)
    subscriber, topic = broker.subscribe(), f"{TOPIC}/command/open"
    subscriber.publish(topic, "PRESS", retain=True)
    flush(start(mqtt=MqttSettings(broker.url, commands=("open", "snapshot"), version=version)), subscriber)
    if version == "5":
        subscriber.publish(topic, "PRESS", retain=True)
    subscriber.publish(topic, "", retain=True)
    for payload in ("CLOSE", "{}", json.dumps({"expires": time.time() - 1})):
        subscriber.publish(topic, payload)
    for _ in range(2):
        subscriber.publish(f"{TOPIC}/command/snapshot", "PRESS")
    subscriber.publish(topic, json.dumps({"expires": time.time() + 30}))
    wait_until(lambda: len(reports.of(Command)) >= 2)
    assert [command.name for command in reports.of(Command)] == ["snapshot", "open"]


def test_fuzzed_command_payloads_are_not_commands():
    rng = random.Random(3)
    pieces = [b"{", b"}", b"[", b"]", b'"expires"', b":", b",", b"NaN", b"1e999", b"5", b"null", b"\xff", b"\0", b'"']
    payloads = [b"".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(5000)]
    payloads += [b'{"expires":%s}' % value for value in (b"NaN", b"Infinity", b'"1001"', b"1061", b"1000", b"[]")]
    assert not any(is_live_command(payload, now=1000) for payload in [*payloads, b"[" * 256, b"[" * 100_000])
    assert is_live_command(b'{"expires": 1001}', now=1000) and is_live_command(b"PRESS\n", now=1000)


def test_tls_and_passwords_without_leaks(start, reports, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    certificate, key = str(tmp_path / "certificate.pem"), str(tmp_path / "key.pem")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key], check=True)
    write_passwords(tmp_path / "passwords", "gate", "SECRET")
    configuration = f"certfile {certificate}\nkeyfile {key}\ncafile {certificate}\npassword_file {tmp_path}/passwords"
    with Broker(tmp_path, configuration + "\nrequire_certificate true") as broker:
        url = f"mqtts://gate:SECRET@127.0.0.1:{broker.port}"
        good = MqttSettings(url, ca_file=certificate, cert_file=certificate, key_file=key)
        for changes, message in (
            ({"ca_file": None}, "not trusted"),
            ({"url": url.replace("127.0.0.1", "localhost")}, "mismatch"),
            ({"ca_file": str(tmp_path / "missing")}, "cannot use ca_file"),
            ({"url": url.replace("SECRET", "SECRET2")}, "check username, password"),
        ):
            outputs = start(mqtt=dataclasses.replace(good, **changes), connected=False)
            reports.fault(message)
            assert "SECRET" not in repr(outputs.status())
            outputs.stop()
        outputs = start(mqtt=good)
        outputs.open(opening := make_opening())
        assert reports.delivery(opening).outcome == "sent"
        outputs.stop()
    assert "SECRET" not in repr(reports) + caplog.text and "AB12CDE" not in repr(reports) + caplog.text


def test_event_that_the_broker_rejects_is_kept(start, reports, tmp_path):
    (tmp_path / "acl").write_text(f"topic {TOPIC}/status\n")
    with Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        outputs = start(mqtt=MqttSettings(broker.url))
        outputs.publish_event(make_event())
        reports.fault("rejects events")
        assert outputs.status()[0].waiting == 1


def test_reconnecting_leaks_no_descriptor(start, broker, reports, monkeypatch):
    monkeypatch.setattr("lpedge.outputs.mqtt.publisher._LAST_RETRY", 0.05)
    outputs = start(mqtt=MqttSettings(broker.url))
    gc.collect()
    gc.disable()
    try:
        descriptors = len(os.listdir("/proc/self/fd"))
        for count in range(1, 5):
            outputs.open(make_opening())
            broker.stop()
            broker.start()
            wait_until(lambda count=count: sum(fault.recovered for fault in reports.of(Fault)) >= count)
        wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors)
    finally:
        gc.enable()
