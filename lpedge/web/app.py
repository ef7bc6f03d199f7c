"""The Flask application."""

from datetime import datetime

from flask import Flask, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from lpedge.errors import LpedgeError
from lpedge.service.config import Config
from lpedge.web import guard, wording
from lpedge.web.pages import account, aim, health, importing, passages, plates
from lpedge.web.site import Site, site


def create_app(config: Config) -> Flask:
    app = Flask("lpedge.web")
    app.extensions["lpedge"] = Site(config)
    app.config["MAX_CONTENT_LENGTH"] = guard.LARGEST_FORM
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(wording=wording, gate=_gate, form_token=_form_token, take_notices=_take_notices)
    app.jinja_env.filters.update(sentence=wording.sentence, local=_local)

    app.before_request(importing.make_room)
    app.before_request(guard.admit)
    app.after_request(guard.harden)
    for page in (account, aim, passages, plates, importing, health):
        app.register_blueprint(page.blueprint)
    app.add_url_rule("/", "home", _home)
    app.add_url_rule("/gate", "gate", lambda: render_template("gate.html"))
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(LpedgeError, lambda error: _explained(409, "That did not work", str(error)))
    return app


def _home() -> ResponseReturnValue:
    """An installer starts at the picture; once there is a zone, people come for the passages."""
    status = site().status()
    return redirect(url_for("aim.show" if status and status["zone"] is None else "passages.show"))


def _gate() -> wording.GateState:
    return wording.gate_state(site().status_or_why_not())


def _form_token() -> str:
    return g.session.form_token


def _take_notices() -> list[tuple[str, str]]:
    notices = list(g.session.notices)
    g.session.notices.clear()
    return notices


def _local(seconds: float, pattern: str) -> str:
    return datetime.fromtimestamp(seconds, site().config.lane.timezone).strftime(pattern)


def _refusal(error: HTTPException) -> ResponseReturnValue:
    text = error.description or ""
    if isinstance(error, RequestEntityTooLarge):
        text = f"That is more than the {(request.max_content_length or 0) // 1024:,} kB that this form takes."
    elif error.code == 500:
        text = "Something failed inside the page. The gate is not affected, and the journal has the cause."
    return _explained(error.code or 500, error.name, text)


def _explained(code: int, title: str, text: str) -> ResponseReturnValue:
    if "X-Requested-With" in request.headers:
        return {"error": wording.sentence(text)}, code
    return render_template("refusal.html", title=title, text=text), code
