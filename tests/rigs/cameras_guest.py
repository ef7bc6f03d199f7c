"""Runs inside the virtual machine of cameras.sh."""

import collections
import gc
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np

from lpedge.camera import CameraSettings, open_source

# picamera2 imports these for displays and raw files, neither of which is used.
sys.modules.update({name: MagicMock() for name in ("kms", "pidng", "pidng.camdefs", "pidng.core")})


def take(source, count):
    deadline = time.monotonic() + 60
    while count:
        assert time.monotonic() < deadline, source.fault
        if frame := source.read(1):
            count -= 1
            yield frame


def open_files():
    """How many descriptors of each kind are open."""
    gc.collect()
    links = [entry.readlink().name for entry in list(Path("/proc/self/fd").iterdir()) if entry.is_symlink()]
    return collections.Counter(link.split(":[")[0] for link in links)


def adapt_to_virtual_camera():
    """It has no raw stream, and cannot fill the buffers that picamera2 allocates."""
    import picamera2
    from picamera2.allocators import LibcameraAllocator

    class Virtual(picamera2.Picamera2):
        def _get_raw_modes(self):
            return [{"format": "NV12", "size": (640, 480)}]

        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.allocator = LibcameraAllocator(self.camera)

    picamera2.Picamera2 = Virtual


def check_pi_camera():
    log, tuning = Path("/tmp/libcamera.log"), Path("/usr/share/libcamera/ipa/rpi/vc4/Virtual_mono.json")
    os.environ.update(LIBCAMERA_LOG_LEVELS="*:INFO", LIBCAMERA_LOG_FILE=str(log))
    tuning.parent.mkdir(parents=True, exist_ok=True)
    tuning.write_text("{}")
    adapt_to_virtual_camera()
    descriptors = open_files()
    with open_source(CameraSettings(index=1)) as source:
        while not source.fault:
            source.read(0.2)
        source.read(5)  # for several more attempts
        assert "no camera number 1" in source.fault, source.fault

    starts = log.read_text().count("libcamera v")
    with open_source(CameraSettings(width=640, height=480)) as source:
        held = list(take(source, 10))  # more than the camera has buffers
        assert log.read_text().count("libcamera v") > starts, "libcamera must start again to read its tuning"
        assert {frame.pixels.shape for frame in held} == {(480, 640)}
        assert len(np.unique(held[0].pixels)) >= 8, "the test pattern has eight bars"
        assert not held[0].pixels.flags.owndata
        assert not source.from_receipt
        kept, before = held[0], held[0].pixels.copy()
        del held
        stamps = [(frame.exposed_at, frame.number) for frame in take(source, 30)]
        assert stamps == sorted(stamps) and source.faults == 0, source.fault
        print("picamera2: frames come from the camera's buffers, with the sensor's times")

        hoard = []

        def starve(request):
            """With no buffer coming back the camera falls silent, as it does after a frontend time-out."""
            request.acquire()
            hoard.append(request)

        for hang in (1, 2, 3):
            source._camera.pre_callback = starve
            while source.faults < hang:
                source.read(0.2)
            fault, noticed = source.fault, time.monotonic()
            assert "no frame for" in fault, fault
            next(take(source, 1))
            while hoard:
                hoard.pop().release()
            print(f"picamera2: frames again {time.monotonic() - noticed:.1f} s after '{fault}'")
        assert np.array_equal(kept.pixels, before), "a frame that is held outlives the camera it came from"
    del source, kept
    left = open_files() - descriptors
    print("picamera2: descriptors left open:", dict(left))
    assert max(left.values(), default=0) < 3, "no kind of descriptor may grow with each attempt or reopening"


def check_usb_camera():
    with open_source(CameraSettings("/dev/video0", width=640, height=360, fps=5)) as source:
        while not source.fault:
            source.read(0.2)
        assert "plugged in" in source.fault, source.fault
        subprocess.run(["modprobe", "vivid", "node_types=0x1", "num_inputs=1", "input_types=0"], check=True)
        frames = list(take(source, 10))
        assert {frame.pixels.shape for frame in frames} == {(360, 640)}
        assert frames[-1].pixels.std() > 20 and source.fault is None
        print("usb: frames came once the camera was plugged in:", [frame.number for frame in frames])


check_pi_camera()
check_usb_camera()
print("cameras: all passed")
