"""A Raspberry Pi camera through picamera2, which comes from apt and is imported only here."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lpedge.camera.exposure import Exposure, ExposureControl, SensorLimits
from lpedge.camera.live import CameraFault, LiveSource
from lpedge.camera.settings import CameraSettings
from lpedge.records import Box, Frame, Image

BUFFERS = 6
MAX_LENT = 3  # the camera needs the others to keep running
CAPTURE_DEADLINE = 2.0
START_DEADLINE, STOP_DEADLINE = 30.0, 6.0
_REMEMBERED_FRAMES = 32


class PiCameraSource(LiveSource):
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._camera: Any = None
        self._tuning: Any = None
        self._tuning_chosen = False
        self._loans: list[tuple[weakref.ref[Any], contextlib.ExitStack]] = []
        self._number = -1
        self._stamp: float | None = None
        self._steering = threading.Lock()  # guards the next three, which the reader's thread uses too
        self._control: ExposureControl | None = None  # outlives a reconnection, with what it has learnt
        self._exposures: dict[int, Exposure] = {}
        self._applied: Exposure | None = None
        super().__init__("picamera2")

    def expose_for(self, frame: Frame, plates: Sequence[Box]) -> None:
        with self._steering:
            if self._control and frame.number in self._exposures:
                self._control.see_plates(frame, self._exposures[frame.number], plates)

    def details(self) -> dict[str, float]:
        with self._steering:
            if not self._control or not self._exposures:
                return {}
            figures = self._exposures[max(self._exposures)]._asdict()
            figures |= {"plate_level": self._control.plate_level, "plate_clipped": self._control.plate_clipped}
        return {name: round(value, 3) for name, value in figures.items() if value is not None}

    def _connect(self) -> None:
        self._picamera2, libcamera = _import_libraries()
        settings = self._settings
        with _exit_if_stuck(START_DEADLINE):
            camera = self._open()
            configuration = camera.create_video_configuration(
                main={"size": (settings.width, settings.height), "format": "YUV420"},
                colour_space=libcamera.ColorSpace.Sycc(),
                transform=libcamera.Transform(hflip=settings.upside_down, vflip=settings.upside_down),
                buffer_count=BUFFERS,
                display=None,
                encode=None,
            )
            camera.configure(configuration)
            granted = camera.camera_configuration()
            self._size = granted["main"]["size"]
            offered = camera.camera_controls  # only now are its limits those of the sensor's mode
            full_range = getattr(granted["colour_space"], "range", None) != libcamera.ColorSpace.Range.Limited
            if self._control is None and {"ExposureTime", "AnalogueGain"} <= offered.keys():
                self._control = ExposureControl(_limits(settings, offered, full_range))
            frame_us = round(1e6 / (settings.fps or 30))
            fixed = {
                "FrameDurationLimits": (frame_us, frame_us),
                "AfMode": 0,  # manual, or the lens hunts whenever headlights come
                "LensPosition": 1 / settings.focus_m,
                "AwbEnable": False,
                "ColourGains": (1.0, 1.0),  # infrared has no colour to balance, and a gain would clip early
            }
            camera.set_controls({name: value for name, value in fixed.items() if name in offered})
            self._applied = self._stamp = None
            self._steer()
            camera.start()

    def _open(self) -> Any:
        tuning = self._settings.tuning
        if not self._tuning_chosen and tuning not in ("auto", "default"):
            self._tuning = self._load_tuning(tuning)
            if self._tuning is None:
                raise CameraFault(f"camera.tuning is {tuning}, but there is no such tuning file")
        self._acquire()
        if not self._tuning_chosen and tuning == "auto":
            # libcamera reads its tuning as it starts, yet must start to name the sensor. So it starts twice.
            mono = "AwbEnable" not in self._camera.camera_controls
            self._tuning = self._load_tuning(f"{self._camera.camera_properties['Model']}_{'mono' if mono else 'noir'}")
            if self._tuning is not None:
                self._camera.close()
                self._camera = None
                gc.collect()  # libcamera runs until the last reference to it has gone
                self._acquire()
        self._tuning_chosen = True
        return self._camera

    def _acquire(self) -> None:
        library, index = self._picamera2.Picamera2, self._settings.index
        camera = library.__new__(library)  # in two steps, to clear up after a constructor that fails
        try:
            camera.__init__(index, tuning=self._tuning)
        except (IndexError, RuntimeError) as error:
            if hasattr(camera, "notifyme_w"):
                os.close(camera.notifyme_w)  # left open, which would use up every descriptor within the hour
            if index < len(library.global_camera_info()):
                raise CameraFault("the camera cannot be opened: another program may be using it") from error
            library._cm._cms = None  # ends libcamera, which looks for cameras only as it starts
            raise CameraFault(
                f"no camera number {index}: check the ribbon cable, and that the user is in group video"
            ) from error
        self._camera = camera

    def _load_tuning(self, name: str) -> Any:
        path = Path(name if name.endswith(".json") else f"{name}.json")
        try:
            return self._picamera2.Picamera2.load_tuning_file(path.name, str(path.parent) if os.sep in name else None)
        except RuntimeError:
            return None

    def _capture(self) -> Frame:
        self._take_back_loans()
        deadline = max(CAPTURE_DEADLINE, 5 / (self._settings.fps or 30))
        try:
            request = self._camera.capture_request(wait=deadline)
        except TimeoutError:
            raise CameraFault(f"no frame for {deadline:g} s: check the ribbon cable and the power supply") from None
        with contextlib.ExitStack() as loan:
            loan.callback(request.release)
            metadata = request.get_metadata()
            frame = Frame(self._luminance(request, loan), *self._time_and_number(metadata))
        self._meter(frame, metadata)
        self._steer()
        return frame

    def _luminance(self, request: Any, loan: contextlib.ExitStack) -> Image:
        """The Y plane in the camera's own buffer, which is lent for as long as any view of it lives."""
        width, height = self._size
        mapped = loan.enter_context(self._picamera2.MappedArray(request, "main", write=False))
        if len(self._loans) >= MAX_LENT:
            return np.array(mapped.array[:height, :width])
        # Views keep alive the array that was made from the buffer, so the loan gets one of its own.
        owner = np.asarray(memoryview(mapped.array))
        owner.flags.writeable = False
        self._loans.append((weakref.ref(owner), loan.pop_all()))
        return owner[:height, :width]

    def _take_back_loans(self) -> None:
        for entry in [entry for entry in self._loans if entry[0]() is None]:
            self._loans.remove(entry)
            entry[1].close()

    def _time_and_number(self, metadata: dict[str, Any]) -> tuple[float, int]:
        now = time.monotonic()
        # The sensor's clock also counts time spent suspended, which time.monotonic() does not.
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - metadata.get("SensorTimestamp", 0) / 1e9
        self.from_receipt = not 0 <= age < 60
        stamp = now if self.from_receipt else now - age
        period = metadata.get("FrameDuration", 0) / 1e6
        self._number += max(1, round((stamp - self._stamp) / period)) if self._stamp and period else 1
        self._stamp = stamp
        return stamp, self._number

    def _meter(self, frame: Frame, metadata: dict[str, Any]) -> None:
        if self._control is None or not (metadata.get("ExposureTime") and metadata.get("AnalogueGain")):
            return
        used = Exposure(metadata["ExposureTime"] / 1000, metadata["AnalogueGain"])
        with self._steering:
            self._exposures[frame.number] = used
            if len(self._exposures) > _REMEMBERED_FRAMES:
                del self._exposures[next(iter(self._exposures))]
            self._control.see_scene(frame, used)

    def _steer(self) -> None:
        if self._control and (wanted := self._control.wanted) != self._applied:
            self._camera.set_controls({"ExposureTime": round(wanted.shutter_ms * 1000), "AnalogueGain": wanted.gain})
            self._applied = wanted

    def _disconnect(self) -> None:
        camera, self._camera = self._camera, None
        if camera is None:
            return
        with _exit_if_stuck(STOP_DEADLINE), contextlib.closing(camera):
            camera.cancel_all_and_flush()  # stop() would queue behind a capture that timed out
            self._take_back_loans()
            camera.stop()


def _import_libraries() -> tuple[Any, Any]:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    try:
        import libcamera
        import picamera2
    except ImportError as error:
        raise CameraFault(
            f"picamera2 cannot be imported ({error}): sudo apt install --no-install-recommends python3-picamera2"
        ) from error
    except ValueError as error:
        raise CameraFault(
            f"picamera2 does not fit numpy {np.__version__} ({error}): remove pip's numpy, so that apt's is used"
        ) from error
    return picamera2, libcamera


def _limits(settings: CameraSettings, offered: dict[str, Any], full_range: bool) -> SensorLimits:
    (shortest_us, longest_us, _), (least_gain, most_gain, _) = offered["ExposureTime"], offered["AnalogueGain"]
    # Never 0, which would hand control back to libcamera.
    shortest = Exposure(max(shortest_us, 10) / 1000, max(least_gain, 1.0))
    longest = Exposure(
        max(shortest.shutter_ms, min(settings.max_shutter_ms, longest_us / 1000, 900 / (settings.fps or 30))),
        max(shortest.gain, min(settings.max_gain, most_gain)),
    )
    return SensorLimits(shortest, longest) if full_range else SensorLimits(shortest, longest, black=16, white=235)


@contextlib.contextmanager
def _exit_if_stuck(seconds: float) -> Iterator[None]:
    """End the process with status 1, for systemd to restart, if the driver does not return.

    No thread can be freed from the kernel, and libcamera keeps the interpreter's lock while it waits. faulthandler's
    timer needs neither, and says on stderr where the hang was.
    """
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
