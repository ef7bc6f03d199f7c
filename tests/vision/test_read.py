import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpedge.errors import LpedgeError
from lpedge.records import Reading
from lpedge.vision.formats import PRESETS, Formats
from lpedge.vision.read import ALPHABET, decode
from lpedge.vision.reread import pooled
from tests.vision.pictures import quick


def columns(*shares):
    """Each column is a character for certain, or a mapping of characters to probabilities."""
    table = np.zeros((len(shares), len(ALPHABET)), np.float32)
    for row, share in zip(table, shares, strict=True):
        for character, chance in ({share: 1} if isinstance(share, str) else share).items():
            row[ALPHABET.index(character)] = chance
    return table


def read(table, *formats):
    return decode(table, Formats(formats))


def test_runs_collapse_and_a_blank_parts_doubles():
    reading = read(columns(*"_AA_A_77B_"))
    assert (reading.text, reading.confidence, reading.character_confidences) == ("AA7B", 1, (1, 1, 1, 1))


def test_nothing_read_has_no_confidence():
    assert read(columns(*"___")).confidence == 0


def test_doubt_falls_on_the_doubtful_character():
    reading = read(columns(*"A_", {"8": 0.6, "B": 0.4}, *"_C"))
    assert reading.text == "A8C"
    assert reading.character_confidences == pytest.approx((1, 0.6, 1))


def test_a_character_that_may_have_been_missed_lowers_the_confidence():
    assert read(columns(*"A__", {"_": 0.55, "1": 0.45}, *"__C")).confidence == pytest.approx(0.55)


def test_o_and_zero_do_not_split_the_confidence():
    reading = read(columns("A", {"O": 0.35, "0": 0.25, "D": 0.4}))
    assert (reading.text, reading.confidence) == ("AO", pytest.approx(0.6))


def test_cuts_that_disagree_lower_the_pooled_confidence():
    cuts = [Reading("AO", 0.6, (1, 0.6)), Reading("AD", 0.9, (1, 0.9)), Reading("A0", 0.6, (0.8, 0.75))]
    assert pooled(cuts) == Reading("AO", pytest.approx(0.4), pytest.approx((0.6, 0.45)))


@quick
@given(st.integers(0, 9999))
def test_confidence_never_exceeds_the_probability_of_the_text(seed):
    chances = np.random.default_rng(seed).dirichlet([0.4] * 3, 6)
    reading = read(columns(*(dict(zip("_AB", row, strict=True)) for row in chances)))
    exact = sum(
        chances[range(6), path].prod()
        for path in itertools.product(range(3), repeat=6)
        if "".join("_AB"[index] for index, _ in itertools.groupby(path)).replace("_", "") == reading.text
    )
    assert reading.confidence <= exact + 1e-6


@pytest.mark.parametrize("format_", ["fr", "FR", "@@-###-@@"])
def test_a_format_settles_look_alikes_by_position(format_):
    table = columns("A", {"0": 0.7, "O": 0.3}, {"I": 0.6, "1": 0.4}, *"23DE")
    assert read(table).text == "A0I23DE"
    assert (read(table, format_).text, read(table, format_).confidence) == ("AO123DE", pytest.approx(1))


@pytest.mark.parametrize("third", [{"I": 0.97, "1": 0.03}, {"Z": 0.55, "2": 0.45}])
def test_a_format_never_overrides_a_clear_read_or_other_characters(third):
    table = columns(*"AB", third, *"3CDE")
    assert read(table, "uk") == read(table)


def test_a_tie_that_the_formats_leave_open_stays_doubtful():
    reading = read(columns(*"ABC2", {"I": 0.6, "1": 0.4}, *"34"), "br")
    assert (reading.text, reading.confidence) == ("ABC2I34", pytest.approx(0.6))


@pytest.mark.parametrize("name", ["britain", "", "@@*##", "@@é"])
def test_an_unknown_format_is_refused_with_the_presets(name):
    with pytest.raises(LpedgeError, match=r"neither a preset .*uk"):
        Formats([name])


def test_presets_are_valid_patterns():
    assert all(Formats(patterns) for patterns in PRESETS.values())
