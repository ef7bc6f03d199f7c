"""Sources of frames. Importing this loads no picture library, so configuration can be checked cheaply.

`lpedge.camera.motion.MotionGate` says which frames are worth searching, `lpedge.camera.files` reads pictures and
videos, and `lpedge.camera.simulated` draws a lane.
"""

from pathlib import Path

from lpedge.camera.settings import CameraSettings
from lpedge.camera.source import Source

__all__ = ["CameraSettings", "Source", "open_source"]


def open_source(settings: CameraSettings) -> Source:
    """Open any source.

    A live one returns at once and connects in the background, reporting trouble through `Source.fault`. A file or
    folder that cannot be played raises LpedgeError. A recording's clock starts at its first `read`.
    """
    match settings.kind:
        case "picamera2":
            from lpedge.camera.picamera import PiCameraSource

            return PiCameraSource(settings)
        case "stream" | "usb":
            from lpedge.camera.stream import StreamSource

            return StreamSource(settings)
        case "simulated":
            from lpedge.camera.simulated import SimulatedLane

            return SimulatedLane(size=(settings.width, settings.height), fps=settings.fps or 30.0, loop=True).play()
        case "file":
            from lpedge.camera.playback import play_path

            return play_path(Path(settings.source), settings.fps, settings.upside_down)
