import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpedge.vision._kernels.outline import fit_outline
from lpedge.vision.geometry import Outline
from lpedge.vision.refine import Refiner
from tests.vision.pictures import quick

SIZES = (80, 48)
UNITS = np.array([256] * 4 + [4096] * 2)  # left, right, top, bottom, tilt, shear
START = np.int32([15, 65, 12, 36, 0, 0] * UNITS)
SPREAD = np.int32([8, 8, 5, 5, 0.3, 0.3] * UNITS)


def evidence_from(profiles):
    """From each side's logits as strips by pixels."""
    upright = [profile.reshape(6, 10, 8) for profile in profiles[:2]]
    level = [profile.reshape(10, 6, 8).transpose(1, 0, 2) for profile in profiles[2:]]
    return np.ascontiguousarray(np.concatenate([*upright, *level, np.zeros((6, 10, 2))], axis=2) * 256, np.int16)


def ridges(state, width):
    profiles = []
    for side in range(4):
        strips = np.arange(4, SIZES[side < 2], 8) - SIZES[side < 2] / 2
        crossing = state[side] + state[5 if side < 2 else 4] * strips
        profiles.append(np.maximum(-100, -(((np.arange(SIZES[side >= 2]) + 0.5 - crossing[:, None]) / width) ** 2) / 2))
    return profiles


def reference(profiles, state, weights):
    density = -(((state - START / UNITS) / (SPREAD / UNITS)) ** 2).sum() / 2
    for side, profile in enumerate(profiles):
        start, end = state[2:4] if side < 2 else state[:2]
        edges = 8 * np.arange(len(profile))
        covered = (np.minimum(end, edges + 8) - np.maximum(start, edges)).clip(0)
        crossing = state[side] + state[5 if side < 2 else 4] * (edges + 4 - 4 * len(profile))
        levels = np.maximum(profile - profile.max(axis=1, keepdims=True), -16)
        fits = [np.interp(at - 0.5, np.arange(len(row)), row) for at, row in zip(crossing, levels, strict=True)]
        density += weights[side] * np.average(fits, weights=covered)
    return density


def run(profiles, weights, budget, seed=0):
    best, trace = np.empty(6, np.int32), np.empty((budget, 7), np.int32)
    density = fit_outline(evidence_from(profiles), START, SPREAD, np.int32(weights) * 256, budget, seed, best, trace)
    return best, density, trace


@quick
@given(st.integers(0, 999), st.lists(st.integers(0, 6), min_size=4, max_size=4))
def test_the_posterior_matches_the_reference_along_the_chain(seed, weights):
    random = np.random.default_rng(seed)
    profiles = [random.normal(0, 2, shape).cumsum(axis=1) for shape in [(6, 80)] * 2 + [(10, 48)] * 2]
    _, density, trace = run(profiles, weights, 60, seed)
    for row in trace[::6]:
        assert row[6] / 65536 == pytest.approx(reference(profiles, row[:6] / UNITS, weights), abs=0.4)
    assert density >= trace[:, 6].max()


def test_the_chain_samples_the_posterior_despite_its_data_driven_jumps():
    # Only the left side has evidence, the same in every strip, and its two peaks are too far apart for diffusion.
    pixels = np.arange(80) + 0.5
    left = np.logaddexp(-((pixels - 8) ** 2) / 2, -1 - (pixels - 24) ** 2 / 2).clip(-60)
    profiles = [np.tile(left, (6, 1)), np.zeros((6, 80)), np.zeros((10, 48)), np.zeros((10, 48))]
    best, trace = np.empty(6, np.int32), np.empty((600_000, 7), np.int32)
    spread = np.int32([*SPREAD[:4], 1, 1])
    fit_outline(evidence_from(profiles), START, spread, np.int32([512, 0, 0, 0]), len(trace), 1, best, trace)
    fine = np.arange(0, 40, 1 / 16) + 1 / 32
    exact = np.exp(2 * np.interp(fine, pixels, (left - left.max()).clip(-16)) - ((fine - 15) / 8) ** 2 / 2)
    visits = np.histogram(trace[:, 0] / 256, 40, (0, 40))[0] / len(trace)
    assert np.abs(visits - exact.reshape(40, 16).sum(axis=1) / exact.sum()).sum() / 2 < 0.03


@quick
@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_the_fit_recovers_a_tilted_and_sheared_outline(errors):
    left, right, top, bottom, tilt, shear = state = START / UNITS + np.array(errors) * (7, 7, 4, 4, 0.15, 0.15)
    guess = Outline(500 + 300j, 100, 48j)  # two pixels of the frame to one of the patch
    fit = Refiner([8, 8, 8, 5, 0.3, 0.3], seed=0).fit(evidence_from(ridges(state, 2)), guess, 4000)
    for corner, (x, y) in zip(fit.corners, [(left, top), (right, top), (right, bottom), (left, bottom)], strict=True):
        meeting = np.linalg.solve([[1, -shear], [-tilt, 1]], [x - 40, y - 24])
        assert corner == pytest.approx(2 * meeting + (500, 300), abs=2.5)


def test_no_budget_leaves_the_guess_as_it_is():
    guess = Outline(500 + 300j, 100 + 9j, -3 + 48j)
    fit = Refiner([8, 8, 8, 5, 0.3, 0.3], seed=0).fit(evidence_from(ridges([20, 60, 10, 30, 0, 0], 2)), guess, 0)
    assert np.allclose(fit, guess)


def test_the_seed_alone_decides_the_chain():
    first, again, other = (run(ridges([20, 60, 10, 30, 0, 0], 2), [4] * 4, 50, seed)[2] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
