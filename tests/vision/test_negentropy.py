import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.errors import LpedgeError
from lpedge.vision._kernels.regions import grow_regions
from lpedge.vision.negentropy import Locator, Settings
from lpedge.vision.profile import Profile


def scene(*boxes, shape=(200, 400)):
    """Busy patches on a quiet ground."""
    random = np.random.default_rng(0)
    frame = random.integers(100, 104, shape, np.uint8)
    for x, y, width, height in boxes:
        frame[y : y + height, x : x + width] = random.integers(0, 256, (height, width))
    return frame


def boxes_in(frame, **parameters):
    return [plate.box for plate in Locator(Settings(**parameters)).locate([frame], None, Profile())]


def reference_regions(entropy, share):
    entropy, regions = entropy.astype(float), []
    while (peak := entropy.max()) > 0:
        labels = cv2.connectedComponents((entropy >= share * peak).astype(np.uint8), connectivity=4)[1]
        rows, columns = np.nonzero(labels == labels.flat[entropy.argmax()])
        regions.append([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, len(rows), peak])
        entropy[rows, columns] = -1
    return regions


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 14), st.integers(1, 14), st.integers(1, 4096), st.sampled_from([3, 32769]), st.integers(0, 999))
def test_region_growth_matches_the_reference(rows, columns, share, levels, seed):
    entropy = np.random.default_rng(seed).integers(0, levels, (rows, columns), np.int32)
    seeds, out = np.argsort(-entropy, axis=None, kind="stable").astype(np.int32), np.empty((entropy.size, 6), np.int32)
    count = grow_regions(entropy.copy(), seeds, share, np.empty(entropy.size, np.int32), out)
    assert out[:count].tolist() == reference_regions(entropy, share / 4096)


@pytest.mark.parametrize("salience", [0, 20])
def test_size_and_ratio_choose_among_busy_regions(salience):
    plate, too_small, too_tall, too_large = (34, 18, 102, 45), (187, 18, 51, 18), (34, 90, 51, 90), (170, 99, 204, 81)
    assert boxes_in(scene(plate, too_small, too_tall, too_large), salience=salience) == [plate]


def test_several_plates_are_reported_with_their_share_of_the_posterior():
    plates = Locator(Settings()).locate([scene((34, 18, 102, 45), (221, 117, 85, 36))], None, Profile())
    assert sorted(plate.box for plate in plates) == [(34, 18, 102, 45), (221, 117, 85, 36)]
    assert plates[0].score >= plates[1].score
    assert sum(plate.score for plate in plates) == pytest.approx(1)


def test_the_priors_can_be_set():
    frame = scene((34, 18, 102, 45), (204, 90, 51, 90))
    assert boxes_in(frame, ratio_mean=0.6, ratio_variance=0.05) == [(204, 90, 51, 90)]
    assert boxes_in(frame, most_area=4000) == []


@pytest.mark.parametrize("shape", [(1, 1), (8, 500), (500, 16), (9, 17), (45, 102)])
def test_a_small_or_quiet_frame_holds_no_plate(shape):
    assert boxes_in(scene(shape=shape)) == []


def test_one_locator_serves_frames_of_any_size_and_padding():
    locator, profile = Locator(Settings()), Profile()
    profile.keep_pictures = True
    for width in (400, 200, 400):
        assert locator.locate([scene((34, 18, 102, 45))[:, :width]], None, profile)[0].box == (34, 18, 102, 45)
    assert list(profile.pictures) == ["entropy", "grow", "choose"]


@pytest.mark.parametrize(
    "wrong",
    [{"bins": 100}, {"growth": 0}, {"growth": float("nan")}, {"cell_width": 17.5}, {"salience": "x"}, {"most_area": 5}],
)
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(LpedgeError, match=next(iter(wrong))):
        Settings(**wrong)
