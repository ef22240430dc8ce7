"""How long the workbench's pages and steps take, from the request to the last byte of the page.

python -m benchmarks.workbench [topics] [labels] [large] [encoded]
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
from bs4 import BeautifulSoup
from flask import Blueprint

import gensim_drs
import spacy_sltm
from gensim_drs.folder.workbench import pages as drs_pages
from guided_topics.files.writer import write_table
from guided_topics.workbench.app import make_app
from guided_topics.workbench.bench import Bench
from guided_topics.workbench.server import Server
from spacy_sltm.folder.workbench import pages as sltm_pages

from .datasets import read_records
from .labelled import texts_of
from .sentences import encode_cached
from .tables import Rows, run_tables

_REPEATS = 3
_COLUMNS = ["Page or step", "First, ms", "Median, ms", "First, CPU ms", "Median, CPU ms"]


class Visitor:
    """A client of the real server, which runs in this process so that its CPU time counts."""

    def __init__(self, path: Path, open_folder: Callable[[Path], Any], pages: Blueprint) -> None:
        self.bench = Bench(path, open_folder)
        self.bench.warm_up().join()  # as while a person reads the first page
        server = Server(make_app(self.bench, pages))
        threading.Thread(target=server.run, daemon=True).start()
        self._link, self._opener = server.link, build_opener(ProxyHandler({}))

    def get(self, address: str, data: bytes | None = None) -> str:
        with self._opener.open(self._link + address, data) as response:
            return response.read().decode()

    def post(self, address: str, **fields: Any) -> None:
        """Until the page that follows has come."""
        fields["revision"] = self.bench.folder().revision
        page = self.get(address, urlencode(fields, doseq=True).encode())
        if job := self.bench.job:
            if "data-follow" in page:
                job.wait()
                self.get(f"working/{job.key}")
            if job.problem:
                raise RuntimeError(job.problem)

    def fields(self, address: str) -> dict[str, list[Any]]:
        """The hidden ones of the first form on a page that names a row."""
        form: Any = BeautifulSoup(self.get(address), "html.parser").select("form:has([name=row])")
        inputs = form[0].select("[type=hidden]")
        return {i["name"]: [j["value"] for j in inputs if j["name"] == i["name"]] for i in inputs}

    def page(self, name: str, address: str) -> list[Any]:
        return _row(name, [_times(self.get, address) for _ in range(_REPEATS)])

    def edit(self, name: str, address: str, /, **fields: Any) -> list[Any]:
        times = []
        for _ in range(_REPEATS):
            times.append(_times(self.post, address, **fields))
            self.post("undo")
        return _row(name, times)

    def decision(self, name: str, page: str, address: str, **fields: Any) -> list[Any]:
        forms = (self.fields(page) | fields for _ in range(_REPEATS))
        return _row(name, [_times(self.post, address, **form) for form in forms])


def topics() -> Rows:
    """10,000 Banking77 texts in 77 topics, by their labels and by made-up dates."""
    yield _COLUMNS
    with _table(_questions(labelled=10_000)) as file:
        folder = gensim_drs.fit_file(file, file.parent / "out", topics=77, by=["label", "date"])
        yield from _visit(folder, "lost+card", "holiday, abroad, travel", "new card", "card")


def large() -> Rows:
    """The first 200 characters of 100,000 IMDB reviews, in 30 topics, by made-up dates."""
    yield _COLUMNS
    with _dated_folder([record["text"][:200] for record in read_records("imdb")]) as folder:
        yield from _visit(
            folder, "special+effects", "zombie, vampire, werewolf", "bad acting", "movie"
        )


def encoded() -> Rows:
    """Likewise, for 100,000 passages of 20 Newsgroups with MiniLM's vectors."""
    yield _COLUMNS
    posts = (" ".join(post.split())[:2000] for post in texts_of("20newsgroups"))
    texts = [post[at : at + 200] for post in posts for at in range(0, len(post), 200)][:100_000]
    with _dated_folder(texts, encode_cached(texts)) as folder:
        if not folder.model.state.encoder_trust:
            raise RuntimeError("The fit left the vectors out, which would flatter the steps.")
        yield from _visit(folder, "hard+disk", "orbit, moon, shuttle", "good question", "people")


@contextmanager
def _dated_folder(texts: list[str], vectors: np.ndarray | None = None) -> Iterator[Any]:
    with _table([{"text": text, "date": _date(row)} for row, text in enumerate(texts)]) as file:
        out = file.parent / "out"
        yield gensim_drs.fit_file(file, out, topics=30, by="date", embeddings=vectors)


def _visit(folder: Any, query: str, added: str, phrase: str, hidden: str) -> Rows:
    visitor = Visitor(folder.path, gensim_drs.open_folder, drs_pages)
    largest, second = folder.analysis.by_size[:2]
    rows = np.flatnonzero(folder.results.main == second)[:10].tolist()
    yield visitor.page("Topics", "")
    yield visitor.page("A topic", f"topics/{largest}")
    yield visitor.page("Search", f"texts?q={query}")
    yield visitor.page("What fits no topic", "texts?show=misfits")
    yield visitor.page("Tree", "tree")
    yield visitor.page("Map", "map")
    yield visitor.page("A question", "questions")
    yield visitor.edit("Rename", f"topics/{largest}/rename", name="renamed")
    yield visitor.edit("Move 1 text", "move", topic=largest, row=rows[0])
    yield visitor.edit("Move 10 texts", "move", topic=largest, row=rows)
    yield visitor.edit("Merge", "merge", topic=[largest, second])
    yield visitor.edit("Split", f"topics/{largest}/split")
    yield visitor.edit("Drop", f"topics/{largest}/drop")
    yield visitor.edit("Add", "add", name="added", words=added)
    yield visitor.edit("Add a new phrase", "add", name="added", words=phrase)
    yield visitor.edit("Hide", "hide", words=hidden)
    undone = []
    for number in range(_REPEATS):
        visitor.post(f"topics/{largest}/rename", name=f"name {number}")
        undone.append(_times(visitor.post, "undo"))
    yield _row("Undo", undone)
    yield visitor.decision("Answer", "questions", "questions", choice=1)
    yield _row("Refit", [_times(visitor.post, "refit")])


def labels() -> Rows:
    """The same texts, of which 5,000 have one of 77 labels."""
    yield _COLUMNS
    with _table(_questions(labelled=5000)) as file:
        folder = spacy_sltm.fit_file(file, file.parent / "out", label_column="label")
        visitor = Visitor(folder.path, spacy_sltm.open_folder, sltm_pages)
        yield visitor.page("Score", "")
        yield visitor.page("A text to label", "label")
        yield visitor.page("Try a text", "try?text=my+card+has+not+arrived")
        yield visitor.decision("Label it", "label", "decide", typed="card_arrival")
        yield _row("Retrain", [_times(visitor.post, "retrain")])


def _questions(labelled: int) -> list[dict[str, str]]:
    records = read_records("banking77")
    drawn = np.random.default_rng(0).permutation(len(records))[:10_000]
    return [
        {
            "text": records[at]["text"],
            "label": records[at]["label"] if row < labelled else "",
            "date": _date(row),
        }
        for row, at in enumerate(drawn)
    ]


def _date(row: int) -> str:
    return str(date(2023, 1, 1) + timedelta(row % 730))


@contextmanager
def _table(records: list[dict[str, str]]) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "texts.csv")
        write_table(file, list(records[0]), (list(record.values()) for record in records))
        yield file


def _times(job: Callable[..., Any], *args: Any, **kwargs: Any) -> np.ndarray:
    began = np.array([time.perf_counter(), time.process_time()])
    job(*args, **kwargs)
    return 1000 * ([time.perf_counter(), time.process_time()] - began)


def _row(name: str, times: list[np.ndarray]) -> list[Any]:
    return [name, *np.column_stack([times[0], np.median(times, axis=0)]).round().astype(int).flat]


if __name__ == "__main__":
    run_tables([topics, labels, large, encoded], sys.argv[1:], __doc__)
