"""A language model's replies, a line of JSON each, so that none is paid for twice.

A line holds no prompt. It has the fingerprints of the texts that the prompt showed, so that it can
be erased with any of them.
"""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from guided_topics.folder import storage
from guided_topics.folder.logs import append_line
from guided_topics.storage.staging import staged_file
from guided_topics.text.repeats import fingerprint


class Replies:
    def __init__(self, folder: Path) -> None:
        self._path, self._lines = folder / storage.REPLIES, dict[str, dict[str, Any]]()
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, LookupError, TypeError):  # a damaged one is asked for again
                entry = json.loads(line)
                self._keep(entry["key"], str(entry["reply"]), list(entry["texts"]))

    def get(self, key: str) -> str | None:
        return self._lines[key]["reply"] if key in self._lines else None

    def add(self, key: str, reply: str, texts: Iterable[str]) -> None:
        self._keep(key, reply, [fingerprint(text) for text in texts])
        append_line(self._path, self._lines[key])

    def forget(self, keys: Collection[str]) -> None:
        self._lines = {key: line for key, line in self._lines.items() if key not in keys}
        if not self._lines:
            self._path.unlink(missing_ok=True)
            return
        with staged_file(self._path) as staged:
            staged.write_text("".join(f"{json.dumps(line)}\n" for line in self._lines.values()))

    def _keep(self, key: str, reply: str, texts: list[str]) -> None:
        self._lines[key] = {"key": key, "reply": reply, "texts": texts}
