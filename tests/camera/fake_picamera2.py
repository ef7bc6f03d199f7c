"""A stand-in for picamera2 and libcamera that keeps their rules.

Rows are padded. A request is released exactly once, and unreleased ones starve the camera. A released buffer is
written over. Controls must be advertised, are lost by configure(), travel with released requests and act some frames
later. A camera that times out raises nothing, and stop() queues behind a capture that timed out. Tuning is read only
as libcamera starts. A constructor that fails leaves a descriptor open.
"""

import collections
import ctypes
import os
import sys
import threading
import time
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

LAG = 4
PADDING = 7  # a level that no picture here contains


@dataclass
class Board:
    """The hardware, which a test may change at any time."""

    model: str = "imx708"
    mono: bool = False
    plugged_in: bool = True
    busy: bool = False
    silent: bool = False
    stop_hangs: bool = False
    limited_range: bool = False
    tuning_files: tuple = ("imx708_noir.json", "imx296_mono.json", "imx219.json")
    light: object = 0.04  # a number or a picture: the share of white given by 1 ms at gain 1
    cameras: list = field(default_factory=list)
    broken_rules: list = field(default_factory=list)
    running_tuning: object = None  # a list of one while libcamera runs
    found: bool = False

    def start_libcamera(self, tuning):
        if self.running_tuning is None:
            self.running_tuning, self.found = [tuning], self.plugged_in

    def refuse(self, rule):
        self.broken_rules.append(rule)
        raise RuntimeError(rule)


def modules(board):
    """What to put in sys.modules."""

    class Request:
        def __init__(self, camera, buffer, metadata):
            self.camera, self.buffer, self.metadata = camera, buffer, metadata

        def get_metadata(self):
            return self.metadata

        def release(self):
            if self.buffer is None:
                board.refuse("released twice")
            self.buffer[:] = bytes(len(self.buffer))
            self.camera.free.append(self.buffer)
            self.camera.applied.update(self.camera.pending)
            self.buffer = None

    class MappedArray:
        def __init__(self, request, stream, write=True):
            self.request = request

        def __enter__(self):
            self.array = np.asarray(memoryview(self.request.buffer)).reshape(-1, self.request.camera.stride)
            return self

        def __exit__(self, *exception):
            del self.array

    class CameraManager:
        _cms = property(fset=lambda self, value: setattr(board, "running_tuning", value))

    class Picamera2:
        _cm = CameraManager()

        @staticmethod
        def global_camera_info():
            board.start_libcamera(None)
            return [{"Model": board.model}] * board.found

        @staticmethod
        def load_tuning_file(name, dir=None):
            if name not in board.tuning_files:
                raise RuntimeError("Tuning file not found")
            return {"from": name}

        def __init__(self, camera_num=0, tuning=None):
            self.notifyme_w = os.open(os.devnull, os.O_WRONLY)
            board.start_libcamera(tuning)
            if camera_num >= board.found:
                raise RuntimeError(f"No camera number {camera_num} found")
            if board.busy or any(camera.is_open for camera in board.cameras):
                raise RuntimeError("Camera __init__ sequence did not complete.")
            self.tuning = board.running_tuning[0]
            self.camera_properties = {"Model": board.model}
            self.camera_controls = {
                "ExposureTime": (26, 220_000_000, 20_000),
                "AnalogueGain": (1.12, 16.0, 1.0),
                "FrameDurationLimits": (8_333, 220_000_000, 33_333),
            }
            if not board.mono:
                self.camera_controls |= {"AwbEnable": (False, True, None), "ColourGains": (0.0, 32.0, None)}
            if board.model == "imx708":
                self.camera_controls |= {"AfMode": (0, 2, 0), "LensPosition": (0.0, 15.0, 1.0)}
            self.is_open, self.started, self.timed_out, self.pending = True, False, False, {}
            board.cameras.append(self)

        def create_video_configuration(self, main, colour_space, transform, buffer_count, display, encode):
            return {"main": dict(main), "colour_space": colour_space, "transform": transform, "buffers": buffer_count}

        def configure(self, configuration):
            self.configuration, self.pending = configuration, {}
            if board.limited_range:
                configuration["colour_space"] = SimpleNamespace(range="limited")
            width, height = configuration["main"]["size"]
            self.stride = -(-width // 64) * 64
            self.buffers = [bytearray(self.stride * height * 3 // 2) for _ in range(configuration["buffers"])]
            self.free = collections.deque(self.buffers)

        def camera_configuration(self):
            return self.configuration

        def set_controls(self, controls):
            for name in controls.keys() - self.camera_controls.keys():
                board.refuse(f"Control {name} is not advertised by libcamera")
            self.pending.update(controls)

        def start(self):
            self.applied, self.started = dict(self.pending), True
            self.pipeline = collections.deque([dict(self.applied)] * LAG)
            self.rng = np.random.default_rng(len(board.cameras))

        def capture_request(self, wait=None):
            if board.silent or not self.free or self.timed_out:
                threading.Event().wait(wait)
                self.timed_out = True
                raise TimeoutError
            self.pipeline.append(dict(self.applied))
            controls = self.pipeline.popleft()
            duration = controls["FrameDurationLimits"][0]
            stamp = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
            time.sleep(duration / 1e6)
            buffer = self.free.popleft()
            self.expose(buffer, controls["ExposureTime"] / 1000 * controls["AnalogueGain"])
            return Request(self, buffer, controls | {"SensorTimestamp": stamp, "FrameDuration": duration})

        def expose(self, buffer, amount):
            width, height = self.configuration["main"]["size"]
            black, white = (16, 235) if board.limited_range else (10, 255)
            level = (board.light * amount) ** 0.45 + self.rng.normal(0, 0.004, (height, width))
            planes = np.frombuffer(buffer, np.uint8).reshape(-1, self.stride)
            planes[:] = PADDING
            planes[:height, :width] = np.rint(black + (white - black) * level.clip(0, 1))

        def cancel_all_and_flush(self):
            self.timed_out = False

        def stop(self):
            if self.timed_out:
                board.refuse("stop() waits for ever behind a capture that timed out")
            if board.stop_hangs:
                ctypes.PyDLL(None).sleep(600)  # with the interpreter's lock held, as libcamera does
            self.started = False

        def close(self):
            if self.started:
                self.stop()
            os.close(self.notifyme_w)
            self.is_open, board.running_tuning = False, None

    colour_space = SimpleNamespace(Sycc=lambda: SimpleNamespace(range="full"), Range=SimpleNamespace(Limited="limited"))
    return {
        "picamera2": SimpleNamespace(Picamera2=Picamera2, MappedArray=MappedArray),
        "libcamera": SimpleNamespace(ColorSpace=colour_space, Transform=SimpleNamespace),
    }


def install(board):
    sys.modules.update(modules(board))
