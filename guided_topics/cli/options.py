"""What the two commands share: their options, and how they speak."""

import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from guided_topics.core.messages import counted
from guided_topics.core.terminal import printable
from guided_topics.folder import storage
from guided_topics.folder.base import Folder

_FORMATS = "CSV, TSV, JSON Lines, xlsx, one document a line, or a folder of text files."
# More would scroll the warnings out of sight.
_SHOWN_TOPICS = 30


def _option(help: str, metavar: str) -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


File = Annotated[Path, Argument(help=_FORMATS, metavar="FILE")]
Fitted = Annotated[Path, Argument(help="A folder that fit wrote.", metavar="DIR")]
OutFolder = Annotated[Path, _option("The folder to write.", "DIR")]
DemoFolder = Annotated[Path, Option(help="The folder to write.", metavar="DIR")]
OutTable = Annotated[Path, _option("The CSV file to write.", "TABLE")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote.")]
TextColumn = Annotated[str | None, _option("The column of texts; by default 'text'.", "C")]
FittedColumn = Annotated[str | None, _option("The column of texts; by default as fitted.", "C")]
IdColumn = Annotated[str | None, _option("The column of ids; by default 'id', if any.", "C")]
LabelColumn = Annotated[str | None, _option("Learn from these labels. Empty cells are fine.", "C")]
ValueColumn = Annotated[str | None, _option("Learn from these numbers or dates.", "C")]
Multilabel = Annotated[
    bool, Option("--multilabel", help="A cell may hold several labels, as in 'price; delivery'.")
]
By = Annotated[str | None, _option("Report topics by this column's groups or dates.", "C")]
Topics = Annotated[int | None, _option("How many topics; by default, to suit the file.", "K")]
Lang = Annotated[str, Option(help="The language's code, or xx for any.", metavar="L")]
Seed = Annotated[int, Option(help="The same seed gives the same result.", metavar="N")]
Scheduler = Annotated[str | None, _option("Fit on this Dask scheduler's cluster.", "ADDRESS")]
Stopwords = Annotated[Path | None, _option("More words to leave out of topics.", "FILE")]
MinDf = Annotated[
    int | None, _option("Keep words of at least N documents; by default 1, 2 or 5, by size.", "N")
]
MaxDf = Annotated[
    float | None, _option("Drop words of more than this share of documents, such as 0.5.", "SHARE")
]
Phrases = Annotated[bool, Option("--phrases", help="Join pairs such as 'credit card'.")]
Lemmas = Annotated[str | None, _option("Use this spaCy pipeline's lemmas.", "PIPELINE")]
Encoding = Annotated[str | None, _option("If not UTF-8, UTF-16 or Windows-1252.", "NAME")]
Decimal = Annotated[str | None, _option("How to read 1,234.", "point|comma")]
Dates = Annotated[str | None, _option("How to read 01/02/2024.", "day-first|month-first")]


def make_app() -> typer.Typer:
    return typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each warning once and any error in the input as one line, then exit with status 1."""
    seen = set()

    def show(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            _complain("Warning", message)

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly
        except (ValueError, OSError, MemoryError) as error:
            _complain("Error", _cause(error))
            raise typer.Exit(1) from None


def say(line: str = "", file: Any = None) -> None:
    """Print a line that may hold a person's text, on a terminal of any encoding."""
    file = file or sys.stdout
    encoding = getattr(file, "encoding", None) or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=file)


def show_topics(folder: Folder) -> None:
    topics, documents = len(folder.topics), len(folder.documents)
    say(f"{counted(topics, 'topic')} in {counted(documents, 'document')}:")
    width = shutil.get_terminal_size((100, 0)).columns
    for topic in sorted(folder.topics, key=lambda topic: -topic.share)[:_SHOWN_TOPICS]:
        others = [word for word, _ in topic.words if word not in topic.name.split(", ")]
        line = f"{topic.id:4}  {topic.share:6.1%}  {topic.name} | {', '.join(others)}"
        say(line if len(line) < width else line[:width].rpartition(",")[0] or line)
    if topics > _SHOWN_TOPICS:
        say(f"      and {topics - _SHOWN_TOPICS:,} more, in {storage.TOPICS}")


def show_written(out: Path) -> None:
    say(f"Open {out / storage.REPORT}. Beside it are {storage.TOPICS} and {storage.DOCUMENTS}.")


def run_apply(
    open_folder: Callable[[Path], Folder], folder: Path, file: Path, out: Path, **options: Any
) -> None:
    with plain_messages():
        rows = open_folder(folder).apply(file, out, **options)
        say(f"Wrote {counted(rows, 'row')} to {out}.")


def _complain(kind: str, message: object) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr)  # a progress bar may be on this line
    say(f"{kind}: {' '.join(str(message).splitlines())}", sys.stderr)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        hint = " If another program has it open, close it." * isinstance(error, PermissionError)
        return f"{name}: {error.strerror}.{hint}" if name else f"{error.strerror}."
    return str(error) or "There is not enough memory. Use fewer documents or topics."
