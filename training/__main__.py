"""`python -m training --data DIR` runs every round on two cores. Stopped, it resumes from its last checkpoint."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from lpedge.vision.network import WEIGHTS
from training.rounds import ROUNDS, Round

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--data", type=_FOLDER, required=True, help="A folder of labelled sets of training photos.")
@click.option("--fonts", type=_FOLDER, help="Where the two GL-Nummernschild fonts are.  [default: fonts beside DATA]")
@click.option("--work", type=_FOLDER, default="scratch/training", show_default=True, help="For checkpoints.")
@click.option("--out", type=_FOLDER, default=WEIGHTS, help="For the finished weights.  [default: the package's own]")
@click.option("--share", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales the number of steps.")
def main(data: Path, fonts: Path | None, work: Path, out: Path, share: float) -> None:
    """Rebuild lpedge's weights from training photos and rendered plates."""
    for number in range(1, ROUNDS + 1):
        latest = Round(number, data, fonts or data.resolve().parent / "fonts", work, share)
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(latest.run, ["finder", "reader"]))
    out.mkdir(parents=True, exist_ok=True)
    for name in ("ranking.json", "screen.npz", "verifier.npz", "reader.npz"):
        shutil.copy(latest.weights / name, out)
    click.echo(f"The new weights are in {out}")


if __name__ == "__main__":
    main()
