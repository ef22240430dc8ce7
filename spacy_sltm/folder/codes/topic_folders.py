"""The topics in a folder of `gensim-drs`, as labels to learn."""

from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError
from guided_topics.files.reader import open_table
from guided_topics.folder import locks, storage
from guided_topics.folder.base import Common
from guided_topics.folder.non_answers import find_non_answers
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
        if storage.touched_tables(path):
            raise InputError(
                f"The tables in {path} were saved since its last step, and may hold edits. Take "
                f"those up first: {_COMMAND} update {path}"
            )
        upgrade(saved := storage.Saved(path, _COMMAND), {})
        common = read_common(saved)
        names = {topic["id"]: topic["name"] for topic in saved.read(storage.NAMES)["topics"]}
        ids = saved.read(f"{storage.MODEL}/assignments.npz")["topics"].tolist()
        placed = set(saved.read(f"{storage.MODEL}/judgments.json")["placed"])
        if max(ids) < 0:
            ids = _ids_in_table(path, len(common.documents.columns))
    documents = common.documents
    messages = common.preparation.messages(documents.texts)
    is_listed = find_non_answers(messages, common.settings.get("non_answers", ()))

    def label(id: int, text: str, is_apart: bool) -> str | None:
        if id >= 0:
            return str(names[id] or f"topic {id}")
        return NON_ANSWERS if is_apart or fingerprint(text) in placed else None

    labels = list(map(label, ids, documents.texts, is_listed))
    settings = common.settings | {"topics_up_to": documents.last_number}
    return common._replace(settings=settings, documents=with_label_column(documents, labels))


def _ids_in_table(path: Path, column: int) -> list[int]:
    """Before format 3, a folder that had taken no step kept its texts' topics only in its table."""
    return [int(cells[column] or -1) for _, cells in open_table(path / storage.DOCUMENTS)]
