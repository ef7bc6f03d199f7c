import dataclasses
import json
import os
import pty
import termios

import cv2
import numpy as np
import pytest

from lpedge import Plate
from lpedge.vision.evaluation import overlap
from tests.cli.photos import car, lpedge, save

SCENE, BOX = car()


def detect(*arguments):
    run = lpedge("detect", "--json", *arguments)
    return run, [json.loads(line) for line in run.stdout.splitlines()]


@pytest.mark.parametrize("method", ["cascade", "mcmc"])
def test_json_gives_every_field_of_a_plate(tmp_path, method):
    photo = save(tmp_path / "Straße 車.JPG", SCENE)
    run, [line] = detect("--method", method, "--budget", 600, photo)
    assert (run.returncode, run.stderr, line["image"]) == (0, "", str(photo))
    plate = line["plates"][0]
    assert list(plate) == [field.name for field in dataclasses.fields(Plate)]
    assert overlap(plate["box"], BOX) > 0.5
    assert (plate["colour"], plate["iterations"]) == ("white", 600)


def test_a_photo_without_colour_gives_light_or_dark(tmp_path):
    _, [line] = detect("--method", "mcmc", save(tmp_path / "a.png", cv2.cvtColor(SCENE, cv2.COLOR_BGR2GRAY)))
    assert line["plates"][0]["colour"] == "light"


def test_a_folder_comes_in_order_and_each_bad_file_gets_one_line(tmp_path):
    photos = [save(tmp_path / f"{number}.png", SCENE if number % 3 else SCENE[:2, :2]) for number in range(1, 22)]
    photos.append(save(tmp_path / "later" / "1.png", SCENE))
    save(tmp_path / ".thumbnails" / "1.png", SCENE)
    (tmp_path / "notes.txt").write_text("no photo")
    (tmp_path / "5 cut\nshort.jpg").write_bytes(cv2.imencode(".jpg", SCENE)[1][:3000])
    (tmp_path / "empty").mkdir()
    run, lines = detect("--method", "mcmc", tmp_path / "gone.jpg", tmp_path / "empty", tmp_path)
    assert [line["image"] for line in lines] == list(map(str, photos))
    assert [line["plates"] for line in lines[:21]] == [lines[-1]["plates"], lines[-1]["plates"], []] * 7
    assert run.returncode == 1
    assert run.stderr.replace(f"{tmp_path}/", "").splitlines() == [
        "empty: the folder holds no photo or video",
        "gone.jpg: No such file or directory",
        "5 cut\\nshort.jpg: the picture is truncated or damaged",
    ]


def test_annotating_replaces_no_file(tmp_path):
    photos = [save(tmp_path / name, SCENE) for name in ("a.jpg", "a.png", "other/a.jpg")]
    before = [photo.read_bytes() for photo in photos]
    assert detect("--method", "mcmc", "--annotate", tmp_path, *photos)[0].returncode == 0
    assert [photo.read_bytes() for photo in photos] == before
    made = sorted(tmp_path.glob("a-*"))
    assert [path.name for path in made] == ["a-2.jpg", "a-3.jpg", "a-4.jpg"]
    assert all(cv2.absdiff(cv2.imread(str(path)), SCENE).max() > 100 for path in made)


def test_a_second_run_does_not_take_the_first_ones_pictures_for_photos(tmp_path):
    save(tmp_path / "monday" / "a.jpg", SCENE)
    for _ in range(2):
        assert len(detect("--method", "negentropy", "--annotate", tmp_path / "seen", tmp_path)[1]) == 1
    assert sorted(os.listdir(tmp_path / "seen")) == ["monday_a-2.jpg", "monday_a.jpg"]


def test_each_stage_saves_a_picture(tmp_path):
    detect("--method", "negentropy", "--stages", tmp_path / "stages", save(tmp_path / "a.jpg", SCENE))
    pictures = sorted((tmp_path / "stages").glob("a-?-*.png"))
    assert "entropy grow choose" in " ".join(path.stem.split("-")[2] for path in pictures)
    assert all(cv2.imread(str(path)) is not None for path in pictures)


def test_a_video_gives_a_line_a_frame_and_a_picture_of_each_plate(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, SCENE.shape[1::-1])
    for frame in (np.zeros_like(SCENE), SCENE, SCENE):
        writer.write(frame)
    writer.release()
    _, lines = detect("--method", "mcmc", "--annotate", tmp_path / "out", tmp_path / "clip.avi")
    assert [(line["frame"], line["seconds"], bool(line["plates"])) for line in lines] == [
        (0, 0, False),
        (1, 0.1, True),
        (2, 0.2, True),
    ]
    assert sorted(os.listdir(tmp_path / "out")) == ["clip-000001.jpg", "clip-000002.jpg"]


def test_a_parameter_reaches_the_method(tmp_path):
    photo = save(tmp_path / "a.jpg", SCENE)
    assert ", white, " in lpedge("detect", "--method", "mcmc", photo).stdout
    assert lpedge("detect", "--method", "mcmc", "--set", "least_score=.999", photo).stdout == f"{photo}: no plate\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "peaks"], "NAME=VALUE"),
        (["--set", "peeks=3"], "peeks"),
        (["--set", "peaks=many"], "peaks"),
        (["--method", "mcmc", "--set", "width_sigma=0,5"], "width_sigma must be a number"),
        (["--format", "%%"], "%%"),
        (["--annotate", "/dev/null/out"], "Not a directory"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, options, cause):
    run = lpedge("detect", *options, save(tmp_path / "a.jpg", SCENE))
    assert run.returncode != 0 and not run.stdout
    assert cause in run.stderr and "Traceback" not in run.stderr


def test_a_terminal_shows_progress(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    run = lpedge("detect", "--method", "negentropy", save(tmp_path / "a.jpg", SCENE), stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"0/1" in shown.read(4096)
    assert "0/1" not in run.stdout
