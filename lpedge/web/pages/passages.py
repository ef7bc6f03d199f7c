"""Passages: the timeline, its search and its snapshots."""

import functools
from typing import get_args

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from lpedge.plate_text import checked, comparable
from lpedge.records import Decision
from lpedge.service.upkeep import erase_plate
from lpedge.store import Entry, Query, Record
from lpedge.store.searching import Page
from lpedge.web.forms import parsed
from lpedge.web.site import notify, origin, site

blueprint = Blueprint("passages", __name__, url_prefix="/passages")

PAGE = 30
SHOW = {
    "": "Everything",
    "passage": "All vehicles",
    "granted": "Granted",
    "denied": "Refused",
    "reported": "Reported",
    "manual": "Opened by hand",
    "fault": "Faults",
    "start": "Restarts",
}


@blueprint.get("")
def show() -> ResponseReturnValue:
    search, after = _search(), request.args.get("after", "")
    query, mistakes = parsed(_query, search, clash="until")
    page: Page[Record] = site().log.search(query, after=after, limit=PAGE) if query else Page([], None)
    plates = {record.entry or record.plate for record in page.items if record.plate}
    entries = {comparable(entry.plate): entry for entry in site().plates.find(*plates)}  # the block, if there are two
    html = render_template(
        "passages.html",
        search=search,
        choices=SHOW,
        mistakes=mistakes,
        page=page,
        entries={plate: entries.get(comparable(plate)) for plate in plates},
        erasable=next((p for p in plates if comparable(p) == comparable(search.get("plate", ""))), None),
    )
    return html, 400 if mistakes else 200


@blueprint.get("/snapshot/<passage>")
def snapshot(passage: str) -> ResponseReturnValue:
    return Response(site().log.snapshot(passage) or abort(404, "That picture has expired."), mimetype="image/jpeg")


@blueprint.post("/allow")
def allow() -> ResponseReturnValue:
    """An entry that the plate has gained since the page was drawn keeps its label, dates and hours."""
    entry = Entry(request.form["plate"])
    edit = site().plates.add([entry], origin=origin(), fields=("plate", "kind"))
    if edit.still_blocked:
        notify(f"{entry.plate} is on the list, but it is also blocked, and the block wins.", "warn")
    elif edit.added:
        notify(f"{entry.plate} is allowed. If it is still waiting, it is let in now.")
    else:
        notify(f"{entry.plate} was already on the list.", "warn")
    return redirect(url_for(".show", **_search()), 303)  # type: ignore[arg-type]


@blueprint.route("/erase", methods=["GET", "POST"])
def erase() -> ResponseReturnValue:
    plate = checked(request.args["plate"])
    if request.method != "POST":
        return render_template("erase.html", plate=plate)
    notify(erase_plate(site().config.state_dir, plate).summary())
    return redirect(url_for(".show"), 303)


def _search() -> dict[str, str]:
    return {name: text for name in ("plate", "show", "since", "until") if (text := request.args.get(name, "").strip())}


def _query(plate: str = "", show: str = "", since: str = "", until: str = "") -> Query:
    """People remember part of a plate, so text without a * of its own is looked for anywhere in one."""
    parse = functools.partial(Query.parse, site().config.lane.timezone, site().now, since=since, until=until)
    if plate and "*" not in plate:
        plate = f"*{checked(plate)}*"
    return parse(plate, decision=show) if show in get_args(Decision) else parse(plate, kind=show)
