"""One text at a time: label it, or confirm or correct its label."""

import json
from difflib import get_close_matches
from functools import lru_cache
from string import digits
from typing import Any
from weakref import WeakKeyDictionary

from flask import abort, g, redirect, request, url_for
from werkzeug import Response

from guided_topics.report.charts import Scale
from guided_topics.report.excerpts import excerpt
from guided_topics.text.repeats import fingerprint
from guided_topics.workbench.listing import Page
from guided_topics.workbench.pages import back, recording, show, take
from spacy_sltm.folder.reviewing.entries import Reader, entries_of, spell
from spacy_sltm.folder.reviewing.suggestions import Suggestion
from spacy_sltm.folder.sltm_folder import SltmFolder

from .scores import explained, is_retraining, pages

_BATCH, _SUSPECTS, _LINES = 100, 200, 40
_CHOICES, _ALL_CHOICES, _SHOWN_CHARACTERS = 6, 50, 5000
_suspects: WeakKeyDictionary[SltmFolder, list[Suggestion]] = WeakKeyDictionary()


@pages.get("/label")
def label() -> str:
    return _ask("label", _next(g.folder, len(g.folder.pending_labels()) // _BATCH))


@pages.get("/check")
def check() -> str:
    if not g.folder.label_counts:
        abort(404, "Numbers have no counts.")
    counts = g.folder.label_counts.view(g.folder.unsure_codes)
    return _ask("check", g.folder.pending_checks(), counts=counts)


@pages.post("/check")
def draw() -> Response:
    with recording():
        g.folder.review(check=request.form.get("size", 0, int) or abort(400, "Give a number."))
    return redirect(url_for("pages.check"), 303)


@pages.get("/suspects")
def suspects() -> str:
    return _ask("suspects", _suspects.get(g.folder))


@pages.post("/suspects")
def find_suspects() -> Response:
    def find(folder: SltmFolder) -> SltmFolder:
        _suspects[folder] = folder.review(suspects=_SUSPECTS, next=0, progress=False)
        return folder

    return take("Looking for suspect labels", find, wait=False)


@pages.get("/texts")
def texts() -> str:
    """Repeats that are labelled alike are one line, as a decision goes to them all."""
    pending, documents = g.folder.pending_labels(), g.folder.documents
    query, wanted = request.args.get("q", "").strip(), request.args.get("label")
    entries = list(map(pending.get, documents.ids, entries_of(documents)))
    lines: dict[tuple[str, str], list[int]] = {}
    for row, (id, text, entry) in enumerate(
        zip(documents.ids, documents.texts, entries, strict=True)
    ):
        is_found = query == id or query.casefold() in f"{text}\n{spell(entry)}".casefold()
        if is_found and (not wanted or wanted in map(_key, _names(entry))):
            lines.setdefault((g.folder.fingerprints[row], spell(entry)), []).append(row)
    page, words = Page.of(list(lines.values()), _LINES), query.split()
    shown = [
        (rows, excerpt(documents, rows[0], words), spell(entries[rows[0]])) for rows in page.items
    ]
    labels = {_key(name): name for name in sorted(_labels(pending), key=str.casefold)}
    return show("texts", page=page, lines=shown, labels=labels, decided=pending)


@pages.get("/texts/<int:row>")
def text(row: int) -> str:
    documents, predicted = g.folder.documents, g.folder.predicted
    if row >= len(documents):
        abort(404, "There is no such text.")
    id, text, pending = documents.ids[row], documents.texts[row], g.folder.pending_labels()
    guess = predicted.entry(row, Scale.of(documents.values or ()))
    item = Suggestion(
        id, "found", text, pending.get(id, entries_of(documents)[row]), guess, None, []
    )
    return show("text", pending=len(pending), spell=spell, **_decision(item, pending))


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
        name, documents = _subject(), g.folder.documents
        chosen = [str(json.loads(each)) for each in request.form.getlist("label")]
        reader = Reader(documents, _labels(g.folder.pending_labels()))
        typed = reader.typed(request.form.get("typed", ""), "what you typed")
        if g.folder.predicted.task == "multilabel":
            g.folder.add_label(name, [*chosen, *(typed or ())])
        elif chosen or typed is not None:
            g.folder.add_label(name, chosen[0] if chosen else typed)
        else:
            abort(400, "Choose an answer, or type one.")
    return redirect(back(), 303)


@pages.post("/withdraw")
def withdraw() -> Response:
    with recording():
        name = _subject()
        if is_retraining():
            abort(409, "The retraining has read that decision. Stop it, or undo it afterwards.")
        if name not in g.folder.pending_labels():
            abort(409, "The model has learned that already. Relabel the text, under Texts.")
        g.folder.withdraw_label(name)
    return redirect(back(), 303)


@lru_cache(maxsize=1)
def _next(folder: SltmFolder, batch: int) -> list[Suggestion]:
    """Kept, so that a reload shows the same text."""
    return folder.review(suspects=0, next=_BATCH)


def _ask(template: str, suggestions: list[Suggestion] | None, **content: Any) -> str:
    """The first suggestion that is neither decided nor skipped. None are known yet, if None."""
    pending, ids = g.folder.pending_labels(), g.folder.documents.ids
    waiting = [each for each in suggestions or () if each.id not in pending]
    skipped = max(request.args.get("skip", 0, int), 0)
    content |= {"item": None, "last": None}
    if pending:
        name, entry = list(pending.items())[-1]
        new = [each for each in _names(entry) if each not in g.folder.labels]
        close = [like for each in new for like in get_close_matches(each, g.folder.labels, 1, 0.75)]
        content["last"] = spell(entry), _form(ids.index(name), pending), new, close
    if skipped < len(waiting):
        content |= _decision(waiting[skipped], pending)
    sizes = {"pending": len(pending), "waiting": len(waiting), "skipped": skipped}
    return show(template, is_known=suggestions is not None, spell=spell, **sizes, **content)


def _decision(item: Suggestion, pending: dict[str, Any]) -> dict[str, Any]:
    """What a page needs to ask about one text."""
    folder = g.folder
    row, answer, entries = (
        folder.documents.ids.index(item.id),
        explained(item.text),
        entries_of(folder.documents),
    )
    alike = folder.fingerprints[row], entries[row]
    is_shared = entries[row] is None or folder.predicted.task != "regression"
    return {
        "item": item,
        "answer": answer,
        "form": _form(row, pending),
        "excerpt": excerpt(folder.documents, row, item.words, _SHOWN_CHARACTERS),
        "choices": _choices(item, answer["found"].probabilities),
        "labels": _labels(pending),
        "repeats": list(zip(folder.fingerprints, entries, strict=True)).count(alike) - 1
        if is_shared
        else 0,
    }


def _choices(item: Suggestion, probabilities: dict[str, float]) -> list[tuple[str, str]]:
    """By key: the present labels, the suggested ones, and then the likeliest others.

    Where answers are numbers, a digit always stands for itself: it is a rating's own key, or else
    begins a typed number. Otherwise a person who meant 1 would save another answer.
    """
    given = dict.fromkeys(
        g.folder.labels or map(spell, filter(_is_given, entries_of(g.folder.documents)))
    )
    if all(len(name) == 1 and name in digits for name in given):
        return [(name, name) for name in sorted(given)]
    if g.folder.predicted.task == "regression":
        return [
            (key, spell(e))
            for key, e in [("c", item.label), ("g", item.suggestion)]
            if _is_given(e)
        ]
    if item.reason == "check":  # every label, in an order that gives no hint
        names = sorted(given, key=str.casefold)
        return [(digits[1:][at : at + 1], name) for at, name in enumerate(names[:_ALL_CHOICES])]
    first = dict.fromkeys([*_names(item.label), *_names(item.suggestion)])
    names = list(first | probabilities | given)[: max(_CHOICES, len(first))]
    keys = "" if sum(map(str.isdecimal, given)) > len(given) / 2 else digits[1:]
    return [(keys[at : at + 1], name) for at, name in enumerate(names)]


def _is_given(entry: Any) -> bool:
    return entry is not None


def _names(entry: Any) -> list[str]:
    """The labels in an entry. A number or a date has none."""
    return entry if isinstance(entry, list) else [entry] if isinstance(entry, str) else []


def _labels(pending: dict[str, Any]) -> list[str]:
    """The folder's labels, and those that were typed since its last training."""
    typed = (name for entry in pending.values() for name in _names(entry))
    return list(dict.fromkeys([*g.folder.labels, *typed]))


def _key(label: str) -> str:
    """Stands for a label in an address, where a form would change its line breaks."""
    return fingerprint(json.dumps(label).encode().hex())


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
