"""The picture kept with a passage."""

from dataclasses import dataclass

from lpedge.records import Image, Point

_WIDEST = 960  # pixels
_QUALITY = 70
_BLOCKS_ACROSS = 32  # outside the zone: a whole plate is then a block or two


@dataclass(frozen=True, slots=True)
class Snapshot:
    pixels: Image  # the whole grey frame; a copy, since it is encoded later on another thread
    zone: tuple[Point, ...] | None = None  # Zone.corners; what lies outside is blurred, other plates with it

    def jpeg(self) -> bytes:
        import cv2  # here, so that commands which only read the store start quickly
        import numpy as np

        height, width = self.pixels.shape[:2]
        scale = min(1.0, _WIDEST / width)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        picture = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        if self.zone:
            blocks = _BLOCKS_ACROSS, max(1, round(_BLOCKS_ACROSS * height / width))
            blurred = cv2.resize(cv2.resize(picture, blocks, interpolation=cv2.INTER_AREA), size)
            inside = np.zeros(picture.shape[:2], np.uint8)
            cv2.fillPoly(inside, [np.round(np.multiply(self.zone, size)).astype(np.int32)], (1,))
            picture = cv2.copyTo(picture, inside, blurred)
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
