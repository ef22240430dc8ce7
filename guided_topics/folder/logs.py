"""Logs of judgments, with one line of JSON for each."""

import json
import os
from pathlib import Path
from typing import Any

from guided_topics.storage.staging import sync


def append_line(path: Path, *entries: dict[str, Any]) -> None:
    """A line for each entry is on the disk when this returns."""
    with path.open("a+b") as log:
        # A crash can leave a line unfinished, and this answer must not join it.
        log.seek(max(log.tell() - 1, 0))
        start = b"" if log.read(1) in (b"", b"\n") else b"\n"
        log.write(start + b"".join(json.dumps(entry).encode() + b"\n" for entry in entries))
        log.flush()
        os.fsync(log.fileno())
    sync(path.parent)
