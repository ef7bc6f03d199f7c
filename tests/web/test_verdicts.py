"""A waiting car on the simulated lane, spoilt in one way at a time."""

import cv2
import numpy as np
import pytest

from lpedge.camera.simulated import STOP_LINE, SimulatedLane, parked
from lpedge.records import Plate
from lpedge.service.client import View
from lpedge.web.live import describe
from lpedge.web.verdicts import judge

LANE = SimulatedLane([parked("KT19 RXA", ahead=STOP_LINE)])
PIXELS, CORNERS = LANE.frame(0).pixels, np.array(LANE.truth(0)[0].corners)


def plate_at(corners, confidence=0.99):
    box = *corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()
    return Plate(box, tuple(map(tuple, corners.tolist())), 0.99, "light", 1, "KT19RXA", confidence)


def moved(degrees=0, scale=1.0, shift=(0, 0)):
    """Positive degrees turn the picture anticlockwise, as turning the camera clockwise does."""
    matrix = cv2.getRotationMatrix2D(CORNERS.mean(axis=0), degrees, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(PIXELS, matrix, PIXELS.shape[::-1]), plate_at(CORNERS @ matrix[:, :2].T + matrix[:, 2])


def spoilt(pixels):
    return pixels, plate_at(CORNERS)


@pytest.mark.parametrize(
    ("view", "complaints"),
    [
        (moved(), {}),
        (moved(scale=0.6), {"Width": ("warn", "Zoom in")}),
        (moved(scale=0.4), {"Width": ("bad", "Zoom in")}),
        (moved(scale=1.8), {"Width": ("warn", "Zoom out")}),
        (moved(degrees=15), {"Tilt": ("bad", "° anticlockwise")}),
        (moved(degrees=-11), {"Tilt": ("warn", "° clockwise")}),
        (moved(shift=(1300 - CORNERS[:, 0].max(), 0)), {"Clipping": ("bad", "further right")}),
        (moved(shift=(0, 722 - CORNERS[:, 1].max())), {"Clipping": ("bad", "further down")}),
        (spoilt(cv2.GaussianBlur(PIXELS, (0, 0), 3)), {"Sharpness": ("bad", "Focus")}),
        (spoilt(cv2.blur(PIXELS, (10, 1))), {"Sharpness": ("bad", "shorten the shutter")}),
        (spoilt(cv2.convertScaleAbs(PIXELS, alpha=2)), {"Clipping": ("bad", "Shorten the shutter")}),
        (spoilt(PIXELS // 4), {"Clipping": ("warn", "add light")}),
        (spoilt(PIXELS * 0), {"Sharpness": ("warn", "contrast"), "Clipping": ("bad", "add light")}),
    ],
)
def test_each_fault_gets_its_own_verdict_and_advice(view, complaints):
    found = {verdict.name: verdict for verdict in judge(*view) if verdict.tone != "good"}
    assert {name: verdict.tone for name, verdict in found.items()} == {n: tone for n, (tone, _) in complaints.items()}
    assert all(advice in found[name].advice for name, (_, advice) in complaints.items())


def test_a_read_plate_is_judged_before_a_larger_sign():
    view = describe(View(PIXELS, 1, 0.0, (plate_at(CORNERS * 1.2, confidence=0.1), plate_at(CORNERS))))
    assert [plate["judged"] for plate in view["plates"]] == [False, True]


@pytest.mark.parametrize("shift", [(-5000, -5000), (5000, 5000)])
def test_an_outline_beyond_the_picture_is_only_cut_off(shift):
    assert describe(View(PIXELS, 1, 0.0, (plate_at(CORNERS + shift),)))["verdicts"][-1]["value"] == "cut off"
