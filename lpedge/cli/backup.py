"""`lpedge backup`: the box in one file."""

import contextlib
import os
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lpedge.cli._options import config_option, unwind_on_signals
from lpedge.errors import LpedgeError

if TYPE_CHECKING:
    from lpedge.service.config import Config


@click.command("backup")
@config_option
@click.argument("destination", type=click.Path(path_type=Path, readable=False), default=".", metavar="[FILE|FOLDER]")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def command(config: "Config", destination: Path, force: bool) -> None:
    """Save the configuration, credentials, zone, list and log in one file. The service can keep running.

    In a FOLDER, by default this one, the file is named after the time. It holds passwords and plates.
    """
    from lpedge.service.backup import write_backup

    if os.path.isdir(destination):
        destination /= time.strftime("lpedge-%Y%m%d-%H%M%S.zip")
    if os.path.lexists(destination) and not (force and os.path.isfile(destination)):
        raise LpedgeError(f"{destination} exists. Choose another name, or replace a file with --force.")
    unwind_on_signals()
    try:
        descriptor, draft = tempfile.mkstemp(dir=destination.parent, prefix=".lpedge-backup-")  # mode 0600
        try:
            with open(descriptor, "wb") as file:
                left_out = write_backup(config, file)
                file.flush()
                os.fsync(descriptor)
                _give_to_sudo_user(descriptor)
            os.replace(draft, destination)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise LpedgeError(f"{destination}: {error.strerror}.") from error
    for line in left_out:
        click.echo(f"Left out: {line}", err=True)
    click.echo(f"Saved {destination}. It holds passwords and plates: keep it private.")


def _give_to_sudo_user(descriptor: int) -> None:
    """Or they could not copy it off the box."""
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        with contextlib.suppress(OSError):  # a memory stick's file system has no owners
            os.fchown(descriptor, int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1)))
