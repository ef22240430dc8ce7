"""The pages that show what the report says, and let a person check its quotes."""

import re

from flask import Blueprint, abort, current_app, g, request, url_for
from markupsafe import Markup
from werkzeug import Response

from guided_topics.report.excerpts import row_number
from guided_topics.report.overview import findings_view, ratings_view
from guided_topics.report.page import View
from guided_topics.report.views.groups import change_view, group_views

from .pages import require_fresh, show, take

pages = Blueprint("report", __name__)


@pages.get("/findings")
def findings() -> str:
    analysis = g.folder.analysis
    views = [findings_view(analysis), change_view(analysis), ratings_view(analysis)]
    views += group_views(analysis, analysis.by_size)
    return show("comparisons", views=[(view.title, _linked(view)) for view in views if view])


@pages.get("/quotes")
def quotes() -> str:
    g.folder.report()  # Drawing the report chooses the quotes.
    return show("quotes", quoter=g.folder.analysis.quoter)


@pages.post("/strike")
def strike() -> Response:
    require_fresh()
    documents, rows = g.folder.documents, request.form.getlist("row", int)
    if not rows or not all(0 <= row < len(documents) for row in rows):
        abort(400, "Tick the quotes to strike out.")
    numbers = [row_number(documents, row) for row in rows]
    return take("Striking out quotes", lambda folder: folder.strike(numbers))


def _linked(view: View) -> Markup:
    """A report links to its own cards. No text can hold this string, since quotes are escaped."""
    if "pages.topic" not in current_app.view_functions:
        return Markup(re.sub(r' href="#topic-\d+"', "", view.body))
    address = url_for("pages.topic", topic=0).removesuffix("0")
    return Markup(str(view.body).replace('href="#topic-', f'href="{address}'))
