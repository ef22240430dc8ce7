"""One fit of a billion tokens from disk: copies of the IMDB reviews, in a memory-mapped matrix.

python -m benchmarks.scale_billion make FOLDER [TOKENS]     # writes 5 GB
python -m benchmarks.scale_billion fit FOLDER [MAX_MEMORY]  # needs 25 GB more, under TMPDIR
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from gensim.utils import FakeDict
from scipy.sparse import csr_array

from gensim_drs import DrsLdaModel
from guided_topics.core.corpus import PackedCorpus, pack_corpus

from .tables import print_machine, print_table, timed

NUM_TOPICS = 50
PARTS = {"counts": np.uint16, "words": np.int32, "offsets": np.int32}


def imdb_counts() -> tuple[PackedCorpus, list[dict[str, Any]]]:
    """All 100,000 reviews, shuffled."""
    # Here, so that the fit's memory does not include these libraries.
    from sklearn.feature_extraction.text import CountVectorizer

    from .datasets import read_records, words_of

    records = read_records("imdb")
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    vectorizer = CountVectorizer(analyzer=words_of, min_df=5)
    packed = pack_corpus(vectorizer.fit_transform(record["text"] for record in records))
    return packed, records


def private_bytes() -> int:
    """Resident memory that no file backs."""
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    readings, done = [private_bytes()], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(private_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()


def make(folder: Path, tokens: str = "1e9") -> None:
    packed, _ = imdb_counts()
    length, entries = int(packed.lengths().sum()), len(packed.words)
    copies = -(-int(float(tokens)) // length)
    if copies * entries > np.iinfo(PARTS["offsets"]).max:
        sys.exit("So many tokens would need wider offsets.")
    folder.mkdir(parents=True, exist_ok=True)
    offsets = packed.offsets[1:] + entries * np.arange(copies)[:, None]
    np.append(0, offsets).astype(PARTS["offsets"]).tofile(folder / "offsets")
    for name in ("counts", "words"):
        values = getattr(packed, name).astype(PARTS[name])
        with (folder / name).open("wb") as file:
            file.writelines([values.data] * copies)
    size = {"shape": [copies * len(packed), packed.num_terms], "tokens": copies * length}
    (folder / "size.json").write_text(json.dumps(size))


def fit(folder: Path, max_memory: str = "4GB") -> None:
    size = json.loads((folder / "size.json").read_text())
    arrays = tuple(np.memmap(folder / name, dtype, "r") for name, dtype in PARTS.items())
    matrix = csr_array(arrays, tuple(size["shape"]))
    settings = {"max_memory": max_memory, "random_state": 0, "progress": False}
    with peak_memory() as readings:
        model, seconds = timed(
            DrsLdaModel, matrix, NUM_TOPICS, FakeDict(matrix.shape[1]), **settings
        )
    rounds = [entry["seconds"] for entry in model.history]
    figures = {
        "Tokens": f"{size['tokens']:,}",
        "Documents": f"{matrix.shape[0]:,}",
        "`max_memory`": max_memory,
        "Peak private memory": f"{max(readings) / 1e9:.1f} GB",
        "Whole fit": f"{seconds:.0f} s",
        "Rounds": f"{len(rounds)}, of {np.median(rounds):.1f} s",
    }
    print_machine("gensim")
    print_table("from disk", list(figures), [list(figures.values())])


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in ("make", "fit"):
        sys.exit(__doc__)
    {"make": make, "fit": fit}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
