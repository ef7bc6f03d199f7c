"""Aim: the live picture, and drawing the zone and the direction of approach on it."""

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from lpedge.web.site import origin, site

blueprint = Blueprint("aim", __name__, url_prefix="/aim")


@blueprint.get("")
def show() -> ResponseReturnValue:
    return render_template("aim.html")


@blueprint.get("/live")
def live() -> ResponseReturnValue:
    return Response(site().live.latest(), mimetype="application/json")


@blueprint.route("/lane", methods=["GET", "POST"])
def lane() -> ResponseReturnValue:
    """The zone and approach in force, written as in the configuration. A POST sets either first."""
    if request.method == "POST":
        drawing = request.get_json()
        if not isinstance(drawing, dict):
            abort(400, "Give a zone, an approach or both.")
        site().client.set_zone(origin(), drawing.get("zone"), drawing.get("approach"))
        site().forget_status()
    status = site().status() or abort(503, "The service is not answering.")
    return {key: status[key] for key in ("zone", "approach")}
