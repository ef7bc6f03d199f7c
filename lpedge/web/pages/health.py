"""Health: the state of each part, the latency plot, the clock, the backup and the test pulse."""

import contextlib
import os
import secrets
import tempfile
import time
from datetime import datetime

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from lpedge.errors import LpedgeError
from lpedge.service.backup import write_backup
from lpedge.web import wording
from lpedge.web.checkup import checkup
from lpedge.web.pages.account import password_refusal
from lpedge.web.plot import latency_plot
from lpedge.web.site import notify, origin, session, site

blueprint = Blueprint("health", __name__, url_prefix="/health")

CONFIRMATION_LASTS_S = 30


@blueprint.get("")
def show() -> ResponseReturnValue:
    status, timings = site().status(), {}
    with contextlib.suppress(LpedgeError):  # which the banner tells
        timings = site().glance.latency() if status else {}
    return render_template("health.html", status=status, parts=status and checkup(status), plot=latency_plot(timings))


@blueprint.post("/clock")
def set_clock() -> ResponseReturnValue:
    seconds = request.form.get("time", type=float)
    site().client.set_clock(origin(), seconds or abort(400, "This browser did not send its time."))
    site().forget_status()
    notify("The clock is set. It holds until the box restarts or gets the time from a network.")
    return redirect(url_for(".show"), 303)


@blueprint.get("/pulse")
def confirm_pulse() -> ResponseReturnValue:
    ticket = secrets.token_urlsafe()
    session().pulse_tickets = {ticket: time.monotonic() + CONFIRMATION_LASTS_S}
    return render_template("pulse.html", ticket=ticket)


@blueprint.post("/pulse")
def pulse() -> ResponseReturnValue:
    """A confirmation works once and briefly, so a double tap, a reload or a delayed request opens nothing."""
    if time.monotonic() > session().pulse_tickets.pop(request.form.get("ticket", ""), 0):
        notify("That confirmation was used or too old, so no pulse was sent for it.", "warn")
    else:
        for delivery in site().client.pulse(origin()):
            text = ": ".join(filter(None, (f"pulse on {delivery['output']}", delivery["outcome"], delivery["detail"])))
            notify(wording.sentence(text), wording.outcome_tone(delivery["outcome"]))
    return redirect(url_for(".show"), 303)


@blueprint.route("/backup", methods=["GET", "POST"])
def backup() -> ResponseReturnValue:
    """It holds the camera's and the broker's passwords, so a phone left signed in is not enough to get it."""
    if request.method != "POST":
        return render_template("backup.html")
    if refusal := password_refusal(request.form.get("password", "")):
        return render_template("backup.html", mistake=refusal[0]), refusal[1]
    config = site().config
    # Written whole first, so that a failure is an error on the page and not a short file. /tmp may be in memory.
    with site().bulk, contextlib.ExitStack() as on_failure:
        archive = on_failure.enter_context(tempfile.TemporaryFile(dir=os.environ.get("TMPDIR", "/var/tmp")))
        for left_out in write_backup(config, archive):
            notify(f"Left out of the backup: {left_out}", "warn")
        size = archive.tell()
        archive.seek(0)
        on_failure.pop_all()
    name = f"lpedge-backup-{datetime.fromtimestamp(site().now(), config.lane.timezone):%Y-%m-%d}.zip"
    response = send_file(archive, "application/zip", as_attachment=True, download_name=name)
    response.content_length = size
    return response
