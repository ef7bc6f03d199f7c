"""`lpedge restore`: a backup onto a new card."""

import time
from pathlib import Path

import click

from lpedge.cli._options import config_path_option, unwind_on_signals


@click.command("restore")
@config_path_option
@click.argument("source", type=click.Path(path_type=Path, exists=True, dir_okay=False), metavar="FILE")
@click.option("--replace", is_flag=True, help="Overwrite a configuration, zone, list or log that this box has.")
def command(config_path: Path, source: Path, replace: bool) -> None:
    """Put back what `lpedge backup` saved. Stop the service first. If anything is wrong, nothing changes."""
    from lpedge.service.restore import restore

    unwind_on_signals()
    restored = restore(source, config_path, replace=replace)
    for note in restored.notes:
        click.echo(note)
    made = time.strftime("%Y-%m-%d %H:%M", time.localtime(restored.made_at))
    click.echo(f"Restored the box as it was on {made}, with {restored.entries} entries in its list.")
    click.echo("Next: sudo systemctl start lpedge && sudo lpedge doctor")
