"""What every request must pass, and what every answer carries."""

import hmac
from urllib.parse import urlencode

from flask import Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from lpedge.web.site import site

COOKIE = "lpedge_session"
LARGEST_FORM = 32 * 1024  # bytes; only the import takes more

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def admit() -> ResponseReturnValue | None:
    """Refuses by default: a new page needs a session, and its forms a token, without having to ask for it."""
    if request.endpoint == "static":
        return None
    stored = site().password.stored()
    if stored is None:
        abort(503, "No password is set, so nothing is served. On the box, run: sudo lpedge web set-password")
    changes = request.method not in ("GET", "HEAD", "OPTIONS")
    if changes and _is_cross_site():
        abort(403, "That request came from another site, so nothing was done.")
    g.password_hash = stored
    g.session = site().sessions.find(request.cookies.get(COOKIE, ""), stored)
    if request.endpoint == "account.login":
        return None
    if g.session is None:
        if "X-Requested-With" in request.headers:
            abort(401, "You are signed out. Reload the page to sign in.")
        return redirect(url_for("account.login", next=_way_back(changes)), 303)
    if changes and not _has_token():
        if request.endpoint == "plates.save":  # the form is from an earlier session, as in a tab left open
            g.session.notices.append(("warn", "That form was out of date, so nothing was saved. Save it again."))
            return redirect(_way_back(changes), 303)
        abort(403, "That page was out of date, so nothing was done. Reload it and try again.")
    return None


def harden(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"  # plates stay out of a phone's cache
    return response


def _is_cross_site() -> bool:
    # Browsers send the first header only to TLS and loopback addresses. It is right even behind a proxy.
    if fetch_site := request.headers.get("Sec-Fetch-Site"):
        return fetch_site != "same-origin"
    return request.origin is not None and request.origin.partition("://")[2] != request.host


def _has_token() -> bool:
    given = request.headers.get("X-Form-Token") or request.form.get("token", "")
    return hmac.compare_digest(given.encode(), g.session.form_token.encode())


def _way_back(changes: bool) -> str:
    """Where to carry on after signing in. An entry that was being typed comes back filled in."""
    if request.endpoint == "plates.save":
        typed = {name: value for name, value in request.form.items() if name != "token"}
        return f"{url_for('plates.form')}?{urlencode(typed)}"
    return "/" if changes else request.full_path.removesuffix("?")
