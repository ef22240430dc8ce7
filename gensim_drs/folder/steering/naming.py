"""How a person points at topics and documents, and which names they may give."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import InputError, listed, quoted
from guided_topics.files.table import clean, key
from guided_topics.folder import storage
from guided_topics.folder.spreadsheets import Names, as_saved

from .record import Steering

_LONGEST_NAME = 200


def flattened(items: Iterable[Any]) -> list[Any]:
    """So that one may write ``merge(3, 7)`` as well as ``merge([3, 7])``."""
    lists = ([i] if isinstance(i, str) or not isinstance(i, Iterable) else i for i in items)
    return [item for each in lists for item in each]


def column_of(folder: FittedFolder, topic: int | str) -> int:
    """Of the topic with this id or else this name, in any case."""
    steering, given = folder._steered, clean(str(topic))
    for spellings in (list(map(str, steering.ids)), steering.names):
        if (found := Names(spellings).find(given)) is not None:
            return spellings.index(found)
    if as_saved(given) in {f"{each}." for each in range(steering.next_id)}:
        raise InputError(f"Topic {given} is gone: it was merged, dropped or undone.")
    close = difflib.get_close_matches(given, steering.names, 1)
    hint = f"Did you mean {quoted(close[0])}?" if close else f"See {storage.TOPICS}."
    raise InputError(f"No topic has the id or name {quoted(given)}. {hint}")


def rows_of(folder: FittedFolder, ids: Iterable[Any]) -> list[int]:
    documents, given = folder.documents, [clean(str(each)) for each in ids]
    rows = {name: row for row, name in enumerate(documents.ids)}
    if absent := [name for name in given if name not in rows]:
        column = documents.reading.id_column
        kind = f"the column {quoted(column)}" if column else f"row numbers, 1 to {len(rows):,}"
        raise InputError(f"No document has the id {listed(absent)}. Ids are {kind}.")
    return list(dict.fromkeys(rows[name] for name in given))


def described(folder: FittedFolder, column: int) -> str:
    return f"{folder._steered.ids[column]} “{folder._steered.names[column]}”"


def with_names(steering: Steering, given: Mapping[int, str]) -> Steering:
    """`given` goes by column. Each name must point at one topic, wherever a person types it."""
    given = {column: " ".join(clean(str(name)).split()) for column, name in given.items()}
    names = [given.get(column, name) for column, name in enumerate(steering.names)]
    for column, name in given.items():
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"A name needs 1 to {_LONGEST_NAME} characters, not {len(name):,}.")
        if name.isdecimal():
            raise InputError(f"The name {quoted(name)} would be taken for an id. Add a word.")
        for other, taken in enumerate(names):
            if other != column and key(taken) == key(name):
                raise InputError(
                    f"Topic {steering.ids[other]} is named {quoted(taken)} already. Choose "
                    "another name, or merge the topics."
                )
    named = {*steering.named, *(steering.ids[column] for column in given)}
    return replace(steering, names=names, named=sorted(named))
