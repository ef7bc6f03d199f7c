"""The live picture. It is fetched and encoded once for all viewers, so three cost the gate what one does."""

import base64
import dataclasses
import json
import threading
import time
from typing import Any

import cv2

from lpedge.errors import LpedgeError
from lpedge.records import Image, Plate
from lpedge.service.client import Client, View
from lpedge.web.verdicts import judge

PICTURE_LASTS_S = 0.1
STALE_S = 2.0
WIDEST = 960  # pixels
QUALITY, CLOSEUP_QUALITY = 65, 90


class LiveView:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._good_until, self._latest = 0.0, ""

    def latest(self) -> str:
        """JSON: what `describe` gives, or only "trouble", since an old picture would mislead."""
        with self._lock:
            if time.monotonic() >= self._good_until:
                self._latest = json.dumps(self._fetch())
                self._good_until = time.monotonic() + PICTURE_LASTS_S
            return self._latest

    def _fetch(self) -> dict[str, object]:
        try:
            view = self._client.frame()
        except LpedgeError:
            return {"trouble": "The service is not answering."}
        if view is None or view.age_s > STALE_S:
            return {"trouble": "The camera gives no picture. Health says why."}
        return describe(view)


def describe(view: View) -> dict[str, object]:
    height, width = view.pixels.shape
    size = min(width, WIDEST), max(1, round(height * min(1, WIDEST / width)))
    small = cv2.resize(view.pixels, size, interpolation=cv2.INTER_LINEAR if width < 2 * WIDEST else cv2.INTER_AREA)
    judged = max(view.plates, key=_claim_to_be_judged, default=None)
    return {
        "picture": _as_url(small, QUALITY),
        "closeup": judged and _as_url(_around(view.pixels, judged), CLOSEUP_QUALITY),
        "size": (width, height),
        "plates": [
            {
                "corners": [(round(x / width, 4), round(y / height, 4)) for x, y in plate.corners],
                "text": plate.text,
                "confidence": plate.confidence,
                "judged": plate is judged,
            }
            for plate in view.plates
        ],
        "verdicts": list(map(dataclasses.asdict, judge(view.pixels, judged))) if judged else [],
    }


def _around(pixels: Image, plate: Plate) -> Image:
    """The sensor's own pixels, for focusing by eye."""
    x, y, width, height = plate.box
    rows, columns = pixels.shape
    left, top = min(max(0, round(x - height / 4)), columns - 1), min(max(0, round(y - height / 4)), rows - 1)
    return pixels[top : top + round(1.5 * height) + 1, left : left + round(width + height / 2) + 1]


def _as_url(picture: Any, quality: int) -> str:
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _claim_to_be_judged(plate: Plate) -> tuple[bool, float]:
    """One that is read, and so is in the zone, comes before a sign or a neighbour's car; then the nearest."""
    return (plate.confidence or 0) > 0.5, plate.box[2]
