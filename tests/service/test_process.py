"""What systemd and an installer see of the service: signals, notifications, exit statuses and `lpedge gate`."""

import json
import signal
import socket
import subprocess
import sys
import threading

import cv2
import pytest
from click.testing import CliRunner

from lpedge.cli import main
from lpedge.outputs.mqtt import outbox
from lpedge.service import measure, service
from lpedge.service.notify import Notifier
from tests.outputs.cable import LCUS_OFF, LCUS_ON
from tests.outputs.helpers import PATIENCE, make_event, wait_until
from tests.service import tags
from tests.service.puppet import PuppetTime
from tests.service.tags import FIRST, STRANGER
from tests.store.support import on_disk


def invoke(box, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--config", str(box.path)], catch_exceptions=False)


def record(box, pictures):
    (box.folder / "clip").mkdir()
    for number, pixels in enumerate(pictures):
        cv2.imwrite(str(box.folder / f"clip/{number}.png"), pixels)
    return {"source": "clip", "fps": 10}


def test_systemd_hears_of_readiness_and_of_progress_until_the_loop_sticks(box):
    systemd = box.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind("")  # an abstract address of the kernel's choosing
    systemd.settimeout(PATIENCE)
    box.start(NOTIFY_SOCKET="@" + systemd.getsockname()[1:].decode(), WATCHDOG_USEC="800000")
    heard, first = iter(lambda: systemd.recv(1000), None), []
    # The status comes from another thread, at any point among the others.
    wait_until(lambda: first.append(next(heard)) or {b"READY=1", b"WATCHDOG=1", b"STATUS=armed"} <= set(first))
    assert first.index(b"READY=1") < first.index(b"WATCHDOG=1")

    box.tell("jam")
    wait_until(lambda: "jammed\n" in box.journal)
    wait_until(lambda: box.client.status()["camera"]["age_s"] > 0.5)
    assert box.client.frame().age_s > 0.5  # a viewer does not wait for a loop that has stuck
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        list(heard)
    systemd.settimeout(0.6)
    with pytest.raises(TimeoutError):
        assert b"WATCHDOG=1" not in heard


def test_thread_that_dies_starves_the_watchdog_while_the_gate_works_on(box, monkeypatch):
    fed = []
    monkeypatch.setattr(Notifier, "progress", lambda self, now: fed.append(now))
    monkeypatch.setattr(threading, "excepthook", lambda death: None)
    with box.in_thread():
        threading.Thread(target=lambda: 1 / 0, name="doomed").start()
        box.wait_for_problem("thread doomed")
        box.wait_for_frames(2)
        feeds = len(fed)
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
    assert len(fed) == feeds > 0


def test_hang_up_reloads_and_a_broken_file_does_not_stop_the_service(box):
    box.start()
    box.path.write_text("[camera")
    box.process.send_signal(signal.SIGHUP)
    box.wait_for_problem("configuration")
    box.configure(access={"mode": "any"})
    box.process.send_signal(signal.SIGHUP)
    box.wait_for_problem("configuration", present=False)
    box.tell("arrive", STRANGER)
    box.wait_for_pulses(1)
    box.stop()
    assert any("granted (any_plate)" in line for line in box.journal)


def test_recording_plays_at_its_own_rate_then_finishes_its_pulse_delivers_its_events_and_exits(box, broker):
    listener = broker.subscribe()
    empty = [tags.picture(number) for number in range(5)]
    clip = record(box, empty + [tags.picture(n, [(FIRST, tags.approaching(n / 14))]) for n in range(10)])
    box.configure(camera=clip, serial=[box.port | {"pulse": 1.5}], mqtt={"url": broker.url})
    box.start(wait=False)
    assert box.process.wait(PATIENCE) == 0
    box.wait_for_pulses(1)
    [start], [passage], [stop] = box.log("start"), box.log(), box.log("stop")
    assert [event["id"] for event in listener.json("event", 1)] == [passage.id]
    assert passage.time - start.time >= 0.8 and stop.time - passage.time >= 1.5
    assert stop.detail == "the recording ended"


@pytest.mark.parametrize(
    "source", ["admin:hunter2@192.0.2.1/stream", "admin:hunter2@192.0.2.1/stream/", "rtsp//admin:hunter2@192.0.2.1/./a"]
)
def test_source_that_is_no_camera_and_no_file_is_refused_without_its_password(box, source):
    box.configure(camera={"source": source})
    result = invoke(box, "run", "--check")
    assert result.exit_code == 1
    assert "[camera] source: " in result.output and "rtsp://" in result.output and "hunter2" not in result.output


def test_the_check_names_a_missing_file_unless_systemd_will_bring_it(box):
    for path, status in (("gone.txt", 1), ("$CREDENTIALS_DIRECTORY/mqtt", 0)):
        box.configure(mqtt={"url": "mqtt://gate@127.0.0.1", "password_file": path})
        result = invoke(box, "run", "--check")
        assert (result.exit_code, "password_file" in result.output) == (status, bool(status))


def test_an_age_is_counted_on_the_clock_that_dates_the_log(box):
    with box.in_thread(PuppetTime(synchronised=False)):
        invoke(box, "gate", "set-clock", "2025-06-01 09:00")
        box.log("clock", at_least=1)
        assert "set by hand" in invoke(box, "events", "--since", "1h", "--kind", "clock").output


def test_gate_test_sends_one_logged_pulse_with_or_without_the_service(box):
    assert invoke(box, "gate", "test").output == "relay: sent\n"
    box.wait_for_pulses(1)
    with box.in_thread():
        assert invoke(box, "gate", "test", "--output", "relay").exit_code == 0
        box.wait_for_pulses(2)
    assert [record.origin.startswith("cli:") for record in box.log("manual")] == [True, True]

    box.relay.unplug()
    result = invoke(box, "gate", "test")
    assert result.exit_code == 1 and "not plugged in" in result.output


def test_gate_test_that_loses_its_terminal_switches_the_relay_off(box):
    box.configure(serial=[box.port | {"pulse": 10}])
    with subprocess.Popen([sys.executable, "-m", "lpedge", "gate", "test", "--config", box.path]) as command:
        box.relay.wait_for(LCUS_ON)
        command.send_signal(signal.SIGHUP)
    box.wait_for_pulses(1)


def test_gate_off_reaches_the_relay_in_use_whatever_became_of_the_file(box, monkeypatch):
    with box.in_thread():
        pass
    monkeypatch.setenv("STATE_DIRECTORY", str(box.state_dir))
    for content, exit_code in (('state_dir = "state"\n[camrea]', 0), ("[camera", 1)):
        box.path.write_text(content)
        box.relay.chunks.clear()
        assert invoke(box, "gate", "off").exit_code == exit_code
        box.relay.wait_for(LCUS_OFF)
    assert LCUS_ON not in box.relay.received


def test_erase_clears_the_outbox_on_the_disk_and_in_the_service_s_memory(box, broker, monkeypatch):
    listener = broker.subscribe(session="keeper")
    broker.stop()
    box.configure(mqtt={"url": broker.url})
    with box.in_thread() as live:
        live.loop.outputs.publish_event(make_event("on the disk", STRANGER))
        wait_until(lambda: STRANGER.encode() in on_disk(box.state_dir / outbox.FOLDER))
        with monkeypatch.context() as full_disk:
            full_disk.setattr(outbox.Outbox, "save", lambda self: None)
            live.loop.outputs.publish_event(make_event("in memory", STRANGER))
            live.loop.outputs.publish_event(make_event("another's", FIRST))
            assert "1 unsent message." in invoke(box, "events", "erase", STRANGER.lower()).output
        broker.start()
        assert [event["id"] for event in listener.json("event", 1)] == ["another's"]
    assert STRANGER.encode() not in on_disk(box.state_dir)


def test_gate_status_set_clock_and_reload(box):
    box.configure(lane=None, access={"timezone": "Asia/Tokyo"})
    assert "not running" in invoke(box, "gate", "status").output
    with box.in_thread(PuppetTime(synchronised=False)):
        assert invoke(box, "gate", "set-clock", "2030-01-01 09:00").exit_code == 0
        assert "not armed: the zone is not set" in invoke(box, "gate", "status").output
        clock = json.loads(invoke(box, "gate", "status", "--json").output)["clock"]
        assert clock["time"] == pytest.approx(1_893_456_000, abs=60)
        box.configure()
        assert invoke(box, "gate", "reload").exit_code == 0
        assert "armed, mode list" in invoke(box, "gate", "status").output
        box.configure(lane={"zoen": "all"})
        broken = invoke(box, "gate", "status")
        assert broken.exit_code == 1 and "armed, mode list" in broken.output and "zoen" in broken.output
        box.configure()
        box.relay.unplug()
        box.wait_for_problem("output relay")
        assert invoke(box, "gate", "status").exit_code == 1


@pytest.fixture
def latency(box, monkeypatch):
    """Runs `lpedge latency` on a clip of a listed car, and gives the result and the figures written."""
    monkeypatch.chdir(box.folder)
    monkeypatch.setattr(service, "make_recognizer", lambda settings: tags.TagRecognizer())
    monkeypatch.setattr(measure, "CPU_SAMPLE_S", 0.05)

    def latency(*options):
        result = invoke(box, "latency", *options)
        return result, json.loads((box.folder / "lpedge-latency.json").read_text())

    return latency


def arrival(box):
    return record(box, [tags.picture(n, [(FIRST, tags.approaching(n / 10))]) for n in range(15)])


def test_latency_times_every_stage_and_leaves_the_real_gate_and_log_alone(box, latency):
    box.configure(camera=arrival(box), access={"mode": "any"})
    result, report = latency("--budget", 0.5)
    assert result.exit_code == 1 and "over the budget of 0.5 ms" in result.output
    assert list(report["stages_ms"]) == ["camera", "motion", "find tags", "lane", "wire time (computed)"]
    decision, serial, answer = (span["p50"] for span in report["spans_ms"].values())
    assert decision + report["stages_ms"]["wire time (computed)"]["p50"] * 0.99 < serial < answer
    assert sum(report["histogram"]["counts"]) == report["spans_ms"]["exposure to last serial byte"]["count"]
    assert all(word in result.output for word in ("p99", "#", "dropped", "CPU", "memory", "temperature", "throttling"))
    assert cv2.imread("lpedge-latency.png").std() > 10
    assert box.relay.received == b"" and box.log("start") == []


def test_latency_moves_the_real_gate_when_told_to_and_says_so_in_the_log(box, latency):
    box.configure(camera=arrival(box))
    result, report = latency("--real-gate", "--budget", 10_000)
    assert result.exit_code == 0 and report["within_budget"]
    box.wait_for_pulses(report["spans_ms"]["exposure to last serial byte"]["count"])
    assert [record.origin for record in box.log("manual")] == ["lpedge latency"]


def test_latency_takes_the_live_service_s_figures_and_labels_times_from_receipt(box, latency, monkeypatch):
    with box.in_thread() as live:
        result, report = latency("--live", "--budget", 10_000)
        assert result.exit_code == 1 and "no latency to judge" in result.output
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
        as_a_stream = property(lambda source: True, lambda source, value: None)
        monkeypatch.setattr(type(live.loop.source), "from_receipt", as_a_stream)
        result, report = latency("--live", "--budget", 10_000)
    assert result.exit_code == 0 and "from receipt to last serial byte" in result.output
    assert report["spans_ms"]["exposure to last serial byte"]["count"] == box.pulses == 1
