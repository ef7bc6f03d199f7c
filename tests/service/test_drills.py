"""Things that go wrong at the roadside, done to the real process.

Each drill ends by counting the pulses: none was unasked, none came late, and the gate works afterwards.
"""

import resource
import time
from datetime import datetime, timedelta

from lpedge.service.config import load_config
from lpedge.service.service import Service
from lpedge.store import Entry
from tests.outputs.cable import LCUS_OFF, LCUS_ON, Cable
from tests.outputs.helpers import wait_until
from tests.service import tags
from tests.service.box import lpedge
from tests.service.tags import FIRST, SECOND, STRANGER, THIRD


def results(box):
    return [(output.output, output.result) for record in box.log() for output in record.outputs]


def test_kill_in_mid_pulse(box, broker):
    listener = broker.subscribe()
    box.configure(serial=[box.port | {"pulse": 10}], mqtt={"url": broker.url})
    box.start()
    box.tell("arrive", FIRST)
    box.relay.wait_for(LCUS_ON)
    [event] = listener.json("event", 1)
    box.log(at_least=1)
    box.process.kill()
    box.process.wait()
    assert box.relay.received.endswith(LCUS_ON)

    assert lpedge("gate", "off", "--config", box.path).returncode == 0
    box.wait_for_pulses(1)
    wait_until(lambda: listener.payloads("status")[-1] != b"online")

    box.start()
    box.tell("stand", FIRST)  # the same car, still in front of the camera
    box.wait_for_frames(20)
    box.stop()
    assert box.pulses == 1
    assert box.log()[0].id == event["id"]
    assert ["did not stop in order" in record.detail for record in box.log("start")] == [False, True]


def test_stop_in_mid_pulse(box):
    box.configure(serial=[box.port | {"pulse": 10}])
    box.start()
    box.tell("arrive", FIRST)
    box.relay.wait_for(LCUS_ON)
    box.stop()
    box.wait_for_pulses(1)
    assert results(box) == [("relay", "sent")]
    assert [record.detail for record in box.log("stop")] == ["on request"]


def test_port_unplugged(box):
    box.start()
    box.relay.wait_for(LCUS_OFF)
    box.relay.unplug()
    box.wait_for_problem("output relay")
    box.tell("arrive", FIRST)
    wait_until(lambda: ("relay", "failed") in results(box))
    box.tell("leave")
    box.wait_for_frames(3)

    box.relay.chunks.clear()
    box.relay.plug()
    box.wait_for_problem("output relay", present=False)
    box.wait_for_frames(10)
    assert box.relay.received == LCUS_OFF  # the car that gave up gets no pulse now

    box.tell("arrive", SECOND)
    box.wait_for_pulses(1)
    box.stop()
    assert [record.detail.split(":")[0] for record in box.log("recovery")] == ["output relay"]


def test_car_that_waits_through_an_unplugging_gets_its_one_pulse(box):
    box.relay.unplug()
    box.start()
    box.tell("arrive", FIRST)
    wait_until(lambda: ("relay", "failed") in results(box))
    box.relay.plug()
    box.wait_for_pulses(1)
    box.wait_for_frames(20)
    box.stop()
    assert box.pulses == 1
    assert len({record.passage for record in box.log()}) == 1
    assert results(box)[-1] == ("relay", "sent")


def test_port_that_never_drains(box):
    stuck = box.enter_context(Cable(box.folder / "stuck"))
    box.configure(serial=[box.port | {"port": stuck.port}, box.port])
    box.start()
    stuck.wait_for(LCUS_OFF)
    stuck.block()
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    wait_until(lambda: len(results(box)) == 2)
    assert results(box) in ([("relay", "sent"), ("stuck", outcome)] for outcome in ("failed", "expired"))

    stuck.unblock()
    box.wait_for_problem("output stuck", present=False)
    box.wait_for_frames(10)
    assert LCUS_ON not in stuck.received
    box.tell("arrive", SECOND)
    box.wait_for_pulses(2)
    stuck.wait_for(LCUS_ON)
    box.stop()


def test_broker_down_across_a_thousand_passages_and_a_restart(box, broker):
    listener = broker.subscribe(session="keeper")
    broker.stop()
    box.configure(mqtt={"url": broker.url})
    # A relay could not keep up with such a rush, so these are strangers.
    rush = tags.Rush(tags.passages([STRANGER] * 1000, time.monotonic()))
    Service(load_config(box.path), recognizer=tags.TagRecognizer(), source=rush, paced=False).run()
    assert len({record.passage for record in box.log()}) == len(box.log()) == 1000

    box.start()
    box.wait_for_problem("output mqtt")
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    stored = box.log(at_least=1001)
    broker.start()
    wait_until(lambda: len(listener.payloads("event")) >= 1001, timeout=120)
    events = list({event["id"]: event for event in listener.json("event")}.values())
    assert [event["id"] for event in events] == [record.id for record in stored]
    assert all(event["late"] for event in events[:1000])
    box.stop()
    assert box.pulses == 1
    assert not listener.payloads("open")


def test_camera_hang(box):
    box.start()
    box.tell("silence", True)
    box.wait_for_problem("camera")
    assert [delivery["outcome"] for delivery in box.client.pulse("guard")] == ["sent"]

    box.tell("silence", False)
    box.wait_for_problem("camera", present=False)
    box.tell("arrive", FIRST)
    box.wait_for_pulses(2)
    box.stop()
    assert [record.detail.split(":")[0] for record in box.log("fault") + box.log("recovery")] == ["camera", "camera"]


def test_full_disk(box, broker):
    listener = broker.subscribe()
    box.configure(mqtt={"url": broker.url})
    box.start()
    box.log("start", at_least=1)
    # Every write to a file now fails, as on a full card, without the privileges that mounting a small one takes.
    usual = resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    box.wait_for_problem("log")
    [event] = listener.json("event", 1)

    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, usual)
    wait_until(lambda: box.client.status()["healthy"])
    assert [record.id for record in box.log(at_least=1)] == [event["id"]]
    box.stop()
    assert box.pulses == 1


def scribble_on(path):
    with path.open("r+b") as file:
        file.write(b"\xa5" * path.stat().st_size)


def test_corrupt_log(box):
    box.start()
    box.log("start", at_least=1)
    scribble_on(box.state_dir / "events.db")
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    wait_until(lambda: "log" in box.client.status()["alarms"])
    box.stop()
    assert box.decisions() == [(FIRST, "granted", "listed")]
    assert any("damaged" in record.detail for record in box.log("fault"))


def test_corrupt_list(box):
    box.plates.remove([THIRD], origin="test")
    scribble_on(box.state_dir / "plates.db")
    box.start()
    assert "damaged" in box.client.status()["alarms"]["list"]
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    box.tell("arrive", THIRD)
    wait_until(lambda: (THIRD, "denied", "not_listed") in box.decisions())
    box.stop()
    assert box.pulses == 1
    assert any("damaged" in record.detail for record in box.log("fault"))


def test_clock_jump(box):
    box.plates.add([Entry(SECOND, valid_from=datetime.now() + timedelta(days=300))], origin="test")
    box.start()
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)
    box.tell("jump", 400 * 86400)
    wait_until(lambda: "clock" in box.client.status()["warnings"])
    box.wait_for_frames(5)
    assert box.pulses == 1  # the car is still there

    box.tell("arrive", THIRD)
    box.wait_for_pulses(2)
    box.tell("arrive", SECOND)  # valid by the false date only
    wait_until(lambda: (SECOND, "denied", "clock_not_set") in box.decisions())
    box.tell("synchronise")
    wait_until(lambda: (SECOND, "denied", "not_yet_valid") in box.decisions())
    box.stop()
    assert box.pulses == 2
    assert [plate for plate, decision, _ in box.decisions() if decision == "granted"] == [FIRST, THIRD]
    assert {record.plate: record.clock_trusted for record in box.log()} == {FIRST: True, THIRD: False, SECOND: True}
    assert len(box.log("clock")) == 2
