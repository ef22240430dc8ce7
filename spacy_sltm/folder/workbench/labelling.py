"""One text at a time: label it, or confirm or correct its label."""

import json
from functools import lru_cache
from string import digits
from typing import Any
from weakref import WeakKeyDictionary

from flask import abort, g, redirect, request
from werkzeug import Response

from guided_topics.report.excerpts import excerpt
from guided_topics.text.repeats import fingerprint
from guided_topics.workbench.listing import Page
from guided_topics.workbench.pages import back, recording, show, take
from spacy_sltm.folder.reviewing.entries import entries_of, spell
from spacy_sltm.folder.reviewing.suggestions import Suggestion
from spacy_sltm.folder.sltm_folder import SltmFolder

from .scores import explained, pages

_BATCH, _SUSPECTS, _LINES = 100, 200, 40
_CHOICES, _SHOWN_CHARACTERS = 6, 5000
_suspects: WeakKeyDictionary[SltmFolder, list[Suggestion]] = WeakKeyDictionary()


@pages.get("/label")
def label() -> str:
    return _ask("label", _next(g.folder, len(g.folder.pending_labels()) // _BATCH))


@pages.get("/suspects")
def suspects() -> str:
    return _ask("suspects", _suspects.get(g.folder))


@pages.post("/suspects")
def find_suspects() -> Response:
    def find(folder: SltmFolder) -> SltmFolder:
        _suspects[folder] = folder.review(suspects=_SUSPECTS, next=0, progress=False)
        return folder

    return take("Looking for suspect labels", find, wait=False)


@pages.get("/decisions")
def decisions() -> str:
    pending, documents = g.folder.pending_labels(), g.folder.documents
    page, entries = Page.of(list(pending)[::-1], _LINES), entries_of(documents)
    lines = [
        (excerpt(documents, row), spell(entries[row]), spell(pending[name]), _form(row, pending))
        for name in page.items
        for row in [documents.ids.index(name)]
    ]
    return show("decisions", page=page, lines=lines, pending=len(pending))


@pages.post("/decide")
def decide() -> Response:
    """Labels come as JSON, which keeps any character of theirs through a form."""
    with recording():
        name, typed = _subject(), request.form.get("typed", "").strip()
        chosen = [str(json.loads(each)) for each in request.form.getlist("label")]
        if g.folder.predicted.task == "multilabel":
            g.folder.add_label(name, [*chosen, *filter(str.strip, typed.split(";"))])
        elif chosen or typed:
            g.folder.add_label(name, chosen[0] if chosen else typed)
        else:
            abort(400, "Choose an answer, or type one.")
    return redirect(back(), 303)


@pages.post("/withdraw")
def withdraw() -> Response:
    with recording():
        g.folder.withdraw_label(_subject())
    return redirect(back(), 303)


@lru_cache(maxsize=1)
def _next(folder: SltmFolder, batch: int) -> list[Suggestion]:
    """Kept, so that a reload shows the same text."""
    return folder.review(suspects=0, next=_BATCH)


def _ask(template: str, suggestions: list[Suggestion] | None) -> str:
    """The first suggestion that is neither decided nor skipped. None are known yet, if None."""
    pending, ids = g.folder.pending_labels(), g.folder.documents.ids
    waiting = [each for each in suggestions or () if each.id not in pending]
    skipped = max(request.args.get("skip", 0, int), 0)
    content: dict[str, Any] = {"item": None, "last": None}
    if pending:
        name, entry = list(pending.items())[-1]
        content["last"] = spell(entry), _form(ids.index(name), pending)
    if skipped < len(waiting):
        item = waiting[skipped]
        row, answer = ids.index(item.id), explained(item.text)
        content |= {"item": item, "answer": answer, "form": _form(row, pending)}
        content["excerpt"] = excerpt(g.folder.documents, row, item.words, _SHOWN_CHARACTERS)
        content["choices"] = _choices(item, answer["found"].probabilities)
    counts = {"pending": len(pending), "waiting": len(waiting), "skipped": skipped}
    return show(template, is_known=suggestions is not None, spell=spell, **counts, **content)


def _choices(item: Suggestion, probabilities: dict[str, float]) -> list[tuple[str, str]]:
    """By key: the present labels, the suggested ones, and then the likeliest others.

    Ratings are their own keys, or a person who meant 4 would press the key of another.
    """
    if all(len(name) == 1 and name in digits for name in probabilities):
        return [(name, name) for name in sorted(probabilities)]
    first = [
        name
        for entry in (item.label, item.suggestion)
        for name in (entry if isinstance(entry, list) else [entry])
        if isinstance(name, str)
    ]
    names = list(dict.fromkeys([*first, *probabilities]))[: max(_CHOICES, len(set(first)))]
    return [(str(key) * (key < 10), name) for key, name in enumerate(names, 1)]


def _form(row: int, pending: dict[str, Any]) -> dict[str, Any]:
    """A decision outlives a retraining, so it is stale only if its text or label has changed."""
    documents = g.folder.documents
    name = documents.ids[row]
    entry = pending.get(name, entries_of(documents)[row])
    seen = [documents.texts[row], documents.reading.target_column, spell(entry), name in pending]
    return {"row": row, "seen": fingerprint(json.dumps(seen))}


def _subject() -> str:
    """The id of the form's document, if that is as the page showed it."""
    row, ids = request.form.get("row", -1, int), g.folder.documents.ids
    is_there = 0 <= row < len(ids)
    if not is_there or _form(row, g.folder.pending_labels())["seen"] != request.form["seen"]:
        abort(
            409,
            "That text or its label changed after this page was drawn, in another tab or by a "
            "command. That work is kept, and your decision was not saved.",
        )
    return ids[row]
