"""`lpedge gate`: the gate and the running service, by hand."""

import json
import time
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lpedge.cli._options import config_option, config_path_option, origin, unwind_on_signals
from lpedge.errors import LpedgeError

if TYPE_CHECKING:
    from lpedge.service.config import Config

# Each subcommand imports what it needs, because `off` has a relay waiting for it.


@click.group("gate")
def command() -> None:
    """Test the gate, and ask the running service how it is."""


@command.command()
@config_option
@click.option("--output", metavar="NAME", help="Only this output. By default all that open the gate.")
def test(config: "Config", output: str | None) -> None:
    """Send one pulse. THE GATE WILL MOVE. It is logged, and works whether or not the service runs."""
    from lpedge.service.client import Client, NotRunning
    from lpedge.service.lone_pulse import lone_pulse

    try:
        deliveries = Client(config.state_dir).pulse(origin(), output)
    except NotRunning:
        unwind_on_signals()
        deliveries = lone_pulse(config, origin(), output)
    for delivery in deliveries:
        click.echo(": ".join(filter(None, (delivery["output"], delivery["outcome"], delivery["detail"]))))
    if any(delivery["outcome"] not in ("sent", "acknowledged") for delivery in deliveries):
        raise LpedgeError("The pulse did not get through on every output.")


@command.command()
@config_path_option
def off(config_path: Path) -> None:
    """Switch every relay off. systemd runs this when the service stops or dies."""
    from lpedge.service.relay_off import switch_off

    if problems := switch_off(config_path):
        raise LpedgeError("\n".join(problems))


@command.command()
@config_path_option
@click.option("--json", "as_json", is_flag=True, help="Everything, as one JSON object.")
def status(config_path: Path, as_json: bool) -> None:
    """Whether the gate is armed, and what is wrong. The exit status is 1 if the box is not healthy."""
    from lpedge.service.client import Client
    from lpedge.service.config import load_config
    from lpedge.service.document import ConfigError, read_document, state_dir_of

    zone = None
    try:
        config = load_config(config_path)
        state, zone = Client(config.state_dir).status(), config.lane.timezone
    except ConfigError as mistake:  # the service runs on with its old settings, and that is when people ask
        try:
            state = Client(state_dir_of(config_path, read_document(config_path))).status()
        except LpedgeError:
            raise mistake from None
        state["problems"]["file"], state["healthy"] = str(mistake), False
    if as_json:
        click.echo(json.dumps(state))
    else:
        camera = state["camera"]
        lines = [
            ("gate", f"armed, mode {state['mode']}" if state["armed"] else f"not armed: {state['why_not_armed']}"),
            ("camera", f"{camera['name']}: {camera['frames']} frames, {camera['dropped']} dropped"),
            *(("output", f"{o['name']}: {'connected' if o['connected'] else 'down'}") for o in state["outputs"]),
            ("clock", f"{_local(state['clock']['time'], zone)} ({state['clock']['source']})"),
            *(("PROBLEM", f"{part}: {text}") for part, text in state["problems"].items()),
            *(("alarm", f"{part}: {text}") for part, text in state["alarms"].items()),
            *(("warning", f"{part}: {text}") for part, text in state["warnings"].items()),
        ]
        click.echo("\n".join(f"{name:9}{text}" for name, text in lines))
    click.get_current_context().exit(0 if state["healthy"] else 1)


@command.command()
@config_option
def reload(config: "Config") -> None:
    """Have the service read its configuration again. Unlike SIGHUP, this says whether it worked."""
    from lpedge.service.client import Client

    Client(config.state_dir).reload(origin())
    click.echo("The new settings are in force.")


@command.command("set-clock")
@config_option
@click.argument("when", type=click.DateTime(["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"]), required=False, metavar="[WHEN]")
def set_clock(config: "Config", when: datetime | None) -> None:
    """Tell the service the time, such as "2027-03-14 09:30" in the site's time zone.

    Without WHEN, vouch for the system's clock. Either holds until the box restarts or synchronises.
    """
    from lpedge.service.client import Client

    seconds = when.replace(tzinfo=config.lane.timezone).timestamp() if when else time.time()
    Client(config.state_dir).set_clock(origin(), seconds)
    click.echo(f"The service's time is now {_local(seconds, config.lane.timezone)}.")


def _local(seconds: float, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
