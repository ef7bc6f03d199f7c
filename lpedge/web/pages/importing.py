"""Importing a spreadsheet: upload, preview, confirm. The file stays on the box meanwhile, so options cost no upload."""

import io
import re
import secrets

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from lpedge.errors import LpedgeError
from lpedge.store.dates import DateOrder
from lpedge.store.list_csv import LARGEST_FILE, import_csv
from lpedge.store.plate_list import Edit
from lpedge.web.guard import LARGEST_FORM
from lpedge.web.site import Upload, notify, origin, site

blueprint = Blueprint("importing", __name__, url_prefix="/plates/import")

LARGEST_REQUEST = LARGEST_FILE + LARGEST_FORM
_DATE_ORDERS: dict[str, DateOrder] = {"dmy": "dmy", "mdy": "mdy"}


def make_room() -> None:
    """Runs before anything reads the request."""
    if request.endpoint == "importing.preview":
        request.max_content_length = LARGEST_REQUEST


@blueprint.get("")
def choose() -> ResponseReturnValue:
    return _page(None)


@blueprint.post("")
def preview() -> ResponseReturnValue:
    if file := request.files.get("file"):
        site().upload = Upload(secrets.token_urlsafe(), str(file.filename)[:200], file.read())
    upload = site().upload if file else _waiting_upload()
    if upload is None:
        return _page(None, mistake="choose a file"), 400
    try:
        edit, ignored = _import(upload, dry_run=True)
    except LpedgeError as error:
        return _page(upload, mistake=str(error)), 400
    return _page(upload, edit=edit, ignored=ignored)


@blueprint.post("/confirm")
def confirm() -> ResponseReturnValue:
    upload = _waiting_upload()
    if upload is None:
        return _page(None, mistake="that file is no longer waiting, so nothing was imported. Choose it again"), 400
    try:
        edit, _ = _import(upload, dry_run=False)
    except LpedgeError as error:
        return _page(upload, mistake=str(error)), 400
    site().upload = None
    notify(f"Imported: {edit.summary()}")
    return redirect(url_for("plates.show"), 303)


def _waiting_upload() -> Upload | None:
    upload = site().upload
    return upload if upload and upload.key == request.form.get("upload") else None


def _import(upload: Upload, dry_run: bool) -> tuple[Edit, tuple[str, ...]]:
    with site().bulk:
        return import_csv(
            site().plates,
            io.BytesIO(upload.content),
            upload.name,
            origin=origin(),
            replace=bool(request.form.get("replace")),
            dry_run=dry_run,
            date_order=_DATE_ORDERS.get(request.form.get("date_order", "")),
            ignore=[heading for heading in request.form.get("ignore", "").split(",") if heading.strip()],
        )


def _page(upload: Upload | None, mistake: str = "", edit: Edit | None = None, ignored: tuple[str, ...] = ()) -> str:
    mistake = re.sub(r" \(--(date-order|ignore-column) .*\)", "", mistake)  # here those options are fields
    return render_template("import.html", upload=upload, mistake=mistake, edit=edit, ignored=ignored, most=LARGEST_FILE)
