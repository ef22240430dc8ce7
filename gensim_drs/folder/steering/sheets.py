"""What a person typed into topics.csv and documents.csv, whatever else a spreadsheet did."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import InputError, counted, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.reader import open_table
from guided_topics.files.table import Table, clean, distinct_names
from guided_topics.files.writer import as_text
from guided_topics.folder import storage
from guided_topics.folder.spreadsheets import Names, as_saved
from guided_topics.report.results import topic_rows

from .changes import Change, F
from .naming import with_names
from .teaching import followers, taught


@dataclass
class Typed:
    """Topics go by their columns."""

    names: dict[int, str] = field(default_factory=dict)
    moves: dict[int, int] = field(default_factory=dict)
    unread: set[Path] = field(default_factory=set)
    """Tables with other changes too, such as a column of notes."""

    def __bool__(self) -> bool:
        return bool(self.names or self.moves)


def read_edits(folder: FittedFolder) -> Typed:
    typed, readers = Typed(), {storage.TOPICS: _read_names, storage.DOCUMENTS: read_moves}
    for path in storage.touched_tables(folder.path):
        try:
            readers[path.name](folder, path, typed)
        except InputError as error:
            raise InputError(f"{error} To discard the edits instead, delete {path}.") from None
    return typed


def take_up(folder: F, typed: Typed) -> Change[F] | None:
    if not typed:
        return None
    changed = replace(folder, steering=with_names(folder._steered, typed.names))
    parts = [counted(len(typed.names), "name")] * bool(typed.names)
    if typed.moves:
        changed = taught(changed, typed.moves)
        moves = counted(len(typed.moves), "moved text")
        parts.append(moves + followers(folder, changed, list(typed.moves)))
    return Change(changed, f"Took up from the tables {' and '.join(parts)}.")


def _read_names(folder: FittedFolder, path: Path, typed: Typed) -> None:
    table, steering = open_table(path, ["id", "name"]), folder._steered
    at_id, at_name, ids = (
        table.require("id"),
        table.require("name"),
        Names(list(map(str, steering.ids))),
    )
    header, written = topic_rows(folder.topics, folder.results)
    seen, at_words = [], table.find("top_words")
    for _, cells in table:
        seen.append(found := ids.find(cells[at_id]))
        if found is None or not cells[at_name]:
            typed.unread.add(path)
            continue
        column = steering.ids.index(int(found))
        if not _is_saved_as(steering.names[column], cells[at_name]):
            typed.names[column] = _untexted(cells[at_name])
        if at_words is not None and not _is_saved_as(written[column][3], cells[at_words]):
            typed.unread.add(path)
    if len(seen) != len(written) or not set(table.columns) <= set(header):
        typed.unread.add(path)
    with_names(steering, typed.names)


def read_moves(folder: FittedFolder, path: Path, typed: Typed) -> None:
    """A topic may be given by id or name, under topic or topic_name."""
    documents, steering, results = folder.documents, folder._steered, folder.results.columns()
    written = distinct_names([*documents.columns, *results])
    headers = dict(zip(results, written[len(documents.columns) :], strict=True))
    table = open_table(path, [str(documents.reading.text_column), headers["topic"]])
    at_topic, at_name = table.require(headers["topic"]), table.find(headers["topic_name"])
    columns = {name: column for column, name in enumerate(steering.names)}
    columns |= {name: column for column, name in typed.names.items()}
    columns |= {str(each): column for column, each in enumerate(steering.ids)}
    known, is_outdated, seen = Names(columns), _outdated(table, headers["topic_share"]), 0

    for number, cells, row, is_intact in _rows(documents, table):
        topic, name = cells[at_topic], "" if at_name is None else cells[at_name]
        own, seen = -1 if row is None else int(folder.results.main[row]), seen + 1
        target = columns.get(known.find(topic) or "", None if topic else -1)
        if target != own and is_outdated(cells, topic, steering.ids[own] if own >= 0 else None):
            typed.unread.add(path)
            continue
        if target is None:
            raise InputError(
                f"In {table.place(number)}, {quoted(topic)} is no topic's id or name. Correct "
                "it; a new topic must first be made with `edit add`."
            )
        if (
            target in (own, -1)
            and name
            and not (own >= 0 and _is_saved_as(steering.names[own], name))
        ):
            target = columns.get(known.find(name) or "", -1)
            is_intact &= target >= 0
        if target >= 0 and row is None:
            raise InputError(f"The text in {table.place(number)} is none of the folder's.")
        if row is not None and target not in (own, -1):
            typed.moves[row] = target
        if not is_intact or target == -1 != own:
            typed.unread.add(path)
    if seen != len(documents) or not set(table.columns) <= set(written):
        typed.unread.add(path)


def _outdated(table: Table, share: str) -> Callable[[Sequence[str], str, int | None], bool]:
    """A spreadsheet that was open during a step saves the topics of before, with their shares."""
    places = {name: at for at, name in enumerate(table.columns)}

    def is_outdated(cells: Sequence[str], topic: str, present: int | None) -> bool:
        names = share, f"topic_{topic}", f"topic_{present}"
        top, given, own = (cells[places[name]] if name in places else None for name in names)
        return bool(top) and top == given != own

    return is_outdated


def _rows(documents: Documents, table: Table) -> Iterator[tuple[int, list[str], int | None, bool]]:
    """Each row's number and cells, its row in the folder, and whether its input is as it was.

    Spreadsheets respell ids and dates, so a row is sought by all of its input, then by its id and
    text, by its text, and by its id. Repeats are taken in turn.
    """
    reading, places = documents.reading, {name: at for at, name in enumerate(table.columns)}
    shared = [name for name in documents.columns if name in places]
    text, name = table.columns[table.require(str(reading.text_column))], reading.id_column
    keys = [shared, [text, name], [text], [name]] if name in places else [shared, [text]]
    rows, found = list(table), dict[int, tuple[int, bool]]()
    free = dict.fromkeys(range(len(documents)))
    for names in keys:
        if len(found) == len(rows):
            break
        spell = _untexted if names is shared else _surviving
        own = [documents.columns.get(str(each), documents.texts) for each in names]
        twins = defaultdict(list)
        for row in reversed(free):
            twins[tuple(spell(as_text(cells[row])) for cells in own)].append(row)
        for at, (_, cells) in enumerate(rows):
            if at not in found and (
                alike := twins.get(tuple(spell(cells[places[str(each)]]) for each in names))
            ):
                found[at] = alike.pop(), names is shared
                del free[found[at][0]]
    for at, (number, cells) in enumerate(rows):
        place, is_intact = found.get(at, (None, False))
        yield number, cells, place, is_intact


def _untexted(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell[:1] == "'" and as_text(cell[1:]) == cell else cell


def _surviving(cell: str) -> str:
    return as_saved(clean(cell))


def _is_saved_as(written: str, cell: str) -> bool:
    """Excel's plain CSV has "?" for what its encoding lacks, and it capitalises TRUE and FALSE."""
    spellings = [written, written.encode("cp1252", "replace").decode("cp1252")]
    spellings += [written.upper()] * (written in ("true", "false"))
    return _untexted(cell) in spellings
