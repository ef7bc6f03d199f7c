"""`lpedge web`: the page for installers and site managers."""

import importlib.util
import os
import sys
from typing import TYPE_CHECKING

import click

from lpedge.cli._listing import ConfigAnywhere
from lpedge.cli._options import config_option, unwind_on_signals
from lpedge.errors import LpedgeError

if TYPE_CHECKING:
    from lpedge.service.config import Config


@click.group("web", cls=ConfigAnywhere, default="serve")
def command() -> None:
    """Aim the camera, keep the list and watch the gate in a browser.

    With no subcommand it serves: lpedge web --config FILE
    """


@command.command()
@config_option
def serve(config: "Config") -> None:
    """Serve the page at the address under [web], until Ctrl-C or SIGTERM."""
    _require_extra()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: its pool would only take memory
    from lpedge.web.password import Password
    from lpedge.web.server import listening

    unwind_on_signals()
    with listening(config) as server:
        web = config.web
        click.echo(f"Serving on {'https' if web.cert_file else 'http'}://{web.listen}", err=True)
        if Password(config.state_dir).stored() is None:
            click.echo("Nothing is served until there is a password: run `lpedge web set-password`.", err=True)
        server.serve()


@command.command("set-password")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read it from the first line of standard input.")
@config_option
def set_password(config: "Config", from_stdin: bool) -> None:
    """Set the page's password. It applies at once, and signs everyone out."""
    _require_extra()
    from lpedge.web.password import Password

    if from_stdin:
        text = sys.stdin.readline().rstrip("\r\n")
    else:
        text = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    Password(config.state_dir).set(text)
    click.echo("The password is set.")


def _require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("flask", "cheroot"))):
        raise LpedgeError(
            "The web page is not installed. In lpedge's source folder, run `sudo make install WEB=yes` on a box, "
            "or `pip install '.[web]'` elsewhere."
        )
