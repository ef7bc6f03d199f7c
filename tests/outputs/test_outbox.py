import errno
import os
import random
import subprocess
import sys
import threading
import time

import pytest

from lpedge.outputs import MqttSettings, erase_from_outbox
from lpedge.outputs.mqtt import outbox as outbox_module
from tests.outputs.broker import Broker
from tests.outputs.helpers import make_event, make_opening, wait_until


@pytest.fixture
def absent(tmp_path):
    """A broker that is down, and a subscriber that will hear all it gets once started."""
    with Broker(tmp_path, persistent=True) as broker:
        broker.watcher = broker.subscribe(session="watcher")
        broker.stop()
        yield broker


@pytest.fixture
def disk(monkeypatch):
    """Set `full`, or clear `moving` to make writes hang."""

    class Disk:
        full = False
        moving = threading.Event()

    def fsync(descriptor):
        Disk.moving.wait()
        if Disk.full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Disk.moving.set()
    monkeypatch.setattr(os, "fsync", fsync)
    yield Disk
    Disk.moving.set()


def files(tmp_path):
    return sorted((tmp_path / "outbox").glob("*.event"))


def on_disk(tmp_path):
    return b"".join(path.read_bytes() for path in (tmp_path / "outbox").iterdir())


def leave_behind(start, absent, events, **options):
    outputs = start(mqtt=MqttSettings(absent.url, **options), connected=False)
    for event in events:
        outputs.publish_event(event)
    outputs.stop()
    return outputs


def deliver(start, absent, count, **options):
    absent.start()
    start(mqtt=MqttSettings(absent.url), **options)
    return absent.watcher.json("event", count)


def ids(events):
    return "".join(event["id"] for event in events)


def test_oldest_are_dropped_and_the_count_outlives_a_restart(start, absent, tmp_path):
    leave_behind(start, absent, map(make_event, "abcde"), outbox_events=3)
    assert len(files(tmp_path)) == 3 and (tmp_path / "outbox").stat().st_mode & 0o077 == 0
    assert ids(deliver(start, absent, 3)) == "cde"
    wait_until(lambda: absent.watcher.json("outbox")[-1:] == [{"waiting": 0, "dropped": 2}] and not files(tmp_path))


def test_event_published_after_stop_is_kept(start, absent):
    leave_behind(start, absent, [make_event("a")]).publish_event(make_event("b"))
    assert ids(deliver(start, absent, 2)) == "ab"


def test_damage_costs_only_the_damaged_events(start, absent, tmp_path):
    leave_behind(start, absent, map(make_event, "abcdef"))
    paths = files(tmp_path)
    paths[0].write_bytes(b"")
    paths[2].write_bytes(paths[2].read_bytes().replace(b"AB12CDE", b"AB12CDF"))
    paths[3].write_bytes(bytes(4096))
    (tmp_path / "outbox" / "dropped").write_bytes(b"\xff")
    paths[5].with_suffix(".event.new").write_bytes(b"half of AB12CDE")
    assert ids(deliver(start, absent, 3)) == "bef"
    assert absent.watcher.json("outbox", 1)[-1]["dropped"] == 3
    wait_until(lambda: not files(tmp_path))
    assert b"AB12CD" not in on_disk(tmp_path)


def test_fuzzed_files_are_never_taken_for_events(tmp_path):
    rng, path = random.Random(4), tmp_path / "event"
    sound = outbox_module._seal({"plate": "AB12CDE", "timestamp": 1.0})
    for _ in range(500):
        start = rng.randrange(len(sound))
        damaged = sound[:start] + rng.randbytes(rng.randrange(3)) + sound[start + rng.randrange(1, 50) :]
        path.write_bytes(damaged)
        assert (outbox_module._unseal(path) is None) == (damaged != sound)


def test_running_out_of_descriptors_loses_nothing(start, absent, reports, monkeypatch):
    def exhausted(path):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    leave_behind(start, absent, map(make_event, "ab"))
    monkeypatch.setattr(outbox_module, "_unseal", exhausted)
    deliver(start, absent, 0)
    reports.fault("cannot read")
    monkeypatch.undo()
    assert ids(absent.watcher.json("event", 2)) == "ab"


def test_full_disk_keeps_events_in_memory_and_in_order(start, absent, reports, disk, tmp_path):
    outputs = start(mqtt=MqttSettings(absent.url), connected=False)
    outputs.publish_event(make_event("a"))
    outputs.publish_event(make_event("misread", "ERASEMF", passage="passage-of-x"))
    wait_until(lambda: len(files(tmp_path)) == 2)
    disk.full = True
    for event in (make_event("b"), make_event("x", "ERASEME"), make_event("c")):
        outputs.publish_event(event)
    reports.fault("No space left")
    outputs.erase_plate("erase me")
    absent.start()
    assert ids(absent.watcher.json("event", 3)) == "abc"


def test_events_held_in_memory_are_saved_once_there_is_room(start, absent, reports, disk, tmp_path):
    disk.full = True
    start(mqtt=MqttSettings(absent.url), connected=False).publish_event(make_event())
    reports.fault("No space left")
    disk.full = False
    reports.fault("No space left", recovered=True)
    assert len(files(tmp_path)) == 1


def test_hanging_disk_holds_up_neither_the_caller_nor_an_opening(start, broker, reports, disk):
    subscriber = broker.subscribe()
    outputs = start(mqtt=MqttSettings(broker.url))
    disk.moving.clear()
    outputs.publish_event(make_event("a"))
    outputs.open(opening := make_opening())
    assert reports.delivery(opening).outcome == "sent"
    disk.moving.set()
    assert ids(subscriber.json("event", 1)) == "a"


@pytest.mark.parametrize("full", [False, True])
def test_plates_expire_on_disk_but_their_events_arrive(start, absent, disk, tmp_path, full):
    leave_behind(start, absent, [make_event("a", "OLD1", age=100, label="OLD2"), make_event("b", "NEW1")])
    disk.full = full
    old, new = deliver(start, absent, 2, keep_plates=50)
    assert (old["plate"], old["entry"], old["label"], old["plate_expired"], new["plate"]) == (*[None] * 3, True, "NEW1")


def test_plates_expire_while_running_even_after_mqtt_is_switched_off(start, absent, tmp_path):
    leave_behind(start, absent, [make_event()])
    [path] = files(tmp_path)
    start(keep_plates=0.5)
    wait_until(lambda: b"plate_expired" in path.read_bytes())
    assert b"AB12CDE" not in on_disk(tmp_path)


@pytest.mark.parametrize("jump", [-1e8, 1e8])
def test_clock_jump_neither_expires_a_plate_nor_freshens_an_event(start, absent, monkeypatch, jump):
    outputs = start(mqtt=MqttSettings(absent.url), connected=False, now=lambda: time.time())
    outputs.publish_event(event := make_event(age=60))
    wall_clock = time.time
    monkeypatch.setattr(time, "time", lambda: wall_clock() + jump)
    absent.start()
    [message] = absent.watcher.json("event", 1)
    assert (message["plate"], message["timestamp"], message["late"]) == ("AB12CDE", event.time, True)


def test_another_process_erases_a_plate_while_the_service_runs(start, absent, tmp_path):
    assert erase_from_outbox(tmp_path, "GO1") == 0
    outputs = start(mqtt=MqttSettings(absent.url), connected=False)
    for event in (
        make_event("misread", "GO7", passage="passage-of-a"),
        make_event("a", "GO1"),
        make_event("b", "GO12"),
        make_event("c", "GQ1", entry="G01"),
        make_event("d", None),
    ):
        outputs.publish_event(event)
    wait_until(lambda: len(files(tmp_path)) == 5)
    script = "import sys, pathlib, lpedge.outputs as o; print(o.erase_from_outbox(pathlib.Path(sys.argv[1]), 'go-1'))"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]) == b"3\n"
    absent.start()
    assert ids(absent.watcher.json("event", 2)) == "bd" and outputs.status()[0].dropped == 0
