"""The fixed-point posterior and proposals against the paper's equations in floating point."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.vision._kernels.box_chain import ONE_NAT, TRACE_COLUMNS
from lpedge.vision._kernels.integrals import EDGE_PLANES, edge_planes
from lpedge.vision.box_posterior import BoxPosterior
from lpedge.vision.colour import colour_masks
from lpedge.vision.mcmc import Settings

SMALL = Settings(width_mean=16, width_sigma=3, height_mean=8, height_sigma=2, arm_width=8, arm_height=4)


class Reference:
    """A noisy light box on a dark ground. The gradients are the kernel's, which have their own test."""

    def __init__(self, given, width, height, seed):
        self.given = given
        pixels = np.random.default_rng(seed).integers(0, 90, (height + 2, width + 2), np.uint8)
        pixels[3:11, 3:19] += 140
        self.posterior = BoxPosterior(given, width, height)
        self.posterior.look_at(pixels, colour_masks(pixels, 160))
        self.colours = [mask[1:-1, 1:-1] > 0 for mask in colour_masks(pixels, 160)]
        planes = np.empty((EDGE_PLANES, height, width), np.uint16)
        edge_planes(pixels, given.edge_threshold, given.upright_edges, planes)
        self.across, self.down, self.length, self.edge = planes[:4].astype(float)
        self.length += given.gradient_floor

    def log_posterior(self, left, top, right, bottom, colour):
        given, inside = self.given, np.s_[top:bottom, left:right]
        total = -(((right - left - given.width_mean) / given.width_sigma) ** 2) / 2  # equation 5
        total -= ((bottom - top - given.height_mean) / given.height_sigma) ** 2 / 2
        total -= given.colour_weight * (1 - self.colours[colour][inside].mean())  # 7
        sides = [(self.across, np.s_[top:bottom, x - 1 : x + 1]) for x in (left, right)]
        sides += [(self.down, np.s_[y - 1 : y + 1, left:right]) for y in (top, bottom)]
        aligned = np.array([crossing[side].sum() / self.length[side].sum() for crossing, side in sides])  # 10
        total += given.gradient_weight * np.log(np.exp(-given.side_weight * (1 - aligned)).mean())  # 8 and 9
        total -= given.texture_weight * (1 - self.edge[inside].mean())  # 11
        rows, columns = np.nonzero(self.edge[inside])
        if len(rows):
            total -= ((columns.mean() + 0.5 - (right - left) / 2) / given.centre_x_sigma) ** 2 / 2
            total -= ((rows.mean() + 0.5 - (bottom - top) / 2) / given.centre_y_sigma) ** 2 / 2
        return total

    def corner_shape(self, corner, x, y):  # equation 14
        width, height = self.given.arm_width, self.given.arm_height
        flat = np.s_[y - 1 : y + 1, max(x - corner * width, 0) : x + (1 - corner) * width]
        upright = np.s_[max(y - corner * height, 0) : y + (1 - corner) * height, x - 1 : x + 1]
        length = self.length - self.given.gradient_floor
        floor = 2 * self.given.gradient_floor * (width + height)
        return (self.down[flat].sum() + self.across[upright].sum()) / (
            length[flat].sum() + length[upright].sum() + floor
        )

    def trace(self, budget, seed=0):
        trace = np.empty((budget, TRACE_COLUMNS), np.int32)
        return self.posterior.sample(budget, seed, trace), trace


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.floats(0, 40), st.floats(0, 4), st.integers(0, 20), st.sampled_from([0, 35, 360]))
def test_the_posterior_matches_the_equations(seed, weight, side_weight, floor, threshold):
    weights = {"colour_weight": weight / 2, "texture_weight": weight / 3, "gradient_weight": weight}
    given = replace(SMALL, **weights, side_weight=side_weight, gradient_floor=floor, edge_threshold=threshold)
    reference = Reference(replace(given, centre_x_sigma=2, centre_y_sigma=1), 31, 19, seed)
    (_, best), trace = reference.trace(60, seed)
    for row in np.unique(trace, axis=0):
        tolerance = 0.02 + weight * (side_weight / 1024 + 0.0003)  # an alignment's last bit, and the logarithm's error
        assert row[-1] / ONE_NAT == pytest.approx(reference.log_posterior(*row[:5]), abs=tolerance)
    assert best >= trace[:, -1].max() / ONE_NAT


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 999), st.integers(0, 20))
def test_corner_weights_match_the_equation_and_peak_at_the_corners(seed, floor):
    reference = Reference(replace(SMALL, corner_power=1, gradient_floor=floor), 25, 15, seed)
    for corner, true_place in enumerate([(2, 2), (10, 18)]):
        shapes = np.array([[reference.corner_shape(corner, x, y) for x in range(1, 25)] for y in range(1, 15)])
        weights = reference.posterior.corner_weights[corner]
        np.testing.assert_allclose(weights[1:, 1:] / 4096, shapes / shapes.max(), atol=0.005)
        assert weights[true_place] > 0.9 * weights.max()
        assert weights.min() >= 1  # or the chain could not reach every state


@pytest.mark.parametrize("corner_power", [0, 4], ids=["naive", "data-driven"])
def test_the_chains_histogram_matches_the_posterior(corner_power):
    weights = {"colour_weight": 2, "texture_weight": 2, "gradient_weight": 6}
    given = replace(SMALL, **weights, width_sigma=1, height_sigma=1, corner_power=corner_power)
    reference = Reference(given, 20, 11, seed=1)
    spans = [
        [(low, high) for low, high in itertools.combinations(range(1, extent), 2) if abs(high - low - mean) <= 3]
        for extent, mean in ((20, 16), (11, 8))
    ]
    states = [(left, top, right, bottom, c) for left, right in spans[0] for top, bottom in spans[1] for c in (0, 1)]
    exact = np.exp([reference.log_posterior(*state) for state in states])
    exact /= exact.sum()

    shape = (20, 11, 20, 11, 2)
    visits = np.bincount(np.ravel_multi_index(reference.trace(2_000_000)[1][:, :5].T, shape), minlength=np.prod(shape))
    seen = visits[np.ravel_multi_index(np.transpose(states), shape)] / 2_000_000
    assert seen.sum() == pytest.approx(1)  # it never left the support
    assert abs(seen - exact).sum() / 2 < 0.02  # total variation
    assert abs(1 / len(states) - exact).sum() / 2 > 0.4  # which a chain that ignored the posterior would miss by far


def test_the_best_state_is_the_posteriors_maximum():
    (state, _), _ = Reference(replace(SMALL, texture_weight=1), 31, 19, seed=3).trace(1000)
    assert state == (2, 2, 18, 10, 0)


def test_the_extremes_of_the_settings_do_not_overflow():
    weights = dict.fromkeys(("colour_weight", "texture_weight", "gradient_weight"), 256)
    given = replace(SMALL, **weights, side_weight=16, centre_x_sigma=0.1, centre_y_sigma=0.1, corner_power=64)
    densities = Reference(given, 31, 19, seed=0).trace(500)[1][:, -1]
    assert ((densities > -(2**29)) & (densities < 0)).all()
