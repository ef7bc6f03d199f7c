"""Fits the weights that rank gradient peaks, by logistic regression on the training photos."""

import json
from pathlib import Path
from random import random, uniform

import cv2
import numpy as np

from lpedge.vision.profile import Profile
from lpedge.vision.propose import FEATURES, Proposer
from lpedge.vision.pyramid import Pyramid
from training.photos import Photo


def _harder(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """The training plates are large and well lit; those at a gate are not."""
    scale = min(1.3, uniform(48, 130) / photo.boxes[0, 2])
    image = cv2.resize(photo.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if random() < 0.6:
        x, y, width, height = (photo.boxes[0] * scale).astype(int)
        shade = image[max(0, y - height // 2) : y + height * 3 // 2, max(0, x - width // 3) : x + width * 4 // 3]
        shade[:] = shade * uniform(0.2, 0.8)
    return image, photo.boxes * scale


def fit_ranking(photos: list[Photo], weights: Path) -> None:
    proposer, rows, labels = Proposer({"response": 1}), [], []  # which leaves them in the order of their features
    for photo in photos:
        if not len(photo.boxes) or photo.boxes[0, 2] < 60:
            continue
        image, boxes = _harder(photo)
        peaks = np.array(list(proposer.propose(Pyramid().build(image), Profile())), int).reshape(-1, 4)
        size = 2.0 ** peaks[:, 2, None, None]
        near = abs(peaks[:, None, :2] * size - boxes[:, :2] - boxes[:, 2:] / 2) < boxes[:, 2:] * (0.4, 0.5)
        width = boxes[:, 2] / size[:, 0]
        rows.append(proposer.features[: len(peaks)] / 1000)
        labels.append((near.all(axis=2) & (width > 28) & (width < 125)).any(axis=1))
    features, on_plate = np.concatenate(rows), np.concatenate(labels)
    features, importance = np.c_[features, np.ones(len(features))], np.where(on_plate, 15, 1)
    fitted = np.zeros(features.shape[1])
    for _ in range(20):  # Newton's method
        chance = 0.5 + 0.5 * np.tanh(features @ fitted / 2)
        curvature = (features.T * (importance * chance * (1 - chance))) @ features + np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, features.T @ (importance * (on_plate - chance)) - fitted)
    whole = np.round(fitted[:-1] * 1000 / abs(fitted[:-1]).max()).astype(int).tolist()
    (weights / "ranking.json").write_text(json.dumps(dict(zip(FEATURES, whole, strict=True)), indent=1) + "\n")
