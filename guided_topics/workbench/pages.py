"""What a command's own pages call: to show a template, and to take a step."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flask import abort, current_app, g, redirect, request, url_for
from werkzeug import Response

from guided_topics.core.messages import cause_of

from .bench import STALE, Bench, Step
from .jobs import Job

# A step that takes longer than this many seconds gets a page with its progress.
PATIENCE = 2.0
_recording = threading.Lock()


def bench() -> Bench:
    return current_app.extensions["bench"]


def show(template: str, **content: Any) -> str:
    """The page has the notice of the last step if its address asks for it, and it still holds."""
    job, folder = bench().job, g.get("folder")
    is_asked = job and job.key == request.args.get("done") and not job.is_running
    done = job if job and is_asked and (job.problem or bench().result is folder) else None
    page = current_app.extensions["templates"].get_template(f"{template}.html")
    return page.render(content, folder=folder, done=done)


def take(
    title: str, step: Step, then: Callable[[Any], str] | None = None, wait: bool = True
) -> Response:
    """Answer a form. `then` gives the next page for the new folder; by default, the form's own."""
    origin = back()

    def next_page() -> str:
        return then(new) if then and (new := bench().result) else origin

    job = bench().start(title, step, request.form["revision"], next_page)
    job.wait(PATIENCE * wait)
    if job.is_running:
        return redirect(url_for("shell.working", key=job.key), 303)
    return redirect(with_notice(job), 303)


def require_fresh() -> None:
    """For a form that is read against the folder before `take` has it."""
    if request.form["revision"] != g.folder.revision:
        abort(409, STALE)


def with_notice(job: Job) -> str:
    address = job.next_page()
    return f"{address}{'&' if '?' in address else '?'}done={job.key}"


def back() -> str:
    """The page that the form was on, if that is one of ours."""
    address, home = request.form.get("back", ""), url_for("pages.home")
    return address if address.startswith(home) and address.isprintable() else home


@contextmanager
def recording() -> Iterator[None]:
    """Within this, check and append to a log, with no other tab between the two."""
    with _recording:
        try:
            yield
        except (ValueError, OSError) as error:
            abort(400, cause_of(error))
