"""The service at work, on a thread of this process."""

import json
import re
import socket
import stat
import time
from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest

from lpedge.errors import LpedgeError
from lpedge.outputs.reference_controller import ReferenceController
from lpedge.outputs.stand_in import StandInGate
from lpedge.service import drawn, latency, wire
from lpedge.service.client import NotRunning
from lpedge.service.config import load_config
from lpedge.service.control import MOST_CLIENTS
from lpedge.service.files import AlreadyRunning
from lpedge.service.service import Service
from lpedge.store import Entry, EventLog
from tests.outputs.cable import LCUS_ON, Cable
from tests.outputs.helpers import wait_until
from tests.service import tags
from tests.service.box import CAMERA
from tests.service.puppet import PuppetTime
from tests.service.tags import FIRST, SECOND, STRANGER

LEFT_HALF = [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_listed_car_gets_one_pulse_and_everything_is_accounted_for(box, broker):
    listener = broker.subscribe()
    box.configure(mqtt={"url": broker.url})
    with box.in_thread():
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
        box.wait_for_frames(10)
        timings, status = box.client.latency(), box.client.status()
        [health, *_] = listener.json("health", 1)
    [record], [event] = box.log(), listener.json("event", 1)
    assert box.pulses == 1
    assert (record.plate, record.decision, record.outputs) == (FIRST, "granted", (("relay", "sent", ""),))
    assert (event["id"], event["outputs"][0]["outcome"]) == (record.id, "sent")
    assert decoded(EventLog(box.state_dir).snapshot(record.passage)).max() > 230
    assert timings[latency.COMPUTED_WIRE_TIME] == [pytest.approx(4 * 10 / 9.6)]
    assert timings[latency.TO_SERIAL][0] > timings[latency.TO_DECISION][0] + 4
    assert status["armed"] and status["healthy"]
    assert status["camera"]["plate_level"] > 0  # so the exposure control was told where the plate is
    assert "camera" in health and FIRST not in json.dumps([health, status])


def test_visitor_added_while_waiting_is_let_in_on_the_same_passage(box):
    with box.in_thread():
        box.scene.arrive(STRANGER)
        assert box.decisions(at_least=1) == [(STRANGER, "denied", "not_listed")]
        assert box.pulses == 0
        box.plates.add([Entry(STRANGER)], origin="test")
        box.wait_for_pulses(1)
    assert len({record.passage for record in box.log()}) == 1


def test_controller_with_its_own_list_decides_in_report_mode(box):
    gate = box.enter_context(StandInGate(allowed={STRANGER}))
    box.configure(access={"mode": "report"}, serial=[box.port, {"port": gate.port, "protocol": "lpedge"}])
    with box.in_thread():
        box.scene.arrive(STRANGER)
        wait_until(lambda: gate.pulses)
        assert not box.client.status()["armed"]
    assert box.pulses == 0
    assert box.decisions() == [(STRANGER, "reported", "sent_to_controller")]


def test_car_whose_opening_reached_the_controller_late_gets_another(box):
    pulses = []
    controller, delays = ReferenceController(lambda plate, _: pulses.append(plate)), [60_000]

    def board(data):
        delay = delays.pop() if b"$OPEN" in data and delays else 0
        return controller.receive(data, int(time.monotonic() * 1000) + delay)

    cable = box.enter_context(Cable(box.folder / "controller", board))
    box.configure(serial=[{"port": cable.port, "protocol": "lpedge"}])
    with box.in_thread():
        box.scene.arrive(FIRST)
        wait_until(lambda: pulses)
        box.wait_for_frames(20)
    assert pulses == [FIRST]
    assert [record.outputs[0].result for record in box.log()] == ["expired", "acknowledged"]
    assert len({record.passage for record in box.log()}) == 1


def test_loop_detector_admits_a_car_that_was_never_seen_moving(box):
    gate = box.enter_context(StandInGate())
    gate.loop = True
    box.configure(serial=[{"port": gate.port, "protocol": "lpedge", "loop": "controller"}])
    with box.in_thread():
        box.scene.stand(FIRST)
        assert [pulse.plate for pulse in wait_until(lambda: gate.pulses)] == [FIRST]


@pytest.mark.parametrize("served", [True, False])
def test_a_restart_gives_the_car_on_the_loop_a_pulse_only_if_it_has_had_none(box, served):
    gate = box.enter_context(StandInGate())
    gate.loop = True
    controller = {"port": gate.port, "protocol": "lpedge", "loop": "controller"}
    box.configure(serial=[controller if served else box.port | {"port": str(box.folder / "unplugged")}])
    with box.in_thread():
        box.scene.arrive(FIRST)
        wait_until(lambda: [record for record in box.log() if record.outputs])
    assert len(gate.pulses) == served
    box.configure(serial=[controller])
    with box.in_thread(standing=FIRST):
        box.wait_for_frames(45)
        wait_until(lambda: gate.pulses)
    assert len(gate.pulses) == 1


def test_idle_lane_is_hardly_searched_and_writes_nothing(box):
    def files():
        return {path: path.stat().st_mtime_ns for path in box.state_dir.rglob("*")}

    with box.in_thread() as service:
        box.log("start", at_least=1)
        box.wait_for_frames(32)  # the motion gate stays awake for its first second
        before, searched, began = files(), service.loop.counts["searched"], time.monotonic()
        box.wait_for_frames(15)
        assert service.loop.counts["searched"] - searched <= time.monotonic() - began + 1
        assert files() == before


def test_live_camera_opens_nothing_until_a_zone_is_drawn_which_then_outlives_a_restart(box):
    box.configure(lane=None)
    with box.in_thread():
        assert box.client.status()["why_not_armed"] == "the zone is not set"
        box.scene.arrive(FIRST, 0.25)
        assert box.decisions(at_least=1) == [(FIRST, "denied", "zone_not_set")]
        assert box.pulses == 0
        box.client.set_zone("installer", LEFT_HALF)
        box.wait_for_pulses(1)
        box.client.set_zone("installer", approach=[[0.5, 0.1], [0.5, 0.9]])
    with box.in_thread():
        status = box.client.status()
    assert (status["armed"], status["zone"], status["approach"]) == (True, LEFT_HALF, [[0.5, 0.1], [0.5, 0.9]])
    assert [record.origin for record in box.log("zone")] == ["installer", "installer"]


def test_drawn_zone_gives_way_for_good_to_a_later_edit_or_another_camera(box):
    with box.in_thread():
        box.client.set_zone("installer", LEFT_HALF)
        box.client.reload("test")
        assert box.client.status()["zone"] == LEFT_HALF
        for tables, zone in (({"lane": None}, None), ({}, "all")):
            box.configure(**tables)
            box.client.reload("test")
            assert box.client.status()["zone"] == zone

        box.client.set_zone("installer", LEFT_HALF)
        box.configure(camera=CAMERA | {"upside_down": True})
        box.client.reload("test")
        assert box.client.status()["zone"] == "all"
        box.wait_for_frames(3)
        assert box.scene.board.cameras[-1].configuration["transform"].vflip


@pytest.mark.parametrize(
    ("source", "is_kept"),
    [
        ("rtsp://viewer:changed@192.0.2.1/live?channel=1", True),
        ("rtsp://viewer:hunter2@192.0.2.1/live?channel=2", False),
        ("rtsp://viewer:hunter2@192.0.2.1/yard?channel=1", False),
    ],
)
def test_drawn_zone_outlives_a_new_login_but_does_not_arm_another_camera_of_the_same_recorder(box, source, is_kept):
    box.configure(camera={"source": "rtsp://viewer:hunter2@192.0.2.1/live?channel=1"}, lane=None)
    drawn.Drawn(load_config(box.path)).draw(LEFT_HALF, None)
    assert not re.search("hunter2|channel", (box.state_dir / drawn.FILE_NAME).read_text())
    box.configure(camera={"source": source}, lane=None)
    assert (drawn.Drawn(load_config(box.path)).settings.zone is not None) == is_kept


def test_damaged_drawing_disarms_instead_of_widening_the_zone(box):
    (box.state_dir / drawn.FILE_NAME).write_text('{"zone": {"val')
    with box.in_thread():
        status = box.client.status()
        assert not status["armed"] and "damaged" in status["problems"]["zone"]
        box.client.set_zone("installer", LEFT_HALF)
        assert box.client.status()["armed"] and box.client.status()["healthy"]


def test_plate_outside_the_zone_is_neither_stored_nor_sent(box, broker):
    listener = broker.subscribe()
    box.configure(
        lane={"zone": [[0, 0], [0.62, 0], [0.62, 1], [0, 1]]}, mqtt={"url": broker.url, "commands": ["snapshot"]}
    )
    with box.in_thread():
        wait_until(lambda: listener.payloads("status"))
        box.scene.arrive(FIRST, 0.85)
        box.wait_for_frames(20)
        listener.publish("lpedge/gate1/command/snapshot", "PRESS")
        jpeg = wait_until(lambda: [m.payload for m in listener.messages if m.topic == "lpedge/gate1/snapshot"])[0]
        view = box.client.frame()
    assert box.pulses == 0 and box.log() == []
    assert box.recognizer.shapes[-1][1] < tags.WIDTH
    assert not any(plate.text for plate in view.plates)
    steepest = [np.abs(np.diff(picture[:, 210:].astype(int))).max() for picture in (view.pixels, decoded(jpeg))]
    assert steepest[1] < steepest[0] / 4


def test_good_reload_keeps_the_passage_and_opens_nothing(box):
    other = box.enter_context(Cable(box.folder / "other"))
    with box.in_thread():
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
        box.configure(serial=[box.port, box.port | {"port": other.port}], access={"mode": "any"})
        box.client.reload("installer")
        box.wait_for_frames(15)
        assert box.pulses == 1 and len(box.log()) == 1
        box.scene.arrive(STRANGER)
        box.wait_for_pulses(2)
        wait_until(lambda: other.received == box.relay.received[-len(other.received) :] and len(other.received) == 12)
    assert [record.origin for record in box.log("reload")] == ["installer"]


def test_reload_never_applies_the_new_rules_to_the_old_gate(box):
    exit_gate = box.enter_context(Cable(box.folder / "exit"))
    with box.in_thread():
        box.scene.arrive(STRANGER)
        box.decisions(at_least=1)
        box.configure(serial=[box.port | {"port": exit_gate.port}], access={"mode": "any"})
        box.client.reload("installer")
        exit_gate.wait_for(LCUS_ON)
    assert box.pulses == 0 and exit_gate.received.count(LCUS_ON) == 1


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"access": {"mode": "any", "dedline": 3}}, "did you mean deadline"),
        ({"access": {"mode": "any"}, "state_dir": "elsewhere"}, "takes a restart"),
        ({"access": {"mode": "any"}, "camera": {"source": "missing.mp4"}}, "missing.mp4"),
        ({"mqtt": {"url": "mqtts://127.0.0.1:1", "ca_file": "missing.pem"}}, "ca_file"),
    ],
)
def test_bad_reload_keeps_the_old_settings(box, tables, complaint):
    with box.in_thread():
        box.configure(**tables)
        with pytest.raises(LpedgeError, match=complaint):
            box.client.reload("installer")
        box.wait_for_frames(2)
        status = box.client.status()
        assert status["mode"] == "list" and complaint in status["problems"]["configuration"]
        box.configure()
        box.client.reload("installer")
        assert box.client.status()["healthy"]
    assert complaint in box.log("fault")[0].detail


def test_manual_openings_are_logged_with_their_origin(box, broker):
    listener = broker.subscribe()
    box.configure(lane=None, mqtt={"url": broker.url, "commands": ["open"]})
    with box.in_thread():
        assert [delivery["outcome"] for delivery in box.client.pulse("page, 192.0.2.7")] == ["sent"]
        wait_until(lambda: listener.payloads("status"))
        listener.publish("lpedge/gate1/command/open", "PRESS")
        box.wait_for_pulses(2)
        assert latency.TO_SERIAL not in box.client.latency()
    assert [(record.origin, record.outputs[0].result) for record in box.log("manual")] == [
        ("page, 192.0.2.7", "sent"),
        ("mqtt", "sent"),
    ]


def test_mqtt_goes_by_a_clock_set_by_hand(box, broker):
    listener, last_month = broker.subscribe(), datetime.now().timestamp() - 30 * 86400
    box.configure(mqtt={"url": broker.url, "send_opens": True, "commands": ["open"]})
    with box.in_thread(PuppetTime(synchronised=False)):
        box.client.set_clock("installer", last_month)
        wait_until(lambda: listener.payloads("status"))
        box.scene.arrive(FIRST)
        assert listener.json("open", 1)[0]["expires"] == pytest.approx(last_month, abs=60)
        assert listener.json("event", 1)[0]["plate"] == FIRST  # not blanked as a month old
        box.wait_for_pulses(1)
        listener.publish("lpedge/gate1/command/open", f'{{"expires": {last_month + 59}}}')
        box.wait_for_pulses(2)


def test_setting_the_clock_by_hand_brings_timed_entries_into_force(box):
    next_year = datetime.now() + timedelta(days=365)
    box.plates.add([Entry(SECOND, valid_from=next_year - timedelta(days=2))], origin="test")
    with box.in_thread(PuppetTime(synchronised=False)):
        box.scene.arrive(SECOND)
        assert box.decisions(at_least=1) == [(SECOND, "denied", "clock_not_set")]
        box.client.set_clock("installer", next_year.timestamp())
        box.wait_for_pulses(1)
        assert "clock" not in box.client.status()["warnings"]
    assert box.log()[-1].time == pytest.approx(next_year.timestamp(), abs=60)
    assert box.log("stop")[0].time == pytest.approx(next_year.timestamp(), abs=60)


def test_viewer_gets_the_newest_frame_with_its_plates(box):
    with box.in_thread():
        box.scene.stand(FIRST)
        view = wait_until(lambda: (view := box.client.frame()).plates and view)
        assert wait_until(lambda: box.client.frame(after=view.serial)).serial > view.serial
    [plate] = view.plates
    x, y, _, _ = map(int, plate.box)
    assert (plate.text, plate.corners[0], view.pixels.shape) == (FIRST, (x, y), (tags.HEIGHT, tags.WIDTH))
    assert view.pixels[y + 2, x + 2] == tags.LEVELS[FIRST]


def test_stays_up_without_a_camera_port_or_broker(box, broker):
    broker.stop()
    box.relay.unplug()
    box.configure(mqtt={"url": broker.url, "username": "gate", "password": "hunter2"})
    with box.in_thread(plugged_in=False):
        wait_until(lambda: box.client.status()["problems"].keys() == {"camera", "output relay", "output mqtt"})
        assert box.client.frame() is None
        assert "hunter2" not in json.dumps(box.client.status())
        box.scene.board.plugged_in = True
        box.wait_for_frames(1)


def test_one_service_to_a_state_directory(box):
    with box.in_thread():
        with pytest.raises(AlreadyRunning, match="already running"):
            Service(load_config(box.path), recognizer=tags.TagRecognizer()).run()
        assert box.client.status()["healthy"]
    with pytest.raises(NotRunning):
        box.client.status()


def connect(box):
    channel = box.enter_context(socket.socket(socket.AF_UNIX))
    channel.settimeout(20)
    with wire.address_in(box.state_dir) as address:
        channel.connect(address)
    return channel


def test_socket_refuses_bad_requests_and_nothing_comes_of_them(box):
    requests = {
        b"open sesame": "must be JSON",
        b"[]": "JSON object",
        b"x" * 20_000: "at most",
        b'{"ask": "open"}': "must be one of",
        b'{"ask": "pulse"}': "origin",
        b'{"ask": "pulse", "origin": "two\\nlines"}': "one line",
        b'{"ask": "pulse", "origin": "me", "output": "door"}': "choose from relay",
        b'{"ask": "zone", "origin": "me", "zone": [[0, 0], [640, 0], [640, 480]]}': "not pixels",
        b'{"ask": "zone", "origin": "me", "zone": [[0, 0], [1, NaN], [1, 1]]}': "fractions",
        b'{"ask": "zone", "origin": "me", "zone": "all", "approach": "sideways"}': "approach: use one of",
        b'{"ask": "clock", "origin": "me", "time": "noon"}': "number of seconds",
        b'{"ask": "clock", "origin": "me", "time": NaN}': "between",
    }
    with box.in_thread():
        assert stat.S_IMODE((box.state_dir / wire.SOCKET_NAME).stat().st_mode) == 0o660
        for request, complaint in requests.items():
            with connect(box) as channel, channel.makefile("rb") as stream:
                channel.sendall(request + b"\n")
                assert complaint in json.loads(stream.readline())["error"]
        assert box.client.status()["drawn"] == []
    assert box.pulses == 0


def test_viewers_that_never_read_do_not_hold_up_the_gate(box):
    with box.in_thread():
        for _ in range(MOST_CLIENTS):
            connect(box).sendall(b'{"ask": "frame"}\n' * 20)
        with pytest.raises(LpedgeError, match="busy"):
            box.client.status()
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
