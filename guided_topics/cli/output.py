"""How the two commands speak."""

import atexit
import gc
import logging
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from guided_topics.core.messages import cause_of, counted
from guided_topics.core.terminal import printable

if TYPE_CHECKING:
    from guided_topics.folder.base import Folder

# More would scroll the warnings out of sight.
_SHOWN_TOPICS = 30


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each warning once and any error in the input as one line, then exit with status 1."""
    seen = set()

    def show(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            _complain("Warning", message)

    with warnings.catch_warnings(), _rare_collections():
        warnings.showwarning = show
        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly
        except (ValueError, OSError, MemoryError) as error:
            _complain("Error", cause_of(error))
            raise typer.Exit(1) from None


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Imports and a corpus's words make millions of objects, and hardly a cycle to collect."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def announcing_calls() -> Iterator[None]:
    """Show where texts are about to be sent, which the library only logs."""

    class Saying(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())
            sys.stdout.flush()

    logger = logging.getLogger("guided_topics.llm")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler := Saying())
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def say(line: str = "", file: Any = None) -> None:
    """Print a line that may hold a person's text, on a terminal of any encoding."""
    file = file or sys.stdout
    encoding = getattr(file, "encoding", None) or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=file)


def show_topics(folder: "Folder") -> None:
    from guided_topics.folder import storage

    topics, unanswered = len(folder.topics), folder.results.unanswered
    apart = f", with {counted(unanswered, 'non-answer')} set apart" if unanswered else ""
    say(f"{counted(topics, 'topic')} in {counted(len(folder.documents), 'document')}{apart}:")
    width, analysis = shutil.get_terminal_size((100, 0)).columns, folder.analysis
    for column in analysis.by_size[:_SHOWN_TOPICS]:
        topic, share = folder.topics[column], analysis.sizes[column] / analysis.total
        others = [word for word, _ in topic.words if word not in topic.name.split(", ")]
        line = f"{topic.id:4}  {share:6.1%}  {topic.name} | {', '.join(others)}"
        say(line if len(line) < width else line[:width].rpartition(",")[0] or line)
    if topics > _SHOWN_TOPICS:
        say(f"      and {topics - _SHOWN_TOPICS:,} more, in {storage.TOPICS}")


def show_written(out: Path) -> None:
    from guided_topics.folder import storage

    say(f"Open {out / storage.REPORT}. Beside it are {storage.TOPICS} and {storage.DOCUMENTS}.")


def show_applied(rows: int, out: Path) -> None:
    say(f"Wrote {counted(rows, 'row')} to {out}.")


def _complain(kind: str, message: object) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr)  # a progress bar may be on this line
    say(f"{kind}: {' '.join(str(message).splitlines())}", sys.stderr)
