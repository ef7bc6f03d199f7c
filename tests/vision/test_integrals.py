import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.vision._kernels.integrals import EDGE_PLANES, edge_planes, integrate

SIDES, SEEDS = st.integers(1, 70), st.integers(0, 999)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SIDES, SIDES, SEEDS, st.integers(0, 300), st.booleans())
def test_edge_planes_match_the_reference(height, width, seed, threshold, upright_only):
    image = np.random.default_rng(seed).integers(0, 256, (height + 2, width + 9), np.uint8)[:, : width + 2]
    out = np.empty((EDGE_PLANES, height, width), np.uint16)
    edge_planes(image, threshold, upright_only, out)
    down, across = (2 * abs(slope[1:-1, 1:-1]) for slope in np.gradient(image.astype(float)))
    np.testing.assert_array_equal(out[:2], [across, down])
    np.testing.assert_allclose(out[2], np.hypot(across, down), rtol=0.03, atol=0.5)
    edge = (across if upright_only else out[2]) > threshold
    rows, columns = np.indices(edge.shape)
    np.testing.assert_array_equal(out[3:], [edge, edge * columns, edge * rows])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SIDES, SIDES, SEEDS)
def test_integral_images_match_the_reference(height, width, seed):
    planes = np.random.default_rng(seed).integers(0, 2**16, (3, height, width), np.uint16)
    out = np.full((3, height + 1, width + 1), 7, np.uint32)
    integrate(planes, out)
    np.testing.assert_array_equal(out, np.pad(planes.astype(float), ((0, 0), (1, 0), (1, 0))).cumsum(1).cumsum(2))


def test_a_rectangle_is_exact_where_the_running_sum_has_wrapped():
    out = np.empty((1, 301, 301), np.uint32)
    integrate(np.full((1, 300, 300), 0xFFFF, np.uint16), out)
    assert np.diff(np.diff(out[0, 200::100, 200::100]), axis=0).item() == 100 * 100 * 0xFFFF


def test_buffers_of_the_wrong_size_are_refused():
    planes = np.zeros((EDGE_PLANES, 4, 4), np.uint16)
    with pytest.raises(ValueError, match="smaller"):
        edge_planes(np.zeros((4, 4), np.uint8), 0, False, planes)
    with pytest.raises(ValueError, match="one more row"):
        integrate(planes, np.zeros(planes.shape, np.uint32))
