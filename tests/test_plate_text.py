import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.errors import LpedgeError
from lpedge.plate_text import checked, comparable, nearly_same, plain, silhouette


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("ab12 cde", "AB12CDE"),
        (" AB–12\u00a0CDE\u200b", "AB12CDE"),
        ("у663уо 750", "Y663YO750"),
        ("ΙΚΥ-1234", "IKY1234"),
        ("ＡＢ１２", "AB12"),
        ("30A-123.45", "30A12345"),
        ("TÜ·AB 12", "TUAB12"),
    ],
)
def test_a_plate_as_people_type_it(typed, expected):
    assert checked(typed) == expected


def test_only_o_and_zero_compare_equal():
    assert comparable("oO0") == "000"
    assert comparable("B1") != comparable("8I")
    assert silhouette("B1") == silhouette("8I")


@pytest.mark.parametrize(
    ("typed", "cause"), [(" - ", "empty"), ("A" * 13, "longer"), ("AB*", r"'\*'"), ("Ж123", "'Ж'")]
)
def test_what_no_camera_could_read_is_refused(typed, cause):
    with pytest.raises(LpedgeError, match=cause):
        checked(typed)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(max_size=12))
def test_normalising_twice_changes_nothing(text):
    assert comparable(plain(text)) == comparable(comparable(text)) == comparable(text)


@pytest.mark.parametrize(
    ("other", "near"), [("ABCD", True), ("ABXD", True), ("BCD", True), ("ABCDE", True), ("BACD", False), ("AB", False)]
)
def test_nearly_same(other, near):
    assert nearly_same("ABCD", other) is nearly_same(other, "ABCD") is near
