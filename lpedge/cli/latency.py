"""`lpedge latency`: how long this box takes from the exposure to the gate."""

import json
import math
from dataclasses import replace
from pathlib import Path

import click
from tqdm import tqdm

from lpedge.camera import CameraSettings
from lpedge.cli._options import unwind_on_signals
from lpedge.errors import LpedgeError
from lpedge.lane import WHOLE_FRAME, LaneSettings
from lpedge.service import measure
from lpedge.service.client import Client, NotRunning
from lpedge.service.config import Config, load_config, make_config
from lpedge.service.document import DEFAULT_PATH
from lpedge.service.latency_report import as_picture, as_text, make_report
from lpedge.service.pictures import check_picture_path, save_picture

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("latency", context_settings={"show_default": True})
@click.option("--config", "config_path", type=_FILE, help=f"The configuration.  [default: {DEFAULT_PATH}, if any]")
@click.option("--live", is_flag=True, help="Take the running service's own figures, from real vehicles.")
@click.option("--simulated", is_flag=True, help="Use the simulated lane instead of the configured camera.")
@click.option("--real-gate", is_flag=True, help="Pulse the configured ports. THE GATE WILL MOVE every few seconds.")
@click.option("--seconds", type=click.FloatRange(1, 3600), default=30, help="How long to measure.")
@click.option("--budget", type=click.FloatRange(0, 60_000, min_open=True), metavar="MS", help="Fail if p99 is over.")
@click.option("--json", "json_path", type=_FILE, default="lpedge-latency.json", help="Where to write the figures.")
@click.option("--plot", "plot_path", type=_FILE, default="lpedge-latency.png", help="Where to draw them.")
def command(
    config_path: Path | None,
    live: bool,
    simulated: bool,
    real_gate: bool,
    seconds: float,
    budget: float | None,
    json_path: Path,
    plot_path: Path,
) -> None:
    """Time each stage from the exposure to the last serial byte and its acknowledgement.

    The pulses go to a stand-in gate on a pty. The real gate moves only with --real-gate.
    """
    if live and (simulated or real_gate):
        raise click.UsageError(
            "--live only reads the running service's figures: leave out --simulated and --real-gate."
        )
    if math.isnan(seconds + (budget or 0)):
        raise click.UsageError("--seconds and --budget take numbers.")
    check_picture_path(plot_path)
    if config_path or live or real_gate or DEFAULT_PATH.exists():
        config = load_config(config_path or DEFAULT_PATH)
    else:
        config = make_config({"camera": {"source": "simulated"}})

    if live:
        measurement = measure.of_live_service(config)
    else:
        if simulated or _camera_is_taken(config):
            config = _on_simulated_lane(config)
        unwind_on_signals()
        with tqdm(total=math.ceil(seconds), unit="s", leave=False, disable=None) as progress:
            measurement = measure.of_trial(config, seconds, real_gate, progress.update)

    report = make_report(measurement, budget)
    click.echo(as_text(report))
    try:
        json_path.write_text(json.dumps(report, indent=2) + "\n")
    except OSError as error:
        raise LpedgeError(f"{json_path}: {error.strerror}") from error
    save_picture(plot_path, as_picture(report))
    click.echo(f"\nWrote {json_path} and {plot_path}.")

    if report["judged"] is None and (budget or not live):
        raise LpedgeError("No pulse has left the box, so there is no latency to judge.")
    if report["within_budget"] is False:
        raise LpedgeError(
            f"p99 is {report['spans_ms'][report['judged']]['p99']:.2f} ms, over the budget of {budget:g} ms."
        )


def _camera_is_taken(config: Config) -> bool:
    if not config.camera.live:
        return False
    try:
        Client(config.state_dir).status()
    except NotRunning:
        return False
    click.echo("The service has the camera, so this uses the simulated lane. --live gives its own figures.", err=True)
    return True


def _on_simulated_lane(config: Config) -> Config:
    camera = CameraSettings("simulated", config.camera.width, config.camera.height, config.camera.fps)
    return replace(config, camera=camera, lane=LaneSettings(WHOLE_FRAME, deadline=config.lane.deadline))
