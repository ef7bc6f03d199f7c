import dataclasses

import numpy as np
import pytest

from lpedge.vision.drawing import annotate
from lpedge.vision.papers import upright_plate


@pytest.mark.parametrize("shape", [(120, 300), (120, 300, 3)])
def test_the_outline_is_drawn_on_a_copy_and_the_plate_stays_visible(shape):
    frame = np.full(shape, 90, np.uint8)
    picture = annotate(frame, [upright_plate((50.5, 60.5, 100, 30), 0.9, "light", 0)])
    assert (frame == 90).all()
    assert picture.shape == (120, 300, 3)
    assert picture[90, 100, 1] > 200 and picture[75, 50, 1] > 200
    assert (picture[64:87, 54:147] == 90).all()


def test_the_caption_of_a_plate_in_the_corner_stays_in_the_picture():
    plate = dataclasses.replace(upright_plate((270, 0, 30, 10), 1, "light", 0), text="AB12CDE", confidence=0.5)
    assert annotate(np.zeros((120, 300), np.uint8), [plate])[14:26, 225:265].any(axis=(0, 2)).all()
