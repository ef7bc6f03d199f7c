"""Counts the ARM instructions that each stage spends on a 1280x720 frame, under qemu.

make arm-instructions [DATA=DIR]

Everything is counted, the interpreter and numpy too. It fails if aarch64 misses the target on the simulated frame or
on the median photo.
"""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.photos import BENCHMARK, labels_of
from lpedge.camera.files import read_image
from lpedge.camera.simulated import SimulatedLane, arrives
from lpedge.records import Image

SIZE = (1280, 720)
TARGET = 40_000_000  # on aarch64
Counts = dict[str, float]  # by stage


def simulated_frame() -> Image:
    """A car at night, when its plate is nearest to 150 pixels wide."""
    lane = SimulatedLane([arrives("KT19 RXA")], size=SIZE, fps=5)
    widths = {number: plate.box[2] for number in range(lane.length) for plate in lane.truth(number) if plate.visible}
    return lane.frame(min(widths, key=lambda number: abs(widths[number] - 150))).pixels


def photos(data: Path) -> Iterator[Image]:
    frames = (read_image(label.image) for label in labels_of(data, BENCHMARK, "tuning"))
    return (frame for frame in frames if frame.shape[::-1] == SIZE)


def count(python: Path, frames: dict[str, Image]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        plugin, counter, saved = (Path(name, file) for file in ("plugin.so", "counter", "frames.npz"))
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", plugin], check=True)
        counter.write_bytes(bytes(8))
        np.savez(saved, **frames)
        settings = {"QEMU_PLUGIN": str(plugin), "INSTRUCTION_COUNTER": str(counter), "PYTHONHASHSEED": "0"}
        command = [python, "-m", "benchmarks.instructions_worker", saved]
        worker = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE)
    if worker.returncode:
        raise click.ClickException(f"{python} failed; counting needs Debian 12's qemu-user, which loads plugins")
    return json.loads(worker.stdout)


def columns_of(counts: dict[str, Counts]) -> dict[str, Counts]:
    """Each stage has its own median, so those need not add up to the median of the whole."""
    columns = {"simulated": counts["simulated"]}
    if real := [stages for name, stages in counts.items() if name != "simulated"]:
        names = {name for stages in real for name in stages}
        columns["median"] = {name: statistics.median(stages.get(name, 0) for stages in real) for name in names}
        columns["worst"] = max(real, key=lambda stages: stages["recognize"])
    return columns


@click.command(help=__doc__)
@click.argument("data", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--python", "pythons", multiple=True, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--photos", "most", type=click.IntRange(1), default=57, show_default=True, help="The most to count.")
def main(data: Path | None, pythons: tuple[Path, ...], most: int) -> None:
    frames = {"simulated": simulated_frame()}
    if data:
        frames |= {f"photo {number}": frame for number, frame in enumerate(islice(photos(data), most))}
    missed = False
    for python in pythons:
        result = count(python, frames)
        columns = columns_of(result["counts"])
        click.echo(f"{result['platform']}, {len(frames) - 1} photos: millions of emulated instructions per frame")
        click.echo(f"{'':12}" + "".join(f"{name:>12}" for name in columns))
        for stage in columns["simulated"]:
            click.echo(f"{stage:12}" + "".join(f"{column.get(stage, 0) / 1e6:12.2f}" for column in columns.values()))
        if result["platform"].startswith("aarch64"):
            missed |= any(column["recognize"] > TARGET for name, column in columns.items() if name != "worst")
    if missed:
        raise click.ClickException(f"recognize takes more than {TARGET:,} instructions on aarch64")


if __name__ == "__main__":
    main()
