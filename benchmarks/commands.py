"""What a person at a terminal waits for: starting up, and a whole `fit` from a file to the report.

python -m benchmarks.commands [start] [fit] [growth]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from guided_topics.files.writer import write_table

from .datasets import read_records
from .tables import Rows, print_machine, print_table

COMMANDS = {"gensim_drs": ["--topics", "20"], "spacy_sltm": ["--label-column", "label"]}


def measure(*arguments: Any) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a Python process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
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


def fit() -> Rows:
    yield ["All of 20 Newsgroups", "Seconds", "Peak memory, GB"]
    records = read_records("20newsgroups")
    for package in COMMANDS:
        yield [package, *(f"{figure:.2f}" for figure in fitted(package, records))]


def growth() -> Rows:
    yield ["10,000 IMDB reviews, then 100,000", "Seconds", "Growth", "Peak memory, GB", "Growth"]
    records = read_records("imdb")
    for package in COMMANDS:
        row = [package]
        for small, large in np.transpose([fitted(package, records[::step]) for step in (10, 1)]):
            row += [f"{small:.1f}, {large:.1f}", f"{large / small:.1f}×"]
        yield row


if __name__ == "__main__":
    print_machine("gensim", "spacy")
    for table in start, fit, growth:
        if table.__name__ in sys.argv or not sys.argv[1:]:
            rows = table()
            print_table(table.__name__, next(rows), rows)
