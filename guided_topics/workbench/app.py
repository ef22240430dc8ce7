"""The application that both commands fill with their pages, and the pages that they share."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, Flask, abort, g, redirect, request, send_file, url_for
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug import Response
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound

from guided_topics.core.messages import cause_of, counted
from guided_topics.folder import locks, storage
from guided_topics.report.charts import PALETTE
from guided_topics.report.page import environment

from . import findings
from .bench import Bench
from .listing import here
from .pages import back, bench, show, with_notice
from .server import LARGEST_REQUEST

_DOWNLOADS = {
    storage.DOCUMENTS: "Every text, with its results",
    storage.TOPICS: "The topics",
    storage.LABEL_COUNTS: "How many texts have each label",
    storage.GROUPS: "The topics by group",
    storage.EFFECTS: "The groups' adjusted effects",
    storage.REPORT: "A report to pass on",
}
_HEADINGS = {
    400: "That could not be used",
    404: "There is nothing here",
    409: "That step was not taken",
    413: "That is too much to send at once",
}
_REASONS = {
    NotFound.description: "The workbench has no page at this address.",
    InternalServerError.description: "The program met a fault, which the terminal shows.",
}
# Python would ask the Windows registry, where a script can be text/plain, which browsers block.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_shell = Blueprint("shell", __name__)


def make_app(served: Bench, pages: Blueprint) -> Flask:
    """`pages` has a ``home``, and its templates a ``layout.html`` that extends ``shell.html``."""
    app = Flask(__name__)
    app.config.update(MAX_FORM_MEMORY_SIZE=LARGEST_REQUEST, SEND_FILE_MAX_AGE_DEFAULT=3600)
    report = environment()
    own = map(PackageLoader, [pages.import_name, __package__, "guided_topics.report"])
    templates = report.overlay(loader=ChoiceLoader(list(own)))
    templates.globals = report.globals | {
        "url_for": url_for, "here": here, "request": request, "g": g, "bench": served,
        "counted": counted, "colour_of": colour_of, "downloads": _downloads,
    }  # fmt: skip
    app.extensions.update(bench=served, templates=templates)
    app.register_blueprint(_shell)
    app.register_blueprint(findings.pages)
    app.register_blueprint(pages)
    return app


def colour_of(topic: int) -> str:
    return PALETTE[topic % len(PALETTE)]


@_shell.before_app_request
def _open_folder() -> None:
    """Once, so that all of a page is drawn from the same state."""
    if request.endpoint not in ("static", "shell.report_style", "shell.progress"):
        try:
            g.folder = bench().folder()
        except (ValueError, OSError) as error:
            abort(503, cause_of(error))


@_shell.after_app_request
def _name_media_type(response: Response) -> Response:
    if request.endpoint in ("static", "shell.download") and response.status_code < 400:
        response.mimetype = _MEDIA_TYPES[Path(request.path).suffix]
    return response


@_shell.app_errorhandler(HTTPException)
def _explain(error: HTTPException) -> tuple[str, int]:
    code = error.code or 500
    heading = _HEADINGS.get(code, "Something went wrong")
    reason = _REASONS.get(error.description or "", error.description)
    origin = url_for("pages.home") if code == 413 else back()
    return show("error", heading=heading, reason=reason, code=code, back=origin), code


@_shell.get("/static/report.css")
def report_style() -> Response:
    style = environment().get_template("style.css").render()
    return Response(style, mimetype="text/css", headers={"Cache-Control": "max-age=3600"})


@_shell.get("/working/<key>")
def working(key: str) -> Any:
    job = bench().job
    if not job or job.key != key:
        return redirect(url_for("pages.home"))
    if job.is_running:
        return show("working", job=job)
    return redirect(with_notice(job))


@_shell.get("/progress/<key>")
def progress(key: str) -> dict[str, Any]:
    job = bench().job
    if not job or job.key != key or not job.is_running:
        return {"running": False}
    share, words = job.progress
    return {"running": True, "share": share, "words": words}


@_shell.post("/stop/<key>")
def stop(key: str) -> Response:
    if (job := bench().job) and job.key == key:
        job.stop()
    return redirect(url_for("shell.working", key=key), 303)


@_shell.get("/download/<name>")
def download(name: str) -> Response:
    with locks.reading(g.folder.path):
        if name not in _downloads():
            abort(404, "The folder has no such table or report.")
        # It is read whole, since Windows could not replace it while it was being sent.
        content = _present(name)
    response = send_file(BytesIO(content), as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response


def _present(name: str) -> bytes:
    """A table that a spreadsheet has held open, or saved, may be behind what the pages show."""
    if name not in storage.touched_tables(g.folder.path):
        return (g.folder.path / name).read_bytes()
    with TemporaryDirectory() as scratch:
        g.folder._write_tables(Path(scratch))
        return Path(scratch, name).read_bytes()


def _downloads() -> dict[str, str]:
    """A symbolic link could lead out of the folder."""
    folder: Path = g.folder.path
    return {
        name: about
        for name, about in _DOWNLOADS.items()
        if (folder / name).is_file() and not (folder / name).is_symlink()
    }
