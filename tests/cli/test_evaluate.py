import json

import cv2
import numpy as np
import pytest

from lpedge import Recognizer
from tests.cli.photos import car, lpedge, save

SCENE, BOX = car()
GREY = cv2.cvtColor(SCENE, cv2.COLOR_BGR2GRAY)


def labelled(folder, *photos):
    lines = []
    for number, (picture, plates) in enumerate(photos):
        save(folder / "images" / f"{number}.png", picture)
        lines.append(json.dumps({"image": f"images/{number}.png", "plates": plates}))
    (folder / "labels.jsonl").write_text("\n".join(lines))
    return folder


@pytest.fixture
def cars(tmp_path):
    return labelled(tmp_path / "cars", *[(GREY, [{"box": BOX}])] * 2, (GREY, [{"box": [0, 0, 50, 10]}]))


def figures(*arguments):
    run = lpedge("evaluate", "--json", "--method", "mcmc", *arguments)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


def test_folders_are_scored_apart_and_pooled(tmp_path, cars):
    empty = labelled(tmp_path / "empty", (np.zeros_like(GREY), []), (GREY, []))
    result = figures(cars, empty)
    assert result["folders"][str(cars)]["found"] == pytest.approx(2 / 3)
    assert result["folders"][str(cars)]["false_alarms"] is None
    pooled = result["pooled"]
    assert (pooled["images"], pooled["false_alarms"], pooled["counts"]["found"]) == (5, 0.5, 3)
    assert pooled["locate_ms"] > 0


@pytest.mark.parametrize(("part", "images", "found"), [("tuning", 2, 1), ("held-out", 1, 0)])
def test_a_part_can_be_scored_alone(cars, part, images, found):
    pooled = figures("--part", part, cars)["pooled"]
    assert (pooled["images"], pooled["found"]) == (images, found)


def test_crops_go_to_the_reader(tmp_path):
    x, y, width, height = map(round, BOX)
    crop = GREY[y : y + height, x : x + width]
    texts = Recognizer().read(crop).text, "WRONG"
    crops = labelled(tmp_path, *((crop, [{"box": [0, 0, width, height], "text": text}]) for text in texts))
    pooled = figures(crops)["pooled"]
    assert (pooled["crops_read"], pooled["found"], pooled["read"]) == (0.5, None, None)


def test_a_missing_photo_is_named_and_the_rest_are_scored(cars):
    (cars / "images" / "2.png").unlink()
    run = lpedge("evaluate", "--method", "mcmc", cars)
    assert (run.returncode, run.stderr) == (1, f"{cars}/images/2.png: No such file or directory\n")
    assert run.stdout.splitlines()[1].split()[:3] == [str(cars), "2", "100.0%"]


def test_a_folder_without_labels_stops_it(tmp_path, cars):
    run = lpedge("evaluate", cars, tmp_path)
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr == f"Error: {tmp_path}/labels.jsonl: No such file or directory\n"
