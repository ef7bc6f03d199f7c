"""lpedge events: the log of passages, faults and restarts."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterable
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from lpedge.cli._listing import ConfigAnywhere, counted, exported_to
from lpedge.cli._options import config_option
from lpedge.errors import LpedgeError
from lpedge.records import Decision
from lpedge.service.upkeep import erase_plate, gate_time
from lpedge.store import EventLog, Query, Record
from lpedge.store.event_log import write_csv

if TYPE_CHECKING:
    from lpedge.service.config import Config

_SHOWN = 50
_KINDS = ("passage", "manual", "fault", "recovery", "start", "stop", "reload", "zone", "clock")


@click.group(cls=ConfigAnywhere, default="list")
def command() -> None:
    """Show, export or erase the log.

    With no subcommand it lists, and takes the options of `list`: lpedge events --plate AB12CDE --since 2d --json
    """


def _filters(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the filters and --config, and passes `config` and `query`."""

    @click.option("--plate", help="As read or as listed; * stands for any characters.")
    @click.option("--since", metavar="WHEN", help="2027-03-25, '2027-03-25 08:00', or an age: 30m, 12h, 7d.")
    @click.option("--until", metavar="WHEN", help="Likewise. A date alone includes that whole day.")
    @click.option("--decision", type=click.Choice(get_args(Decision)))
    @click.option("--kind", type=click.Choice(_KINDS))
    @config_option
    @functools.wraps(function)
    def filtered(config: Config, **options: Any) -> None:
        texts = {name: options.pop(name) for name in ("plate", "since", "until", "decision", "kind")}
        if texts["plate"] == "":  # an unset variable in a script must not select everyone
            raise LpedgeError("the plate is empty")
        now = functools.partial(gate_time, config.state_dir)
        query = Query.parse(config.lane.timezone, now, **{name: text or "" for name, text in texts.items()})
        function(config=config, query=query, **options)

    return filtered


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 10**5), help=f"Only the last so many.  [default: {_SHOWN}; JSON: all]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
@_filters
def list_(config: Config, query: Query, limit: int | None, as_json: bool) -> None:
    """Show passages, faults and restarts, the newest last."""
    log = EventLog(config.state_dir)
    records: Iterable[Record]
    if as_json and limit is None:
        records = log.records(query)
    else:
        page = log.search(query, limit=limit or _SHOWN)
        records = reversed(page.items)
        if not as_json and (page.next or not page.items):
            click.echo(f"The last {len(page.items)}; --limit shows more." if page.items else "No events.", err=True)
    for record in records:
        click.echo(json.dumps(record.as_dict()) if as_json else _line(record, config.lane.timezone))


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False)
@_filters
def export(config: Config, query: Query, file: Path | None) -> None:
    """Write events as CSV, to FILE or to standard output."""
    with exported_to(file) as output:
        count = write_csv(EventLog(config.state_dir).records(query), output, config.lane.timezone)
    if file:
        click.echo(f"Exported {counted(count, 'event', 'events')}.", err=True)


@command.command()
@click.argument("passage")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@config_option
def snapshot(config: Config, passage: str, file: Path) -> None:
    """Save the picture of PASSAGE, an id from --json, as a JPEG."""
    jpeg = EventLog(config.state_dir).snapshot(passage)
    if jpeg is None:
        raise LpedgeError(f"no snapshot of the passage {passage!r}; it may have expired")
    with exported_to(file) as output:
        output.buffer.write(jpeg)


@command.command()
@click.argument("plate")
@config_option
def erase(config: Config, plate: str) -> None:
    """Erase a plate's history: its text, label and snapshots, wherever lpedge keeps them."""
    erased = erase_plate(config.state_dir, plate)
    click.echo(erased.summary())
    if erased.still_listed:
        click.echo("It is still on the list; 'lpedge plates remove' takes it off.", err=True)


def _line(record: Record, zone: tzinfo) -> str:
    when = record.local_time(zone)[:19] + (" " if record.clock_trusted else "?")
    what: tuple[str | None, ...]
    if record.decision:
        what = f"{record.decision:8}", f"{record.plate or '-':10}", record.reason, record.label
    else:
        what = f"{record.kind:8}", record.detail, record.origin and f"by {record.origin}"
    return "  ".join(filter(None, (when, *what, record.outcomes() and f"[{record.outcomes()}]"))).rstrip()
