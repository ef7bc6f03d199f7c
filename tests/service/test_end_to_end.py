"""The installed commands with the real recognizer, on real clips and on the simulated lane."""

import json

import cv2
import pytest

from lpedge.plate_text import comparable
from lpedge.store import Entry
from tests.service.box import ROOT, lpedge

VIDEOS = ROOT.parent / "shared/data/dev/video"
LORRY, LEAVER = "Y663YO750", "E515TY123"

needs_videos = pytest.mark.skipif(not VIDEOS.is_dir(), reason=f"the clips are not part of the project: {VIDEOS}")


def play(box, name, listed):
    box.plates.add(map(Entry, listed), origin="test")
    box.configure(camera={"source": str(VIDEOS / name)}, lane=None)
    result = lpedge("run", "--config", box.path)
    assert result.returncode == 0, result.stderr
    assert LORRY[:4] not in result.stderr and LEAVER[:4] not in result.stderr
    return [(comparable(plate or ""), decision, reason) for plate, decision, reason in box.decisions()]


@needs_videos
def test_listed_lorry_gets_one_pulse(box):
    assert play(box, "test.mp4", [LORRY]) == [(comparable(LORRY), "granted", "listed")]
    box.wait_for_pulses(1)


@needs_videos
def test_unlisted_lorry_gets_none(box):
    assert play(box, "test.mp4", []) == [(comparable(LORRY), "denied", "not_listed")]
    assert box.pulses == 0


@needs_videos
def test_listed_car_that_drives_away_gets_none(box):
    decisions = play(box, "problem.mp4", [LEAVER])
    assert (comparable(LEAVER), "denied") in [decision[:2] for decision in decisions]
    assert box.pulses == 0


def test_demo_opens_for_the_resident_and_the_courier_only(tmp_path):
    result = lpedge("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("granted") == result.stdout.count("the gate opens") == 2
    assert "not listed" in result.stdout and "departing" in result.stdout
    assert cv2.imread(str(tmp_path / "lpedge-demo.jpg")).shape == (720, 1280, 3)


def test_latency_on_the_simulated_lane_names_the_recognizer_s_stages(box):
    result = lpedge("latency", "--config", box.path, "--simulated", "--seconds", 4, cwd=box.folder)
    assert result.returncode == 0, result.stderr
    report = json.loads((box.folder / "lpedge-latency.json").read_text())
    assert {"refine", "read"} <= report["stages_ms"].keys()
    assert box.relay.received == b""
