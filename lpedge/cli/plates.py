"""lpedge plates: the list of vehicles that are allowed or blocked."""

from __future__ import annotations

import dataclasses
import gc
import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from lpedge.cli._listing import ConfigAnywhere, counted, exported_to
from lpedge.cli._options import config_option, origin
from lpedge.errors import LpedgeError
from lpedge.service.upkeep import gate_time, plate_list
from lpedge.store import Entry
from lpedge.store.dates import DateOrder, format_end, format_start
from lpedge.store.entries import FIELDS, Kind
from lpedge.store.hours import format_hours
from lpedge.store.list_csv import import_csv, write_csv

if TYPE_CHECKING:
    from lpedge.service.config import Config

_NAMED = 10  # plates, in a warning
_json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
_kind_option = click.option("--kind", type=click.Choice(["allow", "block"]), help="Only entries of this kind.")


@click.group(cls=ConfigAnywhere)
def command() -> None:
    """Keep the list of allowed and blocked plates.

    A running service follows each change within a second.
    """


@command.command()
@click.argument("plates", nargs=-1, required=True, metavar="PLATE...")
@click.option("--label", default="", help="Whose it is.")
@click.option("--block", is_flag=True, help="Refuse it, even if it is also allowed.")
@click.option("--from", "valid_from", default="", metavar="DATE", help="Such as 2027-03-25 or '2027-03-25 08:00'.")
@click.option("--until", "valid_until", default="", metavar="DATE", help="A date alone includes that whole day.")
@click.option("--hours", default="", help="Such as 'Mon-Fri 07:00-19:00; Sat 22:00-02:00'.")
@config_option
def add(
    config: Config, plates: tuple[str, ...], label: str, block: bool, valid_from: str, valid_until: str, hours: str
) -> None:
    """Allow or block plates, in place of any such entry they have. Put quotes around a plate with spaces."""
    kind = "block" if block else "allow"
    entries = [Entry.parse(plate, kind, label, valid_from, valid_until, hours) for plate in plates]
    if len(entries) > 1 and min(len(entry.plate) for entry in entries) < 5:
        raise LpedgeError(f"is {' '.join(plates)} one plate? Put quotes around it, or add short plates one at a time")
    listed = plate_list(config.state_dir)
    before = [old for entry in entries for old in listed.find(entry.plate) if old.kind == kind and old != entry]
    edit = listed.add(entries, origin=origin())
    for heading, group in (("Was", before), ("Saved", entries)):
        for entry in group:
            click.echo(f"{heading}: {_line(entry)}")
    _warn_of_blocks(edit.still_blocked)
    now = datetime.fromtimestamp(gate_time(config.state_dir), config.lane.timezone).replace(tzinfo=None)
    if entries[0].has_ended(now):
        click.echo("Warning: that end is already past.", err=True)


@command.command()
@click.argument("plates", nargs=-1, required=True, metavar="PLATE...")
@_kind_option
@config_option
def remove(config: Config, plates: tuple[str, ...], kind: Kind | None) -> None:
    """Take plates off the list."""
    for entry in plate_list(config.state_dir).remove(plates, origin=origin(), kind=kind):
        click.echo(f"Removed: {_line(entry)}")


@command.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Remove every entry that is not in the file, blocks too.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2027.")
@click.option("--ignore-column", "ignore", multiple=True, metavar="HEADING", help="Leave this column out.")
@config_option
def import_(
    config: Config, file: BinaryIO, replace: bool, dry_run: bool, date_order: DateOrder | None, ignore: tuple[str, ...]
) -> None:
    """Merge a CSV file into the list: all of its rows, or none.

    Columns: plate, and any of kind, label, valid_from, valid_until and hours.
    """
    gc.disable()  # it would scan a long list's rows over and over, for a sixth of the time
    click.get_current_context().call_on_close(gc.enable)
    edit, ignored = import_csv(
        plate_list(config.state_dir),
        file,
        getattr(file, "name", "-"),
        origin=origin(),
        replace=replace,
        dry_run=dry_run,
        date_order=date_order,
        ignore=ignore,
    )
    click.echo(f"Dry run, so nothing was changed. It would be: {edit.summary()}" if dry_run else edit.summary())
    if ignored:
        click.echo(f"Columns left out: {', '.join(map(repr, ignored))}.", err=True)
    _warn_of_blocks(edit.still_blocked)


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False)
@config_option
def export(config: Config, file: Path | None) -> None:
    """Write the list as CSV, to FILE or to standard output."""
    entries = plate_list(config.state_dir).entries()
    with exported_to(file) as output:
        count = write_csv(entries, output)
    if file:
        click.echo(f"Exported {counted(count, 'entry', 'entries')}.", err=True)


@command.command("list")
@click.argument("text", default="")
@_kind_option
@_json_option
@config_option
def list_(config: Config, text: str, kind: Kind | None, as_json: bool) -> None:
    """Show the entries, or those whose plate or label holds TEXT."""
    entries = list(plate_list(config.state_dir).entries(text, kind=kind))
    if entries:
        click.echo("\n".join(map(_json if as_json else _line, entries)))
    elif not as_json:
        click.echo("No entries.", err=True)


@command.command()
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, show_default=True, help="How many, from the last.")
@_json_option
@config_option
def changes(config: Config, limit: int, as_json: bool) -> None:
    """Show who changed the list, and when."""
    for change in reversed(plate_list(config.state_dir).changes(limit=limit).items):
        when = datetime.fromtimestamp(change.time, config.lane.timezone)
        line = f"{when:%Y-%m-%d %H:%M:%S}  {change.action:8} {change.plate or '-':12} {change.kind:6} {change.origin}"
        click.echo(json.dumps(dataclasses.asdict(change)) if as_json else line)


def _json(entry: Entry) -> str:
    return json.dumps({name: text or None for name, text in zip(FIELDS, entry.as_text(), strict=True)})


def _line(entry: Entry) -> str:
    start, end = format_start(entry.valid_from), format_end(entry.valid_until)
    details = entry.label, start and f"from {start}", end and f"until {end}", format_hours(entry.hours)
    return "  ".join(filter(None, (f"{entry.plate:10}", entry.kind, *details)))


def _warn_of_blocks(plates: list[str]) -> None:
    if plates:
        names = ", ".join(plates[:_NAMED]) + (f" and {len(plates) - _NAMED:,} more" if len(plates) > _NAMED else "")
        advice = "Lift one with 'lpedge plates remove PLATE --kind block'."
        click.echo(f"Warning: a block wins, and there is one on {names}. {advice}", err=True)
