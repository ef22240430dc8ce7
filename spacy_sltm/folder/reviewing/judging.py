"""A language model fills in the review sheet from the code frame."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Documents
from guided_topics.llm.judge import MOST_CONTROLS, USUAL_CONTROLS, Judge
from guided_topics.llm.prompts import DATA_NOTE, PROMPT_TOKENS, fitted, most_tokens, schema_of
from spacy_sltm.folder.predicted import Predicted

from .entries import entries_of
from .suggestions import Suggestion

_NONE = "(none of these)"
_FRAME_TOKENS, _DESCRIPTION_TOKENS = 0.75 * PROMPT_TOKENS, 24


class Coder:
    """`frame` has the description of each label, which may be empty."""

    def __init__(
        self, judge: Judge, frame: Mapping[str, str], documents: Documents, predicted: Predicted
    ) -> None:
        if predicted.task == "regression":
            raise InputError("--model chooses among labels, and this folder predicts a value.")
        self._judge, self._frame, self._documents = judge, frame, documents
        self._predicted, self._is_multilabel = predicted, predicted.task == "multilabel"
        self._most = min(3, len(frame) // 3 or 1) if self._is_multilabel else 1

    def filled(self, suggestions: list[Suggestion], progress: bool | None) -> list[Suggestion]:
        """The suggestions with the model's labels. One that it could not label stays as it was."""
        if not suggestions:
            return []
        self._judge.expect(len(suggestions) + USUAL_CONTROLS)
        self._judge.require_skill(self._controls(), self._most / len(self._predicted.labels))
        rows, filled = {id: row for row, id in enumerate(self._documents.ids)}, []
        with progress_bar(len(suggestions), "text", progress) as bar:
            for each in suggestions:
                if (label := self._label(rows[each.id])) not in (None, _NONE):
                    each = each._replace(new_label=label, labelled_by=self._judge.name)
                filled.append(each)
                bar.update()
        return filled

    def _label(self, row: int) -> Any:
        names = self._names(row)
        choice: dict[str, Any] = {"type": "string", "enum": names}
        if self._is_multilabel:
            field, rule = "labels", {"type": "array", "items": choice}
            task = 'Give every code that applies to the text, as JSON: {"labels": ["...", "..."]}.'
        else:
            field, rule = "label", choice | {"enum": [*names, _NONE]}
            task = (
                f'Give the code that fits the text best, or "{_NONE}", as JSON: {{"label": "..."}}.'
            )
        start = f"{task} {DATA_NOTE}\n\nCodes:\n{self._listed(names)}\n\nText: "
        [text] = fitted(self._judge.masked([row]), start)
        reply = self._judge.ask(start + text, schema_of(**{field: rule}), [row])
        return reply and reply[field]

    def _names(self, row: int) -> list[str]:
        """All the codes in one order, or of too long a frame those likeliest for this text."""
        shares = dict(zip(self._predicted.labels, self._predicted.probabilities[row], strict=True))
        likeliest = sorted(self._frame, key=lambda name: -shares.get(name, 0))
        costs = np.cumsum([most_tokens(_line(name)) + 1 for name in likeliest])
        kept = set(likeliest[: max(2, int(np.sum(costs <= _FRAME_TOKENS)))])
        return [name for name in self._frame if name in kept]

    def _listed(self, names: list[str]) -> str:
        """The descriptions share what room the names leave."""
        lines, described = {name: _line(name) for name in names}, [*filter(self._frame.get, names)]
        bare = "\n".join(lines.values()) + "::" * len(described)
        if most_tokens(bare) + _DESCRIPTION_TOKENS * len(described) <= _FRAME_TOKENS:
            quotes = fitted([self._frame[name] for name in described], bare, _FRAME_TOKENS)
            for name, quote in zip(described, quotes, strict=True):
                lines[name] += f": {quote}"
        return "\n".join(lines.values())

    def _controls(self) -> Iterator[bool | None]:
        """The clearest texts of each label in turn, so that no fixed answer does well."""
        predicted, entries = self._predicted, entries_of(self._documents)
        tops = predicted.probabilities.argmax(axis=1)
        is_agreed = predicted.indicators(entries)[np.arange(len(tops)), tops]
        order = np.lexsort((-predicted.probabilities.max(axis=1), ~is_agreed))
        firsts = {self._documents.texts[row]: row for row in order[::-1].tolist()}
        taken, turns = Counter[int](), {}
        for row in order[np.isin(order, [*firsts.values()]) & predicted.known[order]].tolist():
            taken[tops[row]] += 1
            turns[row] = not is_agreed[row], taken[tops[row]]
        for row in sorted(turns, key=turns.__getitem__)[:MOST_CONTROLS]:
            if (said := self._label(row)) is None:
                yield None
            elif self._is_multilabel:
                most = self._most + len(entries[row] or [None]) - 1
                yield predicted.labels[tops[row]] in said and len(said) <= most
            else:
                yield predicted.labels[tops[row]] == said


def _line(name: str) -> str:
    return f"- {json.dumps(name, ensure_ascii=False)}"
