import cv2
import numpy as np
import pytest

from benchmarks import colour_plates
from lpedge.vision.colour import background_colour, colour_masks

PAINTS = {
    "white": ((235, 235, 235), (20, 20, 20)),
    "black": ((25, 25, 25), (230, 230, 230)),
    "yellow": ((20, 200, 240), (20, 20, 20)),
    "blue": ((190, 70, 15), (240, 240, 240)),
}


def plate(name, light=1.0):
    background, ink = PAINTS[name]
    patch = np.full((48, 144, 3), background, np.uint8)
    cv2.putText(patch, "AB1234", (10, 35), cv2.FONT_HERSHEY_SIMPLEX, 1, ink, 2)
    return (cv2.resize(patch, (48, 16), interpolation=cv2.INTER_AREA) * light).astype(np.uint8)


@pytest.mark.parametrize("light", [1.0, 0.3])
@pytest.mark.parametrize("name", PAINTS)
def test_each_colour_is_named_in_sun_and_in_shade(name, light):
    assert background_colour(plate(name, light)) == name


@pytest.mark.parametrize(("name", "shade"), [("white", "light"), ("yellow", "light"), ("blue", "dark")])
def test_a_grey_plate_is_light_or_dark(name, shade):
    assert background_colour(cv2.cvtColor(plate(name), cv2.COLOR_BGR2GRAY)) == shade


@pytest.mark.parametrize("name", PAINTS)
def test_bold_lettering_is_not_taken_for_the_background(name):
    for seed in range(10):
        face = colour_plates.plate(name, np.random.default_rng(seed))
        assert background_colour(cv2.resize(face, (36, 12), interpolation=cv2.INTER_AREA)) == name


def test_a_single_pixel_gets_a_name():
    assert background_colour(np.zeros((1, 1, 3), np.uint8)) in PAINTS


def test_every_pixel_has_exactly_one_colour():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    masks = np.array(colour_masks(pixels, 128))
    assert masks.any(axis=(1, 2)).all()
    assert (masks.sum(axis=0) == 255).all()
