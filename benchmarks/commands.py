"""What a person waits for: starting up, a whole `fit`, and every other call and command.

python -m benchmarks.commands [start] [fit] [calls] [growth]
"""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from compileall import compile_dir
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd

import gensim_drs
from guided_topics.files.writer import write_table

from .datasets import read_records
from .tables import Rows, print_machine, print_table, timed

COMMANDS = {"gensim_drs": ["--topics", "20"], "spacy_sltm": ["--label-column", "label"]}
SIZES = (500, 10_000, 100_000)

Jobs = Iterator[tuple[str, Callable[[], Any]]]


def compile_packages() -> None:
    """As installing does. A checkout may otherwise compile its sources in every process."""
    for package in "guided_topics", *COMMANDS:
        compile_dir(next(iter(import_module(package).__path__)), quiet=1)


def measure(*arguments: Any) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a Python process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - began, peak / 1e9


def fitted(package: str, records: list[dict[str, Any]]) -> tuple[float, float]:
    with TemporaryDirectory() as scratch:
        file, out = Path(scratch, "texts.csv"), Path(scratch, "out")
        write_table(file, ["text", "label"], ([r["text"], r.get("label") or ""] for r in records))
        return measure("-m", package, "fit", file, "--out", out, *COMMANDS[package])


def start() -> Rows:
    yield ["Job", "Seconds"]
    jobs = {f"`{package} --help`": ["-m", package, "--help"] for package in COMMANDS}
    jobs |= {f"`import {names}`": ["-c", f"import {names}"] for names in ("gensim", "spacy")}
    seconds = np.median([[measure(*job)[0] for job in jobs.values()] for _ in range(5)], axis=0)
    yield from ([name, f"{taken:.2f}"] for name, taken in zip(jobs, seconds, strict=True))
    with TemporaryDirectory() as scratch:
        yield [
            "`gensim_drs demo`",
            f"{measure('-m', 'gensim_drs', 'demo', '--out', scratch)[0]:.2f}",
        ]


def fit() -> Rows:
    yield ["All of 20 Newsgroups", "Seconds", "Peak memory, GB"]
    records = read_records("20newsgroups")
    for package in COMMANDS:
        yield [package, *(f"{figure:.2f}" for figure in fitted(package, records))]


def calls() -> Rows:
    """Passages of IMDB reviews with made-up sites and dates, in 20 topics."""
    yield ["Seconds, by rows", *(f"{size:,}" for size in SIZES), "Growth from 10,000"]
    passages = [record["text"][150:350] or record["text"] for record in read_records("imdb")]
    gensim_drs.fit_texts(passages[:100], topics=2)  # a program imports what it needs only once
    seconds: dict[str, list[float]] = {}
    for size in SIZES:
        with TemporaryDirectory() as scratch:
            frame = _export(passages[:: len(passages) // size][:size])
            for jobs in _commands, _methods:
                for name, job in jobs(frame, Path(scratch)):
                    seconds.setdefault(name, []).append(timed(job)[1])
    for name, own in seconds.items():
        yield [name, *(f"{taken:.2f}" for taken in own), f"{own[2] / own[1]:.1f}×"]


def _export(texts: list[str]) -> pd.DataFrame:
    sites = np.random.default_rng(0).choice(["north", "east", "south", "west"], len(texts))
    step = timedelta(days=730) / len(texts)
    times = pd.Series([datetime(2023, 1, 1) + row * step for row in range(len(texts))])
    return pd.DataFrame({"text": texts, "site": sites, "opened": times.dt.floor("min")})


def _save_as_excel_does(frame: pd.DataFrame, file: Path) -> None:
    times = map(pd.Timestamp, frame.opened)
    opened = [f"{t.month}/{t.day}/{t.year} {t.hour}:{t.minute:02}" for t in times]
    frame.assign(opened=opened).to_csv(file, index=False)


def _commands(frame: pd.DataFrame, scratch: Path) -> Jobs:
    """Each from its start to its end. The fit has all rows but the last hundredth."""
    file, later, out = scratch / "texts.csv", scratch / "later.csv", scratch / "out"
    frame[: -len(frame) // 100].to_csv(file, index=False)
    _save_as_excel_does(frame, later)

    def command(*arguments: Any) -> Callable[[], Any]:
        return partial(measure, "-W", "ignore", "-m", "gensim_drs", *arguments)

    by = "--by", "site", "--by", "opened"
    yield "`fit`", command("fit", file, "--out", out, "--topics", 20, *by)
    yield "`apply`", command("apply", out, later, "--out", scratch / "applied.csv")
    yield "`search`", command("search", out, "special effects")
    yield "`serve`, to its first page", partial(_serve, out)
    yield "`edit merge`", command("edit", out, "merge", 0, 1)
    yield "`edit undo`", command("edit", out, "undo")
    yield "`report`", command("report", out, "--quotes", "all")
    yield "`update`, with an export saved by Excel", command("update", out, later)
    table = pd.read_csv(out / "documents.csv", dtype=str, keep_default_na=False)
    table.loc[0, "topic"] = "3" if table.topic[0] == "2" else "2"
    _save_as_excel_does(table, out / "documents.csv")
    yield "`update`, with a topic typed in Excel", command("update", out)
    yield "`remove`", command("remove", out, 7)
    yield "`evaluate`, with two more fits", command("evaluate", out)


def _serve(folder: Path) -> None:
    arguments = [sys.executable, "-m", "gensim_drs", "serve", str(folder), "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(iter(server.stdout or ())).split()[-1]
            build_opener(ProxyHandler({})).open(link).read()
        finally:
            server.kill()


def _methods(frame: pd.DataFrame, scratch: Path) -> Jobs:
    """Each is the first call on a folder that was just opened."""
    out, texts = scratch / "out", frame.text.tolist()
    yield "`fit_texts`", partial(gensim_drs.fit_texts, frame, topics=20, by=["site", "opened"])
    yield "`open_folder`", partial(gensim_drs.open_folder, out)
    methods: dict[str, Callable[[Any], Any]] = {
        '`table("documents")`': lambda folder: folder.table("documents"),
        "`effects`": lambda folder: folder.effects(),
        "`report`, as HTML": lambda folder: folder.report().html(),
        "`apply`, to a DataFrame": lambda folder: folder.apply(frame),
        "`annotate`, all texts": lambda folder: folder.annotate(texts),
        "`annotate`, 100 calls of one text": lambda folder: [
            folder.annotate([t]) for t in texts[:100]
        ],
        "`question`": lambda folder: folder.question(),
        "`strike`": lambda folder: folder.strike(9),
        "`save`": lambda folder: folder.save(scratch / "copy"),
    }
    for name, method in methods.items():
        yield name, partial(method, gensim_drs.open_folder(out))


def growth() -> Rows:
    yield ["10,000 IMDB reviews, then 100,000", "Seconds", "Growth", "Peak memory, GB", "Growth"]
    records = read_records("imdb")
    for package in COMMANDS:
        row = [package]
        for small, large in np.transpose([fitted(package, records[::step]) for step in (10, 1)]):
            row += [f"{small:.1f}, {large:.1f}", f"{large / small:.1f}×"]
        yield row


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    compile_packages()
    print_machine("gensim", "spacy")
    for table in start, fit, calls, growth:
        if table.__name__ in sys.argv or not sys.argv[1:]:
            rows = table()
            print_table(table.__name__, next(rows), rows)
