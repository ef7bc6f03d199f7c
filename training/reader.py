"""What the reader is shown, and what it is marked on."""

from random import choice, random, uniform

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lpedge.vision.geometry import Outline
from lpedge.vision.read import ALPHABET, SCORE, WINDOW
from training.networks import as_input
from training.optics import photograph
from training.photos import Photo, Subject
from training.studio import Studio, cut, log_uniform, misjudged, outline_of

BATCH, DECOYS = 48, 2
_REAL = 7  # of a batch: more, and the few real plates are learnt by heart

_HOPELESS = 5  # nats: beyond this a view is illegible or mislabelled, and its loss should not drown the others'


def view(subject: Subject) -> tuple[np.ndarray, Outline]:
    """A picture of the subject, and its outline as the refiner might fit it."""
    shape = outline_of(subject.corners)
    smallest = 40 + 5 * min(5, abs(shape.along) / abs(shape.down))  # where the characters can still be told apart
    seen = photograph(subject, log_uniform(smallest, 170), (0.64, 0.75))
    outline = outline_of(seen.corners)
    if random() < 0.14:  # a crop that someone else cut, often too closely, with nothing around it
        inset = uniform(-0.03, 0.03) if len(subject.rows) < 2 else uniform(0, 0.08)
        outline = misjudged(Outline(outline.centre, outline.along * (1 - inset), outline.down), 0.008, 0.03, 0.01)
        x, y, width, height = (max(0, round(value)) for value in outline.box)
        if width * height < 1.35 * abs(outline.along) * abs(outline.down):
            crop = seen.image[y : y + height, x : x + width]
            return crop, Outline.of_box((0, 0, crop.shape[1], crop.shape[0]))
    sloppy = 2 if random() < 0.2 else 1
    outline = Outline(outline.centre, outline.along * (1 + 0.02 * sloppy), outline.down)
    return seen.image, misjudged(outline, 0.016 * sloppy, 0.04 * sloppy, 0.012 * sloppy)


class ReaderLosses:
    def __init__(self, photos: list[Photo], real: list[Subject]) -> None:
        self._studio = Studio(photos, (28, 24), uses=2.5, readable=True)
        self._real = [subject for subject in real if subject.rows]
        self._patches = WINDOW.buffer(BATCH)

    def __call__(self, model: nn.Sequential) -> dict[str, Tensor]:
        real = [choice(self._real) for _ in range(_REAL if self._real else 0)]
        rendered = [self._studio.plate() for _ in range(BATCH - DECOYS - len(real))]
        decoys = [self._studio.decoy() for _ in range(DECOYS)]
        for subject, patch in zip(rendered + real + decoys, self._patches, strict=True):
            cut(WINDOW, *view(subject), patch)
        outputs = model(as_input(self._patches))[:, :, 0].permute(2, 0, 1)  # columns, samples, channels
        upper, lower = (row.log_softmax(2) for row in outputs[:, :, :SCORE].chunk(2, dim=2))

        known = slice(len(rendered))
        rows = [subject.rows[0] for subject in rendered] + ["".join(subject.rows[1:]) for subject in rendered]
        losses = {"rendered": _spelling(torch.cat([upper[:, known], lower[:, known]], 1), rows).sum() / BATCH}
        if real:
            # A model-labelled text is not parted into rows, and only guesses between look-alikes.
            both = _pooled(torch.cat([upper, lower])[:, len(rendered) : -DECOYS])
            texts = [subject.rows[0].replace("O", "0").replace("I", "1") for subject in real]
            losses["real"] = _spelling(both, texts).sum() / BATCH
        is_plate = (torch.arange(BATCH) < BATCH - DECOYS).float()
        losses["score"] = functional.binary_cross_entropy_with_logits(outputs[:, :, SCORE].mean(0), is_plate)
        return losses


def _pooled(columns: Tensor) -> Tensor:
    """Moves the probability of O onto 0, and of I onto 1."""
    digits, letters = ([ALPHABET.index(character) for character in pair] for pair in ("01", "OI"))
    pooled = columns.clone()
    pooled[:, :, digits] = torch.logaddexp(columns[:, :, digits], columns[:, :, letters])
    pooled[:, :, letters] = -50.0
    return pooled


def _spelling(columns: Tensor, texts: list[str]) -> Tensor:
    targets = torch.tensor([ALPHABET.index(character) for text in texts for character in text])
    lengths = [len(text) for text in texts]
    nats = functional.ctc_loss(
        columns.contiguous(), targets, [len(columns)] * len(texts), lengths, reduction="none", zero_infinity=True
    )
    return _HOPELESS * (nats / _HOPELESS).log1p()
