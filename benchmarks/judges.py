"""Our own share of the time that `name` and `ask` take, with a server that answers at once.

python -m benchmarks.judges
"""

import json
import shutil
import sys
import warnings
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import gensim_drs
from gensim_drs.folder import DrsFolder
from tests.chat_servers import mock_server

from .commands import SIZES, measure
from .datasets import read_records
from .tables import Rows, run_tables

_COMMANDS = {"name": [], "ask": ["--questions", 300]}


def commands() -> Rows:
    """Passages of IMDB reviews in 20 topics. A first run lets the server work out its replies."""
    yield ["Seconds, by rows", *(f"{size:,}" for size in SIZES)]
    passages = [record["text"][150:350] or record["text"] for record in read_records("imdb")]
    cells: dict[str, list[str]] = {command: [] for command in _COMMANDS}
    for size in SIZES:
        texts = passages[:: len(passages) // size][:size]
        folder, other = (gensim_drs.fit_texts(texts, topics=20, seed=seed) for seed in (0, 1))
        with mock_server(cache(_judge(other))) as server:
            for command, options in _COMMANDS.items():
                for _ in range(2):
                    server.requests.clear()
                    given = [*options, "--model", "mock", "--url", server.url]
                    seconds = _seconds(command, folder, given)
                cells[command].append(f"{seconds:.2f}, in {len(server.requests)} calls")
    yield from ([f"`{command}`", *own] for command, own in cells.items())


def _seconds(command: str, folder: DrsFolder, options: list[object]) -> float:
    """On a copy, which has none of the replies that an earlier run stored."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder.path, Path(scratch, "out"))
        return measure("-W", "ignore", "-m", "gensim_drs", command, copy, *options)[0]


def _judge(other: DrsFolder) -> Callable[[str], str]:
    """It goes by the topics of another fit, so that its answers agree, and yet move texts."""

    def reply(prompt: str) -> str:
        if "First text: " not in prompt:
            name = f"Topic {sha256(prompt.encode()).hexdigest()[:6]}"
            return json.dumps({"name": name, "description": "Some reviews."})
        lines = prompt[prompt.index("First text: ") :].splitlines()
        first, *rest = other.annotate([json.loads(line.partition(": ")[2]) for line in lines]).main
        return json.dumps({"choice": str(rest.index(first) + 1) if first in rest else "none"})

    return reply


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_tables([commands], sys.argv[1:], __doc__)
