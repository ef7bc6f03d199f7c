"""What the screen and the verifier are shown, and what they are marked on."""

import cmath
from math import log
from random import choice, gauss, random, uniform

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lpedge.vision import screen, verify
from lpedge.vision._kernels.patches import cut_around
from lpedge.vision.geometry import Outline
from lpedge.vision.pyramid import Pyramid
from training.networks import as_input
from training.optics import photograph
from training.photos import Subject
from training.studio import Studio, cut, log_uniform, misjudged, outline_of


def _varied(patch: np.ndarray) -> np.ndarray:
    """Scenery is still scenery when mirrored or in negative."""
    return patch[:, :: choice([1, -1])] * (-1 if random() < 0.2 else 1)


def _scored(logits: Tensor, positives: int) -> Tensor:
    truth = torch.where(torch.arange(len(logits)) < positives, 0.998, 0.002)
    return functional.binary_cross_entropy_with_logits(logits, truth)


class ScreenLosses:
    _PLATES, _DECOYS, _GLANCES, _SCENERY = 20, 3, 3, 91  # each picture is glanced at from several places

    def __init__(self, studio: Studio, real: list[Subject], scenery: list[np.ndarray]) -> None:
        self._studio, self._real, self._scenery = studio, real, scenery

    def __call__(self, model: nn.Sequential) -> dict[str, Tensor]:
        subjects = [choice(self._real) if random() < 0.35 else self._studio.plate() for _ in range(self._PLATES)]
        subjects += [self._studio.decoy() for _ in range(self._DECOYS)]
        patches = np.empty((len(subjects) * self._GLANCES + self._SCENERY, screen.HEIGHT, screen.WIDTH), np.int16)
        unused, targets, trust = iter(patches), [], []
        for subject in subjects:
            shape = outline_of(subject.corners)
            width = log_uniform(28, min(120, 65 * abs(shape.along) / abs(shape.down)))
            seen = self._at_octave(subject, width)
            outline = outline_of(seen.corners)
            for _ in range(self._GLANCES):
                peak = outline.at(gauss(0, min(0.18, 0.03 + width / 600)), gauss(0, 0.17))
                if width < 52:  # a plate smaller than the proposer's window may lie anywhere inside it
                    peak += complex(uniform(-0.5, 0.5), uniform(-0.2, 0.2)) * (52 - width)
                x, y = np.clip([round(peak.real), round(peak.imag)], 0, np.array(seen.image.shape[::-1]) - 1).tolist()
                cut_around(seen.image, x, y, next(unused))
                targets.append(_screen_target(outline, complex(x, y)))
                trust.append(subject.trust)
        for patch in unused:
            patch[:] = _varied(choice(self._scenery))
        outputs, positives = model(as_input(patches)).flatten(1), self._PLATES * self._GLANCES
        errors = functional.smooth_l1_loss(
            outputs[:positives, 1:7], torch.tensor(targets[:positives]), reduction="none", beta=0.2
        )
        outline_loss = (errors.mean(1) * torch.tensor(trust[:positives])).mean()
        return {"score": _scored(outputs[:, 0], positives), "outline": outline_loss}

    @staticmethod
    def _at_octave(subject: Subject, width: float) -> Subject:
        if width > 60 or (width > 44 and random() < 0.6):
            return photograph(subject, width, (0.5 + 48 / width, 1.9))
        seen = photograph(subject, 2 * width, (0.3 + 48 / width, 2.5))  # a larger plate, seen one octave down
        return Subject(cv2.resize(seen.image, None, fx=0.5, fy=0.5), seen.corners / 2)


def _screen_target(outline: Outline, peak: complex) -> list[float]:
    shift = (outline.centre - peak) / screen.SHIFT
    return [
        shift.real,
        shift.imag,
        log(abs(outline.along) / screen.USUAL_WIDTH) / screen.GROWTH,
        log(abs(outline.down) / screen.USUAL_HEIGHT) / screen.GROWTH,
        cmath.phase(outline.along) / screen.TURN,
        cmath.phase(outline.down / 1j) / screen.TURN,
    ]


def first_guess(outline: Outline) -> Outline:
    """As the screen, an earlier fit or a person's rough box would have it."""
    kind = random()
    if kind < 0.15:
        outline = Outline.of_box(outline.box)
    return misjudged(outline, 0.025, 0.05, 0.02) if kind > 0.62 else misjudged(outline, 0.085, 0.14, 0.055)


def _cut_off(seen: Subject) -> Subject:
    """The plate partly out of the frame. Its side is put just beyond the edge, which tells the reader to leave it."""
    axis, far, outline = int(random() < 0.3), random() < 0.5, outline_of(seen.corners)
    if abs(cmath.phase(outline.along)) > 0.1:
        return seen
    kept = uniform(0.1 + 0.1 * axis, 0.5) * (1 if far else -1)
    point = outline.at(0, kept) if axis else outline.at(kept, 0)
    edge, corners = round(point.imag if axis else point.real), seen.corners.copy()
    span = slice(edge) if far else slice(edge, None)
    corners[:, axis] = corners[:, axis].clip(None, edge + 2) if far else (corners[:, axis] - edge).clip(-2)
    return Subject(seen.image[span] if axis else seen.image[:, span], corners)


class VerifierLosses:
    _PLATES, _DECOYS, _SCENERY = 36, 8, 20

    def __init__(self, studio: Studio, real: list[Subject], scenery: list[tuple[list[np.ndarray], Outline]]) -> None:
        self._studio, self._real, self._scenery = studio, real, scenery
        self._patches = verify.WINDOW.buffer(self._PLATES + self._DECOYS + self._SCENERY)

    def __call__(self, model: nn.Sequential) -> dict[str, Tensor]:
        subjects = [choice(self._real) if random() < 0.33 else self._studio.plate() for _ in range(self._PLATES)]
        subjects += [self._studio.decoy() for _ in range(self._DECOYS)]
        unused, corners = iter(self._patches), []
        window = verify.WINDOW
        for subject in subjects:
            seen = photograph(subject, log_uniform(30 if random() < 0.4 else 44, 140), (1.0, 1.25))
            if random() < 0.05:
                seen = _cut_off(seen)
            guess = first_guess(outline_of(seen.corners))
            cut(window, seen.image, guess, next(unused))
            corners.append([guess.place_of(complex(x, y)) for x, y in seen.corners.tolist()])
        for patch in unused:
            octaves, outline = choice(self._scenery)
            window.cut(octaves, misjudged(outline, 0.06, 0.1, 0.04), patch)
            patch[:] = _varied(patch)
        evidence = model(as_input(self._patches))
        in_patch = torch.tensor(corners[: self._PLATES]) * torch.tensor([window.plate_width, window.plate_height])
        in_patch += torch.tensor([window.width, window.height]) / 2
        trust = torch.tensor([subject.trust for subject in subjects[: self._PLATES]])
        return {
            "score": 3 * _scored(evidence[:, verify.SCORE].mean((1, 2)), self._PLATES),
            "sides": (_side_losses(evidence[: self._PLATES], in_patch) * trust).mean(),
        }


def _side_losses(evidence: Tensor, corners: Tensor) -> Tensor:
    """Per plate, the divergence of each strip's profile from a narrow bump where the side really crosses it."""
    total = torch.zeros(len(evidence))
    for side, (first, second) in enumerate([(0, 3), (1, 2), (0, 1), (3, 2)]):
        logits = evidence[:, 8 * side : 8 * side + 8]
        profiles = (logits.permute(0, 2, 3, 1) if side < 2 else logits.permute(0, 3, 2, 1)).flatten(2).log_softmax(2)
        across, along = (0, 1) if side < 2 else (1, 0)
        start, end = corners[:, first, :, None], corners[:, second, :, None]
        strips = torch.arange(profiles.shape[1]) * 8 + 4
        progress = (strips - start[:, along]) / (end[:, along] - start[:, along])
        crossing = start[:, across] + progress * (end[:, across] - start[:, across])
        bump = (-((torch.arange(profiles.shape[2]) + 0.5 - crossing[:, :, None]) ** 2) / (2 * 0.7**2)).log_softmax(2)
        on_side = ((strips > start[:, along] - 5) & (strips < end[:, along] + 5)).float()
        divergence = (bump.exp() * (bump - profiles)).sum(2)
        total = total + (divergence * on_side).sum(1) / on_side.sum(1).clamp(min=1) / 4
    return total


def octaves_of(image: np.ndarray) -> list[np.ndarray]:
    return Pyramid().build(image)
