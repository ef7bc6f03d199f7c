"""The rounds of training. Each starts from the last one's weights, and uses them to prepare better data."""

import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from training import fitting, lettering, mining, networks, real
from training.descent import Losses, descend, load
from training.finder import ScreenLosses, VerifierLosses
from training.photos import Photo, load_photos
from training.ranking import fit_ranking
from training.reader import ReaderLosses
from training.studio import Studio

STEPS = {
    "screen": (3000, 7000, 2500, 12000),
    "verifier": (6000, 9000, 5500),  # a fourth round fitted no better, and raised more false alarms
    "reader": (8000, 6500, 9000, 22000),
}
RATES = {"screen": (1.0, 0.7, 0.2, 0.5), "verifier": (1.0, 0.7, 0.3), "reader": (1.0, 0.7, 0.5, 0.55)}
ROUNDS = 4


@dataclass(frozen=True)
class Round:
    number: int  # from 1
    data: Path
    fonts: Path
    work: Path
    share: float = 1.0  # of the full number of steps

    @property
    def weights(self) -> Path:
        return self.work / f"round-{self.number}"

    @property
    def earlier(self) -> Path | None:
        return self.work / f"round-{self.number - 1}" if self.number > 1 else None

    def run(self, part: str) -> None:
        """`part` is finder or reader. Each takes one core, and neither needs the other's weights of this round."""
        finished = self.weights / f"{part}.done"
        if finished.exists():
            return
        self.weights.mkdir(parents=True, exist_ok=True)
        cv2.setNumThreads(1)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        for seed in (random.seed, np.random.seed, torch.manual_seed, cv2.setRNGSeed):
            seed(self.number)
        lettering.add_font_folder(self.fonts)
        {"finder": self._finder, "reader": self._reader}[part](load_photos(self.data))
        finished.touch()

    def _train(self, name: str, losses: Losses, fitted: tuple[float, ...] = ()) -> nn.Sequential:
        model = getattr(networks, name)()
        if self.earlier:
            load(model, self.earlier / f"{name}.pt")
        steps = max(2, round(STEPS[name][self.number - 1] * self.share))
        descend(model, losses, steps, self.weights / f"{name}.pt", RATES[name][self.number - 1])
        networks.export(model, self.weights / f"{name}.npz", fitted)
        return model

    def _finder(self, photos: list[Photo]) -> None:
        taught = [photo for photo in photos if not photo.held_out]
        studio = Studio(photos, (130, 75), uses=5)
        fit_ranking(taught, self.weights)
        plates = real.outlined_plates(taught, self.earlier) if self.earlier else real.boxed_plates(taught)
        judge = mining.Judge(self.earlier) if self.earlier else None
        self._train("screen", ScreenLosses(studio, plates, mining.scenery_for_screen(taught, self.weights, judge)))
        if self.earlier and self.number > len(STEPS["verifier"]):
            shutil.copy(self.earlier / "verifier.npz", self.weights)
            return
        losses = VerifierLosses(studio, plates, mining.scenery_for_verifier(taught, self.weights, judge))
        verifier = self._train("verifier", losses, fitting.FIRST_POSTERIOR)
        networks.export(verifier, self.weights / "verifier.npz", fitting.fit_posterior(studio, self.weights))

    def _reader(self, photos: list[Photo]) -> None:
        if not self.earlier:  # real plates have no outlines yet
            self._train("reader", ReaderLosses(photos, []), (1.0,))
            return
        taught, held_out = ([photo for photo in photos if photo.held_out == side] for side in (False, True))
        plates = real.texted_plates(real.outlined_plates(taught, self.earlier), self.earlier)
        print(f"{len(plates)} real plates have a text", flush=True)
        reader = self._train("reader", ReaderLosses(photos, plates), (1.0,))
        cars = real.texted_plates(real.outlined_plates(held_out, self.earlier), self.earlier, guess=False)
        networks.export(reader, self.weights / "reader.npz", [fitting.fit_temperature(cars, self.weights)])
