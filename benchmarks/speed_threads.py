"""How the whole fit of DrsLdaModel gains from more threads.

python -m benchmarks.speed_threads [threads] [limits]

`threads` times it on up to all of the machine's cores. `limits` needs only one core: it measures
what holds more threads back, and estimates their gain from that.
"""

import heapq
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.sparse import vstack

from gensim_drs import DrsLdaModel
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner, usable_cores

from .tables import Rows, run_tables, timed

THREADS = [2**power for power in range(usable_cores().bit_length())]
CORES = 16
# Waking a thread and passing it the GIL is taken to stop the others for this many seconds.
HAND_OFF = 50e-6
SAMPLES_A_SECOND, SAMPLED_SECONDS = 500, 4


@cache
def fits() -> dict[str, Callable[..., DrsLdaModel]]:
    from .datasets import newsgroups

    data = newsgroups()
    copies = vstack([pack_corpus(data.train, len(data.dictionary)).matrix()] * 20, "csr")
    settings = {"id2word": data.dictionary, "random_state": 0, "progress": False}
    return {
        "20 Newsgroups, K = 20": partial(DrsLdaModel, data.train, 20, **settings),
        "K = 50": partial(DrsLdaModel, data.train, 50, **settings),
        "K = 400": partial(DrsLdaModel, data.train, 400, **settings),
        "Twenty copies in a SciPy matrix, K = 50": partial(DrsLdaModel, copies, 50, **settings),
    }


def threads() -> Rows:
    """The median of five fits each. The thread counts take turns."""
    yield ["Seconds, speed", *map(str, THREADS)]
    for title, fit in fits().items():
        seconds = np.median([[timed(fit, workers=n)[1] for n in THREADS] for _ in range(5)], axis=0)
        yield [title, *(f"{taken:.2f}, {seconds[0] / taken:.1f}×" for taken in seconds)]


@dataclass
class Rehearsal:
    """Runs a fit's tasks in turn, and works out from their CPU times how threads would."""

    clock: Callable[[], float] = time.thread_time
    shared: float = 0
    """The seconds in tasks that have others beside them."""
    saved: float = 0
    """The seconds that the threads would save, if they never waited for the GIL."""
    forks: int = 0
    hand_offs: int = 0

    def run(self, fit: Callable[..., Any]) -> float:
        """Return the fit's CPU seconds."""
        with patch.object(Runner, "each", lambda *given: self._each(*given)):
            began = self.clock()
            fit(workers=CORES)
            return self.clock() - began

    def _each(self, runner: Runner, task: Callable[[int], object], count: int) -> None:
        if (width := min(count, runner.workers)) > 1:
            self.side_by_side(task, count, width, runner.workers)
        else:
            for index in range(count):
                task(index)

    def side_by_side(
        self, task: Callable[[int], object], count: int, width: int, workers: int
    ) -> None:
        shared, saved, work, ends = self.shared, self.saved, 0.0, [0.0] * width
        for index in range(count):
            self.saved, began = 0, self.clock()
            task(index)
            work += (taken := self.clock() - began)
            # The thread that is free first takes the task, which may have shared out work itself.
            heapq.heapreplace(ends, ends[0] + taken - self.saved)
        self.shared, self.saved = shared + work, saved + work - max(*ends, work / workers)
        self.forks, self.hand_offs = self.forks + 1, self.hand_offs + width - 1


def rehearse(file: str) -> None:
    """Repeat the pickled fit, and leave how long that took in its place."""
    fit, began = pickle.loads(Path(file).read_bytes()), time.perf_counter()
    while time.perf_counter() - began < SAMPLED_SECONDS:
        # Reading the CPU time is a system call, in which other processes would take their turns.
        Rehearsal(time.perf_counter).run(fit)
    Path(file).write_text(str(time.perf_counter() - began))


def share_holding_the_gil(fit: Callable[..., Any]) -> float:
    """The share of a fit that holds the GIL in tasks that have others beside them, by py-spy."""
    with tempfile.TemporaryDirectory() as folder:
        file, stacks = Path(folder, "fit"), Path(folder, "stacks")
        file.write_bytes(pickle.dumps(fit))
        script = f"from {__spec__.name} import rehearse; rehearse({str(file)!r})"
        options = f"record --gil --nonblocking --format raw --rate {SAMPLES_A_SECOND} --output"
        command = ["py-spy", *options.split(), str(stacks), "--", sys.executable, "-c", script]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)  # it can fail on leaving
        lines = stacks.read_text().splitlines()
        samples = sum(int(line.split()[-1]) for line in lines if "side_by_side" in line)
        return samples / SAMPLES_A_SECOND / float(file.read_text())


def limits() -> Rows:
    yield ["Fit", "Outside tasks", "GIL in tasks", "Forks", "Hand-offs", f"{CORES} cores, estimate"]
    for title, fit in fits().items():
        rehearsals = [Rehearsal(), Rehearsal()]
        seconds, found = min(((each.run(fit), each) for each in rehearsals), key=lambda run: run[0])
        held = share_holding_the_gil(fit)
        estimate = seconds - found.saved + held * seconds + HAND_OFF * found.hand_offs
        shares = f"{1 - found.shared / seconds:.0%}", f"{held:.0%}"
        yield [title, *shares, found.forks, f"{found.hand_offs:,}", f"{seconds / estimate:.1f}×"]


if __name__ == "__main__":
    run_tables([threads, limits], sys.argv[1:], __doc__)
