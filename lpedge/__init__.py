"""Number plates from an infrared camera to a barrier's relay."""

from typing import TYPE_CHECKING, Any

from lpedge.records import Plate, Reading

if TYPE_CHECKING:
    from lpedge.vision.recognizer import Recognizer

__all__ = ["Plate", "Reading", "Recognizer"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands which see no picture start without OpenCV.
    if name == "Recognizer":
        from lpedge.vision.recognizer import Recognizer

        return Recognizer
    raise AttributeError(f"module 'lpedge' has no attribute {name!r}")
