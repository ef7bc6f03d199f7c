import logging
import os
import signal
import time
from pathlib import Path

import pytest

from lpedge.camera import CameraSettings, live, open_source
from tests.camera.rtsp_camera import AVAILABLE, PASSWORD, RtspCamera, age
from tests.camera.waiting import next_frame, until


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    if not AVAILABLE:
        pytest.skip("needs ffmpeg, and mediamtx on the PATH or named by $MEDIAMTX")
    camera = RtspCamera(tmp_path_factory.mktemp("rtsp"))
    camera.start()
    yield camera
    camera.stop()


@pytest.fixture
def source(camera):
    with open_source(CameraSettings(camera.url)) as source:
        next_frame(source)
        yield source


def test_a_slow_reader_gets_the_newest_frame(source):
    assert source.live and source.from_receipt
    first = next_frame(source)
    until(lambda: source._next_number > first.number + 10)
    later = next_frame(source)
    assert later.pixels.shape == (96, 320) and later.number >= first.number + 9


def test_the_password_is_in_no_process_arguments_and_the_decoder_ends_with_the_source(source):
    process = Path(f"/proc/{source._decoder.pid}")
    for shown in (process.joinpath("cmdline").read_text(), process.joinpath("environ").read_text(), source.name):
        assert "hunter2" not in shown
    source.close()
    until(lambda: not process.exists())


def test_a_wrong_password_is_named_as_the_cause_but_not_shown(camera, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    with open_source(CameraSettings(camera.url.replace(PASSWORD, "letmein"))) as source:
        fault = until(lambda: source.fault)
    assert "check the user name, the password" in fault
    assert "letmein" not in fault + caplog.text + "".join(capfd.readouterr())


def test_the_backlog_of_a_short_stall_is_not_given(camera, source):
    usual = max(age(next_frame(source)) for _ in range(5))
    camera.server.send_signal(signal.SIGSTOP)
    time.sleep(2)
    camera.server.send_signal(signal.SIGCONT)
    assert max(age(next_frame(source)) for _ in range(10)) < usual + 1


def test_a_long_stall_is_noticed_and_outlived(camera, source):
    camera.server.send_signal(signal.SIGSTOP)
    try:
        assert "stalled" in until(lambda: source.fault)
        assert source.read(0) is None
    finally:
        camera.server.send_signal(signal.SIGCONT)
    next_frame(source)
    assert source.fault is None


def test_a_camera_that_restarts_is_found_again_and_no_descriptor_leaks(camera, source):
    before, descriptors = next_frame(source), len(os.listdir("/proc/self/fd"))
    camera.stop()
    try:
        until(lambda: "Connection refused" in (source.fault or ""))
    finally:
        camera.start()
    assert next_frame(source).number > before.number
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_a_frozen_stream_is_noticed(camera, source, monkeypatch):
    monkeypatch.setattr(live, "FROZEN_AFTER", 1.5)
    camera.frozen = True
    try:
        until(lambda: "frozen" in (source.fault or ""))
    finally:
        camera.frozen = False
    until(lambda: source.fault is None)


@pytest.mark.parametrize(("device", "cause"), [("/dev/video-absent", "plugged in"), ("/dev/null", "not a camera")])
def test_a_usb_camera_that_is_not_there(device, cause):
    with open_source(CameraSettings(device)) as source:
        assert cause in until(lambda: source.fault)
        assert source.read(0.01) is None and not source.ended
