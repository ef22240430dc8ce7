"""Folders of formats 1 and 2, read as if they were of today's. Nothing else knows those formats.

Opening one changes no file. Its next step writes it in today's format.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from warnings import catch_warnings

import numpy as np

from guided_topics.core.messages import InputError, distinct_names, quoted, warn
from guided_topics.files.reader import open_table
from guided_topics.text.repeats import fingerprint

from . import storage
from .rows.returning import digest
from .rows.spreadsheets import plain, untexted
from .storage import MODEL, NAMES, ROWS, STEPS, SavedFit


def upgrade(saved: SavedFit, known_names: Mapping[int, str]) -> None:
    """Stand in for the files that have changed. `known_names` serve where no table has them."""
    if saved.format == storage.FORMAT_VERSION:
        return
    if STEPS not in saved:
        saved.upgraded[STEPS] = []
    with storage.checked(saved.folder / storage.MANIFEST):
        # Format 1's rule for names still exists, and format 2's does not.
        has_names = saved.format == 1 or NAMES in saved
        names = {} if has_names else {**known_names, **_names_in_tables(saved)}
        (_upgrade_drs if saved.command == "gensim-drs" else _upgrade_sltm)(saved, names)


def _upgrade_sltm(saved: SavedFit, names: Mapping[int, str]) -> None:
    count = max(names, default=-1) + 1
    saved.upgraded[NAMES] = {"topics": [{"name": names.get(id, "")} for id in range(count)]}
    if f"{MODEL}/updates.json" not in saved:
        saved.upgraded[f"{MODEL}/updates.json"] = []


def _upgrade_drs(saved: SavedFit, names: Mapping[int, str]) -> None:
    rows, model = saved.read(ROWS), saved.read(f"{MODEL}/drs.json")
    steering = None
    if NAMES in saved:
        steering = saved.read(NAMES) | saved.read(f"{MODEL}/places.npz")
    seeds, descriptions = saved.settings.pop("seed_words"), {}
    if f"{MODEL}/descriptions.npz" in saved:
        found = saved.read(f"{MODEL}/descriptions.npz")
        descriptions = {list(seeds)[int(at)]: vectors for at, vectors in found.items()}
    texts, count = rows["columns"][rows["reading"]["text_column"]], model["settings"]["num_topics"]
    saved.upgraded |= drs_record(texts, count, seeds, descriptions, steering, names)
    saved.upgraded[f"{MODEL}/drs.json"] = {"is_adaptive": False, "num_topics_reason": None} | model
    if model.get("has_meanings"):
        saved.upgraded[f"{MODEL}/centroids.npz"] = saved.read(f"{MODEL}/meanings.npz")


def drs_record(
    texts: Sequence[str],
    num_topics: int,
    seeds: Mapping[str, list[str]],
    descriptions: Mapping[str, np.ndarray],
    steering: Mapping[str, Any] | None,
    names: Mapping[int, str],
) -> dict[str, Any]:
    """Gather what the earlier formats held in several places into today's files.

    Without `steering`, no step was taken, and the documents' topics are left to the model.
    """
    old = steering or {
        "ids": range(num_topics),
        "names": [*seeds, *(names.get(id, "") for id in range(len(seeds), num_topics))],
        "named": [],
        "next_id": num_topics,
        "places": np.full(len(texts), -1, np.int64),
        "moved": [],
    }
    by_id = dict(zip(old["ids"], old["names"], strict=True))
    topics = [
        {"id": id, "name": name, "is_named": id in old["named"] or name in seeds}
        | {"seeds": seeds.get(name)}
        for id, name in by_id.items()
    ]
    described = {str(id): descriptions[name] for id, name in by_id.items() if name in descriptions}
    return {
        NAMES: {"topics": topics, "next_id": old["next_id"]},
        f"{MODEL}/assignments.npz": {"topics": old["places"]},
        f"{MODEL}/judgments.json": {"placed": [fingerprint(texts[row]) for row in old["moved"]]},
        f"{MODEL}/descriptions.npz": described,
    }


def names_before(names: Mapping[int, str], summary: str) -> dict[int, str]:
    """The names before a first step of format 2, whose history kept them only in its summary."""
    mentioned = re.findall(r"(\d+) “(.*?)”", summary)
    return {**names, **{int(id): name for id, name in reversed(mentioned)}}


def is_typed_over(suggestion: str, key: tuple[str, str] | None) -> bool:
    """A review sheet of format 2 has a digest of its suggestion where a revision's name now is."""
    if key is None or len(key[1]) != 4:
        return False
    labels = ";".join(sorted(map(plain, suggestion.split(";"))))
    digits = "".join(sorted(re.findall("[1-9]", suggestion)))
    if key[1] in (digest(f"{labels} ", 2), digest(digits, 2)):
        return False
    if is_doubtful := bool(re.search(r"[\d?]", suggestion)):
        warn(f"A spreadsheet may have garbled {quoted(suggestion)}. Type answers under new_label.")
    return not is_doubtful


def _names_in_tables(saved: SavedFit) -> dict[int, str]:
    """Format 2 stored generated names in its tables alone, where some may since be typed over."""
    if storage.TOPICS in saved and storage.TOPICS not in storage.touched_tables(saved.folder):
        return _usual_names(saved, storage.TOPICS, "id", "name")
    headers = distinct_names([*saved.read(ROWS)["columns"], "topic", "topic_name"])[-2:]
    return _usual_names(saved, storage.DOCUMENTS, *headers)


def _usual_names(saved: SavedFit, table: str, id: str, name: str) -> dict[int, str]:
    uses: dict[int, Counter[str]] = defaultdict(Counter)
    with suppress(InputError), catch_warnings(action="ignore"):
        opened = open_table(saved.folder / table, [id, name])
        at_id, at_name = opened.require(id), opened.require(name)
        for _, cells in opened:
            if cells[at_id].isdecimal():
                uses[int(cells[at_id])][untexted(cells[at_name])] += 1
    return {id: names.most_common(1)[0][0] for id, names in uses.items()}
