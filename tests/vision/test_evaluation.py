import json
from pathlib import Path

import pytest

from lpedge.errors import LpedgeError
from lpedge.vision.evaluation import Score, overlap, table
from lpedge.vision.labels import Label, LabelledPlate, read_labels

BOX, ELSEWHERE = (10, 10, 100, 20), (300, 300, 100, 20)
CORNERS = ((10, 10), (110, 10), (110, 30), (10, 30))
GOOD = '{"image": "a.jpg", "plates": [{"box": [10, 10, 100, 20], "text": "ab-O1"}]}'


def label(*boxes, text=None):
    return Label(Path(), tuple(LabelledPlate(box, CORNERS) for box in boxes), frozenset([text] if text else []))


def test_overlap_is_intersection_over_union():
    assert overlap(BOX, (60, 10, 100, 20)) == pytest.approx(1 / 3)
    assert overlap(BOX, BOX) == 1
    assert overlap(BOX, ELSEWHERE) == 0


def test_each_measure_on_a_worked_example():
    score = Score()
    score.add_boxes(label(BOX), [BOX], [[(x + 3, y + 4) for x, y in CORNERS]])
    score.add_boxes(label(BOX), [ELSEWHERE, (10, 10, 50, 20)])  # an overlap of exactly a half is a hit
    score.add_boxes(label(BOX), [(10, 10, 49, 20)])
    score.add_boxes(label(BOX), [])
    for boxes in ([], [], [], [BOX, ELSEWHERE]):
        score.add_boxes(label(), boxes)
    score.add_boxes(Label(Path(), None, frozenset()), [BOX])
    for text in ("AB0", "ABO", "AB", None, "AB00"):
        score.add_text(label(BOX, text="AB0"), text)
    score.add_text(label(BOX), "UNLABELLED")
    assert {name: value for name, value in score.figures().items() if value is not None} == pytest.approx(
        {
            "found": 0.5,
            "first_box": 0.25,
            "overlap": 0.75,
            "corner_error": 0.05,
            "unmatched_boxes": 0.5,
            "read": 0.4,
            "false_alarms": 0.25,
        }
    )


def test_one_box_cannot_find_two_plates():
    score = Score()
    score.add_boxes(label(BOX, (12, 10, 100, 20)), [BOX])
    assert score.figures()["found"] == 0.5


def test_pooling_weighs_photos_not_folders():
    small, large, pooled = Score(), Score(), Score()
    small.add_boxes(label(BOX), [])
    for _ in range(3):
        large.add_boxes(label(BOX), [BOX])
    pooled.include(small)
    pooled.include(large)
    assert table([("small", small), ("pooled", pooled)]).split("\n") == [
        "        images  found  first box  overlap  unmatched boxes",
        "small        0   0.0%       0.0%        -             0.00",
        "pooled       0  75.0%      75.0%    1.000             0.00",
    ]


def test_labels_saved_on_windows_read_the_same(tmp_path):
    (tmp_path / "labels.jsonl").write_text(f"\ufeff{GOOD}\r\n\r\n", encoding="utf-8")
    assert read_labels(tmp_path) == [Label(tmp_path / "a.jpg", (LabelledPlate(BOX, None),), frozenset(["AB01"]))]


def test_every_third_photo_is_held_out(tmp_path):
    (tmp_path / "labels.jsonl").write_text("\n".join(json.dumps({"image": str(n), "plates": []}) for n in range(7)))
    assert [entry.image.name for entry in read_labels(tmp_path, "held-out")] == ["2", "5"]
    assert [entry.image.name for entry in read_labels(tmp_path, "tuning")] == ["0", "1", "3", "4", "6"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not one JSON object"),
        ("[]", '"image"'),
        ('{"image": "b.jpg"}', '"plates"'),
        ('{"image": "b.jpg", "plates": [[1, 2, 3, 4]]}', '"plates"'),
        ('{"image": "b.jpg", "plates": [{"box": [1, 2, 3]}]}', '"box"'),
        ('{"image": "b.jpg", "plates": [{"box": [1, 2, 0, 4]}]}', '"box"'),
        ('{"image": "b.jpg", "plates": [{"box": [1, 2, NaN, 4]}]}', '"box"'),
        ('{"image": "b.jpg", "plates": [{"box": [1, 2, 3, 4], "corners": [[1, 2]]}]}', '"corners"'),
        ('{"image": "b.jpg", "plates": null, "text": 123}', '"text"'),
        (GOOD, "labelled twice"),
    ],
)
def test_a_bad_label_is_named_with_its_line(tmp_path, line, cause):
    (tmp_path / "labels.jsonl").write_text(f"{GOOD}\n{line}\n")
    with pytest.raises(LpedgeError, match=rf"labels\.jsonl, line 2: .*{cause}"):
        read_labels(tmp_path)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"", "no label"), (b"\xff\xfe{", "UTF-8")])
def test_an_unusable_label_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "labels.jsonl").write_bytes(content)
    with pytest.raises(LpedgeError, match=rf"labels\.jsonl: .*{cause}"):
        read_labels(tmp_path)
