"""Plates: searching and editing the list."""

import functools
import io
from collections.abc import Mapping
from datetime import datetime

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from lpedge.errors import LpedgeError
from lpedge.plate_text import comparable
from lpedge.store import Entry
from lpedge.store.entries import FIELDS, Kind
from lpedge.store.list_csv import write_csv
from lpedge.web.forms import parsed
from lpedge.web.site import notify, origin, site

blueprint = Blueprint("plates", __name__, url_prefix="/plates")

_DATES = ("valid_from", "valid_until")  # each is a date field and a time field on the form


@blueprint.get("")
def show() -> ResponseReturnValue:
    text, kind, plates = request.args.get("q", ""), _kind(), site().plates
    page = plates.search(text, kind=kind, after=request.args.get("after", ""))
    now = _now()
    blocks = (entry for entry in plates.find(*(entry.plate for entry in page.items)) if entry.kind == "block")
    overruled = {comparable(block.plate) for block in blocks if not block.has_ended(now)}
    rows = [(entry, comparable(entry.plate) in overruled) for entry in page.items]
    return render_template("plates.html", text=text, kind=kind, page=page, rows=rows, count=plates.count(), now=now)


@blueprint.get("/entry")
def form() -> ResponseReturnValue:
    """A new entry, or with `was` and `kind` an existing one. Other arguments fill in its fields."""
    existing = _entry(request.args.get("was", ""), _kind())
    return _form((_as_fields(existing) if existing else {}) | request.args.to_dict(), {})


@blueprint.post("/entry")
def save() -> ResponseReturnValue:
    typed, plates = request.form, site().plates
    texts = {name: typed.get(name, "") for name in FIELDS}
    texts |= {name: f"{texts[name]} {typed.get(f'{name}_time', '')}".strip() for name in _DATES}
    entry, mistakes = parsed(functools.partial(Entry.parse, plate="A"), texts, clash="valid_until")
    mistakes |= {name: "give a day as well as a time" for name in _DATES if texts[name] and not typed.get(name)}
    if entry is None or mistakes:
        return _form(typed, mistakes), 400
    was = typed.get("was", "")
    is_another = comparable(was) != comparable(entry.plate)
    if is_another and (taken := _entry(entry.plate, entry.kind)):
        return _form(typed, {"plate": f"{taken.plate} has such an entry already"}, taken), 400
    try:
        edit = plates.add([entry], origin=origin())
        if is_another and _entry(was, entry.kind):
            plates.remove([was], origin=origin(), kind=entry.kind)
    except LpedgeError as error:
        return _form(typed, {"form": str(error)}), 409
    notify(f"{entry.plate} is {'blocked' if entry.kind == 'block' else 'saved'}.")
    if edit.still_blocked:
        notify(f"{entry.plate} is also blocked, and the block wins.", "warn")
    if entry.has_ended(_now()):
        notify("Its end is already past.", "warn")
    return redirect(url_for(".show", q=entry.plate), 303)


@blueprint.route("/remove", methods=["GET", "POST"])
def remove() -> ResponseReturnValue:
    entry = _entry(request.args["plate"], _kind()) or abort(404, "That entry is no longer on the list.")
    if request.method != "POST":
        return render_template("remove.html", entry=entry)
    site().plates.remove([entry.plate], origin=origin(), kind=entry.kind)
    notify(f"The block on {entry.plate} is lifted." if entry.kind == "block" else f"{entry.plate} is removed.")
    return redirect(url_for(".show"), 303)


@blueprint.get("/changes")
def changes() -> ResponseReturnValue:
    return render_template("changes.html", page=site().plates.changes(after=request.args.get("after", "")))


@blueprint.get("/export")
def export() -> ResponseReturnValue:
    sheet = io.StringIO(newline="")
    with site().bulk:
        write_csv(site().plates.entries(), sheet)
    content = io.BytesIO(sheet.getvalue().encode("utf-8-sig"))  # the mark tells a spreadsheet that it is UTF-8
    return send_file(content, "text/csv", as_attachment=True, download_name=f"plates-{_now():%Y-%m-%d}.csv")


def _form(typed: Mapping[str, str], mistakes: dict[str, str], taken: Entry | None = None) -> str:
    was = typed.get("was", "")
    block = _entry(was, "block") if was and typed.get("kind") == "allow" else None
    timezone = site().config.lane.timezone
    return render_template("entry.html", typed=typed, mistakes=mistakes, taken=taken, block=block, timezone=timezone)


def _as_fields(entry: Entry) -> dict[str, str]:
    fields = dict(zip(FIELDS, entry.as_text(), strict=True))
    for name in _DATES:
        fields[name], _, fields[f"{name}_time"] = fields[name].partition(" ")
    return fields


def _entry(plate: str, kind: Kind | None) -> Entry | None:
    return next((entry for entry in site().plates.find(plate) if entry.kind == kind), None)


def _kind() -> Kind | None:
    kinds: dict[str, Kind] = {"allow": "allow", "block": "block"}
    return kinds.get(request.args.get("kind", ""))


def _now() -> datetime:
    """On the site's wall clock, by the time that the gate goes by."""
    return datetime.fromtimestamp(site().now(), site().config.lane.timezone).replace(tzinfo=None)
