"""Signing in and out, and changing the password."""

import logging
import math
import re

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from lpedge.errors import LpedgeError
from lpedge.web import password
from lpedge.web.guard import COOKIE
from lpedge.web.sessions import SESSION_S
from lpedge.web.site import notify, origin, session, site

log = logging.getLogger(__name__)
blueprint = Blueprint("account", __name__)

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")  # "//host" and "/\host" lead to another site


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    destination = request.args.get("next", "/")
    if not _OWN_PAGE.fullmatch(destination):
        destination = "/"
    if request.method != "POST":
        return redirect(destination) if g.session else render_template("login.html")
    if refusal := password_refusal(request.form.get("password", "")):
        mistake, code = refusal
        return render_template("login.html", mistake=mistake), code
    return _signed_in(g.password_hash, destination)


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    site().sessions.end(session())
    response = redirect(url_for(".login"), 303)
    response.delete_cookie(COOKIE)
    return response


@blueprint.route("/password", methods=["GET", "POST"])
def change_password() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("password.html", mistakes={})
    current, new, again = (request.form.get(name, "") for name in ("current", "new", "again"))
    if refusal := password_refusal(current):
        return render_template("password.html", mistakes={"current": refusal[0]}), refusal[1]
    if new != again:
        return render_template("password.html", mistakes={"again": "the two are not the same"}), 400
    try:
        with site().guessing:
            site().password.set(new)
    except LpedgeError as error:
        return render_template("password.html", mistakes={"new": str(error)}), 400
    log.warning("the password was changed (by %s)", origin())
    response = _signed_in(site().password.stored() or "", url_for("health.show"))
    notify("The password is changed, and everyone else is signed out.")
    return response


def password_refusal(guess: str) -> tuple[str, int] | None:
    """Why a password is not accepted, and the status for that."""
    throttle, address = site().throttle, str(request.remote_addr)
    with site().guessing:
        if wait_s := throttle.wait_s(address):
            return f"too many wrong passwords. Try again in {math.ceil(wait_s / 60)} min", 429
        right = password.matches(g.password_hash, guess)
        throttle.record(address, right)
    if right:
        return None
    log.warning("wrong password (from %s)", origin())
    return "that is not the password", 403


def _signed_in(password_hash: str, destination: str) -> ResponseReturnValue:
    g.session = site().sessions.begin(password_hash)
    response = redirect(destination, 303)
    response.set_cookie(COOKIE, g.session.key, SESSION_S, secure=request.is_secure, httponly=True, samesite="Lax")
    return response
