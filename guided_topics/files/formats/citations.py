"""Exports of bibliographic records: Web of Science's two kinds, RIS and PubMed's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from guided_topics.core.messages import warn
from guided_topics.files.decoding import TextFile
from guided_topics.files.table import Table

from .records import Records, table_of_records


class _Format(NamedTuple):
    name: str
    opening: str
    """How a file starts."""
    field: str
    first_tag: str


_TABBED = _Format("Web of Science", r"PT\t(?:[A-Z][A-Z0-9]\t){2}", "", "")
_FORMATS = [
    _TABBED,
    _Format(
        "Web of Science", r"FN (?:Clarivate|Thomson|ISI)|PT [A-Z]$", r"([A-Z][A-Z0-9])(?: |$)", "PT"
    ),
    _Format("RIS", r"TY  - [A-Z]+$", r"([A-Z][A-Z0-9])  -", "TY"),
    _Format("PubMed", r"PMID- \d+$", r"([A-Z]{2,4}) {0,2}-(?: |$)", "PMID"),
]
_PROSE_TAGS = ("TI", "T1", "AB", "N2")


def read_citations(file: TextFile, first_line: str) -> Table | None:
    """A row for each record, with its title and abstract as "text". None for any other file."""
    if not (form := next((f for f in _FORMATS if re.match(f.opening, first_line)), None)):
        return None
    warn(
        f"Read {file.path} as {form.name} records. The column 'text' joins each one's title and "
        "abstract."
    )
    records = partial(_tabbed, file) if form is _TABBED else partial(_tagged, file, form)

    def with_text() -> Records:
        for number, record in records():
            prose = dict.fromkeys(filter(None, map(record.get, _PROSE_TAGS)))
            yield number, record | {"text": "\n".join(prose)}

    return table_of_records(file.path, with_text, (), "line")


def _tabbed(file: TextFile) -> Iterator[tuple[int, dict[str, str]]]:
    """Its quotes are part of the text."""
    rows = (
        (n, line.rstrip().split("\t")) for n, line in enumerate(file.lines(), 1) if line.strip()
    )
    _, tags = next(rows)
    # Exports of 1,000 records each are often joined end to end.
    return ((n, dict(zip(tags, cells, strict=False))) for n, cells in rows if cells != tags)


def _tagged(file: TextFile, form: _Format) -> Iterator[tuple[int, dict[str, str]]]:
    fields: dict[str, list[str]] = defaultdict(list)
    start, tag = 0, ""
    for number, line in enumerate(map(str.rstrip, file.lines()), 1):
        if match := re.match(form.field, line):
            tag, line = match[1], line[match.end() :]
        if match and tag == form.first_tag:
            if start:
                yield start, _joined(fields)
            start, fields = number, defaultdict(list)
        if line and tag not in ("FN", "VR"):
            # A repeated tag lists another item, and a line without one goes on with the last.
            fields[tag] += ["; " if match else " ", line.strip()]
    if start:
        yield start, _joined(fields)


def _joined(fields: dict[str, list[str]]) -> dict[str, str]:
    return {tag: "".join(parts).removeprefix("; ") for tag, parts in fields.items()}
