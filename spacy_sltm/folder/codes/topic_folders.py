"""The topics in a folder of `gensim-drs`, as labels to learn."""

from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError
from guided_topics.files.documents import Documents
from guided_topics.files.reader import open_table
from guided_topics.folder import locks, storage
from guided_topics.folder.base import Common
from guided_topics.folder.non_answers import find_non_answers
from guided_topics.folder.rows.spreadsheets import untexted
from guided_topics.folder.stored import read_common
from guided_topics.folder.upgrade import upgrade
from guided_topics.text.repeats import fingerprint
from spacy_sltm.folder.predicted import NON_ANSWERS

from .frames import with_label_column

_COMMAND = "gensim-drs"


def is_fitted_folder(file: Any) -> bool:
    return isinstance(file, str | Path) and Path(file, storage.MANIFEST).is_file()


def read_topic_folder(path: Path) -> Common:
    """Its rows, words and vectors, with each text's topic or "non-answers" as its label."""
    with locks.reading(path):
        saved = storage.SavedFit(path, _COMMAND)
        if saved.format > 1 and storage.touched_tables(path):  # format 1 cannot tell
            raise InputError(
                f"The tables in {path} were saved since its last step, and may hold edits. Take "
                f"those up first: {_COMMAND} update {path}"
            )
        upgrade(saved, {})
        common = read_common(saved)
        names = {topic["id"]: topic["name"] for topic in saved.read(storage.NAMES)["topics"]}
        ids = saved.read(f"{storage.MODEL}/assignments.npz")["topics"].tolist()
        placed = set(saved.read(f"{storage.MODEL}/judgments.json")["placed"])
        topics = [names.get(id, "") for id in ids]
        if not any(topics):
            topics = _topics_in_table(path, common.documents)
    documents = common.documents
    messages = common.preparation.messages(documents.texts)
    is_listed = find_non_answers(messages, common.settings.get("non_answers", ()))

    is_apart = is_listed | [fingerprint(text) in placed for text in documents.texts]
    labels = [
        name or (NON_ANSWERS if apart else None)
        for name, apart in zip(topics, is_apart, strict=True)
    ]
    settings = common.settings | {"topics_up_to": documents.last_number}
    return common._replace(settings=settings, documents=with_label_column(documents, labels))


def _topics_in_table(path: Path, documents: Documents) -> list[str]:
    """Before format 3, a folder that had taken no step kept its texts' topics only in its table."""
    rows = [row.cells for row in open_table(path / storage.DOCUMENTS, list(documents.columns))]
    columns = list(documents.columns)
    text, name = columns.index(documents.reading.text_column), len(columns) + 1
    names = {fingerprint(untexted(cells[text])): untexted(cells[name]) for cells in rows}
    return [names.get(fingerprint(text), "") for text in documents.texts]
