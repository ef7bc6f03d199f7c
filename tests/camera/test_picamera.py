import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from lpedge.camera import CameraSettings, live, open_source, picamera
from tests.camera.fake_picamera2 import PADDING, Board, modules
from tests.camera.waiting import PATIENCE, next_frame, until


@pytest.fixture
def board(monkeypatch):
    board = Board()
    for name, module in modules(board).items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(picamera, "CAPTURE_DEADLINE", 0.1)
    descriptors = len(os.listdir("/proc/self/fd"))
    yield board
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert board.broken_rules == []
    assert not any(camera.is_open for camera in board.cameras)


def camera(**settings):
    return open_source(CameraSettings(**{"width": 200, "height": 120, "fps": 100} | settings))


def in_camera_buffer(frame, board):
    return any(np.shares_memory(frame.pixels, np.frombuffer(buffer, np.uint8)) for buffer in board.cameras[-1].buffers)


def test_a_frame_is_the_y_plane_in_the_cameras_buffer_without_its_padding(board):
    with camera() as source:
        frame = next_frame(source)
        assert (frame.pixels.shape, frame.pixels.strides) == ((120, 200), (256, 1))
        assert frame.pixels.min() > PADDING
        assert in_camera_buffer(frame, board)


def test_a_frame_has_the_sensors_time(board):
    began = time.monotonic()
    with camera(fps=20) as source:
        frame = next_frame(source)
        assert began < frame.exposed_at <= time.monotonic() - 0.05
        assert source.live and not source.from_receipt


def test_held_frames_and_their_views_stay_whole_and_never_starve_the_camera(board):
    with camera() as source:
        views = [next_frame(source).pixels[10:20, 5:] for _ in range(3 * picamera.BUFFERS)]
        assert all(view.min() > PADDING for view in views)
        assert source.faults == 0
        del views
        until(lambda: in_camera_buffer(next_frame(source), board))


def test_a_slow_reader_gets_the_newest_frame(board):
    with camera() as source:
        first = next_frame(source).number
        until(lambda: max(source._exposures) >= first + 10)
        assert next_frame(source).number >= first + 9


def test_focus_and_shutter_are_fixed_before_the_first_frame(board):
    with camera(focus_m=4, max_shutter_ms=1, upside_down=True) as source:
        next_frame(source)
        applied = board.cameras[-1].applied
        assert (applied["AfMode"], applied["LensPosition"]) == (0, 0.25)
        assert 0 < applied["ExposureTime"] <= 1000
        assert vars(board.cameras[-1].configuration["transform"]) == {"hflip": True, "vflip": True}


@pytest.mark.parametrize(
    ("model", "mono", "tuning", "expected"),
    [
        ("imx708", False, "auto", {"from": "imx708_noir.json"}),
        ("imx296", True, "auto", {"from": "imx296_mono.json"}),
        ("imx500", False, "auto", None),
        ("imx708", False, "default", None),
        ("imx219", False, "imx219", {"from": "imx219.json"}),
    ],
)
def test_libcamera_starts_with_the_right_tuning(board, model, mono, tuning, expected):
    board.model, board.mono = model, mono
    with camera(tuning=tuning) as source:
        next_frame(source)
        assert board.cameras[-1].tuning == expected


def test_a_missing_tuning_file_is_named(board):
    with camera(tuning="imx9_noir.json") as source:
        assert "camera.tuning is imx9_noir.json" in until(lambda: source.fault)


@pytest.mark.parametrize("limited_range", [False, True])
def test_a_burnt_out_plate_is_brought_down_and_reported(board, limited_range):
    board.limited_range = limited_range
    board.light = np.full((120, 200), 0.001)
    board.light[50:70, 60:140] = 3.0
    clipping = []
    with camera() as source:

        def settled():
            source.expose_for(next_frame(source), [(60, 50, 80, 20)])
            clipping.append(source.details().get("plate_clipped"))
            return 0.65 < source.details().get("plate_level", 0) < 0.85

        until(settled)
    assert 1 in clipping and clipping[-1] == 0


def test_a_silent_hang_is_reported_and_the_camera_reopened(board):
    with camera() as source:
        before = next_frame(source)
        board.silent = True
        assert "ribbon cable" in until(lambda: source.fault)
        assert source.read(0) is None
        board.silent = False
        after = next_frame(source)
        assert after.number > before.number and before.pixels.min() > PADDING
        assert (source.fault, source.faults) == (None, 1)
        assert board.cameras[-1].tuning == {"from": "imx708_noir.json"}


@pytest.mark.parametrize(("state", "cause"), [("plugged_in", "no camera number 0"), ("busy", "another program")])
def test_a_camera_that_cannot_be_opened_is_retried(board, state, cause):
    setattr(board, state, not getattr(board, state))
    with camera() as source:
        assert cause in until(lambda: source.fault)
        setattr(board, state, not getattr(board, state))
        next_frame(source)
        assert source.fault is None


def test_a_frozen_picture_is_a_fault_until_it_changes(board, monkeypatch):
    monkeypatch.setattr(live, "FROZEN_AFTER", 0.3)
    board.light = 1e9
    with camera() as source:
        assert "frozen" in until(lambda: source.fault)
        opened = len(board.cameras)
        until(lambda: len(board.cameras) > opened + 1)
        assert source.faults == 1
        board.light = 0.04
        until(lambda: source.fault is None)


def test_a_missing_library_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "libcamera", None)
    with camera() as source:
        assert "apt install" in until(lambda: source.fault)


def test_the_process_exits_when_stopping_hangs():
    script = """
import time
from lpedge.camera import CameraSettings, open_source, picamera
from tests.camera.fake_picamera2 import Board, install
install(Board(silent=True, stop_hangs=True))
picamera.CAPTURE_DEADLINE = picamera.STOP_DEADLINE = 0.2
source = open_source(CameraSettings())
time.sleep(600)
"""
    root = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert "Timeout" in result.stderr and "_disconnect" in result.stderr
