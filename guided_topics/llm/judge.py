"""A language model at work on a folder, whose replies are checked, and kept as they come."""

import hashlib
import json
import logging
import math
from collections.abc import Iterable
from typing import Any, Self

from guided_topics.core.messages import InputError, counted, quoted, warn
from guided_topics.folder.base import Folder
from guided_topics.report.quotes import masker_of

from .chat import Model, connect
from .prompts import parsed
from .replies import Replies

logger = logging.getLogger(__name__)

USUAL_CONTROLS, MOST_CONTROLS = 10, 30
_NONSENSE_IN_A_ROW = 8
_DECISIVE = math.log(30)  # the likelihood ratio at which the controls end
_MASKED_CHARACTERS = 12_000  # more than any prompt holds


class Judge:
    """Use it in a `with`, whose end refuses a run in which no reply could be used."""

    def __init__(self, model: Model | None, url: str | None, folder: Folder) -> None:
        self._chat, self._replies = connect(model, url), Replies(folder.path)
        self.name, self._texts = self._chat.name, folder.documents.texts
        self._messages = folder.preparation.messages
        self.masker = masker_of(folder.documents, folder.preparation.splitter)
        self._valid = self._invalid = 0
        self._latest_invalid: list[str] = []
        self._plan = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._chat.close()
        if kind is None and self._invalid:
            if not self._valid:
                self._refuse_nonsense()
            warn(f"Skipped {self._invalid:,} of {self.name}'s replies, which were not as asked.")

    def expect(self, calls: int) -> None:
        """Say where the texts go, just before the first call that has no stored reply."""
        self._plan = (
            f"Sending masked texts to {self._chat.destination}, in about {counted(calls, 'call')}."
        )

    def masked(self, rows: Iterable[int]) -> list[str]:
        messages = self._messages([self._texts[row] for row in rows])
        return [self.masker.mask(message[:_MASKED_CHARACTERS]) for message in messages]

    def ask(
        self, prompt: str, schema: dict[str, Any], rows: Iterable[int]
    ) -> dict[str, Any] | None:
        """The reply's fields, or None if it is invalid. The prompt shows the texts of `rows`."""
        key = hashlib.sha256(json.dumps([self._chat.identity, prompt, schema]).encode()).hexdigest()
        if (reply := self._replies.get(key)) is None:
            if self._plan:
                logger.info("%s", self._plan)
                self._plan = ""
            reply = self._chat.reply(prompt, schema)
            self._replies.add(key, reply, [self._texts[row] for row in rows])
        if (fields := parsed(reply, schema)) is not None:
            self._valid, self._latest_invalid = self._valid + 1, []
            return fields
        self._invalid += 1
        self._latest_invalid.append(key)
        if len(self._latest_invalid) == _NONSENSE_IN_A_ROW:
            self._refuse_nonsense()
        return None

    def require_skill(self, controls: Iterable[bool | None], chance: float) -> None:
        """Refuse a judge that does little better than `chance` on questions with clear answers.

        Each control is whether the judge was right, or None for an invalid reply. This is Wald's
        sequential test, so it takes only as many as it needs.
        """
        useless = max(0.4, chance + 0.15)
        useful = 0.55 + useless / 2
        evidence, right, asked = 0.0, 0, 0
        for is_right in controls:
            if is_right is not None:
                right, asked = right + is_right, asked + 1
                evidence += math.log(useful / useless if is_right else (1 - useful) / (1 - useless))
            if abs(evidence) >= _DECISIVE:
                break
        if evidence < 0:
            raise InputError(
                f"{self.name} got {right} of {counted(asked, 'easy control question')} right, "
                "which is too few to trust it. Nothing was changed. Try a larger model."
            )

    def _refuse_nonsense(self) -> None:
        """Those replies are not kept, so that a server that has been put right is asked again."""
        last = self._replies.get(self._latest_invalid[-1]) or ""
        self._replies.forget(self._latest_invalid)
        said = f"The last was {quoted(last)}" if last.strip() else "It may spend them on thinking"
        raise InputError(
            f"The replies of {self._chat.destination} are not as asked. {said}. "
            "Nothing was changed."
        )
