"""Turns the training photos' loose boxes and partial texts into exact outlines and more texts."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lpedge.vision import cascade
from lpedge.vision.geometry import Outline
from lpedge.vision.profile import Profile
from lpedge.vision.read import Reader
from training.finder import octaves_of
from training.photos import Photo, Subject, box_corners
from training.studio import misjudged, outline_of

_LOOSE = {"openlpr": (0.92, 0.76)}  # the share of its box that a plate fills there, across and down
_SAME_CAR = 3  # the most pictures of one registration that teach its text
ALIKE = str.maketrans("OI", "01")  # which the labels only guess at


def _boxed(photos: list[Photo]) -> Iterator[tuple[Subject, np.ndarray]]:
    for photo in photos:
        for box, text in zip(photo.boxes, photo.texts, strict=True):
            if box[2] >= 44 and 0.9 < box[2] / box[3] < 7:
                size = box[2:] * np.float32(_LOOSE.get(photo.source, (0.96, 0.9)))
                corners = box_corners(np.r_[box[:2] + (box[2:] - size) / 2, size])
                subject = Subject(photo.image, corners, (text,) if text else (), trust=0.0)
                if subject.levels()[1] > 7:  # some are blanked out, or lost in glare
                    yield subject, box


def boxed_plates(photos: list[Photo]) -> list[Subject]:
    """The labelled plates large enough to learn from. Their corners are too rough to teach an outline."""
    return [subject for subject, _ in _boxed(photos)]


def outlined_plates(photos: list[Photo], weights: Path) -> list[Subject]:
    """As `boxed_plates`, but outlined by the refiner wherever several fits agree with each other and with the box."""
    locator, subjects = cascade.Locator(cascade.Settings(), None, 0, weights), []
    for subject, box in _boxed(photos):
        octaves = octaves_of(subject.image)
        rough = locator.examine(octaves, outline_of(subject.corners), Profile()).outline
        starts = [misjudged(rough, 0.04, 0.07, 0.02) for _ in range(4)]
        fits = np.float32([locator.examine(octaves, start, Profile()).outline.corners for start in starts])
        corners = np.median(fits, axis=0)
        low, high = (corners.min(axis=0) - box[:2]) / box[2:], (corners.max(axis=0) - box[:2]) / box[2:]
        inside = (low > (-0.06, -0.15)).all() and (high < (1.06, 1.15)).all() and (high - low > (0.75, 0.5)).all()
        if inside:
            steady = np.abs(fits - corners).mean() < 0.012 * box[2]
            subject.corners, subject.trust = corners, 0.6 if steady else 0.25
        subjects.append(subject)
    return subjects


def plausible(label: str, read: str) -> bool:
    """A model-labelled text that is longer or shorter than ours has most often taken in a band or lost a row."""
    label, read = label.translate(ALIKE), read.translate(ALIKE)
    return len(label) == len(read) and sum(a != b for a, b in zip(label, read, strict=True)) <= 2


def texted_plates(outlined: list[Subject], weights: Path, guess: bool = True) -> list[Subject]:
    """The outlined plates whose label is plausible and, with `guess`, those the reader is sure of from all sides."""
    reader, seen, subjects = Reader(weights=weights), Counter[str](), []
    for subject in outlined:
        if not subject.trust:
            continue
        octaves, outline = octaves_of(subject.image), outline_of(subject.corners)
        views: list[Outline] = [outline, *(misjudged(outline, 0.015, 0.04, 0.01) for _ in range(3))]
        readings = [reader.read(octaves, view) for view in views]
        texts = {reading.text.translate(ALIKE) for reading in readings}
        sure = guess and len(texts) == 1 and np.mean([reading.confidence for reading in readings]) > 0.85
        if sure:
            text = readings[0].text
        elif subject.rows and any(plausible(subject.rows[0], reading.text) for reading in readings):
            text = subject.rows[0]
        else:
            continue
        seen[text] += 1
        if seen[text] <= _SAME_CAR:
            subjects.append(Subject(subject.image, subject.corners, (text,)))
    return subjects
