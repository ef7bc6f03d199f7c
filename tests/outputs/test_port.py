import os
import subprocess
import sys
import time

import pytest
import serial

from lpedge.errors import LpedgeError
from lpedge.outputs import Delivery, Fault, SerialSettings, send_off
from lpedge.outputs.device import Device
from lpedge.outputs.stand_in import StandInGate
from tests.outputs.cable import LCUS_OFF, LCUS_ON, Cable, WaveshareBoard
from tests.outputs.helpers import make_opening, wait_until

OFF, ON = LCUS_OFF, LCUS_ON


def lcus(cable, **settings):
    return SerialSettings(cable.port, "lcus", **{"pulse": 0.1} | settings)


def test_off_at_start_one_pulse_and_off_at_stop(start, cable, reports):
    outputs = start(lcus(cable))
    opening = make_opening()
    assert outputs.open(opening) == ("relay",)
    delivery = reports.delivery(opening)
    outputs.stop()
    wait_until(lambda: cable.received == OFF + ON + OFF + OFF)
    assert (delivery.outcome, delivery.left_box, delivery.passage) == ("sent", True, opening.passage)
    assert opening.exposed_at < delivery.sent_at and delivery.wire_time == pytest.approx(40 / 9600)
    assert reports.of(Fault) == []


def test_stop_cuts_a_long_pulse_short_and_accounts_for_what_waits(start, cable, reports):
    outputs = start(lcus(cable, pulse=10))
    waiting, after = make_opening(), make_opening()
    outputs.open(make_opening())
    cable.wait_for(ON)
    outputs.open(waiting)
    outputs.stop()
    outputs.open(after)
    wait_until(lambda: cable.received == OFF + ON + OFF)
    assert not reports.delivery(waiting).left_box and not reports.delivery(after).left_box


@pytest.mark.parametrize("protocol", ["lcus", "kmtronic", "numato", "waveshare"])
def test_relay_is_never_offered_an_undecided_opening(start, cable, protocol):
    assert start(SerialSettings(cable.port, protocol)).open(make_opening(decided=False)) == ()


def test_expired_opening_is_dropped(start, cable, reports):
    opening = make_opening(lasts=-0.1)
    start(lcus(cable)).open(opening)
    assert (reports.delivery(opening).outcome, reports.delivery(opening).left_box) == ("expired", False)
    assert ON not in cable.received


def test_deadline_that_passes_just_before_the_write_is_respected(start, cable, reports, monkeypatch):
    write = Device.write

    def descheduled(self, data, deadline=None):
        time.sleep(max(0, deadline - time.monotonic()) if deadline else 0)
        return write(self, data, deadline)

    monkeypatch.setattr(Device, "write", descheduled)
    cable.board = board = WaveshareBoard()
    outputs = start(SerialSettings(cable.port, "waveshare"))
    outputs.open(opening := make_opening(lasts=0.3))
    assert (reports.delivery(opening).outcome, reports.delivery(opening).left_box) == ("expired", False)
    monkeypatch.undo()
    outputs.open(opening := make_opening())
    assert reports.delivery(opening).left_box and wait_until(lambda: board.pulses) == [(0, 0.5)]


def test_unplugged_in_mid_pulse_gets_off_and_nothing_else_on_return(start, cable, reports):
    outputs = start(lcus(cable, pulse=10))
    outputs.open(make_opening())
    cable.wait_for(ON)
    cable.unplug()
    reports.fault("not plugged in")
    outputs.open(missed := make_opening())
    assert (reports.delivery(missed).outcome, reports.delivery(missed).left_box) == ("failed", False)
    assert not outputs.status()[0].connected

    cable.plug()
    reports.fault(recovered=True)
    outputs.open(fresh := make_opening())
    assert reports.delivery(fresh).outcome == "sent"
    wait_until(lambda: cable.received == OFF + ON + OFF + ON)


def test_port_missing_at_start_is_one_fault_and_leaks_nothing(start, cable, reports):
    cable.unplug()
    descriptors = len(os.listdir("/proc/self/fd"))
    outputs = start(lcus(cable), connected=False)
    for count in range(1, 4):
        wait_until(lambda: "not plugged in" in (outputs.status()[0].fault or ""))
        cable.plug()
        cable.wait_for(OFF, count)
        wait_until(lambda: outputs.status()[0].fault is None)
        cable.unplug()
    outputs.stop()
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert [fault.recovered for fault in reports.of(Fault)[:2]] == [False, True]


def test_port_that_never_drains_holds_up_no_other_and_replays_nothing(start, cable, reports, tmp_path):
    with Cable(tmp_path / "second") as second:
        outputs = start(lcus(cable), lcus(second))
        cable.block()
        outputs.open(opening := make_opening())
        assert reports.delivery(opening, "second").outcome == "sent"
        assert not reports.delivery(opening, "relay").left_box
        reports.fault("does not drain")
        cable.unblock()
        reports.fault(recovered=True)
        outputs.stop()
    wait_until(lambda: cable.received == OFF * 3)


@pytest.mark.parametrize(("stuck", "left_box"), [(4, False), (2, True)])
def test_bytes_stuck_in_the_kernel_are_withdrawn(start, cable, reports, monkeypatch, stuck, left_box):
    # A pseudo-terminal has no output queue, so this stands in for a UART's.
    queue = []
    outputs = start(lcus(cable))
    monkeypatch.setattr(serial.Serial, "out_waiting", property(lambda _: len(queue)))
    monkeypatch.setattr(serial.Serial, "reset_output_buffer", lambda _: queue.clear())
    queue += ON[-stuck:]
    outputs.open(opening := make_opening())
    assert (reports.delivery(opening).outcome, reports.delivery(opening).left_box, queue) == ("failed", left_box, [])
    reports.fault(recovered=True)


def test_send_off_after_kill_in_mid_pulse_despite_other_bad_ports(cable, tmp_path):
    script = f"""
import pathlib, time
from lpedge.outputs import Outputs, SerialSettings
outputs = Outputs([SerialSettings({cable.port!r}, "lcus", pulse=10)], None, pathlib.Path({str(tmp_path)!r}), print)
outputs.start()
outputs.pulse(deadline=20)
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.DEVNULL) as service:
        try:
            cable.wait_for(ON)
            assert "another program" in send_off([lcus(cable)])[0]
        finally:
            service.kill()
    with Cable(tmp_path / "stuck") as stuck:
        stuck.block()
        gone = SerialSettings(str(tmp_path / "gone"), "lcus")
        problems = send_off([lcus(stuck), gone, lcus(cable), SerialSettings(str(tmp_path / "never"), "lpedge")])
    wait_until(lambda: cable.received == OFF + ON + OFF)
    assert len(problems) == 2 and "does not drain" in problems[0] and "not plugged in" in problems[1]


def test_boot_delay_holds_the_pulse_but_not_the_off(start, cable, reports):
    began = time.monotonic()
    start(lcus(cable, boot_delay=0.4), connected=False).open(opening := make_opening())
    assert reports.delivery(opening).sent_at >= began + 0.4
    wait_until(lambda: cable.received == OFF + OFF + ON + OFF)


def test_manual_pulse_on_one_output(start, cable, reports):
    with StandInGate() as gate:
        outputs = start(lcus(cable), SerialSettings(gate.port, "lpedge", name="boom"))
        opening, names = outputs.pulse("boom", deadline=20)
        delivery = reports.delivery(opening)
        with pytest.raises(LpedgeError, match="choose from relay, boom"):
            outputs.pulse("bom")
    assert names == ("boom",) and delivery.outcome == "acknowledged" and delivery.acknowledged_at >= delivery.sent_at
    assert [(pulse.plate, pulse.seconds) for pulse in gate.pulses] == [("", 0.5)]
    assert ON not in cable.received and len(reports.of(Delivery)) == 1


def test_loop_and_decision_from_the_controller(start, reports):
    with StandInGate(allowed={"KNOWN1"}) as gate:
        outputs = start(SerialSettings(gate.port, "lpedge", loop="controller"))
        for state in (True, False, None, True):
            gate.loop = state
            wait_until(lambda state=state: outputs.loop is state)
        for plate, outcome in (("STRANGER", "refused"), ("KNOWN1", "acknowledged")):
            outputs.open(opening := make_opening(plate, decided=False))
            assert reports.delivery(opening).outcome == outcome
    wait_until(lambda: outputs.loop is None)


def test_inverted_modbus_loop_is_unknown_when_unplugged(start, cable):
    cable.board = board = WaveshareBoard()
    outputs = start(SerialSettings(cable.port, "waveshare", loop="modbus", loop_inverted=True))
    wait_until(lambda: outputs.loop is True)
    board.inputs[0] = True
    wait_until(lambda: outputs.loop is False)
    cable.unplug()
    wait_until(lambda: outputs.loop is None)


def test_modem_line_loop(start, cable, reports, monkeypatch):
    outputs = start(lcus(cable, loop="cts"))
    reports.fault("no cts line")  # a pseudo-terminal has none, and the gate works all the same
    outputs.open(opening := make_opening())
    assert reports.delivery(opening).outcome == "sent" and outputs.loop is None
    for state in (True, False):
        monkeypatch.setattr(serial.Serial, "cts", state)
        wait_until(lambda state=state: outputs.loop is state)


@pytest.mark.parametrize(("name", "warns"), [("/dev/ttyUSB97", True), ("/dev/serial/by-id/usb-no-such-relay", False)])
def test_name_that_depends_on_the_order_of_plugging_is_warned_of(start, caplog, name, warns):
    start(SerialSettings(name, "lcus"), connected=False)
    assert ("use /dev/serial/by-id" in caplog.text) == warns


def test_port_is_opened_once_and_held_as_opening_resets_some_controllers(start, cable, reports, monkeypatch):
    opened, real = [], serial.Serial
    monkeypatch.setattr(serial, "Serial", lambda *port, **line: opened.append(port) or real(*port, **line))
    outputs = start(lcus(cable))
    for _ in range(3):
        outputs.open(opening := make_opening())
        assert reports.delivery(opening).outcome == "sent"
    assert len(opened) == 1
