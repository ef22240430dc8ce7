"""Peak memory of both `fit` commands, from a file of 100,000 IMDB reviews to the report.

python -m benchmarks.commands [gensim_drs] [spacy_sltm]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .datasets import data_file
from .tables import print_machine, print_table


def measure(package: str) -> list[Any]:
    with TemporaryDirectory() as scratch:
        options = ["--out", scratch, "--label-column", "label", "--by", "value"]
        command = [sys.executable, "-m", package, "fit", data_file("imdb.jsonl.xz"), *options]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            raise SystemExit(f"{package} failed.")
        report = Path(scratch, "report.html").stat().st_size
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [package, peak / 1e9, round(usage.ru_utime + usage.ru_stime), round(report / 1e3)]


if __name__ == "__main__":
    print_machine("gensim", "spacy")
    columns = ["Command", "Peak memory, GB", "CPU seconds", "Report, kB"]
    packages = sys.argv[1:] or ["gensim_drs", "spacy_sltm"]
    print_table("100,000 IMDB reviews", columns, map(measure, packages))
