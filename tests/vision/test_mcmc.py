import dataclasses
import functools

import cv2
import numpy as np
import pytest

from benchmarks.colour_plates import COLOURS, on_drawn_car
from lpedge.errors import LpedgeError
from lpedge.vision.evaluation import overlap
from lpedge.vision.mcmc import Locator, Settings
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import Pyramid


def locate(scene, locator=None, colour=True):
    grey = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
    return (locator or Locator(Settings())).locate(Pyramid().build(grey), scene if colour else None, Profile())


@functools.lru_cache(4)  # drawing it is slow under emulation
def car(colour="white", seed=0):
    return on_drawn_car(colour, np.random.default_rng(seed))


def test_98_of_100_rendered_plates_get_their_colour_and_the_boxes_fit():
    locator, named, overlaps = Locator(Settings()), 0, []
    for seed, colour in enumerate(COLOURS * 25):
        scene, box = car(colour, seed)
        first = locate(scene, locator)[0]
        named += first.colour == colour
        overlaps.append(overlap(first.box, box))
    assert named >= 98
    assert np.median(overlaps) > 0.8


@pytest.mark.parametrize(("colour", "shade"), [("yellow", "light"), ("blue", "dark")])
def test_in_grey_a_plate_is_light_or_dark(colour, shade):
    assert locate(car(colour)[0], colour=False)[0].colour == shade


def test_the_colour_ranges_can_be_set():
    assert locate(car("blue")[0], Locator(Settings(blue_least_hue=300, blue_most_hue=310)))[0].colour == "black"


def test_two_plates_are_both_reported():
    scene, (x, y, width, height) = car()
    boxes = sorted(plate.box for plate in locate(np.hstack([scene, scene]))[:2])
    assert overlap(boxes[0], (x, y, width, height)) > 0.5
    assert overlap(boxes[1], (x + 640, y, width, height)) > 0.5


def test_the_same_frame_and_seed_give_the_same_answer_whatever_came_before():
    locator = Locator(Settings(), budget=50, seed=7)
    first = locate(car()[0], locator)
    locate(car("blue", 1)[0][:200], locator, colour=False)
    assert locate(car()[0], locator) == first
    assert locate(car()[0], Locator(Settings(), budget=50, seed=8)) != first


@pytest.mark.parametrize("budget", [0, 30])
def test_the_budget_is_what_is_spent(budget):
    assert {plate.iterations for plate in locate(car()[0], Locator(Settings(), budget))} == {budget}


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (400, 3), (13, 13), (20, 70), (90, 200)])
def test_boxes_stay_inside_small_frames(shape):
    assert locate(np.zeros((*shape, 3), np.uint8)) == []
    for plate in locate(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)):
        assert np.all((np.array(plate.corners) >= 0) & (np.array(plate.corners) <= np.add(shape[::-1], 1e-9)))


@pytest.mark.parametrize("end", [0, 1], ids=["least", "most"])
def test_every_setting_works_at_each_end_of_its_range(end):
    scene, _ = car()
    everything = {field.name: field.metadata["range"][end] for field in dataclasses.fields(Settings)}
    singly = [{name: value} for name, value in everything.items() if "hue" not in name]
    for parameters in (*singly, {**everything, "peaks": 1, "scales": 1}):
        plates = locate(scene, Locator(Settings(**{"peaks": 1, **parameters}), budget=50))
        assert all(0 <= plate.score <= 1 and min(plate.box[2:]) > 0 for plate in plates), parameters


@pytest.mark.parametrize("wrong", [{"width_sigma": 0}, {"peaks": True}, {"blue_least_hue": 300}])
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(LpedgeError, match=next(iter(wrong))):
        Settings(**wrong)
